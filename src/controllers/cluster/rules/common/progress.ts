/** Says whether the cluster matches its spec, which change is under way, and whether that change has failed. */
import { explained, type Explanation, type Reason } from "../../../../api/reasons.ts";
import { defaultReplaceAfter } from "../../../../api/rebuild.ts";
import { milliseconds } from "../../../../api/units.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import { isFormed, needsReplacing } from "../../model/members.ts";
import { type ClusterState, type Member, underWay } from "../../model/state.ts";
import { waitsForCapacity } from "./scheduling.ts";

/** One more than `spec.size` while a member must be replaced, so that its successor joins before it is removed. */
export const wantedMembers = ({ shared, spec, voters }: ClusterState) =>
  shared?.size ?? spec.size + Number(voters.some(needsReplacing));

export const replaceAfter = ({ spec }: ClusterState) =>
  milliseconds(spec.recovery?.replaceAfter ?? defaultReplaceAfter);

const timeToStart = 60_000;

/** However short `replaceAfter` is, a new Pod gets time to start. Otherwise every replacement would be replaced too. */
export const isStarting = ({ pod }: Member) =>
  pod !== undefined && pod.age < timeToStart && !pod.serving && !pod.ending && !pod.trouble;

/** A crash-looping container looks fine between crashes, so the last crash counts until the member is healthy again. */
function failedRun({ pod, downSince }: Member): Explanation | undefined {
  const crash = pod?.lastCrash;
  return crash && downSince && crash.started >= Date.parse(downSince) ? crash.why : undefined;
}

/** Longer than a DNS answer is usually cached. */
const timeToConnect = 45_000;

/** Whether etcd has run for a long time without ever serving, as it does when its settings refuse everyone. */
export function isStuck(state: ClusterState, { name, pod, answer }: Member): boolean {
  const isBusy = underWay(state, "Defragmentation")?.subject === name || state.etcdReport.withoutLogin?.includes(name);
  return (
    Boolean(pod?.running && !pod.serving && !pod.ending && pod.uptime > timeToConnect) && !answer?.leaderID && !isBusy
  );
}

/** Without quorum every member looks stuck, and the loss of quorum is what to report. */
function neverHealthy(state: ClusterState, member: Member): Explanation | undefined {
  const { name, pod } = member;
  const passesProbe = pod && etcdContainer(pod.object)?.ready;
  if (!isStuck(state, member) || !(state.quorum ?? (state.record.founding && !passesProbe))) return undefined;
  const symptom = passesProbe ? "does not answer the operator" : "has not found a leader";
  return explained("NeverHealthy", `etcd runs in ${name}, but ${symptom}`);
}

export function troubleWith(state: ClusterState, member: Member): Explanation | undefined {
  const { healthy, pod } = member;
  if (healthy) return pod?.crashLoop;
  if (waitsForCapacity(state, member)) return undefined;
  return pod?.trouble ?? failedRun(member) ?? pod?.crashLoop ?? neverHealthy(state, member);
}

const retryRejectedAfter = 30_000;

/**
 * Whether an ended Pod is due for deletion. One that its node rejected is kept for a while, so that the status can say
 * why and retries are slow.
 */
export const hasEndedPod = ({ pod, needs }: Member) =>
  pod?.ending &&
  !pod.object.metadata.deletionTimestamp &&
  (!pod.trouble || needs !== undefined || pod.age > retryRejectedAfter);

export const isRolling = (state: ClusterState) =>
  !state.shared && state.voters.some(({ needs, leaving }) => needs && !leaving);

/** Finds the member at which a rollout has failed: it has the new settings and cannot run with them. */
export function rolloutFailure(state: ClusterState): Member | undefined {
  if (!isRolling(state)) return undefined;
  return state.members.find((member) => !member.needs && (member.pod ? troubleWith(state, member) : member.claim));
}

/** Whether the members are what the spec asks for, and all serve. */
export function isSettled(state: ClusterState): boolean {
  const { spec, members, unlisted, record } = state;
  if (state.shared) return false;
  if (closureOf(state)) return members.every(({ pod }) => !pod);
  const serving = members.every(
    ({ role, healthy, needs, pod }) => role === "voter" && healthy && !needs && pod?.ready && pod.inService,
  );
  const leftOver = unlisted.pods.some(({ object }) => annotationOf(object, "clusterID") === record.clusterID);
  return members.length === spec.size && serving && !leftOver && !state.target.next;
}

export const withoutClaims = ({ voters }: ClusterState) =>
  voters.filter(({ pod, claim }) => pod && !pod.ending && !(claim && pod.usesClaim));

/** The reason under which ordinary steps are reported. */
export function progressReason(state: ClusterState): Reason {
  const { procedures, voters, stored, quorum, now } = state;
  const stated = procedures.find(({ reason }) => reason)?.reason;
  if (stated) return stated;
  if (!isFormed(state)) return "Creating";
  if (!voters.every(({ healthy }) => healthy)) return quorum ? "WaitingForMember" : "Recovering";
  const sinceDefragmentation = now - Date.parse(stored.maintenance?.defragmented?.at(-1)?.time ?? "");
  return sinceDefragmentation < 10_000 ? "Defragmenting" : "WaitingForMember";
}

/** Whether the members are stopped, or being stopped, for `spec.hibernated`. */
const hibernates = ({ holds }: ClusterState) => holds.some(({ name }) => name === "Hibernation");

/** Says why the cluster takes no clients, if that is on purpose. */
export function closureOf(state: ClusterState): Explanation | undefined {
  const { reason } = underWay(state, "Site") ?? {};
  const hold = state.holds.find(({ name }) => name === "Site");
  if (reason && hold) return { reason, message: hold.while };
  return hibernates(state) ? { reason: "Hibernated", message: "spec.hibernated is set" } : undefined;
}

/** The release that the members are moving to, if any. */
export function versionUnderWay({ target, voters }: ClusterState): string | undefined {
  const isBehind = ({ pod, needs }: Member) =>
    pod && ((needs && annotationOf(pod.object, "version") !== target.version) || pod.restarting);
  return target.next ?? (!target.refusal && voters.some(isBehind) ? target.version : undefined);
}
