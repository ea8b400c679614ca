{{- /*
Enforces spec.deletionProtection, and guards the CRDs. It is kept on uninstall, as the clusters are. Fields that the API
server would default are spelled out, so that GitOps tools see no difference.
*/}}
{{- define "etcd-operator.keptPolicy" -}}
labels: {{- include "etcd-operator.labels" . | nindent 2 }}
  etcd.database.coreos.com/protects: etcdclusters
annotations:
  helm.sh/resource-policy: keep
{{- end }}

{{- define "etcd-operator.guardedNamespaces" -}}
validationActions: [Deny]
matchResources:
  matchPolicy: Equivalent
  objectSelector: {}
  {{- if .Values.clusterWide }}
  namespaceSelector: {}
  {{- else }}
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  {{- end }}
{{- end }}

{{- if include "etcd-operator.clusterScoped" (list . (.Values.admissionPolicy).create true) }}
{{- $name := printf "%s.%s" (include "etcd-operator.name" .) .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: clusters.{{ $name }}
  {{- include "etcd-operator.keptPolicy" . | nindent 2 }}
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
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: clusters.{{ $name }}
  {{- include "etcd-operator.keptPolicy" . | nindent 2 }}
spec:
  policyName: clusters.{{ $name }}
  {{- include "etcd-operator.guardedNamespaces" . | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: namespaces.{{ $name }}
  {{- include "etcd-operator.keptPolicy" . | nindent 2 }}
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
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: namespaces.{{ $name }}
  {{- include "etcd-operator.keptPolicy" . | nindent 2 }}
spec:
  policyName: namespaces.{{ $name }}
  # The policy is evaluated for each EtcdCluster in the namespace that is being deleted.
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
  {{- include "etcd-operator.guardedNamespaces" . | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crds.{{ $name }}
  {{- include "etcd-operator.keptPolicy" . | nindent 2 }}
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
  name: crds.{{ $name }}
  {{- include "etcd-operator.keptPolicy" . | nindent 2 }}
spec:
  policyName: crds.{{ $name }}
  {{- include "etcd-operator.guardedNamespaces" . | nindent 2 }}
{{- end }}
