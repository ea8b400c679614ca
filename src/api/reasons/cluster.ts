/** The reasons that concern a cluster's members, its space, its security and its objects. */

export const clusterProgress = {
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
  HeldBack: ["A procedure waits for the procedure or the circumstance that the message names."],
  AwaitingWindow: ["A change to the members waits for spec.maintenance.rollout.window."],
  Disconnecting: ["A member that is slow or cut off is being restarted, so that its clients connect to another."],
  Unconfirmed: ["A majority of the members run, but have just failed to serve a read, as during an election."],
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
} as const;

export const members = {
  ContainerFailing: ["A container beside etcd keeps exiting.", "read its log with kubectl logs --container"],
  NeverHealthy: [
    "etcd runs in a new Pod, but does not reach the other members or does not answer the operator.",
    "revert the last change to the spec, or read etcd's log with kubectl logs",
  ],
  JoinFailing: [
    "A new member did not catch up within spec.recovery.replaceAfter, and the operator is trying with another.",
    "read the new member's log with kubectl logs, and raise spec.recovery.replaceAfter if the database is large",
  ],
  MemberDown: [
    "A voter is not healthy, and the others still have quorum.",
    "wait, or see its Pod's events; it is replaced after spec.recovery.replaceAfter",
  ],
  Unschedulable: ["No node fits a member's Pod.", "add a node, or change the resources or placement in spec.pod"],
  NoRoomToMove: ["A member must move, and no node fits its replacement.", "add a node, or uncordon one"],
  PodRejected: ["A kubelet refused to run a member's Pod.", "change the setting in spec.pod that the message names"],
  Evicted: [
    "A kubelet evicted a member's Pod, or keeps it out because its node is short of memory or disk.",
    "raise the limit or request in spec.pod that the message names, or relieve the node",
  ],
  SlowCPU: [
    "etcd's process is often kept from running.",
    "raise the CPU request and limit in spec.pod.resources, or relieve the node; kubectl etcd top shows the load",
  ],
  SlowDisk: [
    "A disk takes too long to sync etcd's writes.",
    "relieve the disk, or move to a faster one with another StorageClass or kubectl etcd replace",
  ],
  SlowNetwork: [
    "The round trips between members take longer than etcd's heartbeat interval.",
    "check the nodes' network, or raise the timeouts in spec.tuning if the members are far apart on purpose",
  ],
  NearMemoryLimit: [
    "etcd's heap is close to its memory limit.",
    "raise the limit in spec.pod.resources, or delete keys and leases; kubectl etcd usage shows where they are",
  ],
  SameNode: [
    "A majority of the members are on one node, so its failure would cost quorum.",
    "add or uncordon a node that fits spec.pod, and the operator moves a member there",
  ],
  SameZone: [
    "A majority of the members are in one zone, so its failure would cost quorum.",
    "provide nodes in three zones, and the operator moves a member there",
  ],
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
    "A member without a PVC would lose its data if it stopped, or an import needs the members to run.",
    "unset spec.hibernated, or wait until every member is on a PVC and any import has ended",
  ],
  FoundersLost: [
    "Too few of the initial members are left to form a cluster. No client has reached it.",
    "delete the PVCs that the message names",
  ],
} as const;

export const space = {
  Reclaiming: ["etcd has raised its NOSPACE alarm, and the operator is compacting and defragmenting."],
  Compacting: ["The operator is compacting early, because the database is about to fill."],
  Growing: ["The quota is being raised, after the volumes if they need it."],
  NearQuota: [
    "Most of the quota is in use. Once all of it is, etcd refuses writes.",
    "delete keys, raise spec.quota or set spec.maintenance.growth; kubectl etcd usage shows what takes the space",
  ],
  FillingUp: [
    "At its present growth, the database reaches its quota within a day.",
    "find what grows with kubectl etcd usage, or raise spec.quota",
  ],
  RetentionTooLong: [
    "The history does not fit the quota, so the operator compacts it before the retention has passed.",
    "raise spec.quota, or shorten the retention in spec.maintenance.compaction",
  ],
  BackupBehind: [
    "The database is about to fill, and compacting would drop changes that a continuous backup has not stored.",
    "fix or suspend the EtcdBackup that the message names, or raise spec.quota",
  ],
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
  QuotaRefused: [
    "The new quota is smaller than the database, or larger than the volumes can hold. The members keep the old one.",
    "set spec.quota or the storage request to what the message names",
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
} as const;

export const security = {
  ProtectionLeftOut: [
    "The spec leaves out a protection that the cluster has, such as its PVCs, TLS or authentication. The operator keeps it.",
    "put the field back, or give it up in the way that the message names",
  ],
  PeerPortOpen: [
    "Clients need a certificate or a login, but anyone who reaches the peer port gets past that.",
    "run kubectl etcd restart to replace the CoreOS operator's Pods, after which the operator turns on peer TLS",
  ],
  DataExposed: [
    "A load balancer would let anyone read and write the data, or does already.",
    "set spec.auth, require client certificates with spec.TLS, or set spec.service.loadBalancerSourceRanges",
  ],
  ConfinementBypass: [
    "Before etcd 3.6, any user who fills the database can then delete every key.",
    "upgrade spec.version to 3.6, one minor version at a time",
  ],
  TokensNeedStop: [
    "The kind of token cannot change while the members run, because logins would leave tokens that can be guessed.",
    "run kubectl etcd hibernate and then kubectl etcd wake, or put spec.auth.tokens back",
  ],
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
} as const;

export const kubernetes = {
  Unmanaged: [
    "No operator manages the object.",
    "install the operator in its namespace, or annotate it for a cluster-wide one",
  ],
  OtherOperator: [
    "Two releases of the operator select the object. The one that had it first keeps it.",
    "change the selector or the namespaces of one release, or uninstall it",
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
} as const;
