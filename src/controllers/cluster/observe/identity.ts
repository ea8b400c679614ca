/** Works out which etcd cluster an EtcdCluster stands for, even if the object was restored without its status. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { KubeObject } from "../../../framework/index.ts";
import { formedValue, annotationOf, annotationKeys } from "../../../resources/cluster/annotations.ts";
import type { Identity } from "../model/observation.ts";

/**
 * A copy of the object under another name is a new cluster, so the annotation counts only for the name that it holds.
 */
function formedAs(cluster: KubeObject): string | undefined {
  const [name, clusterID] = annotationOf(cluster, "formed")?.split("/") ?? [];
  return name === cluster.metadata.name ? clusterID : undefined;
}

/** The CoreOS operator's status has no list of members, but it shows whether a member was ever started. */
export const ranUnderOldOperator = ({ observedGeneration, founding, phase, size = 0 }: ClusterStatus) =>
  observedGeneration === undefined && !founding && (phase === "Running" || size > 0);

const isCopy = ({ metadata: { namespace } }: KubeObject, holder: KubeObject) =>
  (annotationOf(holder, "namespace") ?? namespace) !== namespace;

/** `holders` are the Pods and PVCs that may hold the cluster's data. An import's data is also in its source. */
export function identify(
  cluster: KubeObject,
  stored: ClusterStatus,
  holders: KubeObject[],
  sourceID?: string,
): Identity {
  const { clusterID, lineage, adopted, founding } = stored;
  const copy = holders.find(
    (holder) => isCopy(cluster, holder) && (!clusterID || annotationOf(holder, "clusterID") === clusterID),
  );
  if (copy) {
    const home = annotationOf(copy, "namespace");
    const message = `${copy.metadata.name} was copied from namespace ${home}, and would pose as a member of the cluster there; delete the copied Pods and PVCs, and restore a backup instead`;
    return { problem: { reason: "CopiedFromElsewhere", message } };
  }
  if (clusterID || founding) return { clusterID, lineage, adopted };

  const found = [...new Set(holders.flatMap((holder) => annotationOf(holder, "clusterID") ?? []))].sort();
  const wanted = formedAs(cluster) ?? (found.length === 1 ? found[0] : undefined);
  const annotated = wanted && holders.find((holder) => annotationOf(holder, "clusterID") === wanted);
  if (annotated) {
    const wasAdopted = annotationOf(annotated, "adopted") === "true" || undefined;
    return { clusterID: wanted, lineage: annotationOf(annotated, "lineage") ?? wanted, adopted: wasAdopted };
  }
  if (wanted && wanted === sourceID) return { clusterID: wanted, lineage: wanted };
  if (wanted) {
    const message = `the cluster has held data (etcd cluster ${wanted}) and none of its PVCs is here; bring them back, restore a backup, or remove the annotation ${annotationKeys.formed} to start empty`;
    return { problem: { reason: "WaitingForClaims", message } };
  }
  if (found.length > 1) {
    const message = `the PVCs belong to several etcd clusters (${found.join(", ")}); choose one with the annotation ${annotationKeys.formed}: ${formedValue(cluster.metadata.name, "<ID>")}`;
    return { problem: { reason: "AmbiguousClaims", message } };
  }
  const fromOldOperator = holders.some((holder) => !annotationOf(holder, "start"));
  return { adopted: adopted || fromOldOperator || ranUnderOldOperator(stored) || undefined };
}
