/** The reasons that concern quorum, rebuilds and the integrity of the data. */

export const data = {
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
  LastCopy: [
    "A recovery failed after its survivor was lost, and its seed's Pod has the last copy of the data, on no PVC.",
    "copy the file from the Pod's emptyDir on its node, delete the Pod, and run kubectl etcd restore --file with --skip-hash-check",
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
    "unless the message says that the operator is doing so, replace the member that differs with kubectl etcd replace, then run etcdctl alarm disarm",
  ],
  HashMismatch: [
    "The members hold different data at the same revision.",
    "unless the message says that the operator is doing so, replace the member that differs with kubectl etcd replace, or restore a backup",
  ],
} as const;
