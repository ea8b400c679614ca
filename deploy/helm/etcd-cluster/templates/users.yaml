{{- $cluster := include "etcd-cluster.name" . }}
{{- range $key, $user := .Values.users }}
{{- if kindIs "map" $user }}
{{- $spec := set (deepCopy $user) "etcdCluster" (dict "name" $cluster) }}
---
{{ include "etcd-cluster.object" (dict "root" $ "kind" "EtcdUser" "name" (printf "%s-%s" $cluster $key) "spec" $spec) }}
{{- end }}
{{- end }}
