{{- if .Values.rbac.create }}
{{- $watchesAll := include "etcd-operator.watchesAll" . }}
{{- $listed := ternary (list) (.Values.namespaces | default (list .Release.Namespace)) (not (empty $watchesAll)) }}
{{- $readNodes := eq (toString .Values.rbac.readNodes) "true" | or (and $watchesAll (kindIs "invalid" .Values.rbac.readNodes)) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "etcd-operator.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
  {{- if has .Release.Namespace $listed }}
  {{- include "etcd-operator.managingRules" . | nindent 2 }}
  {{- else if not $watchesAll }}
  # Needed to read the operator's own image, and the CoreOS operator's leader locks.
  - apiGroups: [""]
    resources: [pods, endpoints]
    verbs: [get]
  {{- include "etcd-operator.peeringRules" . | indent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "etcd-operator.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "etcd-operator.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "etcd-operator.serviceAccount" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- range without $listed .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "etcd-operator.clusterName" $ }}
  namespace: {{ quote . }}
  labels: {{- include "etcd-operator.labels" $ | nindent 4 }}
rules: {{- include "etcd-operator.managingRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "etcd-operator.clusterName" $ }}
  namespace: {{ quote . }}
  labels: {{- include "etcd-operator.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "etcd-operator.clusterName" $ }}
subjects:
  - kind: ServiceAccount
    name: {{ include "etcd-operator.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- if or $watchesAll $readNodes }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "etcd-operator.clusterName" . }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
rules:
  {{- if $watchesAll }}
  {{- include "etcd-operator.managingRules" . | nindent 2 }}
  {{- end }}
  {{- if $readNodes }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "etcd-operator.clusterName" . }}
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "etcd-operator.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "etcd-operator.serviceAccount" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}
