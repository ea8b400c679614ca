/** The reasons that concern backups, restores and their stores. */

export const backups = {
  BackedUp: ["The last run stored a verified snapshot."],
  BackingUp: ["A snapshot is being taken."],
  Idle: ["No snapshot is being taken."],
  Queued: ["The run waits for memory that other transfers hold."],
  Pending: ["The backup or restore has not begun."],
  Suspended: ["backupPolicy.suspend is set."],
  Following: ["The continuous backup is storing changes as they are made."],
  WithinLimits: ["The stored backups are within the retention limits."],
  Included: ["The EtcdCluster and all of its Secrets are stored with the last snapshot."],
  NewTimeline: ["The cluster was restored or rebuilt, so a new timeline starts."],
  AwaitingSnapshot: ["The stored changes cannot be continued, so a new snapshot is about to be taken."],
  Gap: [
    "Some changes could not be stored, so no point among them can be restored.",
    "if it recurs, keep the operator and the store available, and have etcd keep more history",
  ],
  BackupMissing: [
    "A snapshot or segment has disappeared from the store. If the latest data needs it, a new snapshot is taken.",
    "find out what deletes the objects, such as a lifecycle rule of the bucket",
  ],
  Lagging: ["Changes reach the store late.", "give the operator more CPU, or use a nearer store"],
  ClusterNotReady: [
    "The EtcdCluster does not exist, or has no running member.",
    "correct etcdCluster.name, or fix the cluster",
  ],
  EtcdUnreachable: ["No etcd endpoint answers.", "check the endpoints, the client certificate and any NetworkPolicy"],
  EtcdAccessDenied: [
    "etcd's authentication refuses the backup.",
    "name the password of a user with the root role in credentialsSecret, or use such a user's client certificate",
  ],
  ForeignEndpoint: [
    "An endpoint is outside the backup's namespace.",
    "use etcdCluster.name, or run the operator with --allow-foreign-endpoints",
  ],
  MixedClusters: ["The endpoints belong to different etcd clusters.", "give each cluster its own EtcdBackup"],
  TimedOut: ["The run took too long.", "raise backupPolicy.timeoutInSecond"],
  SnapshotTooSlow: [
    "The snapshot was stopped, because the member's database grows while it is open and would have reached its quota.",
    "give the operator a writable TMPDIR with room for the database, use a faster store, or raise the cluster's quota",
  ],
  PathInUse: [
    "Another EtcdBackup owns the path.",
    "give this backup a path of its own, or take the path over as the message says",
  ],
  ObjectExists: [
    "An object is already at the path, and was kept.",
    "choose another path, or set backupPolicy.overwrite",
  ],
  EncryptionRemoved: [
    "The path holds encrypted backups, and the spec leaves encryption out, so nothing is stored.",
    "set encryption.secret, or encryption.enabled: false to store plain backups",
  ],
  FailedEarlier: ["The CoreOS operator failed to take this backup.", "edit the spec to try again"],
  Seeding: ["The restore is building the seeds from the snapshot. Deleting the EtcdRestore still cancels it."],
  Stopping: ["The restore is stopping the old members, and can no longer be cancelled."],
  Opening: ["The restore is putting the seeds into the client Service."],
  Writing: ["The restore is writing keys back into the running cluster. Deleting the EtcdRestore stops it."],
  Succeeded: ["The client Service serves the restored data."],
  Rehearsed: ["The newest backup was restored in a rehearsal."],
  Failed: ["A backup or restore failed.", "fix the cause that the message names"],
  RehearsalFailed: [
    "The newest backup did not restore in a rehearsal.",
    "fix the cause that the message names, and take a new backup",
  ],
} as const;

export const stores = {
  UnsupportedStorage: ["An earlier release refused the storage type GCS or OSS.", "upgrade the operator"],
  BackupVolumeFull: [
    "The volume that holds the backups is full.",
    "expand its PVC or delete old backups, and set backupPolicy.maxBackups",
  ],
  IdentityNotAllowed: [
    "The namespace may not use the operator's own cloud identity.",
    "name a Secret, or run the operator with --allow-identity",
  ],
  WrongCredentials: ["The store does not accept the credentials.", "correct the key in the Secret"],
  UntrustedCertificate: [
    "The store's certificate is not trusted.",
    "check the endpoint's host name, and name a Secret with its CA in caSecret",
  ],
  StoreUnreachable: ["The store does not answer.", "check the endpoint, the proxy variables and any NetworkPolicy"],
  StoreFailed: ["The store answered with a server error.", "check the store's health; the operator keeps trying"],
  RequestRefused: ["The store refused a request.", "check the endpoint and the path"],
  BucketNotFound: ["The bucket or container does not exist.", "create it, or correct the path"],
  ObjectNotFound: ["No snapshot is at the path.", "pick one that kubectl etcd snapshots lists"],
  ObjectLocked: [
    "An expired object is immutable, so it could not be deleted.",
    "make the store's retention period shorter than the backup's",
  ],
  ObjectArchived: ["An object is in an archive tier.", "restore it to a storage class that can be read at once"],
  TooManyObjects: [
    "The path holds more backups than can be listed.",
    "delete the oldest ones, and set backupPolicy.maxBackups or maxAge",
  ],
  BackupNotFound: ["The EtcdBackup that is named does not exist.", "correct the name, or give the path instead"],
  SeveralLineages: ["The path holds the data of unrelated clusters.", "set etcdBackup.lineage"],
  SeveralClusters: ["The path holds another cluster's data, or that of several.", "set etcdBackup.clusterID"],
  KeyNeeded: ["The backup is encrypted, and no key was given.", "name the Secret with its key in encryption.secret"],
  WrongKey: ["None of the keys decrypts the backup.", "add the key that it was written with to the Secret"],
  CorruptSnapshot: ["A snapshot is truncated or damaged.", "restore an earlier snapshot"],
  CorruptSegment: ["A segment of a continuous backup is damaged.", "restore the nearest point that the message gives"],
  MissingSegment: [
    "A segment of a continuous backup is missing.",
    "bring it back, or restore the nearest point that the message gives",
  ],
  OutsideWindow: ["The backup does not cover the target.", "restore the nearest point that the message gives"],
} as const;
