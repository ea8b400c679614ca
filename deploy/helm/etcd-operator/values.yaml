# docs/install.md explains each value.

image:
  repository: etcd-operator
  tag: "" # The chart's appVersion unless set.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Defaults for the Pods that the operator creates. Changing them does not restart running members.
defaults:
  imageRegistry: "" # Such as registry.example.com/mirror. `etcd-operator images` lists what it must hold.
  imagePullSecrets: [] # Each cluster's namespace must hold them.
  etcdVersion: "" # The release for new clusters that name none. docs/clusters.md gives the operator's own default.

# What the people who edit EtcdClusters and EtcdBackups may ask for. An unset list allows anything, and an empty one
# allows only the defaults. docs/security.md explains these.
tenants:
  images: null # Repositories or their prefixes, such as registry.example.com/etcd.
  serviceAccounts: null
  privileged: true # Whether a security context may go beyond the restricted Pod Security level.
  storeEndpoints: null # Such as https://minio.example.com:9000 or https://*.blob.core.windows.net.

# One replica leads and the others stand by.
replicas: 1

# Manage, in every namespace, the objects annotated etcd.database.coreos.com/scope: clusterwide.
clusterWide: false

# A label selector. Manage only the objects that match it, so that several releases can divide the clusters.
selector: ""

crds:
  # Create or update the CRDs before each install and upgrade. Turn it off to install with only a Role.
  install: true

rbac:
  create: true
  # Let the operator read Nodes, so that it notices a drain. This needs a ClusterRole. If unset, it follows clusterWide.
  readNodes: null

# These two are cluster-scoped. If unset, they are created unless this release installs with only a Role.
userRoles:
  create: null # ClusterRoles to view, edit and restore. The first two aggregate into Kubernetes' own roles.
admissionPolicy:
  create: null # Enforces spec.deletionProtection.

serviceAccount:
  create: true
  name: ""
  annotations: {}

controllers: [cluster, backup, restore]
workers: null
requestTimeout: 30s
logLevel: info

# Run a Job that prints what the operator would do, in place of the operator and the CRD hook.
dryRun: false

# Under clusterWide, let a backup name etcdEndpoints outside its own namespace.
allowForeignEndpoints: false

# The namespaces and paths for which a backup or restore with no Secret may use the operator's own cloud identity.
allowIdentity: []
#  - namespace: payments
#    pathPrefix: backups/payments/

# Pause while an operator of higher priority is present, such as one on a developer's machine.
peering:
  enabled: false
  name: "" # If unset, the peering object "default" is used if it exists.
  priority: 0

# For the Prometheus Operator and Grafana. docs/monitoring.md explains these.
monitoring:
  labels: {} # Labels for the PodMonitors and the PrometheusRule, so that Prometheus selects them.
  podMonitors:
    enabled: false
    interval: 30s
  rules:
    enabled: false
    runbookURL: docs/runbook.md # The URL of your team's copy of the runbook, which alerts link to.
    disabled: [] # Names of alerts to leave out.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 50m
    memory: 192Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
