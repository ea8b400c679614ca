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
          description: Replaces the data of an EtcdCluster with a snapshot, once.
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
                etcdCluster:
                  type: object
                  required:
                    - name
                  description: The cluster whose data is replaced.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: An EtcdCluster in this namespace.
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
                  description: The cluster that was asked to rebuild.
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
