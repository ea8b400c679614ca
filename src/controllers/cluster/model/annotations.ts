/** The labels and annotations by which Pods and claims carry their own story, so that status can be rebuilt. */
import { qualified } from "../../../api/kind.ts";
import type { KubeObject, Secret } from "../../../framework/index.ts";

export const annotationKeys = {
  // On members' Pods and claims.
  version: "etcd.version",
  clusterID: qualified("cluster-id"),
  memberID: qualified("member-id"),
  /** Where the data was written. Its peers' addresses are in that namespace, whichever it is copied to. */
  namespace: qualified("namespace"),
  lineage: qualified("lineage"),
  adopted: qualified("adopted"),
  compacts: qualified("compacts"),
  defaultQuota: qualified("default-quota"),
  /** The member's data is in doubt, and is kept when the member goes: a `Suspicion`. */
  evidence: qualified("evidence"),
  /** A fingerprint of the settings that the object was made from. */
  template: qualified("template"),

  // On Pods.
  /** How the Pod came to be: a `Start`. The CoreOS operator's Pods have none. */
  start: qualified("start"),
  /** `check-dns` waits until this is set: to `lookup` for a first start, `resume` for every later one. */
  gate: qualified("gate"),
  /** When the gate was opened, and how many reminders of that have fallen due. */
  opened: qualified("gate-opened"),
  reminded: qualified("gate-reminded"),
  /** The kubelet reads these two each time that it starts etcd. */
  initialCluster: qualified("initial-cluster"),
  initialState: qualified("initial-cluster-state"),
  token: qualified("initial-cluster-token"),
  founders: qualified("founders"),
  image: qualified("image"),
  /** The operator's default registry and pull secrets when the Pod was made. */
  imageDefaults: qualified("image-defaults"),
  /** The container that an image change is to replace, and the image and version that it runs. */
  restartedFrom: qualified("restarted-from"),
  /** The keys that came from `spec.pod`, so that they can be taken off again. */
  applied: qualified("applied"),
  /** Set once a drain sentinel has stood beside the Pod. */
  watched: qualified("watched"),
  /** Under `TLS.auto`: the CAs that the Pod was built to trust, and the certificates that it should have mounted. */
  trusts: qualified("trusts"),
  certificates: qualified("certificates"),
  /** Set by a person, to have the member replaced. */
  replace: qualified("replace"),

  // On claims.
  /** `http` or `https`: how the data says that its peers are reached. */
  peerScheme: qualified("peer-scheme"),
  /** When a rebuild replaced the claim's data. Such a claim belongs to no member. */
  retired: qualified("retired"),

  // On Secrets.
  /** The operator made it, and to what order. */
  issued: qualified("issued"),

  // On the EtcdCluster.
  /** `<name>/<cluster ID>`: outlives the status, and so keeps a restored object from starting empty. */
  formed: qualified("formed"),
  /** Set by a person: a new value restarts every member. */
  restart: qualified("restart"),
  /** Set by a person: a new value rotates the CA. */
  rotateCa: qualified("rotate-ca"),
  /** Set by a person, to the ID of a lost CA: its members may all restart at once. */
  resetCa: qualified("reset-ca"),
} as const;

export const annotationOf = (object: KubeObject | undefined, mark: keyof typeof annotationKeys) =>
  object?.metadata.annotations?.[annotationKeys[mark]];

/** A readiness gate, so that only voters which have caught up are Ready, get clients and count toward the budget. */
export const servingCondition = qualified("serving");

export const sentinelLabel = qualified("sentinel-of");
export const evidenceLabel = qualified("evidence-of");

export const clusterLabels = (cluster: string) => ({ app: "etcd", etcd_cluster: cluster });
export const memberLabels = (cluster: string, member: string) => ({ ...clusterLabels(cluster), etcd_node: member });
export const selectorOf = (cluster: string) => `app=etcd,etcd_cluster=${cluster}`;

export const formedValue = (cluster: string, clusterID: string) => `${cluster}/${clusterID}`;

/** Whether the operator made the Secret. It writes to no other. */
export const isIssued = (secret: Secret) => annotationOf(secret, "issued") !== undefined;

/** A person's word that the missing members are stopped for good. It names the cluster ID, so it counts only once. */
export const recoverAnnotation = qualified("recover");

export const seedLabel = qualified("seed-of");

/** Once this is true, the steps that restore do nothing, however often the node restarts. */
export const restoredAnnotation = qualified("restored");
