/** The labels and annotations that the operator uses. Pods and PVCs carry enough of them to rebuild a lost status. */
import { qualified } from "../../api/kind.ts";
import type { KubeObject, Secret } from "../../framework/index.ts";

export const annotationKeys = {
  // On members' Pods and PVCs.
  version: "etcd.version",
  clusterID: qualified("cluster-id"),
  memberID: qualified("member-id"),
  /**
   * The namespace in which the data was written. The peer URLs in the data point there, even in a copy made elsewhere.
   */
  namespace: qualified("namespace"),
  lineage: qualified("lineage"),
  adopted: qualified("adopted"),
  compacts: qualified("compacts"),
  defaultQuota: qualified("default-quota"),
  grownQuota: qualified("grown-quota"),
  defaultRequests: qualified("default-requests"),
  /** The site and the term that the data belongs to, as JSON. */
  site: qualified("site"),
  /** The member's data may be corrupt, so it is kept when the member is removed. The value is a `Suspicion`. */
  evidence: qualified("evidence"),
  /** A fingerprint of the settings that the object was made from. */
  template: qualified("template"),
  /** The member's `TlsSetup`, as JSON. */
  tls: qualified("tls"),

  // On Pods.
  /** How the Pod's etcd is meant to start, as a `Start`. The CoreOS operator's Pods do not have it. */
  start: qualified("start"),
  /** `check-dns` waits until this is set: to `lookup` for a first start, `resume` for every later one. */
  gate: qualified("gate"),
  /** When `gate` was set, and how many times the Pod is due to have been touched since, to make its kubelet notice. */
  opened: qualified("gate-opened"),
  reminded: qualified("gate-reminded"),
  /** The kubelet reads these two each time that it starts etcd. */
  initialCluster: qualified("initial-cluster"),
  initialState: qualified("initial-cluster-state"),
  token: qualified("initial-cluster-token"),
  /** The names of all initial members, in case the status is lost before they form a cluster. */
  founders: qualified("founders"),
  image: qualified("image"),
  /** The operator's default registry and pull secrets when the Pod was made. */
  imageDefaults: qualified("image-defaults"),
  /** The container that an image change is to replace, and the image and version that it runs. */
  restartedFrom: qualified("restarted-from"),
  /** The member may be restarted, and then defragments its database before it serves. */
  defragment: qualified("defragment"),
  /** The member is much slower than the others: the reason, and since when it has been kept from clients. */
  slow: qualified("slow"),
  /** When it was decided to restart the member, to close its clients' connections. It permits that restart. */
  disconnect: qualified("disconnect"),
  /** The label and annotation keys that came from `spec.pod`, so that those dropped from the spec can be removed. */
  applied: qualified("applied"),
  /** Set once a sentinel Pod has been created for this Pod. From then on, a missing sentinel means a drain. */
  watched: qualified("watched"),
  /** Under `TLS.auto`: the CAs that the Pod was built to trust, and the certificates that it should have mounted. */
  trusts: qualified("trusts"),
  certificates: qualified("certificates"),
  /** During a change of `spec.TLS`: the old and the new CAs together, which the kubelet puts into files. */
  peerCAs: qualified("peer-cas"),
  clientCAs: qualified("client-cas"),
  /** A fingerprint of the key with which the member signs JWT tokens. */
  tokenKey: qualified("token-key"),
  /** The address outside Kubernetes that the member advertises to clients. */
  advertises: qualified("advertises"),
  /** On a verified seed: its rebuild as JSON, in case the status is lost once the old members have stopped. */
  rebuild: qualified("rebuild"),
  /** Set by a person, to have the member replaced. */
  replace: qualified("replace"),

  // On PVCs.
  /** `http` or `https`: how the data says that its peers are reached. */
  peerScheme: qualified("peer-scheme"),
  /** When a rebuild replaced the PVC's data. Such a PVC belongs to no member. */
  retired: qualified("retired"),
  /** Another site was promoted, and may lack this PVC's last writes. The operator never deletes it. */
  diverged: qualified("diverged"),
  /** The size that the spec last asked for. Someone else may have expanded the PVC since. */
  requested: qualified("requested"),
  /** The cluster had `retainClaims`. Having no owner is no sign of that, because restore tools remove owners. */
  retained: qualified("retained"),
  /** The quota in bytes that the data is to run with. */
  quota: qualified("quota"),
  /** The member has a second PVC for its WAL: `wanted` until that has been created, and then `created`. */
  wal: qualified("wal"),

  // On Secrets.
  /** Shows that the operator created the Secret. The value identifies the contents that it was created for. */
  issued: qualified("issued"),
  /** On a user's Secret that a standby site has copied from the primary, and so may update. */
  copied: qualified("copied"),
  /** On an EtcdUser's Secret: the etcd user whose credentials it holds. */
  login: qualified("login"),
  /** On the key for JWT tokens: the users who may hold a token that it signed. */
  tokenHolders: qualified("token-holders"),

  // On the EtcdCluster.
  /** `<name>/<cluster ID>`. It survives the loss of the status, so that a restored object does not start empty. */
  formed: qualified("formed"),
  /** A copy of the records in `status.procedures` that must outlast the status, as JSON. */
  procedures: qualified("procedures"),
  /** Set by a person: a new value restarts every member. */
  restart: qualified("restart"),
  /** Set by a person, to the member that is to lead. The operator removes it. */
  moveLeader: qualified("move-leader"),
  /** Set by a person, to make a standby site the primary although the primary has not handed over. */
  promote: qualified("promote"),
  /** Set by a person: a new value rotates the CA. */
  rotateCa: qualified("rotate-ca"),
  /** Set by a person, to the ID of a lost CA: its members may all restart at once. */
  resetCa: qualified("reset-ca"),
} as const;

export const annotationOf = (object: KubeObject | undefined, key: keyof typeof annotationKeys) =>
  object?.metadata.annotations?.[annotationKeys[key]];

/** A readiness gate, so that only voters which have caught up are Ready, get clients and count toward the budget. */
export const servingCondition = qualified("serving");

export const sentinelLabel = qualified("sentinel-of");
/** On a voter's Pod: the number of the Service that leads to it alone. */
export const slotLabel = qualified("slot");
export const evidenceLabel = qualified("evidence-of");

export const clusterLabels = (cluster: string) => ({ app: "etcd", etcd_cluster: cluster });
export const memberLabels = (cluster: string, member: string) => ({ ...clusterLabels(cluster), etcd_node: member });
export const selectorOf = (cluster: string) => `app=etcd,etcd_cluster=${cluster}`;

export const formedValue = (cluster: string, clusterID: string) => `${cluster}/${clusterID}`;

/** Whether the operator made the Secret. It writes to no other. */
export const isIssued = (secret: Secret) => annotationOf(secret, "issued") !== undefined;

/**
 * Set by a person to confirm that the missing members have stopped for good. Its value is the cluster ID, which a
 * rebuild changes, so it applies only once.
 */
export const recoverAnnotation = qualified("recover");

export const seedLabel = qualified("seed-of");
/** Seeds that start together share this label, by which they are spread over the nodes. */
export const seedGroupLabel = qualified("seed-group");

/** Once this is true, the seed's init containers skip the restore, however often the node restarts. */
export const restoredAnnotation = qualified("restored");
