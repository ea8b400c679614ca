/**
 * Adds members. A new member starts as a joiner, which is planned but not yet known to etcd. Once its Pod has a DNS
 * name it is added as a learner, and it is promoted when it has caught up.
 */
import { createHash } from "node:crypto";
import { peerURL } from "../../../../resources/cluster/addresses.ts";
import { joinsAsLearner } from "../../manifests/pod.ts";
import { responds } from "../../model/members.ts";
import { isSpreading } from "../../model/spread.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, type Decision, namesOf, soon, type Step, wait } from "../../model/steps.ts";
import { podSubject } from "../common/patches.ts";
import { isStarting, progressReason, replaceAfter, rolloutFailure, wantedMembers } from "../common/progress.ts";
import { allVoters } from "../common/quorum.ts";
import { isShortOfNodes } from "../common/scheduling.ts";
import { hasUnfitClaim } from "./create-pods.ts";

// Kubernetes' own alphabet for generated names: with no vowels, it spells no words.
const alphabet = "bcdfghjklmnpqrstvwxz2456789";

/** Names are never reused: a name stands for one member ID and one copy of the data. */
export function newNames({ name, entropy }: Pick<ClusterState, "name" | "entropy">, count: number): string[] {
  return Array.from({ length: count }, (_, index) => {
    const bytes = createHash("sha256").update(`${entropy}/${index}`).digest().subarray(0, 10);
    return `${name}-${Array.from(bytes, (byte) => alphabet[byte % alphabet.length]).join("")}`;
  });
}

const joinersOf = ({ members }: ClusterState) => members.filter(({ role }) => role === "joiner");

function isOverdue(state: ClusterState, joiner: Member): boolean {
  const { pod } = joiner;
  if (!pod || pod.published || isStarting(joiner)) return false;
  return pod.age > replaceAfter(state) && !rolloutFailure(state);
}

/** Names all joiners at once, so that each one's Pod is ready by the time that it can be added. */
export function planJoiners(state: ClusterState): Step | undefined {
  const { quorum, record, members } = state;
  if (!quorum) return undefined;
  const { roster = [] } = record;
  const reason = progressReason(state);
  const missing = wantedMembers(state) - members.length;
  const joiners = joinersOf(state).toSorted((a, b) => Number(a.pod?.published ?? 0) - Number(b.pod?.published ?? 0));
  const dropped = joiners.filter(
    (joiner, index) => index < -missing || joiner.needs || hasUnfitClaim(state, joiner) || isOverdue(state, joiner),
  );
  if (dropped.length > 0) {
    const change = { roster: roster.filter((entry) => !dropped.some(({ name }) => name === entry.name)) };
    return { kind: "record", change, reason, message: `drop the planned members ${namesOf(dropped)}` };
  }
  if (missing <= 0) return undefined;
  const added = newNames(state, missing).map((name) => ({ name, role: "joiner" as const }));
  return {
    kind: "record",
    change: { roster: [...roster, ...added] },
    reason,
    message: `name the new members ${namesOf(added)}`,
  };
}

/**
 * Deletes the Pod of a joiner that has not started, if the Pod is outdated or occupies a node that a voter may need.
 */
export function correctJoiner(state: ClusterState): Step | undefined {
  // Without learners, a cluster has no quorum until its second member starts, so that member cannot be dropped.
  const outdated = ({ listed, needs, pod }: Member) => listed?.name === "" && needs && !pod?.running;
  const inTheWay = ({ pod }: Member) => isShortOfNodes(state) && pod?.gated && pod.node;
  const { pod } =
    joinersOf(state).find((joiner) => !joiner.pod?.ending && (outdated(joiner) || inTheWay(joiner))) ?? {};
  if (!pod) return undefined;
  const message = `give ${pod.name} a new Pod`;
  return { kind: "delete", subjects: [podSubject(pod)], reason: progressReason(state), message };
}

/**
 * One membership change at a time, and only while every voter is healthy. etcd 3.6's `--max-learners` is not used,
 * because a member that later restarts with a lower value panics when it replays its log.
 */
export function addNextMember(state: ClusterState): Decision | undefined {
  const { quorum: via, members, voters } = state;
  if (!via || voters.length >= wantedMembers(state)) return undefined;
  const reason = progressReason(state);
  const learner = members.find(({ role }) => role === "learner");
  const joiners = joinersOf(state);
  const next = learner ?? joiners.find((joiner) => joiner.pod?.published && !joiner.needs && joiner.pod.atGate);
  if (!next) {
    const moving = voters.find(({ leaving }) => leaving);
    const unschedulable = joiners.find(({ pod }) => pod?.trouble?.reason === "Unschedulable")?.pod?.trouble;
    if (moving && unschedulable && !isSpreading(state))
      return blocked("NoRoomToMove", `${moving.name} must move, as ${moving.leaving}, but ${unschedulable.message}`);
    return joiners.length > 0 ? wait(reason, `waiting for the Pods of ${namesOf(joiners)}`) : undefined;
  }
  const down = allVoters(state).filter(({ healthy }) => !healthy);
  if (down.length > 0) return wait(reason, `${next.name} joins once ${namesOf(down)} is healthy or replaced`);
  if (!learner) {
    const role = joinsAsLearner(state) ? "learner" : "voter";
    const message = `add new member ${next.name} as a ${role}`;
    return {
      kind: "addMember",
      via,
      others: allVoters(state),
      peerURL: peerURL(state, next.name),
      role,
      reason,
      message,
      events: ["New Member Added"],
    };
  }
  if (!responds(state, learner) || !learner.id || learner.needs || learner.pod?.ending) {
    return wait(reason, `waiting for the learner ${learner.name} to start`, learner.pod?.trouble ? undefined : soon);
  }
  return { kind: "promote", via, id: learner.id, reason, message: `promote the learner ${learner.name}` };
}
