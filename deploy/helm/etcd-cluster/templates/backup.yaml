{{- $spec := deepCopy (.Values.backup | default dict) }}
{{- if omit $spec "backupPolicy" }}
{{- $name := include "etcd-cluster.name" . }}
{{- $_ := set $spec "etcdCluster" (dict "name" $name) }}
{{- if dig "backupPolicy" "backupIntervalInSecond" 0 $spec }}
{{- $_ := unset $spec.backupPolicy "schedule" }}
{{- end }}
{{ include "etcd-cluster.object" (dict "root" . "kind" "EtcdBackup" "name" $name "spec" $spec) }}
{{- end }}
