/**
 * Takes members out of the client Service before they stop. A Service with no Ready Pod falls back on those that are
 * terminating, and a connection to one whose address has gone meanwhile hangs, for 20 s in Go's client.
 */
import { conditionOf, pastTime } from "../../../../api/kind.ts";
import type { Reason } from "../../../../api/reasons.ts";
import { servingCondition } from "../../../../resources/cluster/annotations.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, wait } from "../../model/steps.ts";
import { setServing } from "../common/patches.ts";

/** Returns nothing once the Pods have left the Service. Those of the CoreOS operator have no readiness gate to close. */
export function withdraw({ now }: ClusterState, pods: MemberPod[], reason: Reason): Decision | undefined {
  const gated = pods.filter(({ start }) => start);
  const serving = gated.filter((pod) => pod.serving);
  if (serving.length > 0) {
    const edits = serving.map((pod) => setServing(pod, false, now));
    return { kind: "patch", edits, reason, message: `take ${namesOf(serving)} out of the client Service` };
  }
  const listed = gated.filter(({ inService }) => inService);
  return listed.length > 0
    ? wait(reason, `waiting for ${namesOf(listed)} to leave the client Service`, 1000)
    : undefined;
}

const leavesWithin = 5000;

/**
 * For a stop of the whole cluster. It is unavailable as soon as the gates are closed, so a kubelet that does not react
 * is waited for only briefly.
 */
export function withdrawAll(state: ClusterState, pods: MemberPod[], reason: Reason): Decision | undefined {
  const { now } = state;
  function isOverdue({ serving, object }: MemberPod) {
    const closedAt = conditionOf(object.status, servingCondition)?.lastTransitionTime;
    return !serving && (!closedAt || now - pastTime(closedAt, now) > leavesWithin);
  }
  const routed = pods.filter((pod) => (pod.ready || pod.inService) && !isOverdue(pod));
  return withdraw(state, routed, reason);
}
