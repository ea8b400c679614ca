/** Keeps the data of seeds that are given up, if a survivor that it may have come from has been lost meanwhile. */
import { timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { annotationKeys, memberLabels, seedLabel } from "../../../../resources/cluster/annotations.ts";
import { hasEnded, hasFinished } from "../../../../resources/cluster/pod-status.ts";
import { claims } from "../../../../runtime/kube/resources.ts";
import { snapshotFile } from "../../manifests/restore-containers.ts";
import { dataDirectory } from "../../manifests/volumes.ts";
import type { Seed } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Wait } from "../../model/steps.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { reasonOf } from "./phase.ts";

const isLeft = ({ members, allClaims }: ClusterState, survivor: string) =>
  allClaims.some(({ metadata }) => metadata.name === survivor && !metadata.deletionTimestamp) ||
  members.some(({ name, pod }) => name === survivor && pod && !pod.ending);

/** Without its Pod, nothing says how far a seed came. */
const mayHoldData = ({ pod }: Seed) => !pod || hasFinished(pod, "install");

/** Data that has reached no PVC lasts only as long as its Pod, and the operator has just failed to make use of it. */
function awaitRescue(state: ClusterState, { survivors = [] }: Rebuild, seeds: Seed[]): Wait | undefined {
  if (
    survivors.some((name) => isLeft(state, name)) ||
    seeds.some(({ claim, pod }) => claim && hasFinished(pod, "install"))
  )
    return undefined;
  const { name, pod } =
    seeds.find(
      ({ pod: own }) => own && !own.metadata.deletionTimestamp && !hasEnded(own) && hasFinished(own, "receive"),
    ) ?? {};
  if (!pod) return undefined;
  const file = hasFinished(pod, "install") ? `${dataDirectory}/member/snap/db` : snapshotFile;
  const cure = `copy that file out, run: kubectl delete -n ${state.namespace} pod ${name}, and then restore the file`;
  return blocked(
    "LastCopy",
    `the recovery has failed, and Pod ${name} has the last copy of the data in ${file}; ${cure}`,
  );
}

/** Retires the seeds' PVCs, so that a recovery can go back to them. */
export function keepLastCopy(state: ClusterState, rebuild: Rebuild, seeds: Seed[]): Decision | undefined {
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
  return edits.length > 0
    ? { kind: "patch", edits, reason: reasonOf(rebuild), message }
    : awaitRescue(state, rebuild, seeds);
}
