# Rendered from deploy/helm/etcd-operator by `npm run manifests`. Apply crds/ first.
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

