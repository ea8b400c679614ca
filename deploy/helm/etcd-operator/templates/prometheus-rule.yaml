{{- if .Values.monitoring.rules.enabled }}
{{- $settings := .Values.monitoring.rules }}
{{- /* Another release's operator must not hide that this one is gone. */}}
{{- $own := printf "etcd_operator_leader{namespace=%q}" .Release.Namespace }}
{{- $file := .Files.Get "monitoring/alerts.yaml" | replace "etcd_operator_leader" $own | fromYaml }}
{{- $unknown := $settings.disabled | default list }}
{{- $groups := list }}
{{- range $file.groups }}
  {{- $kept := list }}
  {{- range .rules }}
    {{- $_ := set .annotations "runbook_url" (replace "docs/troubleshooting.md" $settings.runbookURL .annotations.runbook_url) }}
    {{- if not (has .alert $unknown) }}{{ $kept = append $kept . }}{{ end }}
    {{- $unknown = without $unknown .alert }}
  {{- end }}
  {{- if $kept }}{{ $groups = append $groups (dict "name" .name "rules" $kept) }}{{ end }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "monitoring.rules.disabled: there is no alert named %s; docs/troubleshooting.md lists them" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "etcd-operator.name" . }}
  {{- include "etcd-operator.monitoringMetadata" . | nindent 2 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
