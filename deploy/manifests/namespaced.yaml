# Rendered from deploy/helm/etcd-operator by `npm run manifests`. Apply crds/ first.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "etcd-operator"
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdbackups, etcdrestores]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdusers]
    verbs: [list, watch]
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters/status, etcdbackups/status, etcdrestores/status, etcdusers/status]
    verbs: [patch, update]
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods, services, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To measure a volume's free space before defragmenting, to read a survivor's database when it has restarted without
  # quorum, and to restart members in place after their CA was lost.
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # A rebuild keeps its transfer key in a Secret, and a completed restore is recorded in a ConfigMap.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, create, delete]
  # Needed to renew the certificates of TLS.auto and of EtcdUsers, and
  # to record which users and roles of spec.auth have been applied.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # Needed to read the range of user IDs that OpenShift assigns to a namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Needed to read the CoreOS operator's leader locks, so that this operator stays idle while that one runs.
  - apiGroups: [""]
    resources: [endpoints]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: etcd-operator
subjects:
  - kind: ServiceAccount
    name: "etcd-operator"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-operator
      app.kubernetes.io/instance: "etcd-operator"
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etcd-operator
        app.kubernetes.io/instance: "etcd-operator"
        app.kubernetes.io/component: operator
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: snapshot-spool
        kubectl.kubernetes.io/default-container: etcd-operator
    spec:
      restartPolicy: Always
      serviceAccountName: "etcd-operator"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: etcd-operator
              app.kubernetes.io/instance: "etcd-operator"
      containers:
        - name: etcd-operator
          image: "etcd-operator:1.1.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/etcd-operator]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          args:
            - --create-crd=false
            - --listen-addr=:8080
            - --controllers=cluster,backup,restore
            - --request-timeout=30s
            - --log-level=info
          env:
            - name: MY_POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - name: MY_POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - { name: TMPDIR, value: /var/spool/etcd-operator }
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
          volumeMounts:
            - { name: snapshot-spool, mountPath: /var/spool/etcd-operator }
      volumes:
        - { name: snapshot-spool, emptyDir: {} }
