/** Adds members: Pod first, then published, then added as a learner, and promoted once it has caught up. */
import { joinsAsLearner } from "../../manifests/pod.ts";
import { peerURL } from "../../model/addresses.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, namesOf, soon, type Step, stuck, wait } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { newNames } from "../common/names.ts";
import { goalOf, isStarting, replaceAfter, rolloutFailure, wantedMembers } from "../common/progress.ts";
import { isCrowded } from "../common/scheduling.ts";
import { hasUnfitClaim } from "./create-pods.ts";

const joinersOf = ({ members }: Observation) => members.filter(({ role }) => role === "joiner");

function isOverdue(observation: Observation, joiner: Member): boolean {
  const { pod } = joiner;
  if (!pod || pod.published || isStarting(joiner)) return false;
  return pod.age > replaceAfter(observation) && !rolloutFailure(observation);
}

/** Names all joiners at once, so that each one's Pod is up by the time its turn comes. */
export function planJoiners(observation: Observation): Step | undefined {
  const { quorum, record, members } = observation;
  if (!quorum) return undefined;
  const { roster = [] } = record;
  const reason = goalOf(observation);
  const missing = wantedMembers(observation) - members.length;
  const joiners = joinersOf(observation).toSorted(
    (a, b) => Number(a.pod?.published ?? 0) - Number(b.pod?.published ?? 0),
  );
  const dropped = joiners.filter(
    (joiner, index) =>
      index < -missing || joiner.needs || hasUnfitClaim(observation, joiner) || isOverdue(observation, joiner),
  );
  if (dropped.length > 0) {
    const change = { roster: roster.filter((entry) => !dropped.some(({ name }) => name === entry.name)) };
    return { kind: "record", change, reason, message: `give up the joiners ${namesOf(dropped)}` };
  }
  if (missing <= 0) return undefined;
  const added = newNames(observation, missing).map((name) => ({ name, role: "joiner" as const }));
  return {
    kind: "record",
    change: { roster: [...roster, ...added] },
    reason,
    message: `name the joiners ${namesOf(added)}`,
  };
}

/** Takes back the Pod of a joiner that has not started, if it is outdated or may be in a voter's way. */
export function correctJoiner(observation: Observation): Step | undefined {
  // Before learners, the second member of a cluster holds up quorum until it starts, so it cannot be given up.
  const outdated = ({ listed, needs, pod }: Member) => listed?.name === "" && needs && !pod?.running;
  const inTheWay = ({ pod }: Member) => isCrowded(observation) && pod?.gated && pod.node;
  const { pod } =
    joinersOf(observation).find((joiner) => !joiner.pod?.ending && (outdated(joiner) || inTheWay(joiner))) ?? {};
  if (!pod) return undefined;
  const message = `give ${pod.name} a new Pod`;
  return { kind: "delete", subjects: [podSubject(pod)], reason: goalOf(observation), message };
}

/** One membership change at a time, and only while every voter is healthy. */
export function admit(observation: Observation): Decision | undefined {
  const { quorum: via, members, voters } = observation;
  if (!via || voters.length >= wantedMembers(observation)) return undefined;
  const reason = goalOf(observation);
  const learner = members.find(({ role }) => role === "learner");
  const joiners = joinersOf(observation);
  const next = learner ?? joiners.find((joiner) => joiner.pod?.published && !joiner.needs && joiner.pod.atGate);
  if (!next) {
    const moving = voters.find(({ leaving }) => leaving);
    const blocked = joiners.find(({ pod }) => pod?.trouble?.reason === "Unschedulable")?.pod?.trouble;
    if (moving && blocked)
      return stuck("NoRoomToMove", `${moving.name} must move, as ${moving.leaving}, but ${blocked.message}`);
    return joiners.length > 0 ? wait(reason, `waiting for the Pods of ${namesOf(joiners)}`) : undefined;
  }
  const down = voters.filter(({ healthy }) => !healthy);
  if (down.length > 0) return wait(reason, `${next.name} joins once ${namesOf(down)} is healthy or replaced`);
  if (!learner) {
    const role = joinsAsLearner(observation) ? "learner" : "voter";
    const message = `add new member ${next.name} as a ${role}`;
    return {
      kind: "addMember",
      via,
      others: voters,
      peerURL: peerURL(observation, next.name),
      role,
      reason,
      message,
      events: ["New Member Added"],
    };
  }
  if (!learner.answer || !learner.id || learner.needs || learner.pod?.ending) {
    return wait(reason, `waiting for the learner ${learner.name} to start`, learner.pod?.trouble ? undefined : soon);
  }
  return { kind: "promote", via, id: learner.id, reason, message: `promote the learner ${learner.name}` };
}
