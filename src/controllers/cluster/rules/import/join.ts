/** Begins an import, and keeps the source's members in the majority until the cutover. */
import { isDeepStrictEqual } from "node:util";
import { importFinalizer } from "../../../../api/import.ts";
import { pods } from "../../../../runtime/kube/resources.ts";
import { clusters } from "../../../shared/kinds.ts";
import { gatewayCommand, gatewayPod } from "../../manifests/gateway.ts";
import { clientServiceName } from "../../model/addresses.ts";
import { responds } from "../../model/members.ts";
import { hasEnded, troubleOf } from "../../model/pod-status.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, wait, type Wait } from "../../model/steps.ts";
import { mergeEdit } from "../common/edits.ts";
import { progressReason, wantedMembers } from "../common/progress.ts";
import { mayRemove } from "../common/quorum.ts";
import { isCuttingOver, isGatewayReady, sourceVoters, votersAllowed } from "../common/source.ts";
import { removal } from "../members/stop-voter.ts";
import { isServing } from "../members/voters-to-stop.ts";
import { importProblem, checkRelease } from "./checks.ts";
import { awaitSourceConnections } from "./connections.ts";
import { copySource } from "./copy.ts";

const checkAgainAfter = 5000;

export function importFinalizerStep({ cluster }: ClusterState, present: boolean) {
  const { finalizers = [], resourceVersion } = cluster.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== importFinalizer);
  const metadata = { resourceVersion, finalizers: present ? [...others, importFinalizer] : others };
  return { kind: "patch" as const, edits: [mergeEdit(clusters, cluster, { metadata })] };
}

/** Takes the place of a new cluster's bootstrap. */
export function beginImport(state: ClusterState): Decision | undefined {
  const { source, spec } = state;
  if (!source) return undefined;
  const problem = importProblem(state, source);
  if (problem) return blocked(problem.reason, problem.message, checkAgainAfter);
  if (spec.import?.method === "Copy") return copySource(state, source);
  return {
    ...importFinalizerStep(state, true),
    reason: "Importing",
    message: `begin to join ${namesOf(source.members)}`,
  };
}

/** Adding members stops if the spec's version was changed, since a newer minor version would upgrade the source. */
export function releaseProblem(state: ClusterState): Wait | undefined {
  const problem = state.source && checkRelease(state, state.source);
  return problem && blocked(problem.reason, problem.message, checkAgainAfter);
}

/**
 * Removes a voter when the source has shrunk. The last one stays, because the source may be on its way out, and that
 * member would then have the only copy of the data.
 */
export function yieldMajority(state: ClusterState): Decision | undefined {
  const { voters } = state;
  if (isCuttingOver(state) || sourceVoters(state).length === 0 || voters.length <= wantedMembers(state))
    return undefined;
  const member = voters.find(({ healthy }) => !healthy) ?? voters.find(({ leader }) => !leader);
  return member && mayRemove(state, member)
    ? removal(state, member, "the source's members must stay a majority")
    : undefined;
}

export function reconcileGateway(state: ClusterState): Step | undefined {
  const { gateway, voters, blockers } = state;
  const reason = progressReason(state);
  const addresses = sourceVoters(state).flatMap(({ answer }) => answer?.endpoint.address ?? []);
  if (!gateway) {
    const isNeeded = voters.length === 0 && votersAllowed(state) === 0 && addresses.length > 0 && !blockers.newPods;
    const subjects = isNeeded ? [{ resource: pods, object: gatewayPod(state, addresses) }] : [];
    return isNeeded
      ? { kind: "create", subjects, reason, message: "pass the client Service on to the source" }
      : undefined;
  }
  const { command } = gateway.spec?.containers.find(({ name }) => name === "gateway") ?? {};
  const hasMoved = addresses.length > 0 && !isDeepStrictEqual(command, gatewayCommand(addresses));
  const isSpent = voters.some(({ pod }) => pod?.inService) || hasEnded(gateway) || hasMoved;
  if (!isSpent || gateway.metadata.deletionTimestamp) return undefined;
  return {
    kind: "delete",
    subjects: [{ resource: pods, object: gateway }],
    reason,
    message: "delete the gateway to the source",
  };
}

function gatewayFailure({ gateway, now }: ClusterState): Wait | undefined {
  const trouble = gateway && troubleOf(gateway, now);
  return trouble && blocked(trouble.reason, trouble.message);
}

/** Says that clients can move, or why the source is not as it should be. */
export function awaitCutover(state: ClusterState): Wait | undefined {
  const { name, quorum, source, members, voters } = state;
  if (!quorum) return undefined;
  const down = sourceVoters(state).filter(({ healthy }) => !healthy);
  if (isCuttingOver(state)) return undefined;
  if (down.length > 0) {
    const { reason, message } = source?.problem ?? { reason: "SourceUnhealthy" as const, message: "repair the source" };
    return blocked(reason, `the source's members ${namesOf(down)} are not healthy: ${message}`, 1000);
  }
  const [learner] = members.filter(({ role }) => role === "learner");
  const hasJoined =
    voters.length > 0
      ? members.length === wantedMembers(state) && members.every((member) => isServing(state, member))
      : votersAllowed(state) === 0 && learner && responds(state, learner) && isGatewayReady(state);
  if (!hasJoined) return gatewayFailure(state);
  const next = `move the clients to the Service ${clientServiceName(name)}, and then set spec.import.cutover to true`;
  const minority =
    voters.length >= sourceVoters(state).length ? "the source has shrunk, and no longer has quorum by itself; " : "";
  return (learner && awaitSourceConnections(state, learner)) ?? wait("AwaitingCutover", minority + next, 3000);
}
