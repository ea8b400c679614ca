# Generated from src/api by `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdclusters.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  preserveUnknownFields: false
  names:
    kind: EtcdCluster
    listKind: EtcdClusterList
    plural: etcdclusters
    singular: etcdcluster
    shortNames:
      - etcd
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.size
          statusReplicasPath: .status.size
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Size
          type: integer
          jsonPath: .spec.size
        - name: Ready
          type: integer
          jsonPath: .status.readyMembers
        - name: Version
          type: string
          jsonPath: .status.currentVersion
        - name: Available
          type: string
          jsonPath: .status.conditions[?(@.type=="Available")].status
        - name: State
          type: string
          jsonPath: .status.state
        - name: Leader
          type: string
          jsonPath: .status.leader
          priority: 1
        - name: Reason
          type: string
          jsonPath: .status.reason
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: An etcd cluster. Clients reach it through the Service `<name>-client`.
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
                - size
              description: The desired state of the cluster.
              x-kubernetes-validations:
                - rule: (!has(self.auth) || !self.auth.?enabled.orValue(true) || !has(self.version) || !self.version.matches('^v*3[.][012]([.-]|$)')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: "auth needs etcd 3.3 or later: before that, a client's certificate overrides its login"
                  optionalOldSelf: true
                - rule: (!(has(self.__import__) && has(self.bootstrap))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: set either import or bootstrap, not both
                  optionalOldSelf: true
                - rule: (!has(self.site) || has(self.pod) && has(self.pod.persistentVolumeClaimSpec)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: site needs pod.persistentVolumeClaimSpec, because a switchover stops the members before it is final
                  optionalOldSelf: true
                - rule: (!has(self.site) || !has(self.__import__)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: finish the import and remove spec.import before you set site
                  optionalOldSelf: true
                - rule: self.?pod.?persistentVolumeClaimSpec.hasValue() || self.?pod.?emptyDir.hasValue() || !(oldSelf.?pod.?persistentVolumeClaimSpec.hasValue()) || !(oldSelf.?pod in [oldSelf.?pod])
                  message: "spec.pod.persistentVolumeClaimSpec was left out; put it back, or add pod.emptyDir: {} to move the data off the PVCs and delete them"
                - rule: self.?pod.?persistentVolumeClaimSpec.hasValue() || !(oldSelf.?pod.?persistentVolumeClaimSpec.hasValue() && oldSelf.?pod.?emptyDir.hasValue()) || !(oldSelf.?pod in [oldSelf.?pod])
                  message: spec.pod.persistentVolumeClaimSpec was left out, and pod.emptyDir is not new; put it back or, to move the data off the PVCs and delete them, first remove pod.emptyDir and then exchange the two in one edit
                - rule: (self.?TLS.?auto.hasValue() || self.?TLS.?static.?operatorSecret.orValue('') != '') || !self.?TLS.?enabled.orValue(true) || !((oldSelf.?TLS.?auto.hasValue() || oldSelf.?TLS.?static.?operatorSecret.orValue('') != '') || oldSelf.?TLS.?static.?member.?peerSecret.orValue('') != '' && !(self.?TLS.?static.?member.?peerSecret.orValue('') != '')) || !(oldSelf.?TLS in [oldSelf.?TLS])
                  message: "spec.TLS was left out; put it back, or set TLS.enabled: false to turn it off"
                - rule: has(self.auth) || !((has(oldSelf.auth) && oldSelf.?auth.?enabled.orValue(true))) || !(oldSelf.?auth in [oldSelf.?auth])
                  message: "spec.auth was left out; put it back, or set auth.enabled: false to turn it off"
                - rule: has(self.networkPolicy) || !(oldSelf.?networkPolicy.?enabled.orValue(false)) || !(oldSelf.?networkPolicy in [oldSelf.?networkPolicy])
                  message: "spec.networkPolicy was left out; put it back, or set networkPolicy.enabled: false to delete the policy"
                - rule: has(self.retainClaims) || !(oldSelf.?retainClaims.orValue(false)) || !(oldSelf.?retainClaims in [oldSelf.?retainClaims])
                  message: spec.retainClaims was left out; put it back, or set it to false to have the PVCs deleted with the cluster
                - rule: has(self.deletionProtection) || !(oldSelf.?deletionProtection.orValue(false)) || !(oldSelf.?deletionProtection in [oldSelf.?deletionProtection])
                  message: spec.deletionProtection was left out; put it back, or set it to false to allow the cluster's deletion
                - rule: "!(self.?service.?type.orValue('') == 'LoadBalancer' && size(self.?service.?loadBalancerSourceRanges.orValue([])) == 0 && self.?service.?annotations[?'service.beta.kubernetes.io/load-balancer-source-ranges'].orValue('') == '' && !((self.?TLS.?auto.hasValue() || self.?TLS.?static.?operatorSecret.orValue('') != '') && self.?TLS.?clientCertAuth.orValue(true)) && !(has(self.auth) && self.?auth.?enabled.orValue(true))) || oldSelf.hasValue() && (oldSelf.value() == self || oldSelf.value().?service.?type.orValue('') == 'LoadBalancer' && size(oldSelf.value().?service.?loadBalancerSourceRanges.orValue([])) == 0 && oldSelf.value().?service.?annotations[?'service.beta.kubernetes.io/load-balancer-source-ranges'].orValue('') == '' && !((oldSelf.value().?TLS.?auto.hasValue() || oldSelf.value().?TLS.?static.?operatorSecret.orValue('') != '') && oldSelf.value().?TLS.?clientCertAuth.orValue(true)) && !(has(oldSelf.value().auth) && oldSelf.value().?auth.?enabled.orValue(true)))"
                  message: a LoadBalancer would let anyone read and write the data; set auth, require client certificates with TLS, or list who may connect in service.loadBalancerSourceRanges
                  optionalOldSelf: true
                - rule: (!has(self.hibernated) || !self.hibernated || has(self.pod) && has(self.pod.persistentVolumeClaimSpec)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: "hibernated needs pod.persistentVolumeClaimSpec: without PVCs the data would be lost"
                  optionalOldSelf: true
              properties:
                size:
                  type: integer
                  description: The number of members, from 1 to 9. An odd number tolerates as many failures as the next even one.
                  x-kubernetes-validations:
                    - rule: (self >= 1 && self <= 9) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: "size must be from 1 to 9; 3 or 5 is usual. To stop every member and keep the data, set hibernated: true"
                      optionalOldSelf: true
                  format: int64
                repository:
                  description: "The repository of etcd's image. Default: quay.io/coreos/etcd."
                  type: string
                version:
                  description: The etcd release. A new cluster without one gets the operator's default, normally 3.6.14, and keeps it. Change one minor version at a time. It cannot go below 3.5 again.
                  x-kubernetes-validations:
                    - rule: (self == '' || self.matches('^v*3[.][0-9]{1,3}([.][0-9]{1,4})?(-[0-9A-Za-z._-]{1,64})?$')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: version must be an etcd 3 release such as 3.6.14
                      optionalOldSelf: true
                  type: string
                image:
                  description: The full name of etcd's image, in place of `<repository>:v<version>`. Set `version` to the release in that image.
                  type: string
                paused:
                  description: Stops the operator from changing anything. Status stays current.
                  type: boolean
                hibernated:
                  description: Stops all members and keeps their PVCs.
                  type: boolean
                retainClaims:
                  description: Keeps the PVCs when the cluster is deleted. A new cluster of the same name resumes from them.
                  type: boolean
                deletionProtection:
                  description: Makes the API server refuse to delete the cluster or its namespace. This needs the chart's admission policy.
                  type: boolean
                bootstrap:
                  type: object
                  description: A snapshot that a new cluster starts from, so that clients never see it empty. It is ignored once the cluster has data.
                  x-kubernetes-validations:
                    - rule: (has(self.backupStorageType) != has(self.etcdBackup)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: set either backupStorageType with its block, or etcdBackup.name
                      optionalOldSelf: true
                    - rule: (!has(self.backupStorageType) || self.backupStorageType != 'S3' || has(self.s3)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: backupStorageType S3 needs the s3 block
                      optionalOldSelf: true
                    - rule: (!has(self.backupStorageType) || self.backupStorageType != 'ABS' || has(self.abs)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: backupStorageType ABS needs the abs block
                      optionalOldSelf: true
                    - rule: (!has(self.backupStorageType) || self.backupStorageType != 'GCS' || has(self.gcs)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: backupStorageType GCS needs the gcs block
                      optionalOldSelf: true
                    - rule: (!has(self.backupStorageType) || self.backupStorageType != 'OSS' || has(self.oss)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: backupStorageType OSS needs the oss block
                      optionalOldSelf: true
                    - rule: (!has(self.backupStorageType) || self.backupStorageType != 'Volume' || has(self.volume)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: backupStorageType Volume needs the volume block
                      optionalOldSelf: true
                  properties:
                    backupStorageType:
                      description: The kind of store that holds the snapshot.
                      type: string
                      enum:
                        - S3
                        - ABS
                        - GCS
                        - OSS
                        - Volume
                    s3:
                      type: object
                      required:
                        - path
                      description: An object in S3 or an S3-compatible store.
                      properties:
                        path:
                          type: string
                          description: The bucket, a slash and the object's name, as in `backups/etcd.db`. The bucket must exist.
                        awsSecret:
                          description: A Secret with the AWS files `credentials` and, optionally, `config`; the profile `default` is read. Without it the operator uses its own cloud identity, if it was installed with permission to do so.
                          type: string
                        endpoint:
                          description: "The URL of an S3-compatible store. Default: AWS."
                          type: string
                        forcePathStyle:
                          description: Puts the bucket in the URL's path instead of its host name, as MinIO and Ceph usually need.
                          type: boolean
                        ForcePathStyle:
                          description: Another spelling of `forcePathStyle`.
                          type: boolean
                        caSecret:
                          description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                          type: string
                        kmsKeyID:
                          description: Makes the store encrypt each object with this KMS key (SSE-KMS).
                          type: string
                          maxLength: 2048
                        storageClass:
                          description: "The storage class of snapshots, such as `STANDARD_IA`. Default: the bucket's."
                          x-kubernetes-validations:
                            - rule: (!(self in ["GLACIER","DEEP_ARCHIVE"])) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: a restore cannot read an archived snapshot; use a storageClass such as STANDARD_IA or GLACIER_IR
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                    abs:
                      type: object
                      required:
                        - path
                      description: A blob in Azure Blob Storage.
                      properties:
                        path:
                          type: string
                          description: The container, a slash and the object's name, as in `backups/etcd.db`. The container must exist.
                        absSecret:
                          description: A Secret with a `connection-string`, or with `storage-account`, either `storage-key` or `sas-token`, and optionally `cloud`. Without it the operator uses its own cloud identity, if it was installed with permission to do so.
                          type: string
                        endpoint:
                          description: "The URL of the account's Blob service. Default: the one in its cloud."
                          type: string
                        caSecret:
                          description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                          type: string
                        accessTier:
                          description: "The access tier of snapshots. Default: the account's."
                          type: string
                          enum:
                            - Hot
                            - Cool
                            - Cold
                    gcs:
                      type: object
                      description: An object in Google Cloud Storage.
                      properties:
                        path:
                          type: string
                          description: The bucket, a slash and the object's name, as in `backups/etcd.db`. The bucket must exist.
                        gcpSecret:
                          description: A Secret with an `access-token`, or with a service account's key in `credentials.json`. Without it the operator uses its own cloud identity, if it was installed with permission to do so.
                          type: string
                        endpoint:
                          description: "The URL of the JSON API. Default: https://storage.googleapis.com."
                          type: string
                        caSecret:
                          description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                          type: string
                    oss:
                      type: object
                      description: An object in Alibaba Cloud OSS.
                      properties:
                        path:
                          description: The bucket, a slash and the object's name, as in `backups/etcd.db`. A backup creates a missing bucket.
                          type: string
                        ossSecret:
                          description: A Secret with `accessKeyID` and `accessKeySecret`.
                          type: string
                        endpoint:
                          description: "The region's endpoint, or a custom domain of the bucket. Default: https://oss-cn-hangzhou.aliyuncs.com."
                          type: string
                        caSecret:
                          description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                          type: string
                    volume:
                      type: object
                      required:
                        - path
                      description: A file on a PersistentVolumeClaim in this namespace.
                      properties:
                        path:
                          type: string
                          description: The PersistentVolumeClaim, a slash and the object's name, as in `backups/etcd.db`. The PersistentVolumeClaim must exist.
                    etcdBackup:
                      description: Takes the newest object of an EtcdBackup, instead of naming a path.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: An EtcdBackup in this namespace.
                        lineage:
                          description: The lineage to restore, if the path holds backups of several unrelated clusters.
                          type: string
                        clusterID:
                          description: The ID of the etcd cluster to restore, if several clusters of one lineage have written to the path.
                          type: string
                    lineage:
                      description: The lineage to restore, if the path holds backups of several unrelated clusters.
                      type: string
                    clusterID:
                      description: The ID of the etcd cluster to restore, if several clusters of one lineage have written to the path.
                      type: string
                    target:
                      type: object
                      description: "The point in a continuous backup to restore. Default: the latest write of its newest timeline."
                      x-kubernetes-validations:
                        - rule: (!has(self.revision) || !has(self.time)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: set either target.revision or target.time, not both
                          optionalOldSelf: true
                      properties:
                        revision:
                          description: The last revision to restore.
                          type: integer
                          minimum: 1
                          format: int64
                        time:
                          description: Restores the writes up to this time, such as `2026-03-01T14:30:00Z`.
                          format: date-time
                          type: string
                    encryption:
                      type: object
                      required:
                        - secret
                      description: The keys to an encrypted backup. With `etcdBackup`, the default is that backup's own.
                      properties:
                        secret:
                          type: string
                          minLength: 1
                          description: A Secret with the keys, as an EtcdBackup takes it.
                    skipHashCheck:
                      description: Accepts a database that has no checksum, such as a copy of `member/snap/db`, if every page of it can be read. A checksum that is there must still match.
                      type: boolean
                import:
                  type: object
                  required:
                    - endpoints
                  description: An etcd that a new cluster takes its data from. It is ignored once the import has finished.
                  properties:
                    endpoints:
                      minItems: 1
                      maxItems: 18
                      type: array
                      description: Client URLs of the source.
                      items:
                        type: string
                        maxLength: 512
                    clientTLSSecret:
                      description: A Secret with `tls.crt`, `tls.key` and `ca.crt`, or the `etcd-client` keys, for `https` endpoints.
                      type: string
                    credentialsSecret:
                      description: "A Secret with root's password, if the source has authentication on. It is copied to the Secret `<name>-root`. Default: that of `auth`."
                      type: string
                    passwordKey:
                      description: "The key of the password in `credentialsSecret`. Default: `password`."
                      type: string
                      maxLength: 253
                      pattern: ^[-._a-zA-Z0-9]+$
                    caSecret:
                      description: "If the source is an EtcdCluster whose certificates the operator issues: its Secret `<name>-ca`, or a copy of that. This cluster takes over those CAs."
                      type: string
                    method:
                      description: Join, the default, adds members to the running source. Copy starts from a snapshot of it, and needs the source's writes to stop.
                      type: string
                      enum:
                        - Join
                        - Copy
                    cutover:
                      description: Set it to true to remove the source's members. Once the first is removed, that cannot be undone.
                      type: boolean
                site:
                  type: object
                  required:
                    - name
                    - primary
                    - backupName
                  description: Makes the cluster one of several sites. The primary serves, and a standby can take its place.
                  properties:
                    name:
                      type: string
                      maxLength: 32
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      description: This site's name. It is the only value that differs between the sites.
                    primary:
                      type: string
                      maxLength: 32
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      description: The site that is to serve. Change it at both sites to switch over.
                    backupName:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: The EtcdBackup whose path the sites share. It must be continuous and encrypted, with `includeCluster`.
                quota:
                  description: "The size of database at which etcd refuses writes. Default: 2Gi, or less where that would not fit the PVC or the memory limit. A change restarts the members one at a time, and is refused if the data or the volumes do not fit it."
                  x-kubernetes-int-or-string: true
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: "(type(self) == int ? self >= 1048576 && self <= 1099511627776 : isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Ti'))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))"
                      message: quota must be a size from 1Mi to 1Ti, such as 2Gi
                      optionalOldSelf: true
                tuning:
                  type: object
                  description: Settings of etcd. A change restarts the members one at a time, and `pod.etcdEnv` overrides them.
                  x-kubernetes-validations:
                    - rule: ([duration(self.?heartbeatInterval.orValue('100ms'))].all(beat, duration(self.?electionTimeout.orValue('1s')) >= beat + beat + beat + beat + beat)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: electionTimeout (default 1s) must be at least five times heartbeatInterval (default 100ms)
                      optionalOldSelf: true
                  properties:
                    heartbeatInterval:
                      description: "How often the leader sends heartbeats. Default: 100ms."
                      x-kubernetes-validations:
                        - rule: (self.contains('d') || duration(self) >= duration('1ms') && duration(self) <= duration('10s')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: must be from 1ms to 10s
                          optionalOldSelf: true
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                    electionTimeout:
                      description: "How long a follower waits for a heartbeat before it calls an election. Default: 1s."
                      x-kubernetes-validations:
                        - rule: (self.contains('d') || duration(self) >= duration('5ms') && duration(self) <= duration('50s')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: must be from 5ms to 50s
                          optionalOldSelf: true
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                    maxRequestSize:
                      description: "The largest request that etcd accepts. Default: 1.5Mi."
                      x-kubernetes-validations:
                        - rule: (isQuantity(self) && !quantity(self).isLessThan(quantity('1Ki')) && !quantity(self).isGreaterThan(quantity('32Mi'))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: must be a size from 1Ki to 32Mi, such as 4Mi
                          optionalOldSelf: true
                      type: string
                      maxLength: 32
                    logLevel:
                      description: "What etcd logs. Default: info."
                      type: string
                      enum:
                        - debug
                        - info
                        - warn
                        - error
                service:
                  type: object
                  description: The Service `<name>-client`. A field that was never set here keeps any value that was set by hand.
                  properties:
                    type:
                      description: "The Service's type. With NodePort or LoadBalancer, the members restart one at a time to advertise its address. Default: ClusterIP."
                      type: string
                      enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                    perMember:
                      description: Adds the Services `<name>-client-0`, `-1` and so on, each of which leads to one voter and outlasts its replacement. Only `false` removes them again.
                      type: boolean
                    labels:
                      description: Labels for the Service. `app` and `etcd_*` are reserved.
                      x-kubernetes-validations:
                        - rule: (self.all(key, key != 'app' && !key.startsWith('etcd_'))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: the labels app and etcd_* are the operator's own; use other keys
                          optionalOldSelf: true
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Annotations for the Service.
                      type: object
                      additionalProperties:
                        type: string
                    nodePort:
                      description: "The port on each node. Default: one that Kubernetes chooses."
                      type: integer
                      minimum: 1
                      maximum: 65535
                      format: int64
                    loadBalancerClass:
                      description: The load balancer's implementation.
                      type: string
                    loadBalancerIP:
                      description: The load balancer's address, where its provider reads this field.
                      type: string
                    loadBalancerSourceRanges:
                      description: The address ranges that may connect to the load balancer.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                    externalTrafficPolicy:
                      description: Whether outside traffic goes only to members on the node that it reaches.
                      type: string
                      enum:
                        - Cluster
                        - Local
                    ipFamilyPolicy:
                      description: "Default: PreferDualStack."
                      type: string
                      enum:
                        - SingleStack
                        - PreferDualStack
                        - RequireDualStack
                    ipFamilies:
                      description: The Service's address families.
                      maxItems: 2
                      type: array
                      items:
                        type: string
                        enum:
                          - IPv4
                          - IPv6
                recovery:
                  type: object
                  description: What happens when members fail.
                  x-kubernetes-validations:
                    - rule: (self.?policy.orValue('') != 'FromBackup' || self.?backupName.orValue('') != '') || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: the policy FromBackup needs recovery.backupName
                      optionalOldSelf: true
                  properties:
                    replaceAfter:
                      description: "How long a member may stay down or unscheduled before it is replaced. Default: 5m."
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                    policy:
                      description: What to do when quorum cannot return. FromSurvivor, the default, rebuilds from the most up-to-date member left, or from the cluster's own backup if that is newer. FromBackup also restores a backup if no member is left. Manual, the default for adopted clusters, waits for a person.
                      type: string
                      enum:
                        - FromSurvivor
                        - FromBackup
                        - Manual
                    backupName:
                      description: The EtcdBackup to restore from when no member survives, unless another backup of the cluster is newer.
                      type: string
                maintenance:
                  type: object
                  description: Compaction, defragmentation, checks of the data, and the remedies that prevent outages.
                  properties:
                    compaction:
                      description: etcd's own compaction, unless `pod.etcdEnv` sets it. A change here restarts the members one at a time.
                      type: object
                      x-kubernetes-validations:
                        - rule: (!(has(self.retention) && has(self.revisions))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: set either retention or revisions, not both
                          optionalOldSelf: true
                      properties:
                        enabled:
                          description: "Whether compaction is on. Default: true, except in a cluster that was created without compaction and sets neither `retention` nor `revisions`."
                          type: boolean
                        retention:
                          description: "How much history to keep. etcd 3.2 takes whole hours. Default: 1h."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('8760h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 8760h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        revisions:
                          description: How many revisions to keep, in place of `retention`. It needs etcd 3.3.
                          type: integer
                          minimum: 1
                          format: int64
                    defragmentation:
                      description: Frees the unused space in the database files, one member at a time.
                      type: object
                      properties:
                        enabled:
                          description: "Whether members are defragmented. Default: true, except while there are Pods that the CoreOS operator created, and in clusters of size 1 or 2 that set no `window`."
                          type: boolean
                        thresholdPercent:
                          description: "The percentage of a member's database file that must be unused before it is defragmented. Default: 50."
                          type: integer
                          minimum: 1
                          maximum: 99
                          format: int64
                        minWaste:
                          description: "How much of the file must be unused before it is defragmented. Default: 100Mi."
                          type: string
                          pattern: ^[0-9]{1,12}([.][0-9]{1,3})?([kMGT]|[KMGT]i)?$
                        minInterval:
                          description: "The minimum time between two defragmentations of one member. Default: 1h."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('8760h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 8760h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        maxPause:
                          description: "A member that is expected to take longer than this is restarted first, so that its clients move to the others. Default: 1s."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('0s') && duration(self) <= duration('24h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 0s to 24h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        window:
                          description: "When a defragmentation may begin. Default: at any time."
                          type: object
                          required:
                            - start
                            - end
                          properties:
                            start:
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                              description: When the window opens, as `HH:MM`.
                            end:
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                              description: When the window closes. If this is not later than `start`, it closes on the next day.
                            days:
                              description: "The days on which it opens. Default: all."
                              minItems: 1
                              maxItems: 7
                              type: array
                              items:
                                type: string
                                enum:
                                  - Mon
                                  - Tue
                                  - Wed
                                  - Thu
                                  - Fri
                                  - Sat
                                  - Sun
                            timeZone:
                              description: "The zone of those times, such as `Europe/Paris`. Default: UTC."
                              x-kubernetes-validations:
                                - rule: (self.matches('^[A-Z]') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                                  message: timeZone must be a zone such as Europe/Paris
                                  optionalOldSelf: true
                              type: string
                              maxLength: 64
                    rollout:
                      description: Changes that reach the members one at a time. Repairs and resizing do not wait for its window.
                      type: object
                      properties:
                        window:
                          description: "When a healthy member may be restarted or replaced. Default: at any time."
                          type: object
                          required:
                            - start
                            - end
                          properties:
                            start:
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                              description: When the window opens, as `HH:MM`.
                            end:
                              type: string
                              pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                              description: When the window closes. If this is not later than `start`, it closes on the next day.
                            days:
                              description: "The days on which it opens. Default: all."
                              minItems: 1
                              maxItems: 7
                              type: array
                              items:
                                type: string
                                enum:
                                  - Mon
                                  - Tue
                                  - Wed
                                  - Thu
                                  - Fri
                                  - Sat
                                  - Sun
                            timeZone:
                              description: "The zone of those times, such as `Europe/Paris`. Default: UTC."
                              x-kubernetes-validations:
                                - rule: (self.matches('^[A-Z]') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                                  message: timeZone must be a zone such as Europe/Paris
                                  optionalOldSelf: true
                              type: string
                              maxLength: 64
                    noSpaceRecovery:
                      description: On a NOSPACE alarm, the operator compacts if compaction is on, defragments the members and disarms the alarm. It does not wait for the defragmentation window.
                      type: object
                      properties:
                        enabled:
                          description: "Whether the operator recovers from the alarm. Default: true, except with large members that the CoreOS operator created without PVCs, for which it must be set explicitly."
                          type: boolean
                    hashCheck:
                      description: Compares hashes of the members' data to detect corruption. This needs etcd 3.3 or later.
                      type: object
                      properties:
                        enabled:
                          description: "Whether the hashes are compared. Default: true."
                          type: boolean
                        interval:
                          description: "The time between checks. Default: 1h."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('8760h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 8760h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        replace:
                          description: "Whether a member that differs from the majority is replaced, at most once a day. Default: true."
                          type: boolean
                    earlyCompaction:
                      description: Compacts before the retention has passed if the database is about to fill, and compaction is on.
                      type: object
                      properties:
                        enabled:
                          description: "Whether the operator compacts early. Default: true."
                          type: boolean
                    growth:
                      description: "Doubles the quota when the database nears it, after enlarging the PVCs to fit. Default: no growth."
                      type: object
                      required:
                        - maxQuota
                      properties:
                        maxQuota:
                          description: The largest quota to grow to.
                          x-kubernetes-int-or-string: true
                          maxLength: 32
                          x-kubernetes-validations:
                            - rule: "(type(self) == int ? self >= 1048576 && self <= 1099511627776 : isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Ti'))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))"
                              message: maxQuota must be a size from 1Mi to 1Ti, such as 2Gi
                              optionalOldSelf: true
                    slowMembers:
                      description: Moves leadership and clients away from a member that is much slower than the others.
                      type: object
                      properties:
                        enabled:
                          description: "Whether the operator acts on a slow member. Default: true."
                          type: boolean
                    cutOffMembers:
                      description: Restarts a member that is cut off from its peers and has watchers, so that those connect to another.
                      type: object
                      properties:
                        enabled:
                          description: "Whether the operator restarts such a member. Default: true."
                          type: boolean
                    spread:
                      description: Replaces a member with one elsewhere, while one node or one zone has a majority.
                      type: object
                      properties:
                        enabled:
                          description: "Whether members are moved. Default: true."
                          type: boolean
                        after:
                          description: "How long the operator waits before it tries. Default: 5m."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('24h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 24h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                TLS:
                  type: object
                  description: Encrypts and authenticates traffic. It can be turned on or off, or changed between `auto` and `static`, while the cluster serves.
                  x-kubernetes-validations:
                    - rule: (!(has(self.auto) && has(self.static))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: set either TLS.auto or TLS.static, not both
                      optionalOldSelf: true
                    - rule: (!has(self.enabled) || self.enabled == (has(self.auto) || self.?static.?operatorSecret.orValue('') != '')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: "TLS.enabled: true needs TLS.auto or operatorSecret, and TLS.enabled: false allows only static.member.peerSecret"
                      optionalOldSelf: true
                  properties:
                    enabled:
                      description: False turns off TLS that the cluster had. Traffic between members stays encrypted if `auth` or `static.member.peerSecret` is set.
                      type: boolean
                    static:
                      type: object
                      description: Certificates that you provide.
                      x-kubernetes-validations:
                        - rule: ((self.?member.?serverSecret.orValue('') == '') == (self.?operatorSecret.orValue('') == '')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: client TLS needs both member.serverSecret and operatorSecret; set both or neither
                          optionalOldSelf: true
                      properties:
                        member:
                          description: The members' certificates.
                          type: object
                          properties:
                            peerSecret:
                              description: "A Secret for traffic between members: `peer.crt`, `peer.key` and `peer-ca.crt`, or `tls.crt`, `tls.key` and `ca.crt`."
                              type: string
                            serverSecret:
                              description: "A Secret for members to serve clients: `server.crt`, `server.key` and `server-ca.crt`, or `tls.crt`, `tls.key` and `ca.crt`."
                              type: string
                        operatorSecret:
                          description: "A Secret for the operator to reach members: `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`, or `tls.crt`, `tls.key` and `ca.crt`."
                          type: string
                    auto:
                      type: object
                      description: Certificates that the operator issues and renews. Clients mount the Secret `<name>-client-tls`.
                      properties:
                        duration:
                          description: "How long a certificate lasts. It is renewed after two thirds of that time. Default: 2160h."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1m') && duration(self) <= duration('87600h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1m to 87600h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        extraSANs:
                          description: More DNS names and IP addresses under which clients reach the members.
                          maxItems: 100
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            x-kubernetes-validations:
                              - rule: self.matches('^([*][.])?[A-Za-z0-9_][-A-Za-z0-9_]*([.][A-Za-z0-9_][-A-Za-z0-9_]*)*$') || self.matches('^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$')
                                message: must be a DNS name or an IP address, with no scheme or port
                        signer:
                          description: Keeps the Secret `<name>-signer`, with the client CA's key and root's certificate, for a program such as Kamaji that issues its own client certificates. Whoever reads it is root.
                          type: boolean
                        caDuration:
                          description: "How long a CA is used before it is rotated. Default: 43800h."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('5m') && duration(self) <= duration('87600h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 5m to 87600h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        caOverlap:
                          description: "How long clients have to load the new certificates after each of the two steps of a CA rotation. Default: a third of `duration`, and at least 2m."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('87600h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 87600h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                    clientCertAuth:
                      description: "Whether clients must present a certificate. With false, they only verify the server's, and need `auth` to be told apart. Default: true. A change restarts the members one at a time."
                      type: boolean
                    overlap:
                      description: "When client TLS is turned on or off, or changes between `static` and `auto`: how long clients may connect in both the old and the new way. Default: 0s."
                      x-kubernetes-validations:
                        - rule: (self.contains('d') || duration(self) >= duration('0s') && duration(self) <= duration('8760h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: must be from 0s to 8760h
                          optionalOldSelf: true
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                auth:
                  type: object
                  description: "Turns on etcd's authentication. To turn it off again, set `enabled: false`."
                  x-kubernetes-validations:
                    - rule: (self.?enabled.orValue(true) || !has(self.allowedNamespaces) || size(self.allowedNamespaces) == 0) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: without authentication, other namespaces' certificates would open all keys; remove allowedNamespaces, and rotate the CA if they may have kept any
                      optionalOldSelf: true
                  properties:
                    enabled:
                      description: "False keeps authentication off, also after a restore. Default: true."
                      type: boolean
                    rootPasswordSecret:
                      description: "A Secret with root's password. Default: `<name>-root`, which is generated."
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    rootPasswordKey:
                      description: "The key of the password in `rootPasswordSecret`. Default: `password`."
                      type: string
                      maxLength: 253
                      pattern: ^[-._a-zA-Z0-9]+$
                    tokens:
                      description: "The kind of token that a login gives. JWT tokens outlast a member's restart, but all of them end when any user or role changes, and they need etcd 3.4. Default: the kind that the cluster has, and Simple in a new one. While authentication is on, a change takes effect when the cluster next wakes from hibernation."
                      type: string
                      enum:
                        - JWT
                        - Simple
                    users:
                      description: The etcd users that the operator manages. A user that is removed from the list is deleted.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      maxItems: 200
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - passwordSecret
                        properties:
                          name:
                            type: string
                            maxLength: 128
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9_.@/]*$
                            description: The user's name in etcd.
                            x-kubernetes-validations:
                              - rule: self != 'root'
                                message: root is the operator's; choose another name
                          passwordSecret:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            description: A Secret with the user's password.
                          passwordKey:
                            description: "The key of the password in `passwordSecret`. Default: `password`."
                            type: string
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                          roles:
                            description: All of the user's roles. Others are revoked.
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_.@/]*$
                    roles:
                      description: The etcd roles that the operator manages. A role that is removed from the list is deleted.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      maxItems: 200
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            maxLength: 128
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9_.@/]*$
                            description: The role's name in etcd.
                            x-kubernetes-validations:
                              - rule: self != 'root'
                                message: root is the operator's; choose another name
                          permissions:
                            description: All of the role's permissions. Any others are revoked.
                            maxItems: 100
                            type: array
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
                    allowedNamespaces:
                      description: The namespaces whose EtcdUsers may log in, and the keys that they may use. The cluster's own namespace has no limit unless it is listed.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      maxItems: 200
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - prefixes
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            description: The namespace.
                          prefixes:
                            minItems: 1
                            maxItems: 100
                            type: array
                            description: The prefixes within which its EtcdUsers may have permissions. An empty prefix means all keys.
                            items:
                              type: string
                              maxLength: 1024
                networkPolicy:
                  type: object
                  required:
                    - enabled
                  description: A NetworkPolicy that allows only members to reach the peer port.
                  properties:
                    enabled:
                      type: boolean
                      description: Whether the operator maintains a NetworkPolicy, which has the same name as the cluster.
                    openOtherPorts:
                      description: "Allows all traffic to the other ports, whatever other policies say. Default: true, unless another NetworkPolicy restricts traffic to the members."
                      type: boolean
                pod:
                  type: object
                  description: The members' Pods. A change reaches one member at a time.
                  x-kubernetes-validations:
                    - rule: (!has(self.walPersistentVolumeClaimSpec) || has(self.persistentVolumeClaimSpec)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: walPersistentVolumeClaimSpec needs persistentVolumeClaimSpec
                      optionalOldSelf: true
                  properties:
                    labels:
                      description: Labels for the Pods, changed in place. `app` and `etcd_*` are reserved.
                      x-kubernetes-validations:
                        - rule: (self.all(key, key != 'app' && !key.startsWith('etcd_'))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: the labels app and etcd_* are the operator's own; use other keys
                          optionalOldSelf: true
                      type: object
                      additionalProperties:
                        type: string
                    annotations:
                      description: Annotations for the Pods, changed in place.
                      type: object
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: The labels that a member's node must have.
                      type: object
                      additionalProperties:
                        type: string
                    affinity:
                      type: object
                      title: Affinity
                      description: The Pods' affinity. Without `podAntiAffinity`, members prefer different nodes and zones.
                      properties:
                        nodeAffinity:
                          title: NodeAffinity
                          description: Describes node affinity scheduling rules for the pod.
                          type: object
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              type: array
                              description: The scheduler will prefer to schedule pods to nodes that satisfy the affinity expressions specified by this field, but it may choose a node that violates one or more of the expressions.
                              items:
                                title: PreferredSchedulingTerm
                                type: object
                                properties:
                                  preference:
                                    title: NodeSelectorTerm
                                    description: A node selector term, associated with the corresponding weight.
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        description: A list of node selector requirements by node's labels.
                                        items:
                                          title: NodeSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: The label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: Represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: An array of string values.
                                              items:
                                                type: string
                                      matchFields:
                                        type: array
                                        description: A list of node selector requirements by node's fields.
                                        items:
                                          title: NodeSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: The label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: Represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: An array of string values.
                                              items:
                                                type: string
                                  weight:
                                    type: integer
                                    description: Weight associated with matching the corresponding nodeSelectorTerm, in the range 1-100.
                                    format: int64
                            requiredDuringSchedulingIgnoredDuringExecution:
                              title: NodeSelector
                              description: If the affinity requirements specified by this field are not met at scheduling time, the pod will not be scheduled onto the node.
                              type: object
                              properties:
                                nodeSelectorTerms:
                                  type: array
                                  description: Required.
                                  items:
                                    title: NodeSelectorTerm
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        description: A list of node selector requirements by node's labels.
                                        items:
                                          title: NodeSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: The label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: Represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: An array of string values.
                                              items:
                                                type: string
                                      matchFields:
                                        type: array
                                        description: A list of node selector requirements by node's fields.
                                        items:
                                          title: NodeSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: The label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: Represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: An array of string values.
                                              items:
                                                type: string
                        podAffinity:
                          title: PodAffinity
                          description: Describes pod affinity scheduling rules (e.g. co-locate this pod in the same node, zone, etc. as some other pod(s)).
                          type: object
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              type: array
                              description: The scheduler will prefer to schedule pods to nodes that satisfy the affinity expressions specified by this field, but it may choose a node that violates one or more of the expressions.
                              items:
                                title: WeightedPodAffinityTerm
                                type: object
                                properties:
                                  podAffinityTerm:
                                    title: PodAffinityTerm
                                    description: Required.
                                    type: object
                                    properties:
                                      labelSelector:
                                        title: LabelSelector
                                        description: A label query over a set of resources, in this case pods.
                                        type: object
                                        properties:
                                          matchExpressions:
                                            type: array
                                            description: matchExpressions is a list of label selector requirements.
                                            items:
                                              title: LabelSelectorRequirement
                                              type: object
                                              properties:
                                                key:
                                                  type: string
                                                  description: key is the label key that the selector applies to.
                                                operator:
                                                  type: string
                                                  description: operator represents a key's relationship to a set of values.
                                                values:
                                                  type: array
                                                  description: values is an array of string values.
                                                  items:
                                                    type: string
                                          matchLabels:
                                            type: object
                                            description: matchLabels is a map of {key,value} pairs.
                                            additionalProperties:
                                              type: string
                                      matchLabelKeys:
                                        type: array
                                        description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                        items:
                                          type: string
                                      mismatchLabelKeys:
                                        type: array
                                        description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                        items:
                                          type: string
                                      namespaceSelector:
                                        title: LabelSelector
                                        description: A label query over the set of namespaces that the term applies to.
                                        type: object
                                        properties:
                                          matchExpressions:
                                            type: array
                                            description: matchExpressions is a list of label selector requirements.
                                            items:
                                              title: LabelSelectorRequirement
                                              type: object
                                              properties:
                                                key:
                                                  type: string
                                                  description: key is the label key that the selector applies to.
                                                operator:
                                                  type: string
                                                  description: operator represents a key's relationship to a set of values.
                                                values:
                                                  type: array
                                                  description: values is an array of string values.
                                                  items:
                                                    type: string
                                          matchLabels:
                                            type: object
                                            description: matchLabels is a map of {key,value} pairs.
                                            additionalProperties:
                                              type: string
                                      namespaces:
                                        type: array
                                        description: namespaces specifies a static list of namespace names that the term applies to.
                                        items:
                                          type: string
                                      topologyKey:
                                        type: string
                                        description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running.
                                  weight:
                                    type: integer
                                    description: weight associated with matching the corresponding podAffinityTerm, in the range 1-100.
                                    format: int64
                            requiredDuringSchedulingIgnoredDuringExecution:
                              type: array
                              description: If the affinity requirements specified by this field are not met at scheduling time, the pod will not be scheduled onto the node.
                              items:
                                title: PodAffinityTerm
                                type: object
                                properties:
                                  labelSelector:
                                    title: LabelSelector
                                    description: A label query over a set of resources, in this case pods.
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        description: matchExpressions is a list of label selector requirements.
                                        items:
                                          title: LabelSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: key is the label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: operator represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: values is an array of string values.
                                              items:
                                                type: string
                                      matchLabels:
                                        type: object
                                        description: matchLabels is a map of {key,value} pairs.
                                        additionalProperties:
                                          type: string
                                  matchLabelKeys:
                                    type: array
                                    description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                    items:
                                      type: string
                                  mismatchLabelKeys:
                                    type: array
                                    description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                    items:
                                      type: string
                                  namespaceSelector:
                                    title: LabelSelector
                                    description: A label query over the set of namespaces that the term applies to.
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        description: matchExpressions is a list of label selector requirements.
                                        items:
                                          title: LabelSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: key is the label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: operator represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: values is an array of string values.
                                              items:
                                                type: string
                                      matchLabels:
                                        type: object
                                        description: matchLabels is a map of {key,value} pairs.
                                        additionalProperties:
                                          type: string
                                  namespaces:
                                    type: array
                                    description: namespaces specifies a static list of namespace names that the term applies to.
                                    items:
                                      type: string
                                  topologyKey:
                                    type: string
                                    description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running.
                        podAntiAffinity:
                          title: PodAntiAffinity
                          description: Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in the same node, zone, etc. as some other pod(s)).
                          type: object
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              type: array
                              description: The scheduler will prefer to schedule pods to nodes that satisfy the anti-affinity expressions specified by this field, but it may choose a node that violates one or more of the expressions.
                              items:
                                title: WeightedPodAffinityTerm
                                type: object
                                properties:
                                  podAffinityTerm:
                                    title: PodAffinityTerm
                                    description: Required.
                                    type: object
                                    properties:
                                      labelSelector:
                                        title: LabelSelector
                                        description: A label query over a set of resources, in this case pods.
                                        type: object
                                        properties:
                                          matchExpressions:
                                            type: array
                                            description: matchExpressions is a list of label selector requirements.
                                            items:
                                              title: LabelSelectorRequirement
                                              type: object
                                              properties:
                                                key:
                                                  type: string
                                                  description: key is the label key that the selector applies to.
                                                operator:
                                                  type: string
                                                  description: operator represents a key's relationship to a set of values.
                                                values:
                                                  type: array
                                                  description: values is an array of string values.
                                                  items:
                                                    type: string
                                          matchLabels:
                                            type: object
                                            description: matchLabels is a map of {key,value} pairs.
                                            additionalProperties:
                                              type: string
                                      matchLabelKeys:
                                        type: array
                                        description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                        items:
                                          type: string
                                      mismatchLabelKeys:
                                        type: array
                                        description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                        items:
                                          type: string
                                      namespaceSelector:
                                        title: LabelSelector
                                        description: A label query over the set of namespaces that the term applies to.
                                        type: object
                                        properties:
                                          matchExpressions:
                                            type: array
                                            description: matchExpressions is a list of label selector requirements.
                                            items:
                                              title: LabelSelectorRequirement
                                              type: object
                                              properties:
                                                key:
                                                  type: string
                                                  description: key is the label key that the selector applies to.
                                                operator:
                                                  type: string
                                                  description: operator represents a key's relationship to a set of values.
                                                values:
                                                  type: array
                                                  description: values is an array of string values.
                                                  items:
                                                    type: string
                                          matchLabels:
                                            type: object
                                            description: matchLabels is a map of {key,value} pairs.
                                            additionalProperties:
                                              type: string
                                      namespaces:
                                        type: array
                                        description: namespaces specifies a static list of namespace names that the term applies to.
                                        items:
                                          type: string
                                      topologyKey:
                                        type: string
                                        description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running.
                                  weight:
                                    type: integer
                                    description: weight associated with matching the corresponding podAffinityTerm, in the range 1-100.
                                    format: int64
                            requiredDuringSchedulingIgnoredDuringExecution:
                              type: array
                              description: If the anti-affinity requirements specified by this field are not met at scheduling time, the pod will not be scheduled onto the node.
                              items:
                                title: PodAffinityTerm
                                type: object
                                properties:
                                  labelSelector:
                                    title: LabelSelector
                                    description: A label query over a set of resources, in this case pods.
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        description: matchExpressions is a list of label selector requirements.
                                        items:
                                          title: LabelSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: key is the label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: operator represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: values is an array of string values.
                                              items:
                                                type: string
                                      matchLabels:
                                        type: object
                                        description: matchLabels is a map of {key,value} pairs.
                                        additionalProperties:
                                          type: string
                                  matchLabelKeys:
                                    type: array
                                    description: MatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                    items:
                                      type: string
                                  mismatchLabelKeys:
                                    type: array
                                    description: MismatchLabelKeys is a set of pod label keys to select which pods will be taken into consideration.
                                    items:
                                      type: string
                                  namespaceSelector:
                                    title: LabelSelector
                                    description: A label query over the set of namespaces that the term applies to.
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        description: matchExpressions is a list of label selector requirements.
                                        items:
                                          title: LabelSelectorRequirement
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                              description: key is the label key that the selector applies to.
                                            operator:
                                              type: string
                                              description: operator represents a key's relationship to a set of values.
                                            values:
                                              type: array
                                              description: values is an array of string values.
                                              items:
                                                type: string
                                      matchLabels:
                                        type: object
                                        description: matchLabels is a map of {key,value} pairs.
                                        additionalProperties:
                                          type: string
                                  namespaces:
                                    type: array
                                    description: namespaces specifies a static list of namespace names that the term applies to.
                                    items:
                                      type: string
                                  topologyKey:
                                    type: string
                                    description: This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching the labelSelector in the specified namespaces, where co-located is defined as running on a node whose value of the label with key topologyKey matches that of any node on which any of the selected pods is running.
                    antiAffinity:
                      description: Deprecated. Without `affinity`, requires a separate node for each member.
                      type: boolean
                    tolerations:
                      description: The Pods' tolerations.
                      type: array
                      items:
                        type: object
                        title: Toleration
                        description: A toleration.
                        properties:
                          effect:
                            type: string
                            description: Effect indicates the taint effect to match.
                          key:
                            type: string
                            description: Key is the taint key that the toleration applies to.
                          operator:
                            type: string
                            description: Operator represents a key's relationship to the value.
                          tolerationSeconds:
                            type: integer
                            description: TolerationSeconds represents the period of time the toleration (which must be of effect NoExecute, otherwise this field is ignored) tolerates the taint.
                            format: int64
                          value:
                            type: string
                            description: Value is the taint value the toleration matches to.
                    topologySpreadConstraints:
                      description: How the Pods are spread.
                      type: array
                      items:
                        type: object
                        title: TopologySpreadConstraint
                        description: A constraint.
                        properties:
                          labelSelector:
                            title: LabelSelector
                            description: LabelSelector is used to find matching pods.
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                description: matchExpressions is a list of label selector requirements.
                                items:
                                  title: LabelSelectorRequirement
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      description: key is the label key that the selector applies to.
                                    operator:
                                      type: string
                                      description: operator represents a key's relationship to a set of values.
                                    values:
                                      type: array
                                      description: values is an array of string values.
                                      items:
                                        type: string
                              matchLabels:
                                type: object
                                description: matchLabels is a map of {key,value} pairs.
                                additionalProperties:
                                  type: string
                          matchLabelKeys:
                            type: array
                            description: MatchLabelKeys is a set of pod label keys to select the pods over which spreading will be calculated.
                            items:
                              type: string
                          maxSkew:
                            type: integer
                            description: MaxSkew describes the degree to which pods may be unevenly distributed.
                            format: int64
                          minDomains:
                            type: integer
                            description: MinDomains indicates a minimum number of eligible domains.
                            format: int64
                          nodeAffinityPolicy:
                            type: string
                            description: NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector when calculating pod topology spread skew.
                          nodeTaintsPolicy:
                            type: string
                            description: NodeTaintsPolicy indicates how we will treat node taints when calculating pod topology spread skew.
                          topologyKey:
                            type: string
                            description: TopologyKey is the key of node labels.
                          whenUnsatisfiable:
                            type: string
                            description: WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy the spread constraint. - DoNotSchedule (default) tells the scheduler not to schedule it. - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                    priorityClassName:
                      description: The Pods' priority class.
                      type: string
                    schedulerName:
                      description: The Pods' scheduler.
                      type: string
                    runtimeClassName:
                      description: The Pods' runtime class.
                      type: string
                    dnsConfig:
                      type: object
                      title: PodDNSConfig
                      description: Additions to the Pods' DNS settings.
                      properties:
                        nameservers:
                          type: array
                          description: A list of DNS name server IP addresses.
                          items:
                            type: string
                        options:
                          type: array
                          description: A list of DNS resolver options.
                          items:
                            title: PodDNSConfigOption
                            type: object
                            properties:
                              name:
                                type: string
                                description: Name is this DNS resolver option's name.
                              value:
                                type: string
                                description: Value is this DNS resolver option's value.
                        searches:
                          type: array
                          description: A list of DNS search domains for host-name lookup.
                          items:
                            type: string
                    hostAliases:
                      description: Entries for the Pods' hosts file.
                      type: array
                      items:
                        type: object
                        title: HostAlias
                        description: An entry.
                        properties:
                          hostnames:
                            type: array
                            description: Hostnames for the above IP address.
                            items:
                              type: string
                          ip:
                            type: string
                            description: IP address of the host file entry.
                    sidecars:
                      description: Containers that run beside etcd. A member gets no clients while one is not ready.
                      x-kubernetes-validations:
                        - rule: (self.all(item, has(item.name) && !(item.name in ["etcd","check-dns","check-image","receive","restore","install","etcd-catch-up"]))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: needs a name for each item, other than etcd, check-dns, check-image, receive, restore, install, etcd-catch-up
                          optionalOldSelf: true
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        title: Container
                        description: A container.
                        properties:
                          args:
                            type: array
                            items:
                              type: string
                          command:
                            type: array
                            items:
                              type: string
                          env:
                            type: array
                            items:
                              title: EnvVar
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                                valueFrom:
                                  title: EnvVarSource
                                  type: object
                                  properties:
                                    configMapKeyRef:
                                      title: ConfigMapKeySelector
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                    fieldRef:
                                      title: ObjectFieldSelector
                                      type: object
                                      properties:
                                        apiVersion:
                                          type: string
                                        fieldPath:
                                          type: string
                                    fileKeyRef:
                                      title: FileKeySelector
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        optional:
                                          type: boolean
                                        path:
                                          type: string
                                        volumeName:
                                          type: string
                                    resourceFieldRef:
                                      title: ResourceFieldSelector
                                      type: object
                                      properties:
                                        containerName:
                                          type: string
                                        divisor:
                                          x-kubernetes-preserve-unknown-fields: true
                                        resource:
                                          type: string
                                    secretKeyRef:
                                      title: SecretKeySelector
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                          envFrom:
                            type: array
                            items:
                              title: EnvFromSource
                              type: object
                              properties:
                                configMapRef:
                                  title: ConfigMapEnvSource
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                prefix:
                                  type: string
                                secretRef:
                                  title: SecretEnvSource
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                          image:
                            type: string
                          imagePullPolicy:
                            type: string
                          lifecycle:
                            title: Lifecycle
                            type: object
                            properties:
                              postStart:
                                title: LifecycleHandler
                                type: object
                                properties:
                                  exec:
                                    title: ExecAction
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                  httpGet:
                                    title: HTTPGetAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          title: HTTPHeader
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                            value:
                                              type: string
                                      path:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                                      scheme:
                                        type: string
                                  sleep:
                                    title: SleepAction
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        format: int64
                                  tcpSocket:
                                    title: TCPSocketAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                              preStop:
                                title: LifecycleHandler
                                type: object
                                properties:
                                  exec:
                                    title: ExecAction
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                  httpGet:
                                    title: HTTPGetAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          title: HTTPHeader
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                            value:
                                              type: string
                                      path:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                                      scheme:
                                        type: string
                                  sleep:
                                    title: SleepAction
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        format: int64
                                  tcpSocket:
                                    title: TCPSocketAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                              stopSignal:
                                type: string
                          livenessProbe:
                            title: Probe
                            type: object
                            properties:
                              exec:
                                title: ExecAction
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                              failureThreshold:
                                type: integer
                                format: int64
                              grpc:
                                title: GRPCAction
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    format: int64
                                  service:
                                    type: string
                              httpGet:
                                title: HTTPGetAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      title: HTTPHeader
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                  path:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                                  scheme:
                                    type: string
                              initialDelaySeconds:
                                type: integer
                                format: int64
                              periodSeconds:
                                type: integer
                                format: int64
                              successThreshold:
                                type: integer
                                format: int64
                              tcpSocket:
                                title: TCPSocketAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                              terminationGracePeriodSeconds:
                                type: integer
                                format: int64
                              timeoutSeconds:
                                type: integer
                                format: int64
                          name:
                            type: string
                          ports:
                            type: array
                            items:
                              title: ContainerPort
                              type: object
                              properties:
                                containerPort:
                                  type: integer
                                  format: int64
                                hostIP:
                                  type: string
                                hostPort:
                                  type: integer
                                  format: int64
                                name:
                                  type: string
                                protocol:
                                  type: string
                          readinessProbe:
                            title: Probe
                            type: object
                            properties:
                              exec:
                                title: ExecAction
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                              failureThreshold:
                                type: integer
                                format: int64
                              grpc:
                                title: GRPCAction
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    format: int64
                                  service:
                                    type: string
                              httpGet:
                                title: HTTPGetAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      title: HTTPHeader
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                  path:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                                  scheme:
                                    type: string
                              initialDelaySeconds:
                                type: integer
                                format: int64
                              periodSeconds:
                                type: integer
                                format: int64
                              successThreshold:
                                type: integer
                                format: int64
                              tcpSocket:
                                title: TCPSocketAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                              terminationGracePeriodSeconds:
                                type: integer
                                format: int64
                              timeoutSeconds:
                                type: integer
                                format: int64
                          resizePolicy:
                            type: array
                            items:
                              title: ContainerResizePolicy
                              type: object
                              properties:
                                resourceName:
                                  type: string
                                restartPolicy:
                                  type: string
                          resources:
                            title: ResourceRequirements
                            type: object
                            properties:
                              claims:
                                type: array
                                items:
                                  title: ResourceClaim
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    request:
                                      type: string
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                          restartPolicy:
                            type: string
                          restartPolicyRules:
                            type: array
                            items:
                              title: ContainerRestartRule
                              type: object
                              properties:
                                action:
                                  type: string
                                exitCodes:
                                  title: ContainerRestartRuleOnExitCodes
                                  type: object
                                  properties:
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: integer
                                        format: int64
                          securityContext:
                            title: SecurityContext
                            type: object
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                title: AppArmorProfile
                                type: object
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                              capabilities:
                                title: Capabilities
                                type: object
                                properties:
                                  add:
                                    type: array
                                    items:
                                      type: string
                                  drop:
                                    type: array
                                    items:
                                      type: string
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                type: integer
                                format: int64
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                type: integer
                                format: int64
                              seLinuxOptions:
                                title: SELinuxOptions
                                type: object
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                              seccompProfile:
                                title: SeccompProfile
                                type: object
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                              windowsOptions:
                                title: WindowsSecurityContextOptions
                                type: object
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                          startupProbe:
                            title: Probe
                            type: object
                            properties:
                              exec:
                                title: ExecAction
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                              failureThreshold:
                                type: integer
                                format: int64
                              grpc:
                                title: GRPCAction
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    format: int64
                                  service:
                                    type: string
                              httpGet:
                                title: HTTPGetAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      title: HTTPHeader
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                  path:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                                  scheme:
                                    type: string
                              initialDelaySeconds:
                                type: integer
                                format: int64
                              periodSeconds:
                                type: integer
                                format: int64
                              successThreshold:
                                type: integer
                                format: int64
                              tcpSocket:
                                title: TCPSocketAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                              terminationGracePeriodSeconds:
                                type: integer
                                format: int64
                              timeoutSeconds:
                                type: integer
                                format: int64
                          stdin:
                            type: boolean
                          stdinOnce:
                            type: boolean
                          terminationMessagePath:
                            type: string
                          terminationMessagePolicy:
                            type: string
                          tty:
                            type: boolean
                          volumeDevices:
                            type: array
                            items:
                              title: VolumeDevice
                              type: object
                              properties:
                                devicePath:
                                  type: string
                                name:
                                  type: string
                          volumeMounts:
                            type: array
                            items:
                              title: VolumeMount
                              type: object
                              properties:
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                          workingDir:
                            type: string
                    initContainers:
                      description: Containers that run before the operator's own.
                      x-kubernetes-validations:
                        - rule: (self.all(item, has(item.name) && !(item.name in ["etcd","check-dns","check-image","receive","restore","install","etcd-catch-up"]))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: needs a name for each item, other than etcd, check-dns, check-image, receive, restore, install, etcd-catch-up
                          optionalOldSelf: true
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        title: Container
                        description: A container.
                        properties:
                          args:
                            type: array
                            items:
                              type: string
                          command:
                            type: array
                            items:
                              type: string
                          env:
                            type: array
                            items:
                              title: EnvVar
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                                valueFrom:
                                  title: EnvVarSource
                                  type: object
                                  properties:
                                    configMapKeyRef:
                                      title: ConfigMapKeySelector
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                    fieldRef:
                                      title: ObjectFieldSelector
                                      type: object
                                      properties:
                                        apiVersion:
                                          type: string
                                        fieldPath:
                                          type: string
                                    fileKeyRef:
                                      title: FileKeySelector
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        optional:
                                          type: boolean
                                        path:
                                          type: string
                                        volumeName:
                                          type: string
                                    resourceFieldRef:
                                      title: ResourceFieldSelector
                                      type: object
                                      properties:
                                        containerName:
                                          type: string
                                        divisor:
                                          x-kubernetes-preserve-unknown-fields: true
                                        resource:
                                          type: string
                                    secretKeyRef:
                                      title: SecretKeySelector
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                          envFrom:
                            type: array
                            items:
                              title: EnvFromSource
                              type: object
                              properties:
                                configMapRef:
                                  title: ConfigMapEnvSource
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                prefix:
                                  type: string
                                secretRef:
                                  title: SecretEnvSource
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                          image:
                            type: string
                          imagePullPolicy:
                            type: string
                          lifecycle:
                            title: Lifecycle
                            type: object
                            properties:
                              postStart:
                                title: LifecycleHandler
                                type: object
                                properties:
                                  exec:
                                    title: ExecAction
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                  httpGet:
                                    title: HTTPGetAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          title: HTTPHeader
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                            value:
                                              type: string
                                      path:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                                      scheme:
                                        type: string
                                  sleep:
                                    title: SleepAction
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        format: int64
                                  tcpSocket:
                                    title: TCPSocketAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                              preStop:
                                title: LifecycleHandler
                                type: object
                                properties:
                                  exec:
                                    title: ExecAction
                                    type: object
                                    properties:
                                      command:
                                        type: array
                                        items:
                                          type: string
                                  httpGet:
                                    title: HTTPGetAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      httpHeaders:
                                        type: array
                                        items:
                                          title: HTTPHeader
                                          type: object
                                          properties:
                                            name:
                                              type: string
                                            value:
                                              type: string
                                      path:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                                      scheme:
                                        type: string
                                  sleep:
                                    title: SleepAction
                                    type: object
                                    properties:
                                      seconds:
                                        type: integer
                                        format: int64
                                  tcpSocket:
                                    title: TCPSocketAction
                                    type: object
                                    properties:
                                      host:
                                        type: string
                                      port:
                                        x-kubernetes-preserve-unknown-fields: true
                              stopSignal:
                                type: string
                          livenessProbe:
                            title: Probe
                            type: object
                            properties:
                              exec:
                                title: ExecAction
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                              failureThreshold:
                                type: integer
                                format: int64
                              grpc:
                                title: GRPCAction
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    format: int64
                                  service:
                                    type: string
                              httpGet:
                                title: HTTPGetAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      title: HTTPHeader
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                  path:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                                  scheme:
                                    type: string
                              initialDelaySeconds:
                                type: integer
                                format: int64
                              periodSeconds:
                                type: integer
                                format: int64
                              successThreshold:
                                type: integer
                                format: int64
                              tcpSocket:
                                title: TCPSocketAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                              terminationGracePeriodSeconds:
                                type: integer
                                format: int64
                              timeoutSeconds:
                                type: integer
                                format: int64
                          name:
                            type: string
                          ports:
                            type: array
                            items:
                              title: ContainerPort
                              type: object
                              properties:
                                containerPort:
                                  type: integer
                                  format: int64
                                hostIP:
                                  type: string
                                hostPort:
                                  type: integer
                                  format: int64
                                name:
                                  type: string
                                protocol:
                                  type: string
                          readinessProbe:
                            title: Probe
                            type: object
                            properties:
                              exec:
                                title: ExecAction
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                              failureThreshold:
                                type: integer
                                format: int64
                              grpc:
                                title: GRPCAction
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    format: int64
                                  service:
                                    type: string
                              httpGet:
                                title: HTTPGetAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      title: HTTPHeader
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                  path:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                                  scheme:
                                    type: string
                              initialDelaySeconds:
                                type: integer
                                format: int64
                              periodSeconds:
                                type: integer
                                format: int64
                              successThreshold:
                                type: integer
                                format: int64
                              tcpSocket:
                                title: TCPSocketAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                              terminationGracePeriodSeconds:
                                type: integer
                                format: int64
                              timeoutSeconds:
                                type: integer
                                format: int64
                          resizePolicy:
                            type: array
                            items:
                              title: ContainerResizePolicy
                              type: object
                              properties:
                                resourceName:
                                  type: string
                                restartPolicy:
                                  type: string
                          resources:
                            title: ResourceRequirements
                            type: object
                            properties:
                              claims:
                                type: array
                                items:
                                  title: ResourceClaim
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    request:
                                      type: string
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                          restartPolicy:
                            type: string
                          restartPolicyRules:
                            type: array
                            items:
                              title: ContainerRestartRule
                              type: object
                              properties:
                                action:
                                  type: string
                                exitCodes:
                                  title: ContainerRestartRuleOnExitCodes
                                  type: object
                                  properties:
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: integer
                                        format: int64
                          securityContext:
                            title: SecurityContext
                            type: object
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                title: AppArmorProfile
                                type: object
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                              capabilities:
                                title: Capabilities
                                type: object
                                properties:
                                  add:
                                    type: array
                                    items:
                                      type: string
                                  drop:
                                    type: array
                                    items:
                                      type: string
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                type: integer
                                format: int64
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                type: integer
                                format: int64
                              seLinuxOptions:
                                title: SELinuxOptions
                                type: object
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                              seccompProfile:
                                title: SeccompProfile
                                type: object
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                              windowsOptions:
                                title: WindowsSecurityContextOptions
                                type: object
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                          startupProbe:
                            title: Probe
                            type: object
                            properties:
                              exec:
                                title: ExecAction
                                type: object
                                properties:
                                  command:
                                    type: array
                                    items:
                                      type: string
                              failureThreshold:
                                type: integer
                                format: int64
                              grpc:
                                title: GRPCAction
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    format: int64
                                  service:
                                    type: string
                              httpGet:
                                title: HTTPGetAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  httpHeaders:
                                    type: array
                                    items:
                                      title: HTTPHeader
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                  path:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                                  scheme:
                                    type: string
                              initialDelaySeconds:
                                type: integer
                                format: int64
                              periodSeconds:
                                type: integer
                                format: int64
                              successThreshold:
                                type: integer
                                format: int64
                              tcpSocket:
                                title: TCPSocketAction
                                type: object
                                properties:
                                  host:
                                    type: string
                                  port:
                                    x-kubernetes-preserve-unknown-fields: true
                              terminationGracePeriodSeconds:
                                type: integer
                                format: int64
                              timeoutSeconds:
                                type: integer
                                format: int64
                          stdin:
                            type: boolean
                          stdinOnce:
                            type: boolean
                          terminationMessagePath:
                            type: string
                          terminationMessagePolicy:
                            type: string
                          tty:
                            type: boolean
                          volumeDevices:
                            type: array
                            items:
                              title: VolumeDevice
                              type: object
                              properties:
                                devicePath:
                                  type: string
                                name:
                                  type: string
                          volumeMounts:
                            type: array
                            items:
                              title: VolumeMount
                              type: object
                              properties:
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                          workingDir:
                            type: string
                    volumes:
                      description: More volumes for the Pods. The member's own is `etcd-data`.
                      x-kubernetes-validations:
                        - rule: (self.all(item, has(item.name) && !(item.name in ["etcd-data","etcd-wal","etcd-gate","etcd-client-tls","member-peer-tls","member-server-tls","trusted-cas","token-key","snapshot"]))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: needs a name for each item, other than etcd-data, etcd-wal, etcd-gate, etcd-client-tls, member-peer-tls, member-server-tls, trusted-cas, token-key, snapshot
                          optionalOldSelf: true
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        title: Volume
                        description: A volume.
                        properties:
                          awsElasticBlockStore:
                            title: AWSElasticBlockStoreVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              partition:
                                type: integer
                                format: int64
                              readOnly:
                                type: boolean
                              volumeID:
                                type: string
                          azureDisk:
                            title: AzureDiskVolumeSource
                            type: object
                            properties:
                              cachingMode:
                                type: string
                              diskName:
                                type: string
                              diskURI:
                                type: string
                              fsType:
                                type: string
                              kind:
                                type: string
                              readOnly:
                                type: boolean
                          azureFile:
                            title: AzureFileVolumeSource
                            type: object
                            properties:
                              readOnly:
                                type: boolean
                              secretName:
                                type: string
                              shareName:
                                type: string
                          cephfs:
                            title: CephFSVolumeSource
                            type: object
                            properties:
                              monitors:
                                type: array
                                items:
                                  type: string
                              path:
                                type: string
                              readOnly:
                                type: boolean
                              secretFile:
                                type: string
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              user:
                                type: string
                          cinder:
                            title: CinderVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              volumeID:
                                type: string
                          configMap:
                            title: ConfigMapVolumeSource
                            type: object
                            properties:
                              defaultMode:
                                type: integer
                                format: int64
                              items:
                                type: array
                                items:
                                  title: KeyToPath
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    mode:
                                      type: integer
                                      format: int64
                                    path:
                                      type: string
                              name:
                                type: string
                              optional:
                                type: boolean
                          csi:
                            title: CSIVolumeSource
                            type: object
                            properties:
                              driver:
                                type: string
                              fsType:
                                type: string
                              nodePublishSecretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              readOnly:
                                type: boolean
                              volumeAttributes:
                                type: object
                                additionalProperties:
                                  type: string
                          downwardAPI:
                            title: DownwardAPIVolumeSource
                            type: object
                            properties:
                              defaultMode:
                                type: integer
                                format: int64
                              items:
                                type: array
                                items:
                                  title: DownwardAPIVolumeFile
                                  type: object
                                  properties:
                                    fieldRef:
                                      title: ObjectFieldSelector
                                      type: object
                                      properties:
                                        apiVersion:
                                          type: string
                                        fieldPath:
                                          type: string
                                    mode:
                                      type: integer
                                      format: int64
                                    path:
                                      type: string
                                    resourceFieldRef:
                                      title: ResourceFieldSelector
                                      type: object
                                      properties:
                                        containerName:
                                          type: string
                                        divisor:
                                          x-kubernetes-preserve-unknown-fields: true
                                        resource:
                                          type: string
                          emptyDir:
                            title: EmptyDirVolumeSource
                            type: object
                            properties:
                              medium:
                                type: string
                              sizeLimit:
                                x-kubernetes-preserve-unknown-fields: true
                          ephemeral:
                            title: EphemeralVolumeSource
                            type: object
                            properties:
                              volumeClaimTemplate:
                                title: PersistentVolumeClaimTemplate
                                type: object
                                properties:
                                  metadata:
                                    title: ObjectMeta
                                    type: object
                                    properties:
                                      annotations:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      creationTimestamp:
                                        type: string
                                      deletionGracePeriodSeconds:
                                        type: integer
                                        format: int64
                                      deletionTimestamp:
                                        type: string
                                      finalizers:
                                        type: array
                                        items:
                                          type: string
                                      generateName:
                                        type: string
                                      generation:
                                        type: integer
                                        format: int64
                                      labels:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      managedFields:
                                        type: array
                                        items:
                                          title: ManagedFieldsEntry
                                          type: object
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldsType:
                                              type: string
                                            fieldsV1:
                                              x-kubernetes-preserve-unknown-fields: true
                                            manager:
                                              type: string
                                            operation:
                                              type: string
                                            subresource:
                                              type: string
                                            time:
                                              type: string
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                      ownerReferences:
                                        type: array
                                        items:
                                          title: OwnerReference
                                          type: object
                                          properties:
                                            apiVersion:
                                              type: string
                                            blockOwnerDeletion:
                                              type: boolean
                                            controller:
                                              type: boolean
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            uid:
                                              type: string
                                      resourceVersion:
                                        type: string
                                      selfLink:
                                        type: string
                                      uid:
                                        type: string
                                  spec:
                                    title: PersistentVolumeClaimSpec
                                    type: object
                                    properties:
                                      accessModes:
                                        type: array
                                        items:
                                          type: string
                                      dataSource:
                                        title: TypedLocalObjectReference
                                        type: object
                                        properties:
                                          apiGroup:
                                            type: string
                                          kind:
                                            type: string
                                          name:
                                            type: string
                                      dataSourceRef:
                                        title: TypedObjectReference
                                        type: object
                                        properties:
                                          apiGroup:
                                            type: string
                                          kind:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                      resources:
                                        title: VolumeResourceRequirements
                                        type: object
                                        properties:
                                          limits:
                                            type: object
                                            additionalProperties:
                                              x-kubernetes-preserve-unknown-fields: true
                                          requests:
                                            type: object
                                            additionalProperties:
                                              x-kubernetes-preserve-unknown-fields: true
                                      selector:
                                        title: LabelSelector
                                        type: object
                                        properties:
                                          matchExpressions:
                                            type: array
                                            items:
                                              title: LabelSelectorRequirement
                                              type: object
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  type: array
                                                  items:
                                                    type: string
                                          matchLabels:
                                            type: object
                                            additionalProperties:
                                              type: string
                                      storageClassName:
                                        type: string
                                      volumeAttributesClassName:
                                        type: string
                                      volumeMode:
                                        type: string
                                      volumeName:
                                        type: string
                          fc:
                            title: FCVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              lun:
                                type: integer
                                format: int64
                              readOnly:
                                type: boolean
                              targetWWNs:
                                type: array
                                items:
                                  type: string
                              wwids:
                                type: array
                                items:
                                  type: string
                          flexVolume:
                            title: FlexVolumeSource
                            type: object
                            properties:
                              driver:
                                type: string
                              fsType:
                                type: string
                              options:
                                type: object
                                additionalProperties:
                                  type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                          flocker:
                            title: FlockerVolumeSource
                            type: object
                            properties:
                              datasetName:
                                type: string
                              datasetUUID:
                                type: string
                          gcePersistentDisk:
                            title: GCEPersistentDiskVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              partition:
                                type: integer
                                format: int64
                              pdName:
                                type: string
                              readOnly:
                                type: boolean
                          gitRepo:
                            title: GitRepoVolumeSource
                            type: object
                            properties:
                              directory:
                                type: string
                              repository:
                                type: string
                              revision:
                                type: string
                          glusterfs:
                            title: GlusterfsVolumeSource
                            type: object
                            properties:
                              endpoints:
                                type: string
                              path:
                                type: string
                              readOnly:
                                type: boolean
                          hostPath:
                            title: HostPathVolumeSource
                            type: object
                            properties:
                              path:
                                type: string
                              type:
                                type: string
                          image:
                            title: ImageVolumeSource
                            type: object
                            properties:
                              pullPolicy:
                                type: string
                              reference:
                                type: string
                          iscsi:
                            title: ISCSIVolumeSource
                            type: object
                            properties:
                              chapAuthDiscovery:
                                type: boolean
                              chapAuthSession:
                                type: boolean
                              fsType:
                                type: string
                              initiatorName:
                                type: string
                              iqn:
                                type: string
                              iscsiInterface:
                                type: string
                              lun:
                                type: integer
                                format: int64
                              portals:
                                type: array
                                items:
                                  type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              targetPortal:
                                type: string
                          name:
                            type: string
                          nfs:
                            title: NFSVolumeSource
                            type: object
                            properties:
                              path:
                                type: string
                              readOnly:
                                type: boolean
                              server:
                                type: string
                          persistentVolumeClaim:
                            title: PersistentVolumeClaimVolumeSource
                            type: object
                            properties:
                              claimName:
                                type: string
                              readOnly:
                                type: boolean
                          photonPersistentDisk:
                            title: PhotonPersistentDiskVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              pdID:
                                type: string
                          portworxVolume:
                            title: PortworxVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              readOnly:
                                type: boolean
                              volumeID:
                                type: string
                          projected:
                            title: ProjectedVolumeSource
                            type: object
                            properties:
                              defaultMode:
                                type: integer
                                format: int64
                              sources:
                                type: array
                                items:
                                  title: VolumeProjection
                                  type: object
                                  properties:
                                    clusterTrustBundle:
                                      title: ClusterTrustBundleProjection
                                      type: object
                                      properties:
                                        labelSelector:
                                          title: LabelSelector
                                          type: object
                                          properties:
                                            matchExpressions:
                                              type: array
                                              items:
                                                title: LabelSelectorRequirement
                                                type: object
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    type: array
                                                    items:
                                                      type: string
                                            matchLabels:
                                              type: object
                                              additionalProperties:
                                                type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                        path:
                                          type: string
                                        signerName:
                                          type: string
                                    configMap:
                                      title: ConfigMapProjection
                                      type: object
                                      properties:
                                        items:
                                          type: array
                                          items:
                                            title: KeyToPath
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              mode:
                                                type: integer
                                                format: int64
                                              path:
                                                type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                    downwardAPI:
                                      title: DownwardAPIProjection
                                      type: object
                                      properties:
                                        items:
                                          type: array
                                          items:
                                            title: DownwardAPIVolumeFile
                                            type: object
                                            properties:
                                              fieldRef:
                                                title: ObjectFieldSelector
                                                type: object
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                              mode:
                                                type: integer
                                                format: int64
                                              path:
                                                type: string
                                              resourceFieldRef:
                                                title: ResourceFieldSelector
                                                type: object
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    x-kubernetes-preserve-unknown-fields: true
                                                  resource:
                                                    type: string
                                    podCertificate:
                                      title: PodCertificateProjection
                                      type: object
                                      properties:
                                        certificateChainPath:
                                          type: string
                                        credentialBundlePath:
                                          type: string
                                        keyPath:
                                          type: string
                                        keyType:
                                          type: string
                                        maxExpirationSeconds:
                                          type: integer
                                          format: int64
                                        signerName:
                                          type: string
                                    secret:
                                      title: SecretProjection
                                      type: object
                                      properties:
                                        items:
                                          type: array
                                          items:
                                            title: KeyToPath
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              mode:
                                                type: integer
                                                format: int64
                                              path:
                                                type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                    serviceAccountToken:
                                      title: ServiceAccountTokenProjection
                                      type: object
                                      properties:
                                        audience:
                                          type: string
                                        expirationSeconds:
                                          type: integer
                                          format: int64
                                        path:
                                          type: string
                          quobyte:
                            title: QuobyteVolumeSource
                            type: object
                            properties:
                              group:
                                type: string
                              readOnly:
                                type: boolean
                              registry:
                                type: string
                              tenant:
                                type: string
                              user:
                                type: string
                              volume:
                                type: string
                          rbd:
                            title: RBDVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              image:
                                type: string
                              keyring:
                                type: string
                              monitors:
                                type: array
                                items:
                                  type: string
                              pool:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              user:
                                type: string
                          scaleIO:
                            title: ScaleIOVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              gateway:
                                type: string
                              protectionDomain:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              sslEnabled:
                                type: boolean
                              storageMode:
                                type: string
                              storagePool:
                                type: string
                              system:
                                type: string
                              volumeName:
                                type: string
                          secret:
                            title: SecretVolumeSource
                            type: object
                            properties:
                              defaultMode:
                                type: integer
                                format: int64
                              items:
                                type: array
                                items:
                                  title: KeyToPath
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    mode:
                                      type: integer
                                      format: int64
                                    path:
                                      type: string
                              optional:
                                type: boolean
                              secretName:
                                type: string
                          storageos:
                            title: StorageOSVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                title: LocalObjectReference
                                type: object
                                properties:
                                  name:
                                    type: string
                              volumeName:
                                type: string
                              volumeNamespace:
                                type: string
                          vsphereVolume:
                            title: VsphereVirtualDiskVolumeSource
                            type: object
                            properties:
                              fsType:
                                type: string
                              storagePolicyID:
                                type: string
                              storagePolicyName:
                                type: string
                              volumePath:
                                type: string
                    volumeMounts:
                      description: More mounts for the etcd container, outside `/var/etcd`.
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        title: VolumeMount
                        description: A mount.
                        properties:
                          mountPath:
                            type: string
                            description: Path within the container at which the volume should be mounted.
                          mountPropagation:
                            type: string
                            description: mountPropagation determines how mounts are propagated from the host to container and the other way around.
                          name:
                            type: string
                            description: This must match the Name of a Volume.
                          readOnly:
                            type: boolean
                            description: Mounted read-only if true, read-write otherwise (false or unspecified).
                          recursiveReadOnly:
                            type: string
                            description: RecursiveReadOnly specifies whether read-only mounts should be handled recursively.
                          subPath:
                            type: string
                            description: Path within the volume from which the container's volume should be mounted.
                          subPathExpr:
                            type: string
                            description: Expanded path within the volume from which the container's volume should be mounted.
                    readinessProbe:
                      description: The timing of etcd's readiness probe.
                      type: object
                      properties:
                        initialDelaySeconds:
                          description: "The delay before the first probe. Default: 0."
                          type: integer
                          minimum: 0
                          maximum: 3600
                          format: int64
                        periodSeconds:
                          description: "The time between probes. Default: 1, or 2 where the probe runs etcdctl."
                          type: integer
                          minimum: 1
                          maximum: 3600
                          format: int64
                        timeoutSeconds:
                          description: "How long a probe may take. Default: 5."
                          type: integer
                          minimum: 1
                          maximum: 3600
                          format: int64
                        failureThreshold:
                          description: "How many probes must fail in a row. Default: 3."
                          type: integer
                          minimum: 1
                          maximum: 1000
                          format: int64
                    serviceAccountName:
                      description: The Pods' service account. Its token is not mounted.
                      type: string
                    imagePullSecrets:
                      description: Secrets for pulling the images.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            description: A Secret in this namespace.
                    securityContext:
                      type: object
                      title: PodSecurityContext
                      description: "The Pods' security context, merged over defaults that meet the restricted Pod Security level. With `runAsUser: 0` or `runAsNonRoot: false`, and on adopted clusters, there are no defaults."
                      properties:
                        appArmorProfile:
                          title: AppArmorProfile
                          description: appArmorProfile is the AppArmor options to use by the containers in this pod.
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                              description: localhostProfile indicates a profile loaded on the node that should be used.
                            type:
                              type: string
                              description: type indicates which kind of AppArmor profile will be applied.
                        fsGroup:
                          type: integer
                          description: A special supplemental group that applies to all containers in a pod.
                          format: int64
                        fsGroupChangePolicy:
                          type: string
                          description: fsGroupChangePolicy defines behavior of changing ownership and permission of the volume before being exposed inside Pod.
                        runAsGroup:
                          type: integer
                          description: The GID to run the entrypoint of the container process.
                          format: int64
                        runAsNonRoot:
                          type: boolean
                          description: Indicates that the container must run as a non-root user.
                        runAsUser:
                          type: integer
                          description: The UID to run the entrypoint of the container process.
                          format: int64
                        seLinuxChangePolicy:
                          type: string
                          description: seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod.
                        seLinuxOptions:
                          title: SELinuxOptions
                          description: The SELinux context to be applied to all containers.
                          type: object
                          properties:
                            level:
                              type: string
                              description: Level is SELinux level label that applies to the container.
                            role:
                              type: string
                              description: Role is a SELinux role label that applies to the container.
                            type:
                              type: string
                              description: Type is a SELinux type label that applies to the container.
                            user:
                              type: string
                              description: User is a SELinux user label that applies to the container.
                        seccompProfile:
                          title: SeccompProfile
                          description: The seccomp options to use by the containers in this pod.
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                              description: localhostProfile indicates a profile defined in a file on the node should be used.
                            type:
                              type: string
                              description: type indicates which kind of seccomp profile will be applied.
                        supplementalGroups:
                          type: array
                          description: A list of groups applied to the first process run in each container, in addition to the container's primary GID and fsGroup (if specified).
                          items:
                            type: integer
                            format: int64
                        supplementalGroupsPolicy:
                          type: string
                          description: Defines how supplemental groups of the first container processes are calculated.
                        sysctls:
                          type: array
                          description: Sysctls hold a list of namespaced sysctls used for the pod.
                          items:
                            title: Sysctl
                            type: object
                            properties:
                              name:
                                type: string
                                description: Name of a property to set
                              value:
                                type: string
                                description: Value of a property to set
                        windowsOptions:
                          title: WindowsSecurityContextOptions
                          description: The Windows specific settings applied to all containers.
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                              description: GMSACredentialSpec is where the GMSA admission webhook (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named by the GMSACredentialSpecName field.
                            gmsaCredentialSpecName:
                              type: string
                              description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                            hostProcess:
                              type: boolean
                              description: HostProcess determines if a container should be run as a 'Host Process' container.
                            runAsUserName:
                              type: string
                              description: The UserName in Windows to run the entrypoint of the container process.
                    containerSecurityContext:
                      type: object
                      title: SecurityContext
                      description: Each container's security context, merged over the same defaults.
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                          description: AllowPrivilegeEscalation controls whether a process can gain more privileges than its parent process.
                        appArmorProfile:
                          title: AppArmorProfile
                          description: appArmorProfile is the AppArmor options to use by this container.
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                              description: localhostProfile indicates a profile loaded on the node that should be used.
                            type:
                              type: string
                              description: type indicates which kind of AppArmor profile will be applied.
                        capabilities:
                          title: Capabilities
                          description: The capabilities to add/drop when running containers.
                          type: object
                          properties:
                            add:
                              type: array
                              description: Added capabilities
                              items:
                                type: string
                            drop:
                              type: array
                              description: Removed capabilities
                              items:
                                type: string
                        privileged:
                          type: boolean
                          description: Run container in privileged mode.
                        procMount:
                          type: string
                          description: procMount denotes the type of proc mount to use for the containers.
                        readOnlyRootFilesystem:
                          type: boolean
                          description: Whether this container has a read-only root filesystem.
                        runAsGroup:
                          type: integer
                          description: The GID to run the entrypoint of the container process.
                          format: int64
                        runAsNonRoot:
                          type: boolean
                          description: Indicates that the container must run as a non-root user.
                        runAsUser:
                          type: integer
                          description: The UID to run the entrypoint of the container process.
                          format: int64
                        seLinuxOptions:
                          title: SELinuxOptions
                          description: The SELinux context to be applied to the container.
                          type: object
                          properties:
                            level:
                              type: string
                              description: Level is SELinux level label that applies to the container.
                            role:
                              type: string
                              description: Role is a SELinux role label that applies to the container.
                            type:
                              type: string
                              description: Type is a SELinux type label that applies to the container.
                            user:
                              type: string
                              description: User is a SELinux user label that applies to the container.
                        seccompProfile:
                          title: SeccompProfile
                          description: The seccomp options to use by this container.
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                              description: localhostProfile indicates a profile defined in a file on the node should be used.
                            type:
                              type: string
                              description: type indicates which kind of seccomp profile will be applied.
                        windowsOptions:
                          title: WindowsSecurityContextOptions
                          description: The Windows specific settings applied to all containers.
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                              description: GMSACredentialSpec is where the GMSA admission webhook (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named by the GMSACredentialSpecName field.
                            gmsaCredentialSpecName:
                              type: string
                              description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                            hostProcess:
                              type: boolean
                              description: HostProcess determines if a container should be run as a 'Host Process' container.
                            runAsUserName:
                              type: string
                              description: The UserName in Windows to run the entrypoint of the container process.
                    resources:
                      type: object
                      title: ResourceRequirements
                      description: Resources for etcd and its init containers.
                      properties:
                        claims:
                          type: array
                          description: Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.
                          items:
                            title: ResourceClaim
                            type: object
                            properties:
                              name:
                                type: string
                                description: Name must match the name of one entry in pod.spec.resourceClaims of the Pod where this field is used.
                              request:
                                type: string
                                description: Request is the name chosen for a request in the referenced claim.
                        limits:
                          type: object
                          description: Limits describes the maximum amount of compute resources allowed.
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        requests:
                          type: object
                          description: Requests describes the minimum amount of compute resources required.
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                    etcdEnv:
                      description: etcd's environment. Variables that set a member's identity or addresses are ignored.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            description: The variable's name.
                          value:
                            description: Its value.
                            type: string
                          valueFrom:
                            type: object
                            title: EnvVarSource
                            description: Where its value comes from.
                            properties:
                              configMapKeyRef:
                                title: ConfigMapKeySelector
                                description: Selects a key of a ConfigMap.
                                type: object
                                properties:
                                  key:
                                    type: string
                                    description: The key to select.
                                  name:
                                    type: string
                                    description: Name of the referent.
                                  optional:
                                    type: boolean
                                    description: Specify whether the ConfigMap or its key must be defined
                              fieldRef:
                                title: ObjectFieldSelector
                                description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                    description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                  fieldPath:
                                    type: string
                                    description: Path of the field to select in the specified API version.
                              fileKeyRef:
                                title: FileKeySelector
                                description: FileKeyRef selects a key of the env file.
                                type: object
                                properties:
                                  key:
                                    type: string
                                    description: The key within the env file.
                                  optional:
                                    type: boolean
                                    description: Specify whether the file or its key must be defined.
                                  path:
                                    type: string
                                    description: The path within the volume from which to select the file.
                                  volumeName:
                                    type: string
                                    description: The name of the volume mount containing the env file.
                              resourceFieldRef:
                                title: ResourceFieldSelector
                                description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                    description: "Container name: required for volumes, optional for env vars"
                                  divisor:
                                    x-kubernetes-preserve-unknown-fields: true
                                    description: Specifies the output format of the exposed resources, defaults to "1"
                                  resource:
                                    type: string
                                    description: "Required: resource to select"
                              secretKeyRef:
                                title: SecretKeySelector
                                description: Selects a key of a secret in the pod's namespace
                                type: object
                                properties:
                                  key:
                                    type: string
                                    description: The key of the secret to select from.
                                  name:
                                    type: string
                                    description: Name of the referent.
                                  optional:
                                    type: boolean
                                    description: Specify whether the Secret or its key must be defined
                    persistentVolumeClaimSpec:
                      type: object
                      title: PersistentVolumeClaimSpec
                      description: Gives each member a PersistentVolumeClaim (PVC). Without it, a member's data lasts only as long as its Pod.
                      properties:
                        accessModes:
                          type: array
                          description: accessModes contains the desired access modes the volume should have.
                          items:
                            type: string
                        dataSource:
                          title: TypedLocalObjectReference
                          description: "dataSource field can be used to specify either: * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot) * An existing PVC (PersistentVolumeClaim) If the provisioner or an external controller can support the specified data source, it will create a new volume based on the contents of the specified data source."
                          type: object
                          properties:
                            apiGroup:
                              type: string
                              description: APIGroup is the group for the resource being referenced.
                            kind:
                              type: string
                              description: Kind is the type of resource being referenced
                            name:
                              type: string
                              description: Name is the name of resource being referenced
                        dataSourceRef:
                          title: TypedObjectReference
                          description: dataSourceRef specifies the object from which to populate the volume with data, if a non-empty volume is desired.
                          type: object
                          properties:
                            apiGroup:
                              type: string
                              description: APIGroup is the group for the resource being referenced.
                            kind:
                              type: string
                              description: Kind is the type of resource being referenced
                            name:
                              type: string
                              description: Name is the name of resource being referenced
                            namespace:
                              type: string
                              description: Namespace is the namespace of resource being referenced Note that when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required in the referent namespace to allow that namespace's owner to accept the reference.
                        resources:
                          title: VolumeResourceRequirements
                          description: resources represents the minimum resources the volume should have.
                          type: object
                          properties:
                            limits:
                              type: object
                              description: Limits describes the maximum amount of compute resources allowed.
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                            requests:
                              type: object
                              description: Requests describes the minimum amount of compute resources required.
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                        selector:
                          title: LabelSelector
                          description: selector is a label query over volumes to consider for binding.
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              description: matchExpressions is a list of label selector requirements.
                              items:
                                title: LabelSelectorRequirement
                                type: object
                                properties:
                                  key:
                                    type: string
                                    description: key is the label key that the selector applies to.
                                  operator:
                                    type: string
                                    description: operator represents a key's relationship to a set of values.
                                  values:
                                    type: array
                                    description: values is an array of string values.
                                    items:
                                      type: string
                            matchLabels:
                              type: object
                              description: matchLabels is a map of {key,value} pairs.
                              additionalProperties:
                                type: string
                        storageClassName:
                          type: string
                          description: storageClassName is the name of the StorageClass required by the claim.
                        volumeAttributesClassName:
                          type: string
                          description: volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim.
                        volumeMode:
                          type: string
                          description: volumeMode defines what type of volume is required by the claim.
                        volumeName:
                          type: string
                          description: volumeName is the binding reference to the PersistentVolume backing this claim.
                    walPersistentVolumeClaimSpec:
                      type: object
                      title: PersistentVolumeClaimSpec
                      description: Gives each member a second PVC, for its write-ahead log (WAL). It needs at least 512Mi.
                      properties:
                        accessModes:
                          type: array
                          description: accessModes contains the desired access modes the volume should have.
                          items:
                            type: string
                        dataSource:
                          title: TypedLocalObjectReference
                          description: "dataSource field can be used to specify either: * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot) * An existing PVC (PersistentVolumeClaim) If the provisioner or an external controller can support the specified data source, it will create a new volume based on the contents of the specified data source."
                          type: object
                          properties:
                            apiGroup:
                              type: string
                              description: APIGroup is the group for the resource being referenced.
                            kind:
                              type: string
                              description: Kind is the type of resource being referenced
                            name:
                              type: string
                              description: Name is the name of resource being referenced
                        dataSourceRef:
                          title: TypedObjectReference
                          description: dataSourceRef specifies the object from which to populate the volume with data, if a non-empty volume is desired.
                          type: object
                          properties:
                            apiGroup:
                              type: string
                              description: APIGroup is the group for the resource being referenced.
                            kind:
                              type: string
                              description: Kind is the type of resource being referenced
                            name:
                              type: string
                              description: Name is the name of resource being referenced
                            namespace:
                              type: string
                              description: Namespace is the namespace of resource being referenced Note that when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required in the referent namespace to allow that namespace's owner to accept the reference.
                        resources:
                          title: VolumeResourceRequirements
                          description: resources represents the minimum resources the volume should have.
                          type: object
                          properties:
                            limits:
                              type: object
                              description: Limits describes the maximum amount of compute resources allowed.
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                            requests:
                              type: object
                              description: Requests describes the minimum amount of compute resources required.
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                        selector:
                          title: LabelSelector
                          description: selector is a label query over volumes to consider for binding.
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              description: matchExpressions is a list of label selector requirements.
                              items:
                                title: LabelSelectorRequirement
                                type: object
                                properties:
                                  key:
                                    type: string
                                    description: key is the label key that the selector applies to.
                                  operator:
                                    type: string
                                    description: operator represents a key's relationship to a set of values.
                                  values:
                                    type: array
                                    description: values is an array of string values.
                                    items:
                                      type: string
                            matchLabels:
                              type: object
                              description: matchLabels is a map of {key,value} pairs.
                              additionalProperties:
                                type: string
                        storageClassName:
                          type: string
                          description: storageClassName is the name of the StorageClass required by the claim.
                        volumeAttributesClassName:
                          type: string
                          description: volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim.
                        volumeMode:
                          type: string
                          description: volumeMode defines what type of volume is required by the claim.
                        volumeName:
                          type: string
                          description: volumeName is the binding reference to the PersistentVolume backing this claim.
                    emptyDir:
                      type: object
                      title: EmptyDirVolumeSource
                      description: The medium and size limit of a member's volume, if it has no PVC. To move a cluster off its PVCs, set this in place of `persistentVolumeClaimSpec`.
                      properties:
                        medium:
                          type: string
                          description: medium represents what type of storage medium should back this directory.
                        sizeLimit:
                          x-kubernetes-preserve-unknown-fields: true
                          description: sizeLimit is the total amount of local storage required for this EmptyDir volume.
                    busyboxImage:
                      description: "The image of `check-dns`. Default: docker.io/library/busybox:1.28.0-glibc."
                      type: string
                    DNSTimeoutInSecond:
                      description: "How many seconds a new member waits for its name to resolve. Default: 0, without limit."
                      type: integer
                      format: int64
                    ClusterDomain:
                      description: The Kubernetes cluster's DNS domain, with its leading dot. It follows `.svc` in the members' DNS names.
                      x-kubernetes-validations:
                        - rule: (self.matches('^([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: ClusterDomain must be a domain with its leading dot, such as .cluster.local
                          optionalOldSelf: true
                      type: string
            status:
              type: object
              description: The observed state of the cluster.
              default: {}
              properties:
                phase:
                  description: Creating until the cluster has formed, then Running.
                  type: string
                state:
                  description: The reason of the condition Progressing. It is `Unmanaged` until an operator has written a status.
                  default: Unmanaged
                  type: string
                reason:
                  description: What is wrong and what to change, while the cluster is degraded.
                  type: string
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                controlPaused:
                  description: Whether the operator is paused.
                  type: boolean
                size:
                  description: The number of voters.
                  type: integer
                  format: int64
                readyMembers:
                  description: The number of members that serve clients.
                  type: integer
                  format: int64
                selector:
                  description: The label selector for the members' Pods.
                  type: string
                serviceName:
                  description: The Service for clients.
                  type: string
                networkPolicy:
                  description: The NetworkPolicy that guards the peer port.
                  type: string
                signerSecret:
                  description: The Secret that `TLS.auto.signer` asks for.
                  type: string
                leftOut:
                  description: The protections that the spec leaves out, and that the operator keeps all the same.
                  type: array
                  items:
                    type: string
                ownsClaims:
                  description: Whether deleting the cluster now would delete its PVCs.
                  type: boolean
                clientPort:
                  description: The port of the client Service.
                  type: integer
                  format: int64
                members:
                  description: The members by readiness.
                  type: object
                  properties:
                    ready:
                      description: Members that serve clients.
                      type: array
                      items:
                        type: string
                    unready:
                      description: Members that do not serve clients.
                      type: array
                      items:
                        type: string
                leader:
                  description: The member that is the Raft leader.
                  type: string
                currentVersion:
                  description: The oldest etcd release among the voters.
                  type: string
                targetVersion:
                  description: The release that an upgrade or a downgrade is moving to.
                  type: string
                conditions:
                  description: Available, Progressing and Degraded, and others that apply.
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
                procedures:
                  description: The procedures that are under way or have been asked for.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - phase
                      - since
                    properties:
                      name:
                        type: string
                        description: The procedure, such as Import, Rebuild or TLSChange.
                      phase:
                        type: string
                        description: The phase that it is in.
                      since:
                        type: string
                        description: When that phase began.
                      subject:
                        description: What it is about, such as the member that is being defragmented.
                        type: string
                      waitsFor:
                        description: The procedure or the circumstance that holds it back.
                        type: string
                clusterID:
                  description: etcd's cluster ID, in hexadecimal. A cluster that has one is never bootstrapped again.
                  type: string
                lineage:
                  description: Identifies the data across rebuilds. Backups record it, and a restored cluster inherits it.
                  type: string
                adopted:
                  description: Whether the CoreOS operator created the cluster.
                  type: boolean
                compacts:
                  description: Whether compaction was on by default when the cluster was created.
                  type: boolean
                defaultQuota:
                  description: The quota in bytes that applies unless the spec sets one. It rises with the volumes and the memory limit.
                  type: integer
                  format: int64
                fittingQuota:
                  description: The quota that the volumes and the memory limit were last known to fit. Only a rise raises the default.
                  type: integer
                  format: int64
                grownQuota:
                  description: The quota in bytes that `maintenance.growth` has reached.
                  type: integer
                  format: int64
                sizeHistory:
                  type: array
                  description: The database's last few changes in size, each of a twentieth of the quota or more, oldest first.
                  items:
                    type: object
                    required:
                      - bytes
                      - time
                    properties:
                      bytes:
                        type: integer
                        description: The bytes in use.
                        format: int64
                      time:
                        type: string
                        description: When they were seen.
                defaultRequests:
                  description: Whether members get resource requests if nothing else sets any.
                  type: boolean
                colocatedSince:
                  description: Since when a majority of the members have been on one node or in one zone.
                  type: string
                v2Keys:
                  description: Whether etcd's v2 store holds keys, which no snapshot includes.
                  type: boolean
                passwordLogin:
                  description: Whether the operator may need root's password to log in.
                  type: boolean
                failedJoin:
                  description: The last new member that did not catch up in time, until another has joined.
                  type: string
                tlsChange:
                  type: object
                  required:
                    - to
                    - stage
                    - since
                  description: The progress of a change of `spec.TLS`.
                  properties:
                    to:
                      type: string
                      description: The kinds of peer and client TLS that the members are moving to, such as `auto/auto`.
                    stage:
                      type: string
                      enum:
                        - PreparingTLS
                        - AcceptingBoth
                        - SwitchingTLS
                        - ClientOverlap
                        - EndingOverlap
                      description: The stage of the change.
                    since:
                      type: string
                      description: When that stage began.
                site:
                  type: object
                  required:
                    - name
                    - backupName
                  description: This site, and what it knows of the others.
                  properties:
                    name:
                      type: string
                      description: This site's name.
                    backupName:
                      type: string
                      description: The EtcdBackup whose path the sites share.
                    group:
                      description: A random ID that tells these sites from those of any other cluster.
                      type: string
                    term:
                      description: Rises with each change of primary. It is set while this site holds the data of that term.
                      type: integer
                      format: int64
                    primary:
                      description: The primary, as the store last said.
                      type: string
                    primaryTerm:
                      description: The primary's term.
                      type: integer
                      format: int64
                    primaryHeard:
                      description: At a standby, when the primary last reported. It does so even while it is idle.
                      type: string
                    primaryRevision:
                      description: The primary's revision at that time. It is absent if it did not serve.
                      type: integer
                      format: int64
                    newestData:
                      description: At a standby, the last write that the store holds.
                      type: object
                      required:
                        - revision
                        - date
                      properties:
                        revision:
                          type: integer
                          description: Its revision.
                          format: int64
                        date:
                          type: string
                          description: When the primary's backup saw it.
                    version:
                      description: At a standby, the primary's etcd release.
                      type: string
                    preload:
                      type: object
                      required:
                        - id
                        - sequence
                        - since
                        - authRevision
                        - member
                        - size
                        - revision
                        - written
                      description: The snapshot that a standby restores ahead of a switchover, while this site still serves.
                      properties:
                        id:
                          type: string
                          description: Names this attempt.
                        sequence:
                          type: integer
                          description: The number of the handover's record.
                          format: int64
                        since:
                          type: string
                          description: When it began.
                        authRevision:
                          type: string
                          description: The state of the users and roles at that time.
                        member:
                          type: string
                          description: The member whose database is compared with how it was at that time.
                        size:
                          type: integer
                          description: The size of its file then, in bytes.
                          format: int64
                        revision:
                          type: integer
                          description: Its revision then.
                          format: int64
                        written:
                          type: integer
                          description: The bytes that had been put since it started.
                          format: int64
                        snapshot:
                          description: The snapshot's path, once it is stored.
                          type: string
                        window:
                          description: The window of the continuous backup that the snapshot belongs to.
                          type: string
                    handover:
                      type: object
                      required:
                        - id
                        - to
                        - sequence
                        - since
                      description: The switchover that this site, as the primary, has begun.
                      properties:
                        id:
                          type: string
                          description: Names this attempt.
                        to:
                          type: string
                          description: The site that is to take over.
                        sequence:
                          type: integer
                          description: The number of the record that will make it final.
                          format: int64
                        since:
                          type: string
                          description: When it began.
                        fenced:
                          description: Whether etcd refuses writes, so that the last snapshot can be taken.
                          type: boolean
                        authRevision:
                          description: The state of the users and roles when it began. They must not change.
                          type: string
                        preloaded:
                          description: Whether the standby has restored a snapshot, and needs only what has changed since.
                          type: boolean
                        leasesStored:
                          description: Whether the leases are stored for that.
                          type: boolean
                        snapshot:
                          description: The path of the last snapshot, once the store has every write.
                          type: string
                        revision:
                          description: The revision of the last write.
                          type: integer
                          format: int64
                    failedHandover:
                      description: The last switchover that this site gave up.
                      type: object
                      required:
                        - date
                        - reason
                      properties:
                        date:
                          type: string
                          description: When it was given up.
                        reason:
                          type: string
                          description: Why.
                    replaced:
                      description: Set once another site has taken this one's place, and until this one is the primary again.
                      type: object
                      required:
                        - since
                      properties:
                        since:
                          type: string
                          description: When this site found out.
                        planned:
                          description: Whether it handed over, so that no write is missing at the new primary.
                          type: boolean
                        revision:
                          description: The last revision that it wrote, once etcd refuses writes.
                          type: integer
                          format: int64
                        outcome:
                          description: What became of the writes that only it had.
                          type: string
                storageAtUpgrade:
                  description: A hash of the PVC spec when this release first saw PVCs of an earlier one. Their members move only once the spec has changed.
                  type: string
                raftLogCleared:
                  description: Set during an upgrade to etcd 3.7, once no member's Raft log holds entries from before 3.6.
                  type: boolean
                founding:
                  description: The state of the cluster's creation. It is present until the initial members have formed a cluster.
                  type: object
                  required:
                    - token
                    - version
                  properties:
                    token:
                      type: string
                      description: etcd's initial cluster token.
                    version:
                      type: string
                      description: The release that the initial members run, unless the spec names one.
                    started:
                      description: Whether any initial member has been allowed to start.
                      type: boolean
                roster:
                  description: The members, as etcd last listed them, and those about to join.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - role
                    properties:
                      name:
                        type: string
                        description: The name of the member, its Pod and its PVC.
                      role:
                        type: string
                        enum:
                          - voter
                          - learner
                          - joiner
                        description: The member's role. A joiner is a planned member that has not been added to etcd yet.
                      id:
                        description: etcd's member ID, in hexadecimal.
                        type: string
                      version:
                        description: The etcd release that it last reported.
                        type: string
                      node:
                        description: The node that it last ran on.
                        type: string
                      claimed:
                        description: Whether its PVC has been seen.
                        type: boolean
                      awaitsQuota:
                        description: Whether a ResourceQuota refuses this planned member until the member that it replaces is gone.
                        type: boolean
                      downSince:
                        description: Since when the member has been down while the other members had quorum.
                        type: string
                      keptDown:
                        description: Whether a change to the spec or the memory limit may be keeping it down, so that it is not replaced.
                        type: boolean
                rosterConfirmed:
                  description: Whether the roster comes from etcd, and not from Pods and PVCs.
                  type: boolean
                maintenance:
                  type: object
                  description: Current and past defragmentations, and the last use of each remedy.
                  properties:
                    defragmenting:
                      description: The defragmentation in progress. No other change is made to the members until it ends.
                      type: object
                      required:
                        - member
                        - since
                      properties:
                        member:
                          type: string
                          description: The member's name.
                        since:
                          type: string
                          description: When the member was chosen for defragmentation.
                        compactTo:
                          description: The revision to compact to first.
                          type: integer
                          format: int64
                    defragmented:
                      description: Each member's last defragmentation.
                      type: array
                      items:
                        type: object
                        required:
                          - member
                          - time
                          - outcome
                        properties:
                          member:
                            type: string
                            description: The member's name.
                          time:
                            type: string
                            description: When it ended.
                          outcome:
                            type: string
                            enum:
                              - Done
                              - Futile
                              - Failed
                            description: How it ended. Futile means that the unused space was still above the threshold afterwards.
                          message:
                            description: Why it failed.
                            type: string
                    copyRate:
                      description: The bytes a second from which a defragmentation's duration is estimated, after one has been timed.
                      type: integer
                      minimum: 1
                      format: int64
                    reclaiming:
                      description: The progress of the recovery from the current NOSPACE alarm.
                      type: object
                      required:
                        - round
                        - pending
                      properties:
                        round:
                          type: integer
                          description: How many rounds of defragmentation have been started for this alarm.
                          format: int64
                        pending:
                          type: array
                          description: The members that this round has still to defragment.
                          items:
                            type: string
                        compactTo:
                          description: The revision to compact to first.
                          type: integer
                          format: int64
                        compacted:
                          description: The revision that had been compacted to when this round began.
                          type: integer
                          format: int64
                    compactedEarly:
                      description: The last compaction that could not wait for the retention.
                      type: object
                      required:
                        - revision
                        - time
                        - inUse
                        - fruitless
                      properties:
                        revision:
                          type: integer
                          description: The revision that was compacted to.
                          format: int64
                        time:
                          type: string
                          description: When that was.
                        inUse:
                          type: integer
                          description: The bytes that were in use before.
                          format: int64
                        fruitless:
                          type: integer
                          description: How many such compactions in a row have not been seen to free space.
                          format: int64
                        freedAt:
                          description: When one was last seen to free space.
                          type: string
                    outvoted:
                      description: The last member that was replaced because its data differed from the majority's.
                      type: object
                      required:
                        - member
                        - time
                      properties:
                        member:
                          type: string
                          description: The member's name.
                        time:
                          type: string
                          description: When its replacement began.
                        disarmed:
                          description: Whether the operator has disarmed the CORRUPT alarm since.
                          type: boolean
                    move:
                      description: The last attempt to move a member away from the others.
                      type: object
                      required:
                        - time
                      properties:
                        member:
                          description: The member that is being moved. It is absent once the attempt has ended.
                          type: string
                        time:
                          type: string
                          description: When the attempt began.
                        failures:
                          description: How many attempts in a row have found no room.
                          type: integer
                          format: int64
                import:
                  type: object
                  description: The progress of an import into this cluster, or out of it.
                  properties:
                    joined:
                      description: True while the cluster's members share an etcd cluster with the source's, and false afterwards.
                      type: boolean
                    onVolumes:
                      description: False if the source's Pods are known to have no volumes for their data.
                      type: boolean
                    promotesLearners:
                      description: Whether the source has promoted a learner by itself.
                      type: boolean
                    from:
                      description: The source as `namespace/name`, if it is an EtcdCluster.
                      type: string
                    removed:
                      description: The source's members that the cutover has removed.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - id
                          - time
                        properties:
                          name:
                            type: string
                            description: The member's name.
                          id:
                            type: string
                            description: Its member ID.
                          time:
                            type: string
                            description: When it was chosen for removal.
                    successor:
                      description: The EtcdCluster that imports this one, as `namespace/name`.
                      type: string
                rebuild:
                  type: object
                  required:
                    - id
                    - cause
                    - source
                    - phase
                  description: The rebuild under way. Changes to the spec wait until it ends.
                  properties:
                    id:
                      type: string
                      description: "Names the rebuild: for a restore, the EtcdRestore's UID."
                    cause:
                      type: string
                      enum:
                        - Restore
                        - Bootstrap
                        - LostQuorum
                      description: Why the data is replaced.
                    restore:
                      description: The EtcdRestore that asked for it.
                      type: string
                    source:
                      type: string
                      description: The snapshot's path, or the members that survived.
                    origin:
                      description: Which cluster the snapshot came from, and when it was taken.
                      type: string
                    survivors:
                      description: The surviving members or PVCs. The data comes from the most up-to-date one.
                      type: array
                      items:
                        type: string
                    backup:
                      description: The EtcdBackup that a recovery takes the data from.
                      type: string
                    sourceRevision:
                      description: The last revision of the data that a recovery takes.
                      type: integer
                      format: int64
                    rewound:
                      description: Whether a recovery goes back to data from before an earlier rebuild.
                      type: boolean
                    passedOver:
                      description: The copies of the data that a recovery does not use, and why.
                      type: string
                    restoredTo:
                      type: object
                      required:
                        - revision
                        - time
                      description: The point in a continuous backup that is restored.
                      properties:
                        revision:
                          type: integer
                          description: The last revision that is restored, as the backed-up cluster numbered it.
                          format: int64
                        time:
                          type: string
                          description: When the backup saw that revision.
                    copiedRevision:
                      description: For an import by Copy, the revision that the source must stay at.
                      type: integer
                      format: int64
                    takeover:
                      description: Set if a standby site is becoming the primary. Only a switchover has every write, and keeps the revisions.
                      type: string
                      enum:
                        - Switchover
                        - Failover
                    term:
                      description: The term that the site is to be the primary for.
                      type: integer
                      format: int64
                    revision:
                      description: The revision at which the new history starts.
                      type: integer
                      format: int64
                    revisionBumped:
                      description: Whether `revision` is higher than every revision that clients have seen.
                      type: boolean
                    singleSeed:
                      description: Why only one member is restored, which the others then join.
                      type: string
                    failure:
                      description: Why the rebuild was abandoned.
                      type: string
                    badSnapshot:
                      description: Whether the failure was caused by the snapshot.
                      type: boolean
                    soundUpTo:
                      description: The last revision that can be restored, if the failure was caused by later changes.
                      type: integer
                      format: int64
                    phase:
                      type: string
                      enum:
                        - Requested
                        - Seeding
                        - Stopping
                        - Opening
                        - Abandoning
                      description: The old members are untouched until Stopping, and clients reach the new data from Opening.
                    requestedAt:
                      description: When the EtcdRestore asked for it.
                      type: string
                    sendingAt:
                      description: When a long transfer of the snapshot was last seen to be running.
                      type: string
                    snapshot:
                      type: object
                      required:
                        - backupStorageType
                      description: One stored snapshot.
                      properties:
                        backupStorageType:
                          type: string
                          enum:
                            - S3
                            - ABS
                            - GCS
                            - OSS
                            - Volume
                          description: The kind of store.
                        s3:
                          type: object
                          required:
                            - path
                          description: An object in S3 or an S3-compatible store.
                          properties:
                            path:
                              type: string
                              description: The bucket, a slash and the object's name, as in `backups/etcd.db`. The bucket must exist.
                            awsSecret:
                              description: A Secret with the AWS files `credentials` and, optionally, `config`; the profile `default` is read. Without it the operator uses its own cloud identity, if it was installed with permission to do so.
                              type: string
                            endpoint:
                              description: "The URL of an S3-compatible store. Default: AWS."
                              type: string
                            forcePathStyle:
                              description: Puts the bucket in the URL's path instead of its host name, as MinIO and Ceph usually need.
                              type: boolean
                            ForcePathStyle:
                              description: Another spelling of `forcePathStyle`.
                              type: boolean
                            caSecret:
                              description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                              type: string
                            kmsKeyID:
                              description: Makes the store encrypt each object with this KMS key (SSE-KMS).
                              type: string
                              maxLength: 2048
                            storageClass:
                              description: "The storage class of snapshots, such as `STANDARD_IA`. Default: the bucket's."
                              x-kubernetes-validations:
                                - rule: (!(self in ["GLACIER","DEEP_ARCHIVE"])) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                                  message: a restore cannot read an archived snapshot; use a storageClass such as STANDARD_IA or GLACIER_IR
                                  optionalOldSelf: true
                              type: string
                              maxLength: 64
                        abs:
                          type: object
                          required:
                            - path
                          description: A blob in Azure Blob Storage.
                          properties:
                            path:
                              type: string
                              description: The container, a slash and the object's name, as in `backups/etcd.db`. The container must exist.
                            absSecret:
                              description: A Secret with a `connection-string`, or with `storage-account`, either `storage-key` or `sas-token`, and optionally `cloud`. Without it the operator uses its own cloud identity, if it was installed with permission to do so.
                              type: string
                            endpoint:
                              description: "The URL of the account's Blob service. Default: the one in its cloud."
                              type: string
                            caSecret:
                              description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                              type: string
                            accessTier:
                              description: "The access tier of snapshots. Default: the account's."
                              type: string
                              enum:
                                - Hot
                                - Cool
                                - Cold
                        gcs:
                          type: object
                          description: An object in Google Cloud Storage.
                          properties:
                            path:
                              type: string
                              description: The bucket, a slash and the object's name, as in `backups/etcd.db`. The bucket must exist.
                            gcpSecret:
                              description: A Secret with an `access-token`, or with a service account's key in `credentials.json`. Without it the operator uses its own cloud identity, if it was installed with permission to do so.
                              type: string
                            endpoint:
                              description: "The URL of the JSON API. Default: https://storage.googleapis.com."
                              type: string
                            caSecret:
                              description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                              type: string
                        oss:
                          type: object
                          description: An object in Alibaba Cloud OSS.
                          properties:
                            path:
                              description: The bucket, a slash and the object's name, as in `backups/etcd.db`. A backup creates a missing bucket.
                              type: string
                            ossSecret:
                              description: A Secret with `accessKeyID` and `accessKeySecret`.
                              type: string
                            endpoint:
                              description: "The region's endpoint, or a custom domain of the bucket. Default: https://oss-cn-hangzhou.aliyuncs.com."
                              type: string
                            caSecret:
                              description: A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.
                              type: string
                        volume:
                          type: object
                          required:
                            - path
                          description: A file on a PersistentVolumeClaim in this namespace.
                          properties:
                            path:
                              type: string
                              description: The PersistentVolumeClaim, a slash and the object's name, as in `backups/etcd.db`. The PersistentVolumeClaim must exist.
                        encryption:
                          type: object
                          required:
                            - secret
                          description: The keys to an encrypted backup. With `etcdBackup`, the default is that backup's own.
                          properties:
                            secret:
                              type: string
                              minLength: 1
                              description: A Secret with the keys, as an EtcdBackup takes it.
                        skipHashCheck:
                          description: Accepts a database that has no checksum, such as a copy of `member/snap/db`, if every page of it can be read. A checksum that is there must still match.
                          type: boolean
                    replay:
                      type: object
                      required:
                        - base
                        - window
                        - from
                        - to
                      description: The changes of a continuous backup that are applied to the snapshot.
                      properties:
                        base:
                          type: string
                          description: The object name in the backup's path. The changes are stored under it.
                        window:
                          type: string
                          description: The window of the continuous backup that the snapshot belongs to.
                        from:
                          type: object
                          required:
                            - revision
                            - time
                          description: The revision and time of the snapshot.
                          properties:
                            revision:
                              type: integer
                              description: Its revision.
                              format: int64
                            time:
                              type: integer
                              description: Its time, in milliseconds since 1970.
                              format: int64
                        to:
                          type: object
                          required:
                            - revision
                            - time
                          description: The last change to apply.
                          properties:
                            revision:
                              type: integer
                              description: Its revision.
                              format: int64
                            time:
                              type: integer
                              description: Its time, in milliseconds since 1970.
                              format: int64
                        orLater:
                          description: Whether to keep any writes later than `to` that the snapshot already holds.
                          type: boolean
                    catchUp:
                      description: Set if the seed restores a snapshot before a switchover, and waits for the rest. It is empty until the handover.
                      type: object
                      properties:
                        replay:
                          type: object
                          required:
                            - base
                            - window
                            - from
                            - to
                          description: The changes of a continuous backup that are applied to the snapshot.
                          properties:
                            base:
                              type: string
                              description: The object name in the backup's path. The changes are stored under it.
                            window:
                              type: string
                              description: The window of the continuous backup that the snapshot belongs to.
                            from:
                              type: object
                              required:
                                - revision
                                - time
                              description: The revision and time of the snapshot.
                              properties:
                                revision:
                                  type: integer
                                  description: Its revision.
                                  format: int64
                                time:
                                  type: integer
                                  description: Its time, in milliseconds since 1970.
                                  format: int64
                            to:
                              type: object
                              required:
                                - revision
                                - time
                              description: The last change to apply.
                              properties:
                                revision:
                                  type: integer
                                  description: Its revision.
                                  format: int64
                                time:
                                  type: integer
                                  description: Its time, in milliseconds since 1970.
                                  format: int64
                            orLater:
                              description: Whether to keep any writes later than `to` that the snapshot already holds.
                              type: boolean
                        leases:
                          description: The name of the object that lists the leases.
                          type: string
                    snapshotRevision:
                      description: The snapshot's revision after any replay, where that was recorded.
                      type: integer
                      format: int64
                    sourceClusterID:
                      description: The ID of the etcd cluster that wrote a recovery's data.
                      type: string
                    sourceVersion:
                      description: The release that wrote a recovery's data, if it is not a member's.
                      type: string
                    committed:
                      description: Set once the old members may have been stopped. The rebuild can then no longer be cancelled.
                      type: boolean
                    confirmed:
                      description: Whether a person has confirmed the restore, and so accepted the loss of any v2 keys.
                      type: boolean
                    lineage:
                      description: The lineage that the new history inherits.
                      type: string
                    seed:
                      description: The first member of the new cluster.
                      type: object
                      required:
                        - name
                        - since
                      properties:
                        name:
                          type: string
                          description: Its name.
                        id:
                          description: Its member ID, once it is verified.
                          type: string
                        node:
                          description: Its node, once it is verified.
                          type: string
                        since:
                          type: string
                          description: When its name was chosen.
                        clusterID:
                          description: The new cluster ID, once it is verified.
                          type: string
                        version:
                          description: The release that it runs, once it is verified.
                          type: string
                        others:
                          description: The other members that are restored from the same snapshot, and that start together with it.
                          type: array
                          items:
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                description: Its name.
                              id:
                                description: Its member ID, once it is verified.
                                type: string
                              node:
                                description: Its node, once it is verified.
                                type: string
                    discardedSeeds:
                      description: The seeds of earlier attempts, whose Pods and PVCs are deleted.
                      type: array
                      items:
                        type: string
                rebuilds:
                  description: The last rebuilds, newest first.
                  type: array
                  items:
                    type: object
                    required:
                      - id
                      - cause
                      - source
                      - time
                    properties:
                      id:
                        type: string
                        description: "Names the rebuild: for a restore, the EtcdRestore's UID."
                      cause:
                        type: string
                        enum:
                          - Restore
                          - Bootstrap
                          - LostQuorum
                        description: Why the data is replaced.
                      restore:
                        description: The EtcdRestore that asked for it.
                        type: string
                      source:
                        type: string
                        description: The snapshot's path, or the members that survived.
                      origin:
                        description: Which cluster the snapshot came from, and when it was taken.
                        type: string
                      survivors:
                        description: The surviving members or PVCs. The data comes from the most up-to-date one.
                        type: array
                        items:
                          type: string
                      backup:
                        description: The EtcdBackup that a recovery takes the data from.
                        type: string
                      sourceRevision:
                        description: The last revision of the data that a recovery takes.
                        type: integer
                        format: int64
                      rewound:
                        description: Whether a recovery goes back to data from before an earlier rebuild.
                        type: boolean
                      passedOver:
                        description: The copies of the data that a recovery does not use, and why.
                        type: string
                      restoredTo:
                        type: object
                        required:
                          - revision
                          - time
                        description: The point in a continuous backup that is restored.
                        properties:
                          revision:
                            type: integer
                            description: The last revision that is restored, as the backed-up cluster numbered it.
                            format: int64
                          time:
                            type: string
                            description: When the backup saw that revision.
                      copiedRevision:
                        description: For an import by Copy, the revision that the source must stay at.
                        type: integer
                        format: int64
                      takeover:
                        description: Set if a standby site is becoming the primary. Only a switchover has every write, and keeps the revisions.
                        type: string
                        enum:
                          - Switchover
                          - Failover
                      term:
                        description: The term that the site is to be the primary for.
                        type: integer
                        format: int64
                      revision:
                        description: The revision at which the new history starts.
                        type: integer
                        format: int64
                      revisionBumped:
                        description: Whether `revision` is higher than every revision that clients have seen.
                        type: boolean
                      singleSeed:
                        description: Why only one member is restored, which the others then join.
                        type: string
                      failure:
                        description: Why the rebuild was abandoned.
                        type: string
                      badSnapshot:
                        description: Whether the failure was caused by the snapshot.
                        type: boolean
                      soundUpTo:
                        description: The last revision that can be restored, if the failure was caused by later changes.
                        type: integer
                        format: int64
                      time:
                        type: string
                        description: When it ended.
                      lostQuorum:
                        description: Whether the new members lost quorum before they served.
                        type: boolean
          x-kubernetes-validations:
            - rule: has(self.spec) || oldSelf.hasValue() && !has(oldSelf.value().spec)
              message: spec is required
              optionalOldSelf: true
            - rule: oldSelf.hasValue() || self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
              message: metadata.name names Services and members, so use at most 52 lower-case letters, digits and dashes, starting with a letter
              optionalOldSelf: true
            - rule: "!self.?spec.?__import__.?cutover.orValue(false) || oldSelf.?spec.?__import__.?cutover.orValue(false) || !oldSelf.?status.?__import__.?joined.orValue(false) || !oldSelf.?status.?__import__.?onVolumes.orValue(false) || self.spec.?pod.?persistentVolumeClaimSpec.hasValue() || self.spec.?pod.?emptyDir.hasValue()"
              message: the cutover would move the data from the source's volumes to emptyDirs; set spec.pod.persistentVolumeClaimSpec, or spec.pod.emptyDir if that is meant
