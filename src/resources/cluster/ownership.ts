/** Decides which of the objects that carry a cluster's labels really belong to it. */
import type { KubeObject } from "../../framework/index.ts";

export const controllerOf = ({ metadata }: KubeObject) => metadata.ownerReferences?.find((owner) => owner.controller);

/** An object without an owner counts as the cluster's, because restore tools and orphaning deletes remove the owner. */
export const belongsTo = (cluster: KubeObject, object: KubeObject) =>
  (controllerOf(object)?.uid ?? cluster.metadata.uid) === cluster.metadata.uid;

export const walClaimName = (member: string) => `${member}-wal`;
export const isWalClaim = ({ metadata }: KubeObject) => metadata.name.endsWith("-wal");

/** PVCs are matched by name, because the CoreOS operator did not put the member's label on them. */
export const isMemberClaim = (cluster: KubeObject, claim: KubeObject) =>
  !isWalClaim(claim) &&
  belongsTo(cluster, claim) &&
  claim.metadata.name.startsWith(`${cluster.metadata.name.slice(0, 52)}-`);

export const isMemberPod = (cluster: KubeObject, pod: KubeObject) =>
  belongsTo(cluster, pod) && pod.metadata.labels?.["etcd_node"] === pod.metadata.name;

export const isPredecessor = (cluster: KubeObject, object: KubeObject) =>
  controllerOf(object)?.kind === "EtcdCluster" && !belongsTo(cluster, object);
