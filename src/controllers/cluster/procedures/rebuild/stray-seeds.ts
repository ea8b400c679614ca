/**
 * Deals with the seeds of a rebuild whose status was lost. They are deleted, unless the old members had been stopped
 * for them already. The rebuild then goes on, because the seeds may have the only copy of the data.
 */
import { parseJson } from "../../../../api/kind.ts";
import { type Rebuild, rebuild as rebuildSchema, seedNamesOf } from "../../../../api/rebuild.ts";
import { pods } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { Seed } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { advance, reasonOf } from "./phase.ts";
import { describeSeeds, hasData, partsOf } from "./seeds.ts";

/** Comes before any old member is stopped. */
export function copyRebuildToSeeds({ seeds, members }: ClusterState, rebuild: Rebuild): Step | undefined {
  const annotations = { [annotationKeys.rebuild]: JSON.stringify(rebuild) };
  const edits = seeds.flatMap(({ pod }) =>
    pod && !annotationOf(pod, "rebuild") ? mergeEdit(pods, pod, { metadata: { annotations } }) : [],
  );
  if (edits.length === 0 || members.length === 0) return undefined;
  return { kind: "patch", edits, reason: reasonOf(rebuild), message: `note the rebuild on ${describeSeeds(seeds)}` };
}

/** It replaces nothing, because the cluster has no other data. */
export function resumeRebuild({ straySeeds = [], members, unlisted }: ClusterState): Step | undefined {
  const [rebuild] = straySeeds
    .filter(hasData)
    .flatMap(({ pod }) => parseJson(rebuildSchema, annotationOf(pod, "rebuild")) ?? []);
  if (!rebuild) return undefined;
  const hasOtherData =
    members.some(({ pod, claim }) => claim ?? (pod && !pod.ending)) ||
    unlisted.pods.some(({ ending }) => !ending) ||
    unlisted.claims.some(({ metadata }) => !seedNamesOf(rebuild).includes(metadata.name));
  return hasOtherData ? undefined : advance(rebuild, {}, `go on with the rebuild from ${rebuild.source}`);
}

export function deleteStraySeeds({ straySeeds = [], quorum, members }: ClusterState): Step | undefined {
  // Such a Pod keeps its PVC from getting a member's Pod, or from being deleted.
  const isInTheWay = ({ name, claim }: Seed) =>
    claim?.metadata.deletionTimestamp ?? members.some((member) => member.name === name && member.claim);
  const doomed = straySeeds.filter((seed) => quorum ?? isInTheWay(seed));
  // A PVC that was handed over has a cluster ID, and is treated like that of any other member.
  const subjects = partsOf(
    doomed.map((seed) => (annotationOf(seed.claim, "clusterID") ? { ...seed, claim: undefined } : seed)),
  );
  if (subjects.length === 0) return undefined;
  const message = `delete ${describeSeeds(doomed)} of a rebuild whose status was lost`;
  return { kind: "delete", subjects, gracePeriodSeconds: 1, reason: "Tidying", message };
}
