/** Keeps the data of seeds that are given up, if a survivor that it may have come from has been lost meanwhile. */
import { timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { annotationKeys, memberLabels, seedLabel } from "../../../../resources/cluster/annotations.ts";
import { hasFinished } from "../../../../resources/cluster/pod-status.ts";
import { claims } from "../../../../runtime/kube/resources.ts";
import type { Seed } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { reasonOf } from "./phase.ts";

const isLeft = ({ members, allClaims }: ClusterState, survivor: string) =>
  allClaims.some(({ metadata }) => metadata.name === survivor && !metadata.deletionTimestamp) ||
  members.some(({ name, pod }) => name === survivor && pod && !pod.ending);

/** Without its Pod, nothing says how far a seed came. */
const mayHoldData = ({ pod }: Seed) => !pod || hasFinished(pod, "install");

/** Retires the seeds' PVCs, so that a recovery can go back to them. */
export function keepLastCopy(state: ClusterState, rebuild: Rebuild, seeds: Seed[]): Step | undefined {
  const { survivors = [], sourceClusterID, lineage } = rebuild;
  if (state.quorum || survivors.every((name) => isLeft(state, name))) return undefined;
  const annotations = {
    [annotationKeys.retired]: timestamp(state.now),
    [annotationKeys.clusterID]: sourceClusterID,
    [annotationKeys.lineage]: lineage,
  };
  const edits = seeds.filter(mayHoldData).flatMap(({ name, claim }) => {
    if (!claim?.metadata.labels?.[seedLabel] || claim.metadata.deletionTimestamp) return [];
    const labels = { ...memberLabels(state.name, name), [seedLabel]: null };
    return mergeEdit(claims, claim, { metadata: { labels, annotations } });
  });
  const message = `keep the PVCs ${namesOf(edits.map(({ object }) => object.metadata))}, which may hold the last copy`;
  return edits.length > 0 ? { kind: "patch", edits, reason: reasonOf(rebuild), message } : undefined;
}
