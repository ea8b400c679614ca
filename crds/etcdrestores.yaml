# Generated from src/api by `npm run crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdrestores.etcd.database.coreos.com
spec:
  group: etcd.database.coreos.com
  scope: Namespaced
  preserveUnknownFields: false
  names:
    kind: EtcdRestore
    listKind: EtcdRestoreList
    plural: etcdrestores
    singular: etcdrestore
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
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Succeeded
          type: boolean
          jsonPath: .status.succeeded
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
          description: Replaces the data of an EtcdCluster, or some of its keys, with that of a backup, once.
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
              description: Which snapshot to restore, and into which cluster.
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
                - rule: (!has(self.keys) || !has(self.keys.undo) || !has(self.target)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                  message: keys.undo names its own revisions, so leave target out
                  optionalOldSelf: true
                - rule: has(self.keys) == has(oldSelf.keys)
                  message: keys cannot be added or removed, because that changes what is overwritten; create another EtcdRestore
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
                  x-kubernetes-preserve-unknown-fields: true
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
                  x-kubernetes-preserve-unknown-fields: true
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
                  x-kubernetes-preserve-unknown-fields: true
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
                  x-kubernetes-preserve-unknown-fields: true
                volume:
                  type: object
                  required:
                    - path
                  description: A file on a PersistentVolumeClaim in this namespace.
                  properties:
                    path:
                      type: string
                      description: The PersistentVolumeClaim, a slash and the object's name, as in `backups/etcd.db`. The PersistentVolumeClaim must exist.
                  x-kubernetes-preserve-unknown-fields: true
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
                  x-kubernetes-preserve-unknown-fields: true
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
                  x-kubernetes-preserve-unknown-fields: true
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
                  x-kubernetes-preserve-unknown-fields: true
                skipHashCheck:
                  description: Accepts a database that has no checksum, such as a copy of `member/snap/db`, if every page of it can be read. A checksum that is there must still match.
                  type: boolean
                etcdCluster:
                  type: object
                  required:
                    - name
                  description: The cluster to restore into.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: An EtcdCluster in this namespace.
                  x-kubernetes-preserve-unknown-fields: true
                keys:
                  type: object
                  description: Writes only these keys back into the running cluster, instead of replacing all of its data.
                  x-kubernetes-validations:
                    - rule: (has(self.undo) || has(self.prefixes) && size(self.prefixes) > 0 || has(self.names) && size(self.names) > 0 || has(self.patterns) && size(self.patterns) > 0) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: keys needs at least one of prefixes, names and patterns, or else undo
                      optionalOldSelf: true
                    - rule: (!has(self.undo) || !has(self.prefixes) && !has(self.names) && !has(self.patterns) && !has(self.mode)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                      message: undo takes its own prefixes, names and patterns, and no mode
                      optionalOldSelf: true
                  properties:
                    prefixes:
                      description: Selects every key with one of these prefixes. `""` means all keys.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        maxLength: 4096
                    names:
                      description: Selects exactly these keys.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 4096
                    patterns:
                      description: Selects every key that one of these patterns matches as a whole. `*` stands for any text, slashes included, and a backslash makes the next character literal.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 4096
                    undo:
                      type: object
                      required:
                        - firstRevision
                      description: Puts back what some revisions changed, from a continuous backup of this cluster. A key that was written again later is left alone. Without `prefixes`, `names` and `patterns`, it takes every key that they changed.
                      x-kubernetes-validations:
                        - rule: (!has(self.lastRevision) || self.firstRevision <= self.lastRevision) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: lastRevision must not be less than firstRevision
                          optionalOldSelf: true
                        - rule: (has(self.prefixes) && size(self.prefixes) > 0 || has(self.names) && size(self.names) > 0 || has(self.patterns) && size(self.patterns) > 0 || !has(self.prefixes) && !has(self.names) && !has(self.patterns)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: undo selects no key; to take every key, leave out prefixes, names and patterns
                          optionalOldSelf: true
                      properties:
                        firstRevision:
                          type: integer
                          minimum: 2
                          description: The first revision to undo. Keys go back to how they were before it.
                          format: int64
                        lastRevision:
                          description: "The last revision to undo. Default: `firstRevision`."
                          type: integer
                          format: int64
                        prefixes:
                          description: Selects every key with one of these prefixes. `""` means all keys.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            maxLength: 4096
                        names:
                          description: Selects exactly these keys.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 4096
                        patterns:
                          description: Selects every key that one of these patterns matches as a whole. `*` stands for any text, slashes included, and a backslash makes the next character literal.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 4096
                      x-kubernetes-preserve-unknown-fields: true
                    mode:
                      description: CreateMissing, the default, only creates keys that do not exist. Exact also overwrites and deletes keys, except those that a client writes while the restore runs.
                      type: string
                      enum:
                        - CreateMissing
                        - Exact
                    endedLeases:
                      description: What to do with a key whose lease has ended. Skip, the default, leaves it out. Detach restores it with no lease, so that it never expires.
                      type: string
                      enum:
                        - Skip
                        - Detach
                  x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              description: The progress and result of the restore.
              properties:
                succeeded:
                  description: True once the client Service serves the restored data.
                  type: boolean
                reason:
                  description: Why the restore failed. Set only on failure.
                  type: string
                phase:
                  description: How far the restore has come.
                  type: string
                cluster:
                  description: The cluster that the restore has begun on.
                  type: string
                confirmedAt:
                  description: When a person last confirmed it.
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
                keys:
                  type: object
                  required:
                    - created
                    - updated
                    - deleted
                    - unchanged
                    - kept
                    - changedMeanwhile
                    - leaseEnded
                  description: What a restore of keys has done so far.
                  properties:
                    created:
                      type: integer
                      description: Keys that were missing, and have been put back.
                      format: int64
                    updated:
                      type: integer
                      description: Keys that have been given their old value or lease.
                      format: int64
                    deleted:
                      type: integer
                      description: Keys that the backup does not have, and that have been deleted.
                      format: int64
                    unchanged:
                      type: integer
                      description: Keys that already were as in the backup.
                      format: int64
                    kept:
                      type: integer
                      description: "Keys that differ from the backup, and were kept: by CreateMissing, or by an undo if written again later."
                      format: int64
                    changedMeanwhile:
                      type: integer
                      description: Keys that were left alone because a client wrote or deleted them during the restore.
                      format: int64
                    leaseEnded:
                      type: integer
                      description: Keys whose lease had ended. With Detach, they also count as created or updated.
                      format: int64
                progress:
                  type: object
                  required:
                    - policy
                    - source
                    - snapshot
                    - clusterID
                    - startRevision
                    - position
                  description: What a restore of keys needs in order to resume. It is fixed when the restore begins.
                  properties:
                    policy:
                      type: object
                      description: Writes only these keys back into the running cluster, instead of replacing all of its data.
                      x-kubernetes-validations:
                        - rule: (has(self.undo) || has(self.prefixes) && size(self.prefixes) > 0 || has(self.names) && size(self.names) > 0 || has(self.patterns) && size(self.patterns) > 0) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: keys needs at least one of prefixes, names and patterns, or else undo
                          optionalOldSelf: true
                        - rule: (!has(self.undo) || !has(self.prefixes) && !has(self.names) && !has(self.patterns) && !has(self.mode)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                          message: undo takes its own prefixes, names and patterns, and no mode
                          optionalOldSelf: true
                      properties:
                        prefixes:
                          description: Selects every key with one of these prefixes. `""` means all keys.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            maxLength: 4096
                        names:
                          description: Selects exactly these keys.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 4096
                        patterns:
                          description: Selects every key that one of these patterns matches as a whole. `*` stands for any text, slashes included, and a backslash makes the next character literal.
                          maxItems: 256
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 4096
                        undo:
                          type: object
                          required:
                            - firstRevision
                          description: Puts back what some revisions changed, from a continuous backup of this cluster. A key that was written again later is left alone. Without `prefixes`, `names` and `patterns`, it takes every key that they changed.
                          x-kubernetes-validations:
                            - rule: (!has(self.lastRevision) || self.firstRevision <= self.lastRevision) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: lastRevision must not be less than firstRevision
                              optionalOldSelf: true
                            - rule: (has(self.prefixes) && size(self.prefixes) > 0 || has(self.names) && size(self.names) > 0 || has(self.patterns) && size(self.patterns) > 0 || !has(self.prefixes) && !has(self.names) && !has(self.patterns)) || oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))
                              message: undo selects no key; to take every key, leave out prefixes, names and patterns
                              optionalOldSelf: true
                          properties:
                            firstRevision:
                              type: integer
                              minimum: 2
                              description: The first revision to undo. Keys go back to how they were before it.
                              format: int64
                            lastRevision:
                              description: "The last revision to undo. Default: `firstRevision`."
                              type: integer
                              format: int64
                            prefixes:
                              description: Selects every key with one of these prefixes. `""` means all keys.
                              maxItems: 256
                              type: array
                              items:
                                type: string
                                maxLength: 4096
                            names:
                              description: Selects exactly these keys.
                              maxItems: 256
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 4096
                            patterns:
                              description: Selects every key that one of these patterns matches as a whole. `*` stands for any text, slashes included, and a backslash makes the next character literal.
                              maxItems: 256
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 4096
                        mode:
                          description: CreateMissing, the default, only creates keys that do not exist. Exact also overwrites and deletes keys, except those that a client writes while the restore runs.
                          type: string
                          enum:
                            - CreateMissing
                            - Exact
                        endedLeases:
                          description: What to do with a key whose lease has ended. Skip, the default, leaves it out. Detach restores it with no lease, so that it never expires.
                          type: string
                          enum:
                            - Skip
                            - Detach
                    source:
                      type: string
                      description: The snapshot's path.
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
                    clusterID:
                      type: string
                      description: The ID of the etcd cluster that is written to.
                    startRevision:
                      type: integer
                      description: The cluster's revision when the restore began. Later writes are never replaced.
                      format: int64
                    position:
                      type: integer
                      description: How many of the backup's keys have been dealt with.
                      format: int64
                    watchedTo:
                      description: The revision up to which no client has deleted one of the remaining keys.
                      type: integer
                      format: int64
                conditions:
                  description: What the restore has done, or waits for.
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
