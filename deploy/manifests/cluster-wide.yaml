# Rendered from deploy/helm/etcd-operator by `npm run manifests`. Apply crds/ first.
apiVersion: v1
kind: Namespace
metadata:
  name: etcd-operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "etcd-operator"
  namespace: "etcd-operator"
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator:etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
rules:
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
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator:view:etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdclusters/scale, etcdbackups, etcdrestores, etcdusers]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator:edit:etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdclusters/scale, etcdbackups, etcdrestores, etcdusers]
    verbs: [get, list, watch]
  # The status is left out, because writing it could start a restore.
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdclusters/scale, etcdbackups, etcdusers]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator:restore:etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
rules:
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdclusters, etcdbackups, etcdrestores, etcdusers]
    verbs: [get, list, watch]
  - apiGroups: [etcd.database.coreos.com]
    resources: [etcdrestores]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: etcd-operator:etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: etcd-operator:etcd-operator
subjects:
  - kind: ServiceAccount
    name: "etcd-operator"
    namespace: "etcd-operator"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: etcd-operator
  namespace: "etcd-operator"
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: etcd-operator
  namespace: "etcd-operator"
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
    namespace: "etcd-operator"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-operator
  namespace: "etcd-operator"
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
            - --cluster-wide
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: clusters.etcd-operator.etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    etcd.database.coreos.com/protects: etcdclusters
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [etcd.database.coreos.com]
        apiVersions: ["*"]
        resources: [etcdclusters]
        operations: [DELETE]
        scope: Namespaced
  validations:
    # A terminating namespace deletes the Pods and PVCs anyway, so keeping the EtcdCluster would only make it hang.
    - expression: "!oldObject.?spec.?deletionProtection.orValue(false) || has(namespaceObject.metadata.deletionTimestamp)"
      message: spec.deletionProtection is set; set it to false first
      reason: Forbidden
    # Kubernetes deletes the PVCs with their owner, until the operator has removed that owner.
    - expression: >-
        !oldObject.?spec.?retainClaims.orValue(false) || !oldObject.?status.?ownsClaims.orValue(false) ||
        has(namespaceObject.metadata.deletionTimestamp)
      message: >-
        spec.retainClaims has not reached the PVCs yet; wait a moment, and check that the operator runs and the
        cluster is not paused
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: namespaces.etcd-operator.etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    etcd.database.coreos.com/protects: etcdclusters
  annotations:
    helm.sh/resource-policy: keep
spec:
  # With Fail, no namespace could be deleted once the CRD had gone.
  failurePolicy: Ignore
  paramKind:
    apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdCluster
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
        scope: Cluster
  validations:
    - expression: "!params.?spec.?deletionProtection.orValue(false)"
      messageExpression: "'its EtcdCluster ' + params.metadata.name + ' has spec.deletionProtection; set that to false first'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crds.etcd-operator.etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    etcd.database.coreos.com/protects: etcdclusters
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [DELETE]
        scope: Cluster
  validations:
    # The objects of a deleted CRD go without admission, and a policy cannot look for them in every namespace.
    - expression: >-
        oldObject.spec.group != 'etcd.database.coreos.com' ||
        oldObject.metadata.?annotations[?'etcd.database.coreos.com/confirm'].orValue('') == oldObject.metadata.uid
      messageExpression: >-
        'this deletes every ' + oldObject.spec.names.kind + ' in every namespace, even protected ones; ' +
        'to allow it, run: kubectl annotate --overwrite crd ' + oldObject.metadata.name +
        ' etcd.database.coreos.com/confirm=' + oldObject.metadata.uid
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: clusters.etcd-operator.etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    etcd.database.coreos.com/protects: etcdclusters
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: clusters.etcd-operator.etcd-operator
  validationActions: [Deny]
  matchResources:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: namespaces.etcd-operator.etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    etcd.database.coreos.com/protects: etcdclusters
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: namespaces.etcd-operator.etcd-operator
  # The policy is evaluated for each EtcdCluster in the namespace that is being deleted.
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
  validationActions: [Deny]
  matchResources:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crds.etcd-operator.etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    app.kubernetes.io/instance: "etcd-operator"
    etcd.database.coreos.com/protects: etcdclusters
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: crds.etcd-operator.etcd-operator
  validationActions: [Deny]
  matchResources:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
