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
                - rule: (!has(self.auth) || !self.auth.?enabled.orValue(true) || self.?TLS.?auto.hasValue() || self.?TLS.?static.?operatorSecret.orValue('') != '') || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: auth needs client TLS; set TLS.auto, or TLS.static with member.serverSecret and operatorSecret
                  optionalOldSelf: true
                - rule: (!has(self.auth) || !self.auth.?enabled.orValue(true) || !has(self.version) || !self.version.matches('^v*3[.][012]([.-]|$)')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: "auth needs etcd 3.3 or later: before that, a client's certificate overrides its login"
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
                  description: The etcd release. A new cluster without one gets 3.5.30, and keeps it. Change one minor version at a time, upward only.
                  x-kubernetes-validations:
                    - rule: (self == '' || self.matches('^v*3[.][0-9]{1,3}([.][0-9]{1,4})?(-[0-9A-Za-z._-]{1,64})?$')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: version must be an etcd 3 release such as 3.5.30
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
                quota:
                  description: "The size of database at which etcd refuses writes. Default: 2Gi, or less where that would not fit the PVC or the memory limit that the cluster was created with. A change restarts the members one at a time."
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
                      description: What to do when quorum cannot return. FromSurvivor, the default, rebuilds from the most up-to-date member left. FromBackup also restores a backup if none is left. Manual, the default for adopted clusters, waits for a person.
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
                      description: etcd's own compaction, unless `pod.etcdEnv` sets it. A change here restarts the members one at a time.
                      type: object
                      properties:
                        enabled:
                          description: "Whether compaction is on. Default: true, except in a cluster that was created without compaction and sets no `retention`."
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
                auth:
                  type: object
                  description: Turns on etcd's authentication, which needs client TLS. Removing this field turns it off again.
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
                                  description: What the role may do with those keys.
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
                      description: "Allows all traffic to the other ports, whatever other policies say. Set it to false to control those ports with your own policies. Default: true."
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
                      description: Deprecated. Without `affinity`, requires a separate node for each member.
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
                      description: "The Pods' security context, merged over defaults that meet the restricted Pod Security level. With `runAsUser: 0` or `runAsNonRoot: false`, and on adopted clusters, there are no defaults."
                      x-kubernetes-preserve-unknown-fields: true
                    containerSecurityContext:
                      type: object
                      description: Each container's security context, merged over the same defaults.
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
                      description: Gives each member a PersistentVolumeClaim (PVC). Without it, a member's data lasts only as long as its Pod.
                      x-kubernetes-preserve-unknown-fields: true
                    busyboxImage:
                      description: "The image of `check-dns`. Default: busybox:1.28.0-glibc."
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
                  description: The quota in bytes that applies unless the spec sets one. It is chosen when the cluster is created.
                  type: integer
                  format: int64
                v2Keys:
                  description: Whether etcd's v2 store holds keys, which no snapshot includes.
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
                      downSince:
                        description: Since when the member has been down while the other members had quorum.
                        type: string
                rosterConfirmed:
                  description: Whether the roster comes from etcd, and not from Pods and PVCs.
                  type: boolean
                maintenance:
                  type: object
                  description: Current and past defragmentations.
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
                    revision:
                      description: The revision at which the new history starts.
                      type: integer
                      format: int64
                    revisionBumped:
                      description: Whether `revision` is higher than every revision that clients have seen.
                      type: boolean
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
                    snapshotRevision:
                      description: The snapshot's revision after any replay, where that was recorded.
                      type: integer
                      format: int64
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
                        since:
                          type: string
                          description: When its name was chosen.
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
                        description: Which cluster the snapshot came from, and when it was taken.
                        type: string
                      survivors:
                        description: The surviving members or PVCs. The data comes from the most up-to-date one.
                        type: array
                        items:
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
                      revision:
                        description: The revision at which the new history starts.
                        type: integer
                        format: int64
                      revisionBumped:
                        description: Whether `revision` is higher than every revision that clients have seen.
                        type: boolean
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
