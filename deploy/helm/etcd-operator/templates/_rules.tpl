{{/* What the operator needs wherever it manages objects. */}}
{{- define "etcd-operator.managingRules" -}}
- apiGroups: [etcd.database.coreos.com]
  resources: [etcdclusters, etcdbackups, etcdrestores]
  verbs: [get, list, watch, patch, update]
- apiGroups: [etcd.database.coreos.com]
  resources: [etcdusers]
  verbs: [list, watch]
- apiGroups: [etcd.database.coreos.com]
  resources: [etcdclusters/status, etcdbackups/status, etcdrestores/status, etcdusers/status]
  verbs: [patch, update]
- apiGroups: [etcd.database.coreos.com]
  resources: [etcdclusters/finalizers]
  verbs: [update]
- apiGroups: [""]
  resources: [pods, services, persistentvolumeclaims]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
# To measure a volume's free space before defragmenting, to read a survivor's database when it has restarted without
# quorum, and to restart members in place after their CA was lost.
- apiGroups: [""]
  resources: [pods/ephemeralcontainers]
  verbs: [patch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
# A rebuild keeps its transfer key in a Secret, and a completed restore is recorded in a ConfigMap.
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, create, delete]
# Needed to renew the certificates of TLS.auto and of EtcdUsers, and
# to record which users and roles of spec.auth have been applied.
- apiGroups: [""]
  resources: [secrets]
  verbs: [patch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# Needed to read the range of user IDs that OpenShift assigns to a namespace.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
# Needed to read the CoreOS operator's leader locks, so that this operator stays idle while that one runs.
- apiGroups: [""]
  resources: [endpoints]
  verbs: [get]
{{- include "etcd-operator.peeringRules" . }}
{{- end }}

{{- define "etcd-operator.peeringRules" }}
{{- if .Values.peering.enabled }}
- apiGroups: [kopf.dev]
  resources: [kopfpeerings{{ if .Values.clusterWide }}, clusterkopfpeerings{{ end }}]
  verbs: [list, watch, patch]
{{- end }}
{{- end }}
