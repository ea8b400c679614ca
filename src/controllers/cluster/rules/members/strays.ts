/** Deletes the Pods and PVCs that former members have left behind. */
import { claims } from "../../../../framework/index.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { controllerOf } from "../../../../resources/cluster/ownership.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { podSubject } from "../common/patches.ts";
import { progressReason } from "../common/progress.ts";
import { isShortOfNodes } from "../common/scheduling.ts";

/** Whether a Pod that is not in the roster may be deleted. */
export function isStray({ quorum, record, etcdReport }: ClusterState, { name, object, usesClaim }: MemberPod): boolean {
  const clusterID =
    etcdReport.answers.get(name)?.clusterID ??
    annotationOf(object, "clusterID") ??
    (controllerOf(object) && record.clusterID);
  return Boolean(quorum) && clusterID === record.clusterID && (usesClaim || !annotationOf(object, "evidence"));
}

/** Only objects of this etcd cluster ID are deleted, and only when a quorum confirms that they belong to no member. */
export function deleteStrays(state: ClusterState): Step | undefined {
  const { quorum, record, unlisted } = state;
  if (!quorum) return undefined;
  const subjects = [
    ...unlisted.pods.filter((pod) => !pod.object.metadata.deletionTimestamp && isStray(state, pod)).map(podSubject),
    ...unlisted.claims
      .filter((claim) => annotationOf(claim, "clusterID") === record.clusterID && !annotationOf(claim, "evidence"))
      .map((object) => ({ resource: claims, object })),
  ];
  if (subjects.length === 0) return undefined;
  const names = namesOf(subjects.map(({ object }) => object.metadata));
  const message = `delete what is left of ${names}`;
  return { kind: "delete", subjects, gracePeriodSeconds: 1, reason: progressReason(state), message };
}

/**
 * A former member's Pod may occupy the node that a voter needs to restore quorum. It is deleted if no data goes with
 * it.
 */
export function freeNodeForVoter(state: ClusterState): Step | undefined {
  const { quorum, record, unlisted } = state;
  if (quorum || !record.rosterConfirmed || !isShortOfNodes(state)) return undefined;
  const idle = unlisted.pods
    .filter((pod) => controllerOf(pod.object) && pod.node && !pod.ending && !pod.running)
    .filter((pod) => pod.gated || pod.usesClaim);
  if (idle.length === 0) return undefined;
  const message = `free a node for a voter by deleting the Pods of ${namesOf(idle)}`;
  return { kind: "delete", subjects: idle.map(podSubject), reason: progressReason(state), message };
}
