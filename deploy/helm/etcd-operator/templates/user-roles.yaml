{{- /* Kubernetes' edit and admin roles include whatever aggregates to view. The restore role aggregates to none. */}}
{{- if include "etcd-operator.clusterScoped" (list . (.Values.userRoles).create .Values.rbac.create) }}
{{- $name := include "etcd-operator.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:view:{{ .Release.Namespace }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdclusters/scale, etcdbackups, etcdrestores, etcdusers]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:edit:{{ .Release.Namespace }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdclusters/scale, etcdbackups, etcdrestores, etcdusers]
    verbs: [get, list, watch]
  # The status is left out, because writing it could start a restore.
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdclusters/scale, etcdbackups, etcdusers]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:restore:{{ .Release.Namespace }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
rules:
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdbackups, etcdrestores, etcdusers]
    verbs: [get, list, watch]
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdrestores]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
