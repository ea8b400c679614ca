/** Chooses which voters stop next: to shrink, to make way for a successor, or to restart with new settings. */
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import { needsReplacing } from "../../model/members.ts";
import { isSpreading } from "../../model/spread.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { isUnreadyForKnownCause } from "../common/member-health.ts";
import { isStuck, rolloutFailure } from "../common/progress.ts";
import { mayRemove, mayRestart } from "../common/quorum.ts";
import { lacksCapacity } from "../common/scheduling.ts";
import { inOrderOfRestart, leastMissed } from "../../model/least-missed.ts";

interface VoterToStop {
  member: Member;
  how: "remove" | "restart" | "recreate";
}

export function isServing(state: ClusterState, member: Member): boolean {
  const { healthy, pod } = member;
  if (pod?.crashLoop) return false;
  return healthy && (Boolean(pod?.ready && pod.serving && pod.inService) || isUnreadyForKnownCause(state, member));
}

function surplus(state: ClusterState): Member[] {
  const { spec, voters, members } = state;
  const excess = voters.length - spec.size;
  const [first] = leastMissed(state, voters.filter(needsReplacing), 1);
  if (!first || excess > 1) return leastMissed(state, voters, excess);
  const broken = !first.healthy && !first.pod?.ready;
  // A move that only improves the spread never removes a voter to make room for its successor.
  const keptOut =
    !isSpreading(state) && members.some((member) => member.role === "joiner" && !member.needs && lacksCapacity(member));
  const noCapacity = excess === 0 && spec.size >= 3 && keptOut && members.every(({ role }) => role !== "learner");
  return excess === 1 || broken || noCapacity ? [first] : [];
}

/** Such a member has nothing to lose from new settings, even doubtful ones. One that has merely crashed may recover. */
function cannotRunAsItIs(state: ClusterState, member: Member): boolean {
  const { trouble, crashesAtStart } = member.pod ?? {};
  if (!trouble) return isStuck(state, member);
  return crashesAtStart || !["EtcdCrashed", "OutOfMemory", "VolumeFull"].includes(trouble.reason);
}

/**
 * When every member got a bad setting at once, as on waking, the operator sees no majority that could vouch for a
 * restart. A stuck member that its kubelet finds healthy is part of the quorum, and only refuses the operator.
 */
function areAllStuck(state: ClusterState, member: Member): boolean {
  const others = state.voters.filter((voter) => voter !== member && !voter.healthy);
  const votes = ({ pod }: Member) => pod && etcdContainer(pod.object)?.ready;
  const isDispensable = !state.quorum || others.every(votes);
  return isDispensable && [member, ...others].every((voter) => isStuck(state, voter));
}

function nextToRestart(state: ClusterState): VoterToStop | undefined {
  const { members } = state;
  const member = inOrderOfRestart(state).find(({ needs, pod }) => needs && needs !== "replace" && !pod?.ending);
  if (!member || (rolloutFailure(state) && !cannotRunAsItIs(state, member))) return undefined;
  if (member.healthy && members.some(({ role }) => role === "learner")) return undefined;
  // A member that runs again after a crash votes before it answers clients, so quorum may depend on it.
  const stopped = !member.answer && (!member.pod?.running || (member.pod.trouble && !state.quorum));
  if (!stopped && !mayRestart(state, member) && !areAllStuck(state, member)) return undefined;
  return { member, how: member.needs === "restart" ? "restart" : "recreate" };
}

/** A healthy voter is stopped only while all that stay are serving, so each change waits for the previous one. */
export function votersToStop(state: ClusterState): VoterToStop[] {
  const { voters } = state;
  const removals = surplus(state)
    .filter((member) => mayRemove(state, member))
    .map((member): VoterToStop => ({ member, how: "remove" }));
  const restart = nextToRestart(state);
  for (const chosen of [removals, restart ? [restart] : []]) {
    const unhealthy = chosen.filter(({ member }) => !member.healthy);
    if (unhealthy.length > 0) return unhealthy;
    const staying = voters.filter((voter) => !chosen.some(({ member }) => member === voter));
    // A member in a crash loop hardly serves, and the others may be waiting for the same cure.
    const areLooping = chosen.every(({ member }) => member.pod?.crashLoop);
    const isFit = (voter: Member) =>
      areLooping ? voter.healthy : isServing(state, voter) && !voter.pod?.hasNewSidecar;
    if (chosen.length > 0 && state.quorum && staying.every(isFit)) return chosen;
  }
  return [];
}
