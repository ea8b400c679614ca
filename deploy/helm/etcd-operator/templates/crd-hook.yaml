{{- /*
Helm never updates a chart's crds/ folder, and deletes templated CRDs, with every cluster, on uninstall. So a Job
applies them, with rights that last only as long as it does.
*/}}
{{- define "etcd-operator.hook" -}}
labels: {{- include "etcd-operator.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- if and .Values.crds.install (not .Values.dryRun) }}
{{- $name := printf "%s-crds" (include "etcd-operator.name" .) }}
{{- $clusterName := printf "%s:crds" (include "etcd-operator.clusterName" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "etcd-operator.hook" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  {{- include "etcd-operator.hook" . | nindent 2 }}
rules:
  # RBAC cannot limit `create` by name.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - etcdclusters.etcd.database.coreos.com
      - etcdbackups.etcd.database.coreos.com
      - etcdrestores.etcd.database.coreos.com
      - etcdusers.etcd.database.coreos.com
    verbs: [get, patch, update]
  # A new schema must not drop fields that stored clusters have.
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters]
    verbs: [list]
---
# Beside an injected sidecar, which never exits, the Job has to end itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "etcd-operator.hook" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    resourceNames: [{{ $name }}]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "etcd-operator.hook" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  {{- include "etcd-operator.hook" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $clusterName }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "etcd-operator.hook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  completionMode: Indexed
  completions: 1
  template:
    metadata:
      labels: {{- include "etcd-operator.labels" . | nindent 8 }}
        app.kubernetes.io/component: crds
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "etcd-operator.podSettings" . | nindent 6 }}
      containers:
        - name: install-crds
          {{- include "etcd-operator.containerSettings" . | nindent 10 }}
          args: [install-crds, --end-job]
          env:
            - name: MY_POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - name: MY_POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
{{- end }}
