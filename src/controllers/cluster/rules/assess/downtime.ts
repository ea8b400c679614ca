/** Keeps the record of how long each member has been down, which decides when it is replaced. */
import { timestamp } from "../../../../api/kind.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { graceLeft, isKeptDown } from "../common/downtime.ts";
import { wantedMembers } from "../common/progress.ts";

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
