/** Tells a member that has stopped from one that is only unreachable. The proof is its kubelet's report, a witness Pod
 * (see node-checks.ts), or a Node that was deleted or declared out of service. A person can override this with the
 * `recover` annotation.
 */
import type { Reason } from "../../../../api/reasons.ts";
import type { Pod } from "../../../../framework/index.ts";
import { recoverAnnotation } from "../../../../resources/cluster/annotations.ts";
import { kubeletReportsStopped } from "../../../../resources/cluster/pod-status.ts";
import { clusters } from "../../../../resources/kinds.ts";
import type { Observation } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { checkPodOf, hasPassed, runChecks } from "./node-checks.ts";

const recoverValue = ({ record }: Observation) => record.clusterID ?? "unknown";
export const isRecoveryConfirmed = (state: Observation) =>
  state.cluster.metadata.annotations?.[recoverAnnotation] === recoverValue(state);
export const confirmRecoveryCommand = (state: ClusterState) =>
  `kubectl annotate --overwrite -n ${state.namespace} etcdcluster ${state.name} ${recoverAnnotation}=${recoverValue(state)}`;

/**
 * Removes the `recover` annotation once quorum is back. If it stayed, it would turn a later, brief outage into a
 * rebuild.
 */
export function removeRecoverAnnotation({ cluster, stored, quorum }: ClusterState): Step | undefined {
  if (!quorum || stored.rebuild || cluster.metadata.annotations?.[recoverAnnotation] === undefined) return undefined;
  const edits = [mergeEdit(clusters, cluster, { metadata: { annotations: { [recoverAnnotation]: null } } })];
  return { kind: "patch", edits, reason: "Tidying", message: `remove the annotation ${recoverAnnotation}` };
}

/** A finalizer or an unreachable node keeps a Pod object in place after its grace period has ended. */
export const isPastGracePeriod = ({ metadata }: Pod, now: number) =>
  now > Date.parse(metadata.deletionTimestamp ?? "") + 3000;

/** An unscheduled Pod counts as absent, because it says nothing about whether the member's previous Pod has stopped. */
const hasVanished = ({ pod }: Member, now: number) => !pod?.node || isPastGracePeriod(pod.object, now);

export function isProvenStopped(state: ClusterState, member: Member): boolean {
  const { pod, role, name } = member;
  if (pod?.node && (kubeletReportsStopped(pod.object) || (role === "joiner" && pod.gated && !member.listed)))
    return true;
  if (!member.answer && state.shutDownNodes?.includes(member.node ?? "")) return true;
  if (!pod?.node && state.reportedStopped.includes(name)) return true;
  return hasVanished(member, state.now) && hasPassed(state, "witness", member);
}

/** A kubelet that runs a witness Pod has also seen the deletion of the member's Pod, and has acted on it. */
export function createWitnessPods(state: ClusterState, unproven: Member[], reason: Reason): Step | undefined {
  const vanished = unproven.filter((member) => hasVanished(member, state.now));
  return runChecks(state, "witness", vanished, reason);
}

const proofTakes = 20_000;

/** The `recover` annotation overrides a safety check, so the status offers it only once a wait has lasted this long. */
export const isOverdue = (since: string | undefined, now: number) => now - Date.parse(since ?? "") > proofTakes;

export function isProofOverdue(state: ClusterState, member: Member): boolean {
  const witness = checkPodOf(state, "witness", member);
  // With no node to ask, no proof will ever come.
  return !member.node || isOverdue(witness?.metadata.creationTimestamp, state.now);
}
