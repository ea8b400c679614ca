/** Sorts the objects that carry a cluster's labels into its own and the rest. */
import type { KubeObject } from "../../../framework/index.ts";

export const controllerOf = ({ metadata }: KubeObject) => metadata.ownerReferences?.find((owner) => owner.controller);

/** A restore tool or an orphaning delete leaves no owner, and the cluster of that name takes such objects back. */
export const belongsTo = (cluster: KubeObject, object: KubeObject) =>
  (controllerOf(object)?.uid ?? cluster.metadata.uid) === cluster.metadata.uid;

/** The CoreOS operator did not give claims the member's label. */
export const isMemberClaim = (cluster: KubeObject, claim: KubeObject) =>
  belongsTo(cluster, claim) && claim.metadata.name.startsWith(`${cluster.metadata.name.slice(0, 52)}-`);

export const isMemberPod = (cluster: KubeObject, pod: KubeObject) =>
  belongsTo(cluster, pod) && pod.metadata.labels?.["etcd_node"] === pod.metadata.name;

export const isPredecessor = (cluster: KubeObject, object: KubeObject) =>
  controllerOf(object)?.kind === "EtcdCluster" && !belongsTo(cluster, object);
