/** Works out which etcd cluster an object stands for, also when it has come back without its status. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { KubeObject } from "../../../framework/index.ts";
import { formedMark, markOf, marks } from "../model/annotations.ts";
import type { Identity } from "../model/observation.ts";

/** A copy of the object under another name is a new cluster, so the mark names its owner. */
function formedAs(cluster: KubeObject): string | undefined {
  const [name, clusterID] = markOf(cluster, "formed")?.split("/") ?? [];
  return name === cluster.metadata.name ? clusterID : undefined;
}

/** The CoreOS operator's status has no record, but shows whether it ever started a member. */
export const ranUnderOldOperator = ({ observedGeneration, founding, phase, size = 0 }: ClusterStatus) =>
  observedGeneration === undefined && !founding && (phase === "Running" || size > 0);

const isCopy = ({ metadata: { namespace } }: KubeObject, holder: KubeObject) =>
  (markOf(holder, "namespace") ?? namespace) !== namespace;

/** `holders` are the Pods and claims that may hold the cluster's data. */
export function identify(cluster: KubeObject, stored: ClusterStatus, holders: KubeObject[]): Identity {
  const { clusterID, lineage, adopted, founding } = stored;
  const copy = holders.find(
    (holder) => isCopy(cluster, holder) && (!clusterID || markOf(holder, "clusterID") === clusterID),
  );
  if (copy) {
    const home = markOf(copy, "namespace");
    const message = `${copy.metadata.name} was copied from namespace ${home}, and would pose as a member of the cluster there; delete the copied Pods and claims, and restore a backup instead`;
    return { doubt: { reason: "CopiedFromElsewhere", message } };
  }
  if (clusterID || founding) return { clusterID, lineage, adopted };

  const found = [...new Set(holders.flatMap((holder) => markOf(holder, "clusterID") ?? []))].sort();
  const wanted = formedAs(cluster) ?? (found.length === 1 ? found[0] : undefined);
  const witness = wanted && holders.find((holder) => markOf(holder, "clusterID") === wanted);
  if (witness) {
    const wasAdopted = markOf(witness, "adopted") === "true" || undefined;
    return { clusterID: wanted, lineage: markOf(witness, "lineage") ?? wanted, adopted: wasAdopted };
  }
  if (wanted) {
    const message = `the cluster has held data (etcd cluster ${wanted}) and none of its claims is here; bring them back, restore a backup, or remove the annotation ${marks.formed} to start empty`;
    return { doubt: { reason: "WaitingForClaims", message } };
  }
  if (found.length > 1) {
    const message = `the claims are of several etcd clusters (${found.join(", ")}); choose one with the annotation ${marks.formed}: ${formedMark(cluster.metadata.name, "<ID>")}`;
    return { doubt: { reason: "AmbiguousClaims", message } };
  }
  const ofOldShape = holders.some((holder) => !markOf(holder, "start"));
  return { adopted: adopted || ofOldShape || ranUnderOldOperator(stored) || undefined };
}
