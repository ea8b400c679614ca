/**
 * Runs a sentinel Pod beside each member whose eviction would destroy the cluster, if the operator may not read Nodes.
 * A refused eviction leaves no trace, so the sentinel's eviction is the only sign of a drain.
 */
import type { ClusterSpec } from "../../../../api/cluster.ts";
import { pods } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { helperMetadata, helperSubject, smallPodSpec } from "../../manifests/helper-pod.ts";
import type { MemberPod, Observation } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { annotate } from "../common/patches.ts";

const idle = "trap 'exit 0' TERM; while true; do sleep 86400 & wait; done";

export const sentinelName = (member: string) => `${member}-sentinel`;

export function sentinelOf(state: ClusterState, { name, node, object }: MemberPod): Pod {
  return {
    metadata: helperMetadata(state, sentinelName(name), [
      { apiVersion: "v1", kind: "Pod", name, uid: object.metadata.uid ?? "", controller: true },
    ]),
    spec: {
      ...smallPodSpec(state, node, "sentinel", ["/bin/sh", "-c", idle]),
      restartPolicy: "Always",
      tolerations: state.spec.pod?.tolerations,
    },
  };
}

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

/** At sizes 1 and 2, evicting a member that has no PVC would destroy the cluster. */
const isFragile = (spec: ClusterSpec, pod: MemberPod) => spec.size <= 2 && !pod.usesClaim;

export function isDrained({ spec, sentinels, cordoned }: Observation, pod: MemberPod): boolean {
  if (!isFragile(spec, pod)) return false;
  if (cordoned) return cordoned.includes(pod.node ?? "");
  const sentinel = sentinels.find(({ metadata }) => metadata.name === sentinelName(pod.name));
  return Boolean(annotationOf(pod.object, "watched") && (!sentinel || sentinel.metadata.deletionTimestamp));
}
