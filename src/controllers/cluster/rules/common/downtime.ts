/** Keeps the record of how long each member has been down, and decides whether and when it is replaced. */
import { timestamp } from "../../../../api/kind.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { MemberPod } from "../../model/observation.ts";
import { type ClusterState, type Member, refusedEdit } from "../../model/state.ts";
import { isRolling, isStarting, replaceAfter, rolloutFailure, wantedMembers } from "./progress.ts";

/** The kubelet waits up to five minutes between restarts, so an older crash comes from a node that has gone silent. */
const longestCrashLoop = 600_000;

/** Whether a healthy voter runs with the same settings as this Pod. */
export const hasProvenSettings = ({ voters }: ClusterState, { object }: MemberPod) =>
  voters.some(
    ({ healthy, pod }) =>
      healthy &&
      (["template", "image"] as const).every((key) => annotationOf(pod?.object, key) === annotationOf(object, key)),
  );

/** Whether the spec may be what keeps the member down. A successor would then fail too, and a PVC would be lost. */
export function isKeptDown(state: ClusterState, { role, pod, needs, answer }: Member): boolean {
  if (needs) return false;
  if (rolloutFailure(state)) return true;
  if (!pod || pod.ending) return false;
  const { why, finished = 0 } = pod.lastCrash ?? {};
  if (why?.reason === "OutOfMemory" && state.now - finished < longestCrashLoop) return true;
  // A member that is repaired gets the new settings while the others still wait for them.
  const isAhead = pod.node && (state.postponed ?? refusedEdit(state)) && !hasProvenSettings(state, pod);
  const hasUnprovenSettings = isRolling(state) || isAhead;
  return Boolean(hasUnprovenSettings) && !pod.serving && !(role === "learner" && answer?.leaderID);
}

/** The time left until a member that stays down is replaced, or undefined if it is not to be replaced. */
export function graceLeft(state: ClusterState, member: Member): number | undefined {
  const { downSince, keptDown } = member;
  if (!downSince || keptDown || state.accessProblem) return undefined;
  const left = Date.parse(downSince) + replaceAfter(state) - state.now;
  return isStarting(member) ? Math.max(left, 1) : left;
}

/** A member gets the whole of `replaceAfter` again once the cause is gone, so that a revert heals it in place. */
function clockOf(state: ClusterState, member: Member): Pick<Member, "keptDown" | "downSince"> {
  const { downSince } = member;
  const keptDown = (downSince && isKeptDown(state, member)) || undefined;
  return { keptDown, downSince: downSince && member.keptDown && !keptDown ? timestamp(state.now) : downSince };
}

/** Each attempt to join looks fine at its start, so a failure is remembered until a member has joined. */
function failedJoinOf(state: ClusterState): string | undefined {
  const { members, voters, stored } = state;
  if (voters.length >= wantedMembers(state) || voters.length > (stored.size ?? 0)) return undefined;
  const overdue = members.find((member) => member.role === "learner" && (graceLeft(state, member) ?? 1) <= 0);
  return overdue?.name ?? stored.failedJoin;
}

export function withDowntime(state: ClusterState): ClusterState {
  const clocks = new Map(state.members.map((member) => [member.name, clockOf(state, member)]));
  const timed = <T extends { name: string }>(entry: T): T => ({ ...entry, ...clocks.get(entry.name) });
  const members = state.members.map(timed);
  const next = {
    ...state,
    members,
    voters: members.filter(({ role }) => role === "voter"),
    quorum: members.find(({ name }) => name === state.quorum?.name) ?? state.quorum,
  };
  return {
    ...next,
    record: { ...state.record, roster: state.record.roster?.map(timed), failedJoin: failedJoinOf(next) },
  };
}
