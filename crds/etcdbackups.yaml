# Generated from src/api by `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdbackups.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  preserveUnknownFields: false
  names:
    kind: EtcdBackup
    listKind: EtcdBackupList
    plural: etcdbackups
    singular: etcdbackup
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Succeeded
          type: boolean
          jsonPath: .status.succeeded
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Last success
          type: date
          jsonPath: .status.lastSuccessDate
        - name: Next run
          type: string
          jsonPath: .status.nextRunDate
        - name: Lag
          type: integer
          jsonPath: .status.continuous.lagSeconds
          priority: 1
        - name: Revision
          type: integer
          jsonPath: .status.etcdRevision
          priority: 1
        - name: Path
          type: string
          jsonPath: .status.lastBackup.path
          priority: 1
        - name: Reason
          type: string
          jsonPath: .status.Reason
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Snapshots of an etcd cluster in an object store, taken once, on a schedule or with every change.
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
                - storageType
              description: What to back up, where to and when.
              x-kubernetes-validations:
                - rule: (has(self.etcdCluster) != (has(self.etcdEndpoints) && size(self.etcdEndpoints) > 0)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: set either etcdEndpoints or etcdCluster.name
                  optionalOldSelf: true
                - rule: (!self.?includeCluster.orValue(false) || has(self.etcdCluster) && (has(self.encryption) && self.encryption.?enabled.orValue(true))) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: includeCluster stores private keys and passwords, so it needs etcdCluster and encryption
                  optionalOldSelf: true
                - rule: has(self.encryption) || !(has(oldSelf.encryption) && oldSelf.encryption.?enabled.orValue(true))
                  message: "leaving encryption out does not turn it off; to store plain backups, set encryption.enabled: false"
                - rule: (!has(self.storageType) || self.storageType != 'S3' || has(self.s3)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: storageType S3 needs the s3 block
                  optionalOldSelf: true
                - rule: (!has(self.storageType) || self.storageType != 'ABS' || has(self.abs)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: storageType ABS needs the abs block
                  optionalOldSelf: true
                - rule: (!has(self.storageType) || self.storageType != 'GCS' || has(self.gcs)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: storageType GCS needs the gcs block
                  optionalOldSelf: true
                - rule: (!has(self.storageType) || self.storageType != 'OSS' || has(self.oss)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: storageType OSS needs the oss block
                  optionalOldSelf: true
                - rule: (!has(self.storageType) || self.storageType != 'Volume' || has(self.volume)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: storageType Volume needs the volume block
                  optionalOldSelf: true
              properties:
                etcdCluster:
                  description: The cluster to back up. The operator finds its members and TLS credentials by itself.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: An EtcdCluster in this namespace.
                etcdEndpoints:
                  description: Client URLs of any etcd. Of those that answer, the one with the highest revision is used.
                  type: array
                  items:
                    type: string
                clientTLSSecret:
                  description: A Secret with `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`, for `etcdEndpoints`.
                  type: string
                credentialsSecret:
                  description: "A Secret with a password for `etcdEndpoints`, and under `username` a user with the root role. Default user: root."
                  type: string
                passwordKey:
                  description: "The key of the password in `credentialsSecret`. Default: `password`."
                  type: string
                  maxLength: 253
                  pattern: ^[-._a-zA-Z0-9]+$
                storageType:
                  type: string
                  enum:
                    - S3
                    - ABS
                    - GCS
                    - OSS
                    - Volume
                  description: The kind of store to write to.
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
                backupPolicy:
                  type: object
                  description: When to back up, and what to keep.
                  x-kubernetes-validations:
                    - rule: (!has(self.schedule) || self.schedule == '' || !has(self.backupIntervalInSecond) || self.backupIntervalInSecond == 0) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: set either schedule or backupIntervalInSecond, not both
                      optionalOldSelf: true
                  properties:
                    timeoutInSecond:
                      description: How many seconds one backup may take. Without it, or with 0 or less, a backup fails once no data has moved for 60 seconds.
                      type: integer
                      format: int64
                    backupIntervalInSecond:
                      description: Seconds from the start of one backup to the start of the next. Without this or `schedule`, a single backup is taken.
                      type: integer
                      minimum: 0
                      format: int64
                    schedule:
                      description: When to back up, in cron's five fields or as `@daily`.
                      type: string
                      maxLength: 256
                    timeZone:
                      description: "The IANA time zone of `schedule`, such as `Europe/Paris`. Default: UTC."
                      type: string
                    suspend:
                      description: Takes no backups while true, and stops one that is running.
                      type: boolean
                    maxBackups:
                      description: How many scheduled snapshots to keep. Extra ones, as after a gap, do not count. If it is unset, 0 or less, all are kept.
                      type: integer
                      format: int64
                    maxBackup:
                      description: Like `maxBackups`, but it keeps the snapshots of the CoreOS operator, which ignored this spelling.
                      type: integer
                      format: int64
                    maxAge:
                      description: Deletes periodic backups older than this, such as `30d`. The newest is always kept.
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                    overwrite:
                      description: Lets a one-shot backup replace an object that is already at its path.
                      type: boolean
                continuous:
                  type: object
                  description: Stores every change between snapshots, which are hourly unless `backupPolicy` says otherwise.
                  properties:
                    flushInterval:
                      description: "How soon a write is uploaded, from 100ms to 5m. Default: 1s."
                      x-kubernetes-validations:
                        - rule: (self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >= duration('100ms') && duration(self) <= duration('5m')) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: flushInterval must be from 100ms to 5m
                          optionalOldSelf: true
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                compression:
                  description: "How to compress what is stored. Default: none."
                  type: string
                  enum:
                    - none
                    - zstd
                encryption:
                  type: object
                  description: Encrypts what is stored, in the age format, before it leaves the operator.
                  x-kubernetes-validations:
                    - rule: (has(self.secret) || !self.?enabled.orValue(true)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: "set encryption.secret, or encryption.enabled: false to store plain backups"
                      optionalOldSelf: true
                  properties:
                    enabled:
                      description: "Set it to false to store plain backups from now on. Leaving `encryption` out does not. Default: true."
                      type: boolean
                    secret:
                      description: A Secret with keys from `age-keygen`. The first key in its entry `key` is used to encrypt, and every key can decrypt.
                      type: string
                      minLength: 1
                includeCluster:
                  description: Stores the EtcdCluster's manifest, CA and passwords with each snapshot, for `kubectl etcd recreate`. It needs `etcdCluster` and `encryption`.
                  type: boolean
                verify:
                  type: object
                  required:
                    - schedule
                  description: Restores the newest backup on a schedule, into a temporary member that no client can reach.
                  properties:
                    schedule:
                      type: string
                      minLength: 1
                      maxLength: 256
                      description: When to rehearse, in the same format and time zone as `backupPolicy.schedule`. The first rehearsal runs at once.
                    timeout:
                      description: "How long one rehearsal may take. Default: 30m."
                      type: string
                      maxLength: 64
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$
                    image:
                      description: "The etcd image to restore into, with its release as the tag. Default: that of `etcdCluster`, or else the release that was backed up."
                      type: string
            status:
              type: object
              description: What has been stored, and what comes next.
              properties:
                succeeded:
                  description: Whether the latest run stored a verified snapshot, and it is still there.
                  type: boolean
                Reason:
                  description: Why the latest run failed, or why none can start.
                  type: string
                etcdVersion:
                  description: The version of etcd that the last successful snapshot was taken from.
                  type: string
                etcdRevision:
                  description: The last successful snapshot holds every write up to this revision.
                  type: integer
                  format: int64
                lastSuccessDate:
                  description: When the last successful backup started.
                  type: string
                lastBackup:
                  description: The object that the last successful backup stored.
                  type: object
                  required:
                    - path
                    - size
                    - lineage
                  properties:
                    path:
                      type: string
                      description: The bucket or container and the object's name, in the form that a restore accepts.
                    size:
                      type: integer
                      description: Its size in bytes.
                      format: int64
                    sha256:
                      description: The SHA-256 of the whole object, as `sha256sum` prints it. A standby site lacks it.
                      type: string
                    duration:
                      description: How long it took to store. A standby site lacks it.
                      type: string
                    lineage:
                      type: string
                      description: The lineage of the data, which identifies the cluster that first held it.
                    window:
                      description: The window of a continuous backup that it belongs to.
                      type: string
                    term:
                      description: The term of the site that stored it.
                      type: integer
                      format: int64
                    handover:
                      description: The switchover that it was taken for.
                      type: string
                    secretsDigest:
                      description: A keyed digest of the Secrets that `includeCluster` stored with it, which shows when they change.
                      type: string
                snapshots:
                  description: The newest 20 snapshots at the path, newest first.
                  type: array
                  items:
                    type: object
                    required:
                      - path
                      - revision
                      - date
                      - size
                    properties:
                      path:
                        type: string
                        description: The bucket or container and the object's name, in the form that a restore accepts.
                      revision:
                        type: integer
                        description: It holds every write up to this revision.
                        format: int64
                      date:
                        type: string
                        description: When it was started.
                      size:
                        type: integer
                        description: Its size in bytes.
                        format: int64
                snapshotCount:
                  description: How many snapshots the path holds.
                  type: integer
                  format: int64
                missing:
                  description: What the latest data needs and has disappeared from the store. The next snapshot clears it.
                  type: string
                continuous:
                  type: object
                  description: What can be restored from the continuous backup. Under load, this report can be up to 10 seconds old.
                  properties:
                    windows:
                      description: The newest 10 windows, newest first. Every revision in a window can be restored.
                      type: array
                      items:
                        type: object
                        required:
                          - id
                          - timeline
                          - from
                          - to
                        properties:
                          id:
                            type: string
                            description: The name of its folder in the store.
                          timeline:
                            type: string
                            description: The timeline that it belongs to. Each restore or rebuild of the cluster starts a new timeline.
                          from:
                            type: object
                            required:
                              - revision
                              - date
                            description: The earliest point that can be restored.
                            properties:
                              revision:
                                type: integer
                                description: The revision.
                                format: int64
                              date:
                                type: string
                                description: When the operator saw it.
                          to:
                            type: object
                            required:
                              - revision
                              - date
                            description: The latest point that can be restored.
                            properties:
                              revision:
                                type: integer
                                description: The revision.
                                format: int64
                              date:
                                type: string
                                description: When the operator saw it.
                    gaps:
                      description: The ranges between windows of the same timeline, which cannot be restored.
                      type: array
                      items:
                        type: object
                        required:
                          - timeline
                          - from
                          - to
                        properties:
                          timeline:
                            type: string
                            description: The timeline that it belongs to. Each restore or rebuild of the cluster starts a new timeline.
                          from:
                            type: object
                            required:
                              - revision
                              - date
                            description: The last point before the gap.
                            properties:
                              revision:
                                type: integer
                                description: The revision.
                                format: int64
                              date:
                                type: string
                                description: When the operator saw it.
                          to:
                            type: object
                            required:
                              - revision
                              - date
                            description: The first point after the gap.
                            properties:
                              revision:
                                type: integer
                                description: The revision.
                                format: int64
                              date:
                                type: string
                                description: When the operator saw it.
                    lost:
                      description: Where segments have disappeared from the store. `windows` and `gaps` allow for them.
                      type: array
                      items:
                        type: object
                        required:
                          - window
                          - from
                          - to
                        properties:
                          window:
                            type: string
                            description: The ID of the window that had the segment.
                          from:
                            type: object
                            required:
                              - revision
                              - date
                            description: The last point before the missing segment.
                            properties:
                              revision:
                                type: integer
                                description: The revision.
                                format: int64
                              date:
                                type: string
                                description: When the operator saw it.
                          to:
                            type: object
                            required:
                              - revision
                              - date
                            description: The point that the window was known to reach.
                            properties:
                              revision:
                                type: integer
                                description: The revision.
                                format: int64
                              date:
                                type: string
                                description: When the operator saw it.
                    lagSeconds:
                      description: How many seconds of recent writes may be missing from the store. At 0, none are missing.
                      type: integer
                      format: int64
                verification:
                  type: object
                  description: The results of the rehearsals that `verify` schedules.
                  properties:
                    last:
                      type: object
                      required:
                        - succeeded
                        - startDate
                        - duration
                        - generation
                      description: The latest rehearsal that ended.
                      properties:
                        succeeded:
                          type: boolean
                          description: Whether etcd started on the restored data and served the expected revision.
                        reason:
                          description: Why it failed, and what to change.
                          type: string
                        startDate:
                          type: string
                          description: When it started.
                        duration:
                          type: string
                          description: How long it took.
                        path:
                          description: The snapshot that it restored.
                          type: string
                        revision:
                          description: The revision that the member served.
                          type: integer
                          format: int64
                        keys:
                          description: How many keys the member held.
                          type: integer
                          format: int64
                        generation:
                          type: integer
                          description: The generation of the spec that it ran under.
                          format: int64
                    lastSuccessDate:
                      description: When the last successful rehearsal started.
                      type: string
                    runningSince:
                      description: Set from the start of a rehearsal until its Pod is deleted.
                      type: string
                    nextRunDate:
                      description: When the next rehearsal is due. While one runs, this is the time at which it was due.
                      type: string
                nextRunDate:
                  description: When the next backup or retry is due.
                  type: string
                attempt:
                  description: An upload that has begun and is not known to have succeeded.
                  type: object
                  required:
                    - path
                    - startDate
                  properties:
                    path:
                      type: string
                      description: The object that it writes.
                    startDate:
                      type: string
                      description: When it started.
                failures:
                  description: The runs that have failed since the last success.
                  type: object
                  required:
                    - count
                    - lastDate
                    - reason
                    - message
                    - generation
                  properties:
                    count:
                      type: integer
                      description: How many runs have failed.
                      format: int64
                    lastDate:
                      type: string
                      description: When the last failed run ended.
                    reason:
                      type: string
                      description: The cause of the last failed run, as a reason code.
                    message:
                      type: string
                      description: The cause of the last failed run, and what to change.
                    generation:
                      type: integer
                      description: The generation of the spec that they ran under.
                      format: int64
                operatorImage:
                  description: The image that `kubectl etcd` runs to read this backup.
                  type: string
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                conditions:
                  description: The conditions Ready and Running, as well as Pruned with a retention limit, Streaming with `continuous` and ClusterIncluded with `includeCluster`.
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
