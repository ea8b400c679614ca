{{- if .Values.monitoring.podMonitors.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "etcd-operator.name" . }}
  {{- include "etcd-operator.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "etcd-operator.labels" . | nindent 6 }}
      app.kubernetes.io/component: operator
  podMetricsEndpoints:
    - port: http
      interval: {{ .Values.monitoring.podMonitors.interval | quote }}
      # A cluster's series keep the cluster's namespace, which need not be the operator's.
      honorLabels: true
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "etcd-operator.name" . }}-members
  {{- include "etcd-operator.monitoringMetadata" . | nindent 2 }}
spec:
  {{- if include "etcd-operator.watchesAll" . }}
  namespaceSelector:
    any: true
  {{- else if .Values.namespaces }}
  namespaceSelector:
    matchNames: {{ toJson .Values.namespaces }}
  {{- end }}
  selector:
    matchLabels:
      app: etcd
    matchExpressions:
      - { key: etcd_cluster, operator: Exists }
  podTargetLabels: [etcd_cluster]
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.monitoring.podMonitors.interval | quote }}
      relabelings:
        # etcd 3.2 has no separate metrics port.
        - action: drop
          sourceLabels: [__meta_kubernetes_pod_annotation_etcd_version]
          regex: '3\.2(\..*)?'
{{- end }}
