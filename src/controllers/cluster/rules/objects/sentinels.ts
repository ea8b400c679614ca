/**
 * Runs a sentinel Pod beside each member whose eviction would destroy the cluster, if the operator may not read Nodes.
 * A refused eviction leaves no trace, so the sentinel's eviction is the only sign of a drain.
 */
import { pods } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { helperSubject } from "../../manifests/helper-pod.ts";
import { sentinelName, sentinelOf } from "../../manifests/sentinel.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { annotate } from "../common/patches.ts";
import { isFragile } from "../edits/member-updates.ts";

export function reconcileSentinels(state: ClusterState): Step[] {
  const { spec, voters, sentinels, cordoned } = state;
  return voters.flatMap(({ name, pod }): Step | Step[] => {
    if (!pod?.node || pod.ending) return [];
    const sentinel = sentinels.find(({ metadata }) => metadata.name === sentinelName(name));
    const watched = annotationOf(pod.object, "watched") !== undefined;
    const why = { reason: "Preparing" as const, message: `watch for a drain of ${name}'s node` };
    if (!cordoned && isFragile(spec, pod)) {
      if (watched || !pod.ready) return [];
      if (sentinel) return { kind: "patch", edits: [annotate(pod, { [annotationKeys.watched]: "true" })], ...why };
      return { kind: "create", subjects: [helperSubject(state, sentinelOf(state, pod))], ...why };
    }
    const message = `stop watching for a drain of ${name}'s node`;
    if (watched) return { kind: "patch", edits: [annotate(pod, { [annotationKeys.watched]: null })], ...why, message };
    if (!sentinel || sentinel.metadata.deletionTimestamp) return [];
    return { kind: "delete", subjects: [{ resource: pods, object: sentinel }], ...why, message };
  });
}
