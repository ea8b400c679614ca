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
              description: The cluster that is wanted.
              x-kubernetes-validations:
                - rule: (!has(self.auth) || !self.auth.?enabled.orValue(true) || self.?TLS.?auto.hasValue() || self.?TLS.?static.?operatorSecret.orValue('') != '') || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: auth needs client TLS; set TLS.auto, or TLS.static with member.serverSecret and operatorSecret
                  optionalOldSelf: true
                - rule: (!has(self.auth) || !self.auth.?enabled.orValue(true) || !has(self.version) || !self.version.matches('^v*3[.][012]([.-]|$)')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: "auth needs etcd 3.3 or later: before that, a client's certificate overrides its login"
                  optionalOldSelf: true
                - rule: (!has(self.hibernated) || !self.hibernated || has(self.pod) && has(self.pod.persistentVolumeClaimSpec)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: "hibernated needs pod.persistentVolumeClaimSpec: without claims the data would be lost"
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
                  description: The etcd release. A new cluster without one gets 3.5.30, and keeps it. Change one minor version at a time, upward only.
                  x-kubernetes-validations:
                    - rule: (self == '' || self.matches('^v*3[.][0-9]{1,3}([.][0-9]{1,4})?(-[0-9A-Za-z._-]{1,64})?$')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: version must be an etcd 3 release such as 3.5.30
                      optionalOldSelf: true
                  type: string
                image:
                  description: The whole name of etcd's image, in place of `<repository>:v<version>`. Set `version` to what it holds.
                  type: string
                paused:
                  description: Stops the operator from changing anything. Status stays current.
                  type: boolean
                hibernated:
                  description: Stops all members and keeps their claims.
                  type: boolean
                retainClaims:
                  description: Keeps the claims when the cluster is deleted. A new cluster of the same name resumes from them.
                  type: boolean
                deletionProtection:
                  description: Has the API server refuse to delete the cluster or its namespace. It takes the chart's admission policy.
                  type: boolean
                bootstrap:
                  type: object
                  description: A snapshot that a new cluster starts from, so that it never serves empty. Ignored once it has data.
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
                  properties:
                    backupStorageType:
                      description: The kind of store that holds the snapshot.
                      type: string
                      enum:
                        - S3
                        - ABS
                        - GCS
                        - OSS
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
                          description: A Secret with the AWS files `credentials` and, optionally, `config`; the profile `default` is read. Without it the operator uses its own identity, where its installer allows that.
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
                          description: A Secret whose `ca.crt` holds the authorities to trust, for a store with a private certificate.
                          type: string
                        kmsKeyID:
                          description: Has the store encrypt each object with this KMS key (SSE-KMS).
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
                          description: A Secret with a `connection-string`, or with `storage-account`, either `storage-key` or `sas-token`, and optionally `cloud`. Without it the operator uses its own identity, where its installer allows that.
                          type: string
                        endpoint:
                          description: "The URL of the account's Blob service. Default: the one in its cloud."
                          type: string
                        caSecret:
                          description: A Secret whose `ca.crt` holds the authorities to trust, for a store with a private certificate.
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
                      description: "Not supported: reach Google Cloud Storage through `s3`, at https://storage.googleapis.com."
                      properties:
                        path:
                          type: string
                          description: The bucket, a slash and the object's name, as in `backups/etcd.db`. The bucket must exist.
                        gcpSecret:
                          description: Not used.
                          type: string
                    oss:
                      type: object
                      description: "Not supported: reach Alibaba Cloud OSS through `s3`, at its S3-compatible endpoint."
                      properties:
                        path:
                          type: string
                          description: The bucket, a slash and the object's name, as in `backups/etcd.db`. The bucket must exist.
                        ossSecret:
                          description: Not used.
                          type: string
                        endpoint:
                          description: Not used.
                          type: string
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
                          description: Whose data to take, where its path holds that of several clusters.
                          type: string
                        clusterID:
                          description: The etcd cluster whose data to take, where several that share a lineage have written to the path.
                          type: string
                    target:
                      type: object
                      description: "The moment of a continuous backup to restore. Default: the latest write of its newest timeline."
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
                quota:
                  description: "The size of database at which etcd refuses writes. Default: 2Gi, or less where that would not fit the claim or the memory limit that the cluster was created with. A change restarts the members in turn."
                  x-kubernetes-int-or-string: true
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: "(type(self) == int ? self >= 1048576 && self <= 1099511627776 : isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Ti'))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))"
                      message: quota must be a size from 1Mi to 1Ti, such as 2Gi
                      optionalOldSelf: true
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
                      description: What to do when quorum cannot return. FromSurvivor, the default, rebuilds from the most advanced member left. FromBackup also restores a backup if none is left. Manual, the default for adopted clusters, waits for a person.
                      type: string
                      enum:
                        - FromSurvivor
                        - FromBackup
                        - Manual
                    backupName:
                      description: The EtcdBackup to restore from when no member survives.
                      type: string
                maintenance:
                  type: object
                  description: Compaction, defragmentation and checks of the data.
                  properties:
                    compaction:
                      description: etcd's own compaction, unless `pod.etcdEnv` sets it. A change here restarts the members in turn.
                      type: object
                      properties:
                        enabled:
                          description: "Default: true, but false in a cluster that began without it and sets no `retention`."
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
                    defragmentation:
                      description: Gives wasted space back, one member at a time.
                      type: object
                      properties:
                        enabled:
                          description: "Default: true, but false with Pods of the CoreOS operator, and at sizes 1 and 2 without a window."
                          type: boolean
                        thresholdPercent:
                          description: "The share of a member's file that must be waste. Default: 50."
                          type: integer
                          minimum: 1
                          maximum: 99
                          format: int64
                        minWaste:
                          description: "The least waste that is worth it. Default: 100Mi."
                          type: string
                          pattern: ^[0-9]{1,12}([.][0-9]{1,3})?([kMGT]|[KMGT]i)?$
                        minInterval:
                          description: "The least time between two on one member. Default: 1h."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('8760h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 8760h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                        window:
                          description: "When one may begin. Default: at any time."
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
                              description: "When it closes: on the next day, unless that is later than `start`."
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
                      description: On a NOSPACE alarm, compacts if compaction is on, defragments and disarms. It ignores the window.
                      type: object
                      properties:
                        enabled:
                          description: "Default: true, but large Pods of the CoreOS operator without claims wait for it."
                          type: boolean
                    hashCheck:
                      description: Compares the members' data, from etcd 3.3.
                      type: object
                      properties:
                        enabled:
                          description: "Default: true."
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
                TLS:
                  type: object
                  description: Encrypts and authenticates traffic. Once the cluster has formed it cannot be turned on or off, or changed between `auto` and `static`.
                  x-kubernetes-validations:
                    - rule: (!(has(self.auto) && has(self.static))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: set either TLS.auto or TLS.static, not both
                      optionalOldSelf: true
                  properties:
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
                          description: "How long a certificate lasts. It is renewed after two thirds. Default: 2160h."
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
                          description: "How long clients get to pick up each of a CA rotation's two changes. Default: a third of `duration`, and at least 2m."
                          x-kubernetes-validations:
                            - rule: (self.contains('d') || duration(self) >= duration('1s') && duration(self) <= duration('87600h')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: must be from 1s to 87600h
                              optionalOldSelf: true
                          type: string
                          maxLength: 64
                          pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                auth:
                  type: object
                  description: Turns on etcd's authentication, and off again when it is removed. It needs client TLS.
                  properties:
                    enabled:
                      description: "False keeps authentication off, also after a restore. Default: true."
                      type: boolean
                    rootPasswordSecret:
                      description: "A Secret with root's password under the key `password`. Default: `<name>-root`, which is generated."
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    users:
                      description: Users to keep as declared. One that is taken off the list is deleted.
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
                            description: A Secret with the user's password under the key `password`.
                          roles:
                            description: All of the user's roles. Others are revoked.
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_.@/]*$
                    roles:
                      description: Roles to keep as declared. One that is taken off the list is deleted.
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
                            description: All that it allows. Others are revoked.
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
                                  description: One key.
                                  type: string
                                  minLength: 1
                                  maxLength: 1024
                                prefix:
                                  description: Every key that starts with this. An empty one means all keys.
                                  type: string
                                  maxLength: 1024
                                access:
                                  type: string
                                  enum:
                                    - read
                                    - write
                                    - readwrite
                                  description: What the role may do there.
                networkPolicy:
                  type: object
                  required:
                    - enabled
                  description: Lets only members reach the peer port.
                  properties:
                    enabled:
                      type: boolean
                      description: Whether to keep a NetworkPolicy of the cluster's name.
                    openOtherPorts:
                      description: "Opens the other ports to all, whatever other policies say. False leaves them to yours. Default: true."
                      type: boolean
                pod:
                  type: object
                  description: The members' Pods. A change reaches one member at a time.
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
                      description: The Pods' affinity. Without `podAntiAffinity`, members prefer different nodes and zones.
                      x-kubernetes-preserve-unknown-fields: true
                    antiAffinity:
                      description: Deprecated. Without `affinity`, requires a node for each member.
                      type: boolean
                    tolerations:
                      description: The Pods' tolerations.
                      type: array
                      items:
                        type: object
                        description: A toleration.
                        x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: How the Pods are spread.
                      type: array
                      items:
                        type: object
                        description: A constraint.
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: The Pods' priority class.
                      type: string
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
                      description: "The Pods' security context, laid over defaults that meet the restricted Pod Security level. With `runAsUser: 0` or `runAsNonRoot: false`, and on adopted clusters, there are no defaults."
                      x-kubernetes-preserve-unknown-fields: true
                    containerSecurityContext:
                      type: object
                      description: Each container's security context, laid over the same defaults.
                      x-kubernetes-preserve-unknown-fields: true
                    resources:
                      type: object
                      description: Resources for etcd and its init containers.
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
                            description: Where its value comes from.
                            x-kubernetes-preserve-unknown-fields: true
                    persistentVolumeClaimSpec:
                      type: object
                      description: Gives each member a claim. Without it, a member's data lasts only as long as its Pod.
                      x-kubernetes-preserve-unknown-fields: true
                    busyboxImage:
                      description: "The image of `check-dns`. Default: busybox:1.28.0-glibc."
                      type: string
                    DNSTimeoutInSecond:
                      description: "How many seconds a new member waits for its name to resolve. Default: 0, without limit."
                      type: integer
                      format: int64
                    ClusterDomain:
                      description: Follows `.svc` in members' names, with its leading dot.
                      x-kubernetes-validations:
                        - rule: (self.matches('^([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: ClusterDomain must be a domain with its leading dot, such as .cluster.local
                          optionalOldSelf: true
                      type: string
            status:
              type: object
              description: The cluster as it is.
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
                  description: Selects the members' Pods.
                  type: string
                serviceName:
                  description: The Service for clients.
                  type: string
                networkPolicy:
                  description: The NetworkPolicy that guards the peer port.
                  type: string
                clientPort:
                  description: Its port.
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
                      description: The others.
                      type: array
                      items:
                        type: string
                leader:
                  description: The member that leads.
                  type: string
                currentVersion:
                  description: The oldest etcd release among the voters.
                  type: string
                targetVersion:
                  description: The release that an upgrade is moving to.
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
                        description: The cause, in a word.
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
                clusterID:
                  description: etcd's cluster ID, in hexadecimal. A cluster that has one is never bootstrapped again.
                  type: string
                lineage:
                  description: Names the history of the data. Backups record it, and a restore inherits it.
                  type: string
                adopted:
                  description: Whether the CoreOS operator created the cluster.
                  type: boolean
                compacts:
                  description: Whether the cluster began with compaction on by default.
                  type: boolean
                defaultQuota:
                  description: The quota in bytes that applies unless the spec sets one. It is chosen when the cluster is created.
                  type: integer
                  format: int64
                v2Keys:
                  description: Whether etcd's v2 store holds keys, which no snapshot includes.
                  type: boolean
                founding:
                  description: Present until the first members have formed a cluster.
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
                      description: The release that the first members run, unless the spec names one.
                    started:
                      description: Whether any first member has been allowed to start.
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
                        description: The name of the member, its Pod and its claim.
                      role:
                        type: string
                        enum:
                          - voter
                          - learner
                          - joiner
                        description: A joiner is planned, but not yet known to etcd.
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
                        description: Whether its claim has been seen.
                        type: boolean
                      downSince:
                        description: Since when it has been down while the rest had quorum.
                        type: string
                rosterConfirmed:
                  description: Whether the roster comes from etcd, and not from Pods and claims.
                  type: boolean
                maintenance:
                  type: object
                  description: Defragmentation, under way and past.
                  properties:
                    defragmenting:
                      description: The member whose turn it is. No other change to the members is made meanwhile.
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
                          description: When its turn began.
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
                            description: Futile if the waste was still past the threshold.
                          message:
                            description: Why it failed.
                            type: string
                    reclaiming:
                      description: The cure of the present NOSPACE alarm.
                      type: object
                      required:
                        - round
                        - pending
                      properties:
                        round:
                          type: integer
                          description: How many rounds this alarm has had.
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
                      description: Whose data the snapshot holds, and when it was taken.
                      type: string
                    survivors:
                      description: The members or claims of which the most advanced gives the data.
                      type: array
                      items:
                        type: string
                    restoredTo:
                      type: object
                      required:
                        - revision
                        - time
                      description: The moment of a continuous backup that is restored.
                      properties:
                        revision:
                          type: integer
                          description: The last revision that is restored, as the backed-up cluster numbered it.
                          format: int64
                        time:
                          type: string
                          description: When the backup saw that revision.
                    revision:
                      description: The revision at which the new history starts.
                      type: integer
                      format: int64
                    revisionBumped:
                      description: Whether that is past every revision that clients have seen.
                      type: boolean
                    failure:
                      description: Why it was given up.
                      type: string
                    badSnapshot:
                      description: Whether the fault lay in the snapshot.
                      type: boolean
                    soundUpTo:
                      description: The last revision that can be restored, where the fault lay in later changes.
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
                              description: A Secret with the AWS files `credentials` and, optionally, `config`; the profile `default` is read. Without it the operator uses its own identity, where its installer allows that.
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
                              description: A Secret whose `ca.crt` holds the authorities to trust, for a store with a private certificate.
                              type: string
                            kmsKeyID:
                              description: Has the store encrypt each object with this KMS key (SSE-KMS).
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
                              description: A Secret with a `connection-string`, or with `storage-account`, either `storage-key` or `sas-token`, and optionally `cloud`. Without it the operator uses its own identity, where its installer allows that.
                              type: string
                            endpoint:
                              description: "The URL of the account's Blob service. Default: the one in its cloud."
                              type: string
                            caSecret:
                              description: A Secret whose `ca.crt` holds the authorities to trust, for a store with a private certificate.
                              type: string
                            accessTier:
                              description: "The access tier of snapshots. Default: the account's."
                              type: string
                              enum:
                                - Hot
                                - Cool
                                - Cold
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
                          description: The backup's own name in its bucket, under which its changes are kept.
                        window:
                          type: string
                          description: The unbroken stretch of changes that the snapshot belongs to.
                        from:
                          type: object
                          required:
                            - revision
                            - time
                          description: Where the snapshot stands.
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
                          description: Keeps the writes that the snapshot itself holds past that change.
                          type: boolean
                    snapshotRevision:
                      description: The snapshot's revision after any replay, where that was recorded.
                      type: integer
                      format: int64
                    committed:
                      description: Set once the old members may have been stopped. It can no longer be called off.
                      type: boolean
                    confirmed:
                      description: Whether a person has confirmed the restore, and so the loss of any v2 keys.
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
                        since:
                          type: string
                          description: When it was named.
                        id:
                          description: Its member ID, once it is verified.
                          type: string
                        clusterID:
                          description: The new cluster ID, once it is verified.
                          type: string
                        version:
                          description: The release that it runs, once it is verified.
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
                        description: Whose data the snapshot holds, and when it was taken.
                        type: string
                      survivors:
                        description: The members or claims of which the most advanced gives the data.
                        type: array
                        items:
                          type: string
                      restoredTo:
                        type: object
                        required:
                          - revision
                          - time
                        description: The moment of a continuous backup that is restored.
                        properties:
                          revision:
                            type: integer
                            description: The last revision that is restored, as the backed-up cluster numbered it.
                            format: int64
                          time:
                            type: string
                            description: When the backup saw that revision.
                      revision:
                        description: The revision at which the new history starts.
                        type: integer
                        format: int64
                      revisionBumped:
                        description: Whether that is past every revision that clients have seen.
                        type: boolean
                      failure:
                        description: Why it was given up.
                        type: string
                      badSnapshot:
                        description: Whether the fault lay in the snapshot.
                        type: boolean
                      soundUpTo:
                        description: The last revision that can be restored, where the fault lay in later changes.
                        type: integer
                        format: int64
                      time:
                        type: string
                        description: When it ended.
          x-kubernetes-validations:
            - rule: has(self.spec) || oldSelf.hasValue() && !has(oldSelf.value().spec)
              message: spec is required
              optionalOldSelf: true
            - rule: oldSelf.hasValue() || self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
              message: metadata.name names Services and members, so use at most 52 lower-case letters, digits and dashes, starting with a letter
              optionalOldSelf: true
            - rule: "!oldSelf.?status.?clusterID.hasValue() || has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, has(c.reason) && c.reason == 'TLSMismatch') || (self.?spec.?TLS.?static.?member.?peerSecret.orValue('') == '') == (oldSelf.?spec.?TLS.?static.?member.?peerSecret.orValue('') == '')"
              message: TLS (peerSecret) cannot be turned on or off on a formed cluster; restore a backup into a new cluster instead
            - rule: "!oldSelf.?status.?clusterID.hasValue() || has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, has(c.reason) && c.reason == 'TLSMismatch') || (self.?spec.?TLS.?static.?member.?serverSecret.orValue('') == '') == (oldSelf.?spec.?TLS.?static.?member.?serverSecret.orValue('') == '')"
              message: TLS (serverSecret) cannot be turned on or off on a formed cluster; restore a backup into a new cluster instead
            - rule: "!oldSelf.?status.?clusterID.hasValue() || has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, has(c.reason) && c.reason == 'TLSMismatch') || self.?spec.?TLS.?auto.hasValue() == oldSelf.?spec.?TLS.?auto.hasValue()"
              message: TLS (auto) cannot be turned on or off on a formed cluster; restore a backup into a new cluster instead
