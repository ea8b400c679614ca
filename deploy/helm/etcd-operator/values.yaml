# docs/install.md explains how to install the chart.

# The operator's image. The Pods of restores and rehearsals run it too.
image:
  repository: etcd-operator
  tag: "" # The chart's appVersion unless set.
  pullPolicy: IfNotPresent
imagePullSecrets: [] # For the operator's Pod and the CRD hook, as [{ name: ... }].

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

# The replicas divide the clusters among themselves, and take over the share of one that is lost.
replicas: 1

# Manage, in every namespace, the objects annotated etcd.database.coreos.com/scope: clusterwide.
clusterWide: false

# Manage these namespaces instead of the release's own. Names, such as [shop, billing], get a Role each, and must
# exist. Patterns, such as ["team-*", "!team-test"], need a ClusterRole.
namespaces: []

# A label selector. Manage only the objects that match it, so that several releases can divide the clusters.
selector: ""

crds:
  # Create or update the CRDs before each install and upgrade. Turn it off to install with only a Role.
  install: true

rbac:
  create: true # False also leaves out the roles for users.
  # Let the operator read Nodes, so that it notices a drain or a node that is out of service. This needs a
  # ClusterRole. If unset, it follows clusterWide.
  readNodes: null

# These two are cluster-scoped. If unset, they are created unless this release installs with only a Role.
userRoles:
  create: null # ClusterRoles to view, edit and restore. The first two aggregate into Kubernetes' own roles.
admissionPolicy:
  create: null # Enforces spec.deletionProtection.

serviceAccount:
  create: true
  name: "" # If unset, it is named after the release.
  annotations: {} # For IRSA or Azure workload identity.

controllers: [cluster, backup, restore]
workers: null # How many objects of each kind are reconciled at once. If unset, 32.
requestTimeout: 30s # How long the API server may take to answer.
logLevel: info # debug, info, warn or error.

# Run a Job that prints what the operator would do, in place of the operator and the CRD hook.
dryRun: false

# Under clusterWide or namespaces, let a backup or an import name an etcd outside its own namespace.
allowForeignEndpoints: false

# The namespaces and paths for which a backup or restore with no Secret may use the operator's own cloud identity.
allowIdentity: []
#  - namespace: payments
#    pathPrefix: backups/payments/

# Pause while an operator of higher priority is present, such as one on a developer's machine. This needs the CRDs
# in crds/peering/.
peering:
  enabled: false
  name: "" # If unset, the peering object "default" is used if it exists. A named one must exist.
  priority: 0

# For the Prometheus Operator and Grafana. docs/monitoring.md explains these.
monitoring:
  labels: {} # Labels for the PodMonitors and the PrometheusRule, so that Prometheus selects them.
  podMonitors:
    enabled: false # One for the operator, and one for all members in its scope.
    interval: 30s
  rules:
    enabled: false
    runbookURL: docs/troubleshooting.md # The URL of your team's copy of that page, which alerts link to.
    disabled: [] # Names of alerts to leave out.
  dashboard:
    enabled: false
    labels: # Those by which Grafana's sidecar finds the dashboard's ConfigMap.
      grafana_dashboard: "1"

# Added to the operator's container. docs/flags.md lists the flags.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# For the operator and the CRD hook. The requests fit 100 clusters, and the limit fits 1,000.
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

# Passed to the operator's Pod.
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
