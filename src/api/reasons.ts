/**
 * Every reason that a condition or a Warning Event can have, with its meaning and, for a fault, its cure. The status,
 * `kubectl etcd doctor` and docs/troubleshooting.md all draw on this.
 */
type Entries = Record<string, readonly [meaning: string, cure?: string]>;

const clusterProgress = {
  "Cluster available": ["The cluster has quorum, and a member is in the client Service."],
  Healthy: ["Nothing is wrong."],
  Settled: ["The cluster matches its spec."],
  Creating: ["The first members are starting."],
  Preparing: ["Services, annotations or other supporting objects are being brought up to date."],
  Scaling: ["Members are being added or removed."],
  "Scaling up": ["The cluster has fewer voters than spec.size."],
  "Scaling down": ["The cluster has more voters than spec.size."],
  Joining: ["Before etcd 3.4, a second member votes at once, so there is no quorum until it starts."],
  Updating: ["A change to the spec is reaching the members, one at a time."],
  "Cluster upgrading": ["The members are moving to another etcd release."],
  Restarting: ["The members were stopped on purpose, and are starting again."],
  Moving: ["A running member is being replaced by a new one."],
  Replacing: ["A member that will not return is being replaced."],
  WaitingForMember: ["A member is starting or catching up."],
  NotServing: ["There is quorum, but no member is in the client Service yet."],
  Retrying: ["etcd did not complete a request, and the operator is trying again."],
  AwaitingWindow: ["A change to the members waits for spec.maintenance.rollout.window."],
  MovingLeader: ["Leadership is being moved, as the annotation move-leader asks."],
  PreparingTLS: ["spec.TLS has changed, and the new certificates are being prepared."],
  AcceptingBoth: ["The members are restarting, to accept both the old and the new kind of TLS."],
  SwitchingTLS: ["The members are moving to the new kind of TLS, and still accept the old."],
  ClientOverlap: ["Clients may connect in both the old and the new way, until spec.TLS.overlap has passed."],
  EndingOverlap: ["The members are restarting, to accept only the new kind of TLS."],
  Expanding: ["The members' PVCs are being expanded."],
  Tidying: ["Objects that are no longer needed are being deleted."],
  Paused: ["spec.paused is set, so the operator changes nothing."],
  Hibernating: ["The members are being stopped, because spec.hibernated is set."],
  Hibernated: ["Every member is stopped, and the PVCs are kept."],
  Defragmenting: ["A member's database is being defragmented."],
  Certifying: ["Certificates are being issued or mounted."],
  TrustingBoth: ["A new CA is trusted beside the old one, and does not issue certificates yet."],
  IssuingFromNew: ["Certificates come from the new CA, and the old one is still trusted."],
  Authorizing: ["etcd's users and roles are being brought in line with spec.auth."],
  Restoring: ["An EtcdRestore is replacing the cluster's data."],
  Recovering: ["The cluster has lost quorum, and is being rebuilt."],
  Restore: ["The rebuild under way is for an EtcdRestore."],
  Bootstrap: ["The rebuild under way is for spec.bootstrap."],
  LostQuorum: ["The rebuild under way is a recovery from lost quorum."],
  Rebuilt: ["The last rebuild succeeded."],
  Adopted: ["Some Pods were created by the CoreOS operator, and are replaced at the next change."],
} as const satisfies Entries;

const imports = {
  Importing: ["The cluster's members are joining the source."],
  AwaitingCutover: [
    "The client Service serves the source's data. Move the clients to it, and set spec.import.cutover.",
  ],
  CuttingOver: ["The source's members are being removed."],
  BackingOut: ["The EtcdCluster is being deleted, so its members are leaving the source."],
  Imported: ["The import has finished, and the source's old members can be stopped."],
  SourceUnreachable: [
    "The operator cannot reach a member of the source.",
    "correct spec.import.endpoints and clientTLSSecret, and let the operator's Pod reach them",
  ],
  SourceUnhealthy: ["The source lacks quorum or a member, or has an alarm.", "repair the source"],
  SourceUnsuitable: [
    "The source cannot be joined with this spec.",
    "change the field that the message names, or set spec.import.method to Copy",
  ],
  PeerUnreachable: [
    "The source's members and the new ones cannot connect to each other's peer ports.",
    "give each side a route to the other, DNS for its names and trust in its CA, or set spec.import.method to Copy",
  ],
  MemberReturned: ["An old member has added itself back after it was removed.", "stop its Pod"],
  BackOutFailed: [
    "A deleted cluster's members could not be removed from the source.",
    "remove them with etcdctl member remove",
  ],
} as const satisfies Entries;

const members = {
  ContainerFailing: ["A container beside etcd keeps exiting.", "read its log with kubectl logs --container"],
  MemberDown: [
    "A voter is not healthy, and the others still have quorum.",
    "wait, or see its Pod's events; it is replaced after spec.recovery.replaceAfter",
  ],
  Unschedulable: ["No node fits a member's Pod.", "add a node, or change the resources or placement in spec.pod"],
  NoRoomToMove: ["A member must move, and no node fits its replacement.", "add a node, or uncordon one"],
  PodRejected: ["A kubelet refused to run a member's Pod.", "change the setting in spec.pod that the message names"],
  ImagePullFailed: [
    "A node cannot pull an image.",
    "correct spec.version, spec.repository, spec.image or spec.pod.imagePullSecrets",
  ],
  ContainerNotStarted: [
    "A container could not be created.",
    "create the Secret or ConfigMap that the message names, or correct spec.pod",
  ],
  DNSTimeout: [
    "A new member's name did not resolve in time.",
    "check the cluster's DNS, spec.pod.ClusterDomain and spec.pod.DNSTimeoutInSecond",
  ],
  EtcdCrashed: [
    "etcd exited with an error.",
    "revert the last change to the spec if there was one; otherwise read kubectl logs --previous of that Pod",
  ],
  OutOfMemory: ["etcd was killed for exceeding its memory limit.", "raise spec.pod.resources"],
  ProbeFailing: [
    "etcd is healthy, but its Pod is not Ready.",
    "see the Pod's events, and check spec.pod.etcdEnv and any sidecar",
  ],
  Unreachable: [
    "The kubelets report the members as healthy, but the operator cannot connect to them.",
    "allow the operator's Pod to reach port 2379, for example in your NetworkPolicies",
  ],
  NodeUnreachable: [
    "A node that a rebuild depends on does not answer.",
    "bring the node back, or delete its Node object if it is gone for good",
  ],
  EtcdRefused: [
    "etcd keeps refusing or failing a request.",
    "read the members' logs for the error that the message quotes",
  ],
  VersionRefused: [
    "etcd cannot move from the running release to spec.version.",
    "set spec.version to the release that the message names",
  ],
  ReservedVariables: [
    "Some of spec.pod.etcdEnv would conflict with the operator's settings, and is ignored.",
    "remove those variables",
  ],
  SecretVariables: [
    "spec.pod.etcdEnv has a password or key that etcd does not know. etcd would only log it, so it is withheld.",
    "remove the variable, and turn authentication on with spec.auth",
  ],
  UnknownVariables: [
    "spec.pod.etcdEnv has a variable that this etcd release does not read.",
    "correct its name, or remove it; from etcd 3.6, some experimental switches belong in ETCD_FEATURE_GATES",
  ],
  InvalidVariable: [
    "A value in spec.pod.etcdEnv would make etcd exit, so no member is restarted with it.",
    "correct the variable that the message names",
  ],
  HibernationRefused: [
    "A member without a PVC would lose its data if it stopped.",
    "wait until every member has moved to a PVC, or unset spec.hibernated",
  ],
  FoundersLost: [
    "Too few of the initial members are left to form a cluster. No client has reached it.",
    "delete the PVCs that the message names",
  ],
} as const satisfies Entries;

const data = {
  NoQuorum: [
    "Too few voters answer to make a majority. A continuous backup deletes nothing meanwhile.",
    "bring the missing members' nodes or volumes back; if they are gone for good, run kubectl etcd recover",
  ],
  QuorumInDoubt: [
    "A majority is missing, but some of those members may still be running on nodes that do not respond.",
    "bring those nodes back, or make sure that they are off and run kubectl etcd recover",
  ],
  QuorumLost: [
    "Quorum cannot return, and the operator waits for a person before it rebuilds.",
    "run kubectl etcd recover, or restore a backup",
  ],
  NoDataLeft: ["No member's data is left.", "restore a backup with kubectl etcd restore"],
  BootstrapFailed: [
    "A new cluster could not start from spec.bootstrap.",
    "correct spec.bootstrap; the operator keeps trying",
  ],
  RecoveryFailed: [
    "A rebuild after lost quorum failed.",
    "fix the cause that the message names, or restore a backup; the operator keeps trying",
  ],
  RebuildFailed: ["The last rebuild was abandoned.", "fix the cause that the message names, and restore again"],
  WaitingForClaims: [
    "The cluster has held data, and its PVCs are missing.",
    "bring the PVCs back, or restore a backup",
  ],
  AmbiguousClaims: [
    "The PVCs belong to several etcd clusters.",
    "choose one with the annotation that the message gives",
  ],
  CopiedFromElsewhere: [
    "The Pods or PVCs were copied from another namespace.",
    "delete the copies, and restore a backup instead",
  ],
  NotBackedUp: ["etcd's v2 store holds keys, which no snapshot includes.", "move them to the v3 API"],
  Corrupt: ["A member's data may be corrupt, so clients are not sent to it."],
  CorruptAlarm: [
    "etcd has raised its CORRUPT alarm, and refuses writes.",
    "replace the member that differs with kubectl etcd replace, then run etcdctl alarm disarm",
  ],
  HashMismatch: [
    "The members hold different data at the same revision.",
    "replace the member that differs with kubectl etcd replace, or restore a backup",
  ],
} as const satisfies Entries;

const space = {
  Reclaiming: ["etcd has raised its NOSPACE alarm, and the operator is compacting and defragmenting."],
  QuotaFull: [
    "The database is still too large for its quota after defragmentation.",
    "delete keys, turn compaction on, or raise spec.quota",
  ],
  RecoveryOff: [
    "etcd has raised its NOSPACE alarm, and the operator is not allowed to recover from it.",
    "set spec.maintenance.noSpaceRecovery.enabled",
  ],
  DefragmentationFailed: [
    "A member could not be defragmented.",
    "make sure that its volume has free space for a copy of the live data",
  ],
  QuotaTooLarge: [
    "A volume can fill before etcd's quota is reached.",
    "lower spec.quota or raise the storage request, to the figures that the message gives",
  ],
  VolumeFull: [
    "etcd crashed because its volume is full.",
    "raise the storage request in spec.pod.persistentVolumeClaimSpec or free space on it, and set a spec.quota that fits",
  ],
  VolumeNotWritable: [
    "etcd may not write to its volume.",
    "set spec.pod.securityContext to a user or fsGroup that may write it",
  ],

  StorageShrinkRefused: ["The data would not fit the volume that the spec asks for.", "ask for a larger volume"],
  DiffersSinceUpgrade: [
    "The PVCs already differed from the spec when the operator was upgraded, so their members are not moved unasked.",
    "run kubectl etcd replace for each member, or edit spec.pod.persistentVolumeClaimSpec",
  ],
} as const satisfies Entries;

const security = {
  SecretMissing: ["A Secret that the spec names does not exist.", "create it in the object's namespace"],
  SecretInvalid: [
    "A Secret lacks a key, or holds something that cannot be read.",
    "correct the key that the message names",
  ],
  CertificateExpired: ["A certificate has expired.", "put a renewed certificate into its Secret"],
  CertificateNotYetValid: [
    "A certificate's validity has not begun.",
    "check the clocks of its issuer and of the operator's node",
  ],
  CertificateUsage: ["A certificate lacks a key usage that etcd needs.", "issue it with serverAuth and clientAuth"],
  CertificateUntrusted: [
    "A certificate is not signed by a CA that its counterpart trusts.",
    "add its CA to the Secret that the message names",
  ],
  CertificateNameMismatch: [
    "A certificate lacks a name that members are reached by.",
    "issue it for the names that the message gives",
  ],
  CertificateUnnamed: [
    "The operator's certificate has no common name, so etcd knows no user for it.",
    "issue it with the common name root",
  ],
  TLSMismatch: [
    "spec.TLS does not match the data, and nothing records the certificates that the members used.",
    "put spec.TLS back, run kubectl etcd restart, and then change it again",
  ],
  OverlapUnsupported: [
    "The members' release cannot serve plain and TLS clients at once.",
    "upgrade to etcd 3.4.25, 3.5.8 or later, or remove spec.TLS.overlap",
  ],
  AuthorityLost: [
    "The CA that the members trust is lost.",
    "bring its Secret back, or set the annotation that the message gives",
  ],
  RenewalDelayed: [
    "The CA's keys are lost, so nothing is renewed until the members have restarted.",
    "fix whatever keeps the members from restarting",
  ],
  NotInSpec: [
    "A snapshot turned etcd's authentication on, and the spec does not mention it.",
    "set spec.auth, with enabled: false to turn it off",
  ],
  NoTLS: ["Authentication is on without client TLS, so passwords cross the network unencrypted.", "use spec.TLS"],
  RoleMissing: ["A user has a role that does not exist.", "declare it in spec.auth.roles"],
  UserReserved: ["A declared user has the name of the operator's certificate.", "choose another name"],
  VersionTooOld: ["Authentication needs etcd 3.3 or later.", "upgrade etcd first"],
  AccessDenied: [
    "etcd or the object store does not allow this request with the operator's credentials.",
    "grant the role or permission that the message names",
  ],
} as const satisfies Entries;

const kubernetes = {
  Unmanaged: [
    "No operator manages the object.",
    "install the operator in its namespace, or annotate it for a cluster-wide one",
  ],
  OldOperatorRunning: ["The CoreOS operator still runs, so this one does nothing there.", "stop its Deployment"],
  InvalidSpec: ["The spec is invalid.", "correct the field that the message names"],
  MisspeltFields: [
    "The spec was stored with fields that Kubernetes does not know, before the API server refused those.",
    "correct their names, which kubectl explain etcdcluster.spec.pod lists",
  ],
  NotAllowed: [
    "The spec names an image, service account, privilege or store endpoint that the operator's installer does not allow.",
    "change the field that the message names, or ask the installer to change the chart's tenants values",
  ],
  NameTaken: [
    "An object with the name that the operator needs belongs to something else.",
    "delete it or rename the cluster",
  ],
  QuotaExceeded: ["A ResourceQuota refuses an object.", "raise the quota, or request less in spec.pod"],
  Refused: [
    "The API server refuses an object, or a restore needs confirmation.",
    "change the setting or policy that the message names, or run the command that it gives",
  ],
  StepFailed: ["A request of the operator failed.", "read the operator's log; it keeps trying"],
  ReconcileFailed: ["Reconciling the object ended in an error.", "read the operator's log; it keeps trying"],
  ObjectTooLarge: ["The object is too large for its status to be stored.", "shorten its spec or annotations"],
} as const satisfies Entries;

const backups = {
  BackedUp: ["The last run stored a verified snapshot."],
  BackingUp: ["A snapshot is being taken."],
  Idle: ["No snapshot is being taken."],
  Queued: ["The run waits for memory that other transfers hold."],
  Pending: ["The backup or restore has not begun."],
  Suspended: ["backupPolicy.suspend is set."],
  Following: ["The continuous backup is storing changes as they are made."],
  WithinLimits: ["The stored backups are within the retention limits."],
  NewTimeline: ["The cluster was restored or rebuilt, so a new timeline starts."],
  AwaitingSnapshot: ["The stored changes cannot be continued, so a new snapshot is about to be taken."],
  Gap: [
    "Some changes could not be stored, so no point among them can be restored.",
    "if it recurs, keep the operator and the store available, and have etcd keep more history",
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
  PathInUse: [
    "Another EtcdBackup owns the path.",
    "give this backup a path of its own, or take the path over as the message says",
  ],
  ObjectExists: [
    "An object is already at the path, and was kept.",
    "choose another path, or set backupPolicy.overwrite",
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
} as const satisfies Entries;

const stores = {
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
} as const satisfies Entries;

/** The keys are the headings of the troubleshooting page. */
export const reasonGroups: Record<string, Entries> = {
  Members: members,
  "Quorum and data": data,
  "Disk space": space,
  "TLS and authentication": security,
  "Kubernetes and the operator": kubernetes,
  Imports: imports,
  "Backups and restores": backups,
  Stores: stores,
  "A cluster's progress": clusterProgress,
};

const reasons = {
  ...clusterProgress,
  ...members,
  ...data,
  ...space,
  ...security,
  ...kubernetes,
  ...imports,
  ...backups,
  ...stores,
};

export type Reason = keyof typeof reasons;

/** A reason, and a message about the case at hand. */
export interface Explanation {
  reason: Reason;
  message: string;
}

/** Accepts any string, because the status may have been written by another release of the operator. */
export const cureOf = (reason: string | undefined) =>
  Object.entries<Entries[string]>(reasons).find(([name]) => name === reason)?.[1][1];

/** Appends the reason's standard cure to a description of the problem. */
export const explained = (reason: Reason, problem: string): Explanation => ({
  reason,
  message: `${problem}; ${cureOf(reason)}`,
});
