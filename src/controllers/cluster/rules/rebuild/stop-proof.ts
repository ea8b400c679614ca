/** Tells a member that has stopped from one that is only out of reach. */
import type { Reason } from "../../../../api/reasons.ts";
import type { Pod } from "../../../../framework/index.ts";
import { clusters } from "../../../shared/kinds.ts";
import { recoverMark } from "../../model/annotations.ts";
import { kubeletReportsStopped } from "../../model/pod-status.ts";
import type { Member, Observation } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/edits.ts";
import { checkPodOf, hasPassed, runChecks } from "./node-checks.ts";

export const vouchValue = ({ record }: Observation) => record.clusterID ?? "unknown";
export const isVouchedFor = (observation: Observation) =>
  observation.cluster.metadata.annotations?.[recoverMark] === vouchValue(observation);
export const howToVouch = (observation: Observation) =>
  `kubectl annotate --overwrite -n ${observation.namespace} etcdcluster ${observation.name} ${recoverMark}=${vouchValue(observation)}`;

/** With quorum back, the word is spent. Left in place, it would turn some later, passing outage into a rebuild. */
export function forgetVouching({ cluster, quorum }: Observation): Step | undefined {
  if (!quorum || cluster.metadata.annotations?.[recoverMark] === undefined) return undefined;
  const edits = [mergeEdit(clusters, cluster, { metadata: { annotations: { [recoverMark]: null } } })];
  return { kind: "patch", edits, reason: "Tidying", message: `remove the annotation ${recoverMark}` };
}

/** A finalizer, or a node that is silent, keeps a Pod's object after its grace period has ended. */
export const isPastGracePeriod = ({ metadata }: Pod, now: number) =>
  now > Date.parse(metadata.deletionTimestamp ?? "") + 3000;

/** A Pod that no node has taken says nothing of the one before it. */
const hasVanished = ({ pod }: Member, now: number) => !pod?.node || isPastGracePeriod(pod.object, now);

export function isProvenStopped(observation: Observation, member: Member): boolean {
  const { pod, role, name } = member;
  if (pod?.node && (kubeletReportsStopped(pod.object) || (role === "joiner" && pod.gated && !member.listed)))
    return true;
  if (!pod?.node && observation.reportedStopped.includes(name)) return true;
  return hasVanished(member, observation.now) && hasPassed(observation, "witness", member);
}

/** A kubelet that runs a witness has also seen the deletion of the member's Pod, and has acted on it. */
export function callWitnesses(observation: Observation, unproven: Member[], reason: Reason): Step | undefined {
  const vanished = unproven.filter((member) => hasVanished(member, observation.now));
  return runChecks(observation, "witness", vanished, reason);
}

const proofTakes = 20_000;

/** The `recover` annotation overrides a safety check, so the status offers it only once a wait has lasted this long. */
export const isOverdue = (since: string | undefined, now: number) => now - Date.parse(since ?? "") > proofTakes;

export function isProofOverdue(observation: Observation, member: Member): boolean {
  const witness = checkPodOf(observation, "witness", member);
  // With no node to ask, no proof will ever come.
  return !member.node || isOverdue(witness?.metadata.creationTimestamp, observation.now);
}
