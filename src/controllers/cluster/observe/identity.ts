/** Works out which etcd cluster an object stands for, also when it has come back without its status. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { KubeObject } from "../../../framework/index.ts";
import { formedValue, annotationOf, annotationKeys } from "../model/annotations.ts";
import type { Identity } from "../model/observation.ts";

/** A copy of the object under another name is a new cluster, so the mark names its owner. */
function formedAs(cluster: KubeObject): string | undefined {
  const [name, clusterID] = annotationOf(cluster, "formed")?.split("/") ?? [];
  return name === cluster.metadata.name ? clusterID : undefined;
}

/** The CoreOS operator's status has no record, but shows whether it ever started a member. */
export const ranUnderOldOperator = ({ observedGeneration, founding, phase, size = 0 }: ClusterStatus) =>
  observedGeneration === undefined && !founding && (phase === "Running" || size > 0);

const isCopy = ({ metadata: { namespace } }: KubeObject, holder: KubeObject) =>
  (annotationOf(holder, "namespace") ?? namespace) !== namespace;

/** `holders` are the Pods and claims that may hold the cluster's data. */
export function identify(cluster: KubeObject, stored: ClusterStatus, holders: KubeObject[]): Identity {
  const { clusterID, lineage, adopted, founding } = stored;
  const copy = holders.find(
    (holder) => isCopy(cluster, holder) && (!clusterID || annotationOf(holder, "clusterID") === clusterID),
  );
  if (copy) {
    const home = annotationOf(copy, "namespace");
    const message = `${copy.metadata.name} was copied from namespace ${home}, and would pose as a member of the cluster there; delete the copied Pods and claims, and restore a backup instead`;
    return { doubt: { reason: "CopiedFromElsewhere", message } };
  }
  if (clusterID || founding) return { clusterID, lineage, adopted };

  const found = [...new Set(holders.flatMap((holder) => annotationOf(holder, "clusterID") ?? []))].sort();
  const wanted = formedAs(cluster) ?? (found.length === 1 ? found[0] : undefined);
  const witness = wanted && holders.find((holder) => annotationOf(holder, "clusterID") === wanted);
  if (witness) {
    const wasAdopted = annotationOf(witness, "adopted") === "true" || undefined;
    return { clusterID: wanted, lineage: annotationOf(witness, "lineage") ?? wanted, adopted: wasAdopted };
  }
  if (wanted) {
    const message = `the cluster has held data (etcd cluster ${wanted}) and none of its claims is here; bring them back, restore a backup, or remove the annotation ${annotationKeys.formed} to start empty`;
    return { doubt: { reason: "WaitingForClaims", message } };
  }
  if (found.length > 1) {
    const message = `the claims are of several etcd clusters (${found.join(", ")}); choose one with the annotation ${annotationKeys.formed}: ${formedValue(cluster.metadata.name, "<ID>")}`;
    return { doubt: { reason: "AmbiguousClaims", message } };
  }
  const ofOldShape = holders.some((holder) => !annotationOf(holder, "start"));
  return { adopted: adopted || ofOldShape || ranUnderOldOperator(stored) || undefined };
}
