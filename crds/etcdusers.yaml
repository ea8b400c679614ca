# Generated from src/api by `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdusers.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  preserveUnknownFields: false
  names:
    kind: EtcdUser
    listKind: EtcdUserList
    plural: etcdusers
    singular: etcduser
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Cluster
          type: string
          jsonPath: .spec.etcdCluster.name
        - name: Secret
          type: string
          jsonPath: .status.secretName
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Username
          type: string
          jsonPath: .status.username
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A login to an etcd cluster, with a Secret that holds all that a client needs.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - etcdCluster
                - permissions
              description: The desired login.
              properties:
                etcdCluster:
                  type: object
                  required:
                    - name
                  description: The cluster to log in to. It must have `spec.auth`.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: The name of the EtcdCluster.
                    namespace:
                      description: "Its namespace. Default: the EtcdUser's own. Any other needs a cluster-wide operator, and an entry in the cluster's `auth.allowedNamespaces`."
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                permissions:
                  minItems: 1
                  maxItems: 100
                  type: array
                  description: The keys that the user may read or write.
                  items:
                    type: object
                    required:
                      - access
                    x-kubernetes-validations:
                      - rule: has(self.key) != has(self.prefix)
                        message: set either key or prefix
                    properties:
                      key:
                        description: A single key that the permission applies to.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      prefix:
                        description: Applies the permission to every key with this prefix. An empty prefix means all keys.
                        type: string
                        maxLength: 1024
                      access:
                        type: string
                        enum:
                          - read
                          - write
                          - readwrite
                        description: What may be done with those keys.
                login:
                  description: "How the client says who it is. Certificate needs `TLS.auto` with client certificates, and does not work through etcd's JSON gateway. A change ends the earlier login. Default: Certificate."
                  type: string
                  enum:
                    - Certificate
                    - Password
                secretName:
                  description: "The Secret to create, in the EtcdUser's namespace. Default: the EtcdUser's name."
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
            status:
              type: object
              description: The observed state of the login.
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                username:
                  description: The name of the user and of its role in etcd.
                  type: string
                inherited:
                  description: The login that the same EtcdUser has at another site, and that this one shares.
                  type: object
                  required:
                    - username
                    - hasPassword
                  properties:
                    username:
                      type: string
                      description: Its name in etcd.
                    hasPassword:
                      type: boolean
                      description: Whether it logs in by password.
                secretName:
                  description: The Secret that holds the credentials.
                  type: string
                secretVersion:
                  description: Changes whenever that Secret does, so that a new password reaches etcd.
                  type: string
                conditions:
                  description: Ready is true once the Secret is complete, and etcd has the login and its permissions.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        description: The cause, as a reason code.
                        type: string
                      message:
                        description: The cause and what to change, for a person.
                        type: string
                      observedGeneration:
                        description: The generation that the condition was worked out for.
                        type: integer
                        format: int64
                      lastUpdateTime:
                        description: When the status, reason or message last changed.
                        type: string
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
          x-kubernetes-validations:
            - rule: has(self.spec) || oldSelf.hasValue() && !has(oldSelf.value().spec)
              message: spec is required
              optionalOldSelf: true
