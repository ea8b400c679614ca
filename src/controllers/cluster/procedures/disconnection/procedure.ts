/**
 * Restarts a member that is cut off or slow, because leaving the client Service closes no connection. The watchers of a
 * member that is cut off would otherwise hear nothing, and get no error. All of its state is on the member's Pod.
 */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { isCutOff } from "../../model/members.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { Procedure } from "../../model/procedure.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, wait } from "../../model/steps.ts";
import { isAvoided, slownessOf } from "../../rules/common/member-health.ts";
import { annotate } from "../../rules/common/patches.ts";
import { canSpare } from "../../rules/common/quorum.ts";
import { containerName, hasRoomForContainer, sendSignal, signalStage } from "../../rules/common/signal.ts";
import { isServing } from "../../rules/members/voters-to-stop.ts";

const reason = "Disconnecting";

/** Longer than an election takes. */
const leastTimeCutOff = 4000;
const restartsWithin = 60_000;
/** A reader that has stalled must not keep clients on a slow member for ever. */
const longestWaitForSnapshot = 1_800_000;
const betweenRestarts = { cutOff: 600_000, slow: 3_600_000 };

/** The containers' names end in the time, and so sort by it. */
const wasDisconnectedSince = (pod: MemberPod | undefined, time: number) =>
  pod?.object.spec?.ephemeralContainers?.some(
    ({ name }) => name.startsWith("disconnect-") && name >= containerName("disconnect", timestamp(time)),
  );

function strandsWatchers(state: ClusterState, member: Member): boolean {
  const { spec, maintenance, now } = state;
  return (
    spec.maintenance?.cutOffMembers?.enabled !== false &&
    isCutOff(state, member) &&
    now - Date.parse(member.downSince ?? "") >= leastTimeCutOff &&
    Boolean(maintenance?.scraped?.get(member.name)?.watchers) &&
    !wasDisconnectedSince(member.pod, now - betweenRestarts.cutOff)
  );
}

/** A client that overloads one member would overload the next, so the pause applies to the whole cluster. */
function slowsClients(state: ClusterState, member: Member): boolean {
  const { voters, now } = state;
  const { pod, healthy, leader } = member;
  return (
    isAvoided(state, member) &&
    healthy &&
    !leader &&
    state.procedures.length === 0 &&
    !pod?.serving &&
    !pod?.inService &&
    !wasDisconnectedSince(pod, pastTime(slownessOf(member)?.since, now)) &&
    voters.every((voter) => isServing(state, voter) && !wasDisconnectedSince(voter.pod, now - betweenRestarts.slow))
  );
}

/** A restart would fail the backup that is reading it. */
const sendsSnapshot = ({ maintenance, now }: ClusterState, member: Member) =>
  maintenance?.scraped?.get(member.name)?.sendsSnapshot &&
  now - pastTime(slownessOf(member)?.since, now) < longestWaitForSnapshot;

/** A Pod of the CoreOS operator never restarts its container. */
function begin(state: ClusterState): Decision | undefined {
  const member = state.voters.find((voter) => strandsWatchers(state, voter) || slowsClients(state, voter));
  const pod = member?.pod;
  if (!member || !pod?.start || pod.restarting || !hasRoomForContainer(pod) || !canSpare(state, member))
    return undefined;
  if (member.healthy && sendsSnapshot(state, member))
    return wait(reason, `waiting for a snapshot of ${member.name} to be read before restarting it`, 5000);
  const edits = [annotate(pod, { [annotationKeys.disconnect]: timestamp(state.now) })];
  return { kind: "patch", edits, reason, message: `prepare to restart ${pod.name}` };
}

const subjectOf = ({ members }: ClusterState) =>
  members.find(({ pod }) => pod && !pod.ending && annotationOf(pod.object, "disconnect"));

function proceed(state: ClusterState): Decision | Decision[] | undefined {
  const member = subjectOf(state);
  if (!member?.pod) return undefined;
  const { pod, name, healthy } = member;
  const since = annotationOf(pod.object, "disconnect") ?? "";
  const container = containerName("disconnect", since);
  const stage = signalStage(pod, container);
  const isOverdue = state.now - pastTime(since, state.now) > restartsWithin;
  const isCalledOff = !stage && (!canSpare(state, member) || (healthy && !isAvoided(state, member)));
  if (isOverdue || isCalledOff || stage === "Restarted" || stage === "Failed") {
    const edits = [annotate(pod, { [annotationKeys.disconnect]: null })];
    return { kind: "patch", edits, reason, message: `note that ${name} is no longer to be restarted` };
  }
  // etcd still answers for some seconds after the signal, so no other voter may be stopped on the strength of that.
  const stopping = wait(reason, `waiting for ${name} to restart`, 1000);
  if (stage) return stopping;
  const message = `restart ${name}, which is ${healthy ? "slow" : "cut off from its peers"}, to close its clients' connections`;
  const edits = [sendSignal(state, pod, container, "disconnect")];
  return [{ kind: "patch", edits, reason, message, events: ["Clients Disconnected"] }, stopping];
}

export const disconnection: Procedure = {
  name: "Disconnection",
  title: "the restart of a sick member",
  effect: "checkData",
  progress(state) {
    const member = subjectOf(state);
    return member && { phase: reason, reason, subject: member.name };
  },
  rules: { stopVoters: [begin] },
  steps: () => ({ supportingObjects: [proceed] }),
};
