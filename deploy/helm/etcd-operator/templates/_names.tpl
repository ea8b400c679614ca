{{- define "etcd-operator.name" -}}
{{- ternary .Release.Name (printf "%s-etcd-operator" .Release.Name) (contains "etcd-operator" .Release.Name) | trunc 58 | trimSuffix "-" -}}
{{- end }}

{{/* The names of cluster-scoped objects include the namespace, so that releases of the same name do not collide. */}}
{{- define "etcd-operator.clusterName" -}}
{{ include "etcd-operator.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{/* Whether the operator watches every namespace, as it also must to find those that match a pattern. */}}
{{- define "etcd-operator.watchesAll" -}}
{{- if and .Values.clusterWide .Values.namespaces }}
{{- fail "namespaces cannot go with clusterWide, which means all of them; choose one" }}
{{- end }}
{{- if or .Values.clusterWide (regexMatch "[*?!]" (join "," .Values.namespaces)) }}true{{ end }}
{{- end }}

{{- define "etcd-operator.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "etcd-operator.name" .) | quote }}
{{- end }}

{{- define "etcd-operator.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "etcd-operator.labels" -}}
app.kubernetes.io/name: etcd-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/*
Whether to create something cluster-scoped, given (list . VALUE OTHERWISE). If VALUE is unset, it is created only if
OTHERWISE is true and installing the release needs cluster-wide permissions anyway.
*/}}
{{- define "etcd-operator.clusterScoped" -}}
{{- $values := (index . 0).Values }}
{{- $byDefault := and (index . 2) (or $values.crds.install $values.clusterWide) }}
{{- if and (not $values.dryRun) (ternary $byDefault (index . 1) (kindIs "invalid" (index . 1))) }}true{{ end }}
{{- end }}
