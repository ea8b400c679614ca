{{- define "etcd-operator.podTemplate" -}}
metadata:
  labels: {{- include "etcd-operator.labels" . | nindent 4 }}
    app.kubernetes.io/component: operator
    {{- with .Values.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  annotations: {{- toYaml (merge (dict) (.Values.podAnnotations | default dict) (dict "kubectl.kubernetes.io/default-container" "etcd-operator" "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "snapshot-spool")) | nindent 4 }}
spec:
  restartPolicy: {{ ternary "Never" "Always" .Values.dryRun }}
  serviceAccountName: {{ include "etcd-operator.serviceAccount" . }}
  {{- include "etcd-operator.podSettings" . | nindent 2 }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "etcd-operator.labels" . | nindent 10 }}
  containers:
    - name: etcd-operator
      {{- include "etcd-operator.containerSettings" . | nindent 6 }}
      args:
        - --create-crd=false
        - --listen-addr=:8080
        - --controllers={{ join "," .Values.controllers }}
        {{- with (.Values.defaults).imageRegistry }}
        - {{ printf "--image-registry=%s" . | quote }}
        {{- end }}
        {{- range (.Values.defaults).imagePullSecrets }}
        - {{ printf "--image-pull-secret=%s" .name | quote }}
        {{- end }}
        {{- with (.Values.defaults).etcdVersion }}
        - {{ printf "--default-etcd-version=%s" . | quote }}
        {{- end }}
        {{- range $value, $flag := dict "images" "images" "serviceAccounts" "service-accounts" "storeEndpoints" "store-endpoints" }}
        {{- $allowed := get ($.Values.tenants | default dict) $value }}
        {{- if kindIs "slice" $allowed }}
        - {{ printf "--allow-%s=%s" $flag (join "," $allowed) | quote }}
        {{- end }}
        {{- end }}
        {{- if eq (toString (.Values.tenants).privileged) "false" }}
        - --allow-privileged=false
        {{- end }}
        - --request-timeout={{ .Values.requestTimeout }}
        - --log-level={{ .Values.logLevel }}
        {{- with .Values.workers }}
        - --workers={{ int . }}
        {{- end }}
        {{- if .Values.clusterWide }}
        - --cluster-wide
        {{- end }}
        {{- with .Values.namespaces }}
        - {{ printf "--namespaces=%s" (join "," .) | quote }}
        {{- end }}
        {{- with .Values.selector }}
        - {{ printf "--selector=%s" . | quote }}
        {{- end }}
        {{- if .Values.dryRun }}
        - --dry-run
        {{- end }}
        {{- if .Values.allowForeignEndpoints }}
        - --allow-foreign-endpoints
        {{- end }}
        {{- range .Values.allowIdentity }}
        - {{ printf "--allow-identity=%s=%s" .namespace .pathPrefix | quote }}
        {{- end }}
        {{- if .Values.peering.enabled }}
        {{- with .Values.peering.name }}
        - {{ printf "--peering=%s" . | quote }}
        {{- end }}
        - --priority={{ int .Values.peering.priority }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        - name: MY_POD_NAMESPACE
          valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
        - name: MY_POD_NAME
          valueFrom: { fieldRef: { fieldPath: metadata.name } }
        - { name: TMPDIR, value: /var/spool/etcd-operator }
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - { name: http, containerPort: 8080 }
      readinessProbe:
        httpGet: { path: /readyz, port: http }
        periodSeconds: 2
        timeoutSeconds: 5
      livenessProbe:
        httpGet: { path: /healthz, port: http }
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      {{- /* A snapshot that the store takes too slowly waits in this folder, so that the member can close it. */}}
      volumeMounts:
        - { name: snapshot-spool, mountPath: /var/spool/etcd-operator }
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - { name: snapshot-spool, emptyDir: {} }
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
