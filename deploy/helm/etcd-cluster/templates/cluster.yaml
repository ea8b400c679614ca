{{- include "etcd-cluster.refuseToReplace" . }}
{{- /* Helm merges maps, so a default is dropped here when the values choose its alternative. */}}
{{- $spec := deepCopy .Values.cluster }}
{{- if or (not (dig "TLS" "enabled" true $spec)) (dig "TLS" "static" "operatorSecret" "" $spec) }}
{{- $_ := unset $spec.TLS "auto" }}
{{- end }}
{{- if hasKey ($spec.pod | default dict) "emptyDir" }}
{{- $_ := unset $spec.pod "persistentVolumeClaimSpec" }}
{{- end }}
{{ include "etcd-cluster.object" (dict "root" . "kind" "EtcdCluster" "name" (include "etcd-cluster.name" .) "spec" $spec) }}
