{{- define "etcd-cluster.name" -}}
{{ .Values.name | default (printf "%s-etcd" .Release.Name) }}
{{- end }}

{{/* Takes the chart's context as "root", and the object's "kind", "name" and "spec". */}}
{{- define "etcd-cluster.object" -}}
{{- $labels := dict "app.kubernetes.io/instance" .root.Release.Name "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- $metadata := dict "name" .name "namespace" .root.Release.Namespace "labels" (merge $labels (.root.Values.labels | default dict)) }}
{{- with .root.Values.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end -}}
{{ dict "apiVersion" "etcd.database.coreos.com/v1beta2" "kind" .kind "metadata" $metadata "spec" .spec | toYaml }}
{{- end }}

{{/* A release that had Bitnami's chart in this one's place would lose that etcd, and get an empty one. */}}
{{- define "etcd-cluster.refuseToReplace" -}}
{{- $old := printf "%s-etcd" .Release.Name }}
{{- $set := lookup "apps/v1" "StatefulSet" .Release.Namespace $old }}
{{- $isOwn := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $set) .Release.Name }}
{{- if $isOwn }}
{{- $cluster := lookup "etcd.database.coreos.com/v1beta2" "EtcdCluster" .Release.Namespace (include "etcd-cluster.name" .) }}
{{- if or (not $cluster) (gt (int $set.spec.replicas) 0) }}
{{- fail (printf "this would delete the StatefulSet %s, whose data is not yet in an EtcdCluster of this release; first run \"kubectl etcd import statefulset/%s\", cut over, scale the StatefulSet to 0, and set this chart's value \"name\" to the new cluster's" $old $old) }}
{{- end }}
{{- end }}
{{- end }}
