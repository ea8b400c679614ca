/** Stops every member while `spec.hibernated` is set. The PVCs are kept. */
import type { Procedure } from "../../model/procedure.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, wait } from "../../model/steps.ts";
import { isStray } from "../../rules/members/strays.ts";
import { withdrawAll } from "../../rules/members/withdraw.ts";
import { podSubject } from "../../rules/common/patches.ts";
import { withoutClaims } from "../../rules/common/progress.ts";

const refuse = (_: ClusterState, why: string) => blocked("HibernationRefused", `spec.hibernated is set, but ${why}`);

const awaitClaims = (state: ClusterState) =>
  refuse(state, `${namesOf(withoutClaims(state))} must have PVCs before the cluster can hibernate`);

/** A member that was just removed has a Pod until its cluster has quorum again, unless that is stopped too. */
const podsToStop = (state: ClusterState) => [
  ...state.members.flatMap(({ pod }) => pod ?? []),
  ...state.unlisted.pods.filter((pod) => pod.usesClaim || isStray(state, pod)),
];

function stopMembers(state: ClusterState): Decision | Decision[] {
  const reason = "Hibernating";
  const left = podsToStop(state);
  const running = left.filter(({ object }) => !object.metadata.deletionTimestamp);
  if (running.length === 0) return left.length > 0 ? wait(reason, `waiting for ${namesOf(left)} to stop`) : [];
  const withdrawal = withdrawAll(state, running, reason);
  if (withdrawal?.kind === "wait") return withdrawal;
  // Only the first step is taken. The second is listed too, so that a preview of the edit says that the members stop.
  const stop: Decision = {
    kind: "delete",
    subjects: running.map(podSubject),
    reason,
    message: `stop ${namesOf(running)}`,
  };
  return withdrawal ? [withdrawal, stop] : stop;
}

export const hibernation: Procedure = {
  name: "Hibernation",
  title: "hibernation",
  effect: "stopCluster",
  progress(state) {
    if (!state.spec.hibernated) return undefined;
    // The cluster keeps running while any voter's data is only in its Pod, so that the data can first move to a PVC.
    if (withoutClaims(state).length > 0) return { phase: "AwaitingClaims" };
    return podsToStop(state).length > 0 ? { phase: "Stopping" } : { phase: "Hibernated", isComplete: true };
  },
  steps: (phase) => ({ stopCluster: [phase === "AwaitingClaims" ? awaitClaims : stopMembers] }),
  refuse,
};
