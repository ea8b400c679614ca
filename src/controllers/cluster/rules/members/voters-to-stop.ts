/** Chooses which voters stop next: to shrink, to make way for a successor, or to restart with new settings. */
import type { Member, Observation } from "../../model/state.ts";
import { isExcused } from "../common/member-health.ts";
import { needsReplacing, rolloutFailure } from "../common/progress.ts";
import { mayRemove, mayRestart } from "../common/quorum.ts";
import { lacksRoom } from "../common/scheduling.ts";

export interface Departure {
  member: Member;
  how: "remove" | "restart" | "recreate";
}

export function isWell(observation: Observation, member: Member): boolean {
  const { healthy, pod } = member;
  return healthy && (Boolean(pod?.ready && pod.serving && pod.inService) || isExcused(observation, member));
}

/** Orders voters by how little they would be missed. A choice that has begun to be carried out is kept. */
function leastValuableFirst(voters: Member[]): Member[] {
  const worth = (member: Member) => [
    member.healthy,
    !member.pod?.trouble,
    member.leader,
    member.pod?.serving,
    !member.needs,
    !voters.some((other) => other !== member && other.node === member.node),
  ];
  const score = (member: Member) => worth(member).reduce((sum, flag) => 2 * sum + Number(Boolean(flag)), 0);
  return voters.toSorted((a, b) => score(a) - score(b));
}

function surplus(observation: Observation): Member[] {
  const { spec, voters, members } = observation;
  const ordered = leastValuableFirst(voters);
  const toReplace = ordered.filter(needsReplacing);
  const excess = voters.length - spec.size;
  const [first] = toReplace;
  if (!first || excess > 1) return ordered.slice(0, Math.max(excess, 0));
  const broken = !first.healthy && !first.pod?.ready;
  const keptOut = members.some((member) => member.role === "joiner" && !member.needs && lacksRoom(member));
  const noRoom = excess === 0 && spec.size >= 3 && keptOut && members.every(({ role }) => role !== "learner");
  return excess === 1 || broken || noRoom ? [first] : [];
}

/** Such a member has nothing to lose by new settings, even doubtful ones. One that has merely crashed may return. */
const cannotRunAsItIs = ({ pod }: Member) =>
  pod?.trouble && (pod.crashesAtStart || !["EtcdCrashed", "OutOfMemory", "VolumeFull"].includes(pod.trouble.reason));

function nextToRestart(observation: Observation): Departure | undefined {
  const { voters, members } = observation;
  const member = leastValuableFirst(voters).find(({ needs, pod }) => needs && needs !== "replace" && !pod?.ending);
  if (!member || (rolloutFailure(observation) && !cannotRunAsItIs(member))) return undefined;
  if (member.healthy && members.some(({ role }) => role === "learner")) return undefined;
  // One that runs again after a crash votes before it answers, so a quorum may rest on it.
  const stopped = !member.answer && (!member.pod?.running || (member.pod.trouble && !observation.quorum));
  if (!stopped && !mayRestart(observation, member)) return undefined;
  return { member, how: member.needs === "restart" ? "restart" : "recreate" };
}

/** A healthy voter goes only while all that stay are well, so each change waits for the one before. */
export function departures(observation: Observation): Departure[] {
  const { record, voters, blockers } = observation;
  if (record.founding || blockers.memberChanges) return [];
  const removals = surplus(observation)
    .filter((member) => mayRemove(observation, member))
    .map((member): Departure => ({ member, how: "remove" }));
  const restart = nextToRestart(observation);
  for (const chosen of [removals, restart ? [restart] : []]) {
    const unhealthy = chosen.filter(({ member }) => !member.healthy);
    if (unhealthy.length > 0) return unhealthy;
    const staying = voters.filter((voter) => !chosen.some(({ member }) => member === voter));
    if (chosen.length > 0 && observation.quorum && staying.every((voter) => isWell(observation, voter))) return chosen;
  }
  return [];
}
