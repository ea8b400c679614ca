/** Decides whether a member that stays down is to be replaced, and when. */
import type { ClusterState, Member } from "../../model/state.ts";
import { isRolling, isStarting, replaceAfter, rolloutFailure } from "./progress.ts";

/** The kubelet waits up to five minutes between restarts, so an older crash comes from a node that has gone silent. */
const longestCrashLoop = 600_000;

/** Whether the spec may be what keeps the member down. A successor would then fail too, and a PVC would be lost. */
export function isKeptDown(state: ClusterState, { role, pod, needs, answer }: Member): boolean {
  if (needs) return false;
  if (rolloutFailure(state)) return true;
  if (!pod || pod.ending) return false;
  const { why, finished = 0 } = pod.lastCrash ?? {};
  if (why?.reason === "OutOfMemory" && state.now - finished < longestCrashLoop) return true;
  // A member that is repaired gets the new settings while the others still wait for them.
  const hasUnprovenSettings = isRolling(state) || (pod.node && (state.postponed ?? state.blockers.updates));
  return Boolean(hasUnprovenSettings) && !pod.serving && !(role === "learner" && answer?.leaderID);
}

/** The time left until a member that stays down is replaced, or undefined if it is not to be replaced. */
export function graceLeft(state: ClusterState, member: Member): number | undefined {
  const { downSince, keptDown } = member;
  if (!downSince || keptDown || state.blockers.memberChanges) return undefined;
  const left = Date.parse(downSince) + replaceAfter(state) - state.now;
  return isStarting(member) ? Math.max(left, 1) : left;
}
