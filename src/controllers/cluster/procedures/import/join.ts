/** Begins an import, and keeps the source's members in the majority until the cutover. */
import { isDeepStrictEqual } from "node:util";
import { explained } from "../../../../api/reasons.ts";
import { clientServiceName } from "../../../../resources/cluster/addresses.ts";
import { hasEnded, troubleOf } from "../../../../resources/cluster/pod-status.ts";
import { pods } from "../../../../runtime/kube/resources.ts";
import { gatewayCommand, gatewayPod, isGatewayOutdated } from "../../manifests/gateway.ts";
import { isGatewayReady, responds } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, wait, type Wait } from "../../model/steps.ts";
import { progressReason, wantedMembers } from "../../rules/common/progress.ts";
import { mayRemove } from "../../rules/common/quorum.ts";
import { addNextMember, planJoiners } from "../../rules/members/add.ts";
import { removal } from "../../rules/members/stop-voter.ts";
import { isServing } from "../../rules/members/voters-to-stop.ts";
import { isNew } from "../founding/procedure.ts";
import { takeOverAuthorities } from "./authorities.ts";
import { checkOtherImports, checkRelease, checkSourceTokens, importProblem } from "./checks.ts";
import { awaitSourceConnections } from "./connections.ts";
import { copySource } from "./copy.ts";
import { importFinalizerStep } from "./record.ts";
import { cutoverProblem, isCuttingOver, lockOutProblem, sourceVoters, votersAllowed } from "./source.ts";

const checkAgainAfter = 5000;

/** Takes the place of a new cluster's bootstrap. */
export function beginImport(state: ClusterState): Decision | undefined {
  const { source, spec } = state;
  if (!source || !spec.import || !isNew(state)) return undefined;
  const authorities = takeOverAuthorities(state);
  if (authorities) return authorities;
  const problem = importProblem(state, source);
  if (problem) return blocked(problem.reason, problem.message, checkAgainAfter);
  if (spec.import?.method === "Copy") return copySource(state, source);
  return {
    ...importFinalizerStep(state, true),
    reason: "Importing",
    message: `begin to join ${namesOf(source.members)}`,
  };
}

/**
 * Why no member may be added or promoted now. The spec may have changed since the checks passed: a newer minor version,
 * for one, would upgrade the source.
 */
function joinProblem(state: ClusterState): Wait | undefined {
  const { source, members, voters, spec } = state;
  if (spec.import?.method === "Copy" && voters.length === 0) {
    const message = "the import began by joining; to copy instead, delete the EtcdCluster and apply it again";
    return blocked("SourceUnsuitable", message, checkAgainAfter);
  }
  const isFirst = members.every(({ role }) => role === "joiner");
  const problem =
    source &&
    (checkOtherImports(state, source) ?? checkRelease(state, source) ?? (isFirst && checkSourceTokens(state, source)));
  return problem ? blocked(problem.reason, problem.message, checkAgainAfter) : undefined;
}

/** k3s and RKE2 promote every learner. Beside a source of one, that member would then be needed for quorum. */
export const mayHaveNoMember = (state: ClusterState) =>
  Boolean(state.stored.import?.promotesLearners) && votersAllowed(state) === 0;

/** A learner is promoted only while the source's members stay a majority, and once they can reach it. */
function addToSource(state: ClusterState): Decision | undefined {
  const next = addNextMember(state);
  const learner = state.members.find(({ role }) => role === "learner");
  if (next?.kind !== "promote" || !learner) return next;
  return state.voters.length < votersAllowed(state) ? (awaitSourceConnections(state, learner) ?? next) : undefined;
}

/** Members may still be planned and dropped while a problem keeps them from joining. */
export function join(state: ClusterState): Decision[] {
  // No roster is stored until it is known whose data the PVCs hold.
  if (state.identity.problem) return [blocked(state.identity.problem.reason, state.identity.problem.message)];
  if (mayHaveNoMember(state)) return [];
  const problem = joinProblem(state);
  return [problem, planJoiners(state), problem ? undefined : addToSource(state)].filter((each) => each !== undefined);
}

/** Removes one of the cluster's own members, after handing its leadership to one of the source's. */
export function leaveSource(state: ClusterState, members: Member[], why: string): Step | undefined {
  const member = members.find(({ healthy }) => !healthy) ?? members.find(({ leader }) => !leader) ?? members[0];
  const heir = sourceVoters(state).find(({ healthy }) => healthy);
  if (member?.leader && heir?.id) {
    const message = `move leadership from ${member.name} to ${heir.name}`;
    return { kind: "moveLeader", via: member, id: heir.id, reason: progressReason(state), message };
  }
  return member && mayRemove(state, member) ? removal(state, member, why) : undefined;
}

/**
 * Removes a voter when the source has shrunk. The last one stays, because the source may be on its way out, and that
 * member would then have the only copy of the data.
 */
export function yieldMajority(state: ClusterState): Decision | undefined {
  const allowed = mayHaveNoMember(state) ? 0 : wantedMembers(state);
  if (isCuttingOver(state) || sourceVoters(state).length === 0 || state.voters.length <= allowed) return undefined;
  return leaveSource(state, state.voters, "the source's members must stay a majority");
}

export function reconcileGateway(state: ClusterState): Step | undefined {
  const { gateway, voters, canBuildPods } = state;
  const reason = progressReason(state);
  const addresses = sourceVoters(state).flatMap(({ answer }) => answer?.endpoint.address ?? []);
  if (!gateway) {
    const isNeeded = voters.length === 0 && votersAllowed(state) === 0 && addresses.length > 0 && canBuildPods;
    const subjects = isNeeded ? [{ resource: pods, object: gatewayPod(state, addresses) }] : [];
    return isNeeded
      ? { kind: "create", subjects, reason, message: "pass the client Service on to the source" }
      : undefined;
  }
  const { command } = gateway.spec?.containers.find(({ name }) => name === "gateway") ?? {};
  const hasMoved = addresses.length > 0 && !isDeepStrictEqual(command, gatewayCommand(addresses));
  const isReplaced = voters.some(({ pod }) => pod?.inService) && !mayHaveNoMember(state);
  const isCorrected = gatewayFailure(state) && isGatewayOutdated(state);
  return isReplaced || hasEnded(gateway) || hasMoved || isCorrected ? deleteGateway(state) : undefined;
}

export function deleteGateway(state: ClusterState): Step | undefined {
  const { gateway } = state;
  if (!gateway || gateway.metadata.deletionTimestamp) return undefined;
  const subjects = [{ resource: pods, object: gateway }];
  return { kind: "delete", subjects, reason: progressReason(state), message: "delete the gateway to the source" };
}

function gatewayFailure({ gateway, now }: ClusterState): Wait | undefined {
  const trouble = gateway && troubleOf(gateway, now);
  return trouble && blocked(trouble.reason, trouble.message);
}

/** Release 1.1.0 began imports without comparing the kinds of token. */
export function reportMixedTokens(state: ClusterState): Wait | undefined {
  const { source, members, sourceSetup } = state;
  const hasJoined = members.some(({ role }) => role !== "joiner");
  if (!source || !hasJoined || isCuttingOver(state) || !checkSourceTokens(state, source)) return undefined;
  const problem = `the source issues ${sourceSetup?.tokens} tokens and the new members do not, so each login leaves a token that can be guessed`;
  return blocked("MixedTokens", explained("MixedTokens", problem).message, checkAgainAfter);
}

/** Says that clients can move, or why the source is not as it should be. */
export function awaitCutover(state: ClusterState): Wait | undefined {
  const { name, spec, quorum, source, members, voters } = state;
  if (!quorum || !source) return undefined;
  const unmet = cutoverProblem(state);
  const isHeld = spec.import?.cutover && !isCuttingOver(state);
  const problem = checkOtherImports(state, source) ?? (isHeld ? unmet : lockOutProblem(state));
  if (problem) return blocked(problem.reason, problem.message, checkAgainAfter);
  if (isCuttingOver(state)) return undefined;
  const down = sourceVoters(state).filter(({ healthy }) => !healthy);
  if (down.length > 0) {
    const { reason, message } = source.problem ?? { reason: "SourceUnhealthy" as const, message: "repair the source" };
    return blocked(reason, `the source's members ${namesOf(down)} are not healthy: ${message}`, 1000);
  }
  const [learner] = members.filter(({ role }) => role === "learner");
  const hasCopy = mayHaveNoMember(state) || (learner && responds(state, learner));
  const hasJoined =
    voters.length > 0
      ? !mayHaveNoMember(state) &&
        members.length === wantedMembers(state) &&
        members.every((member) => isServing(state, member))
      : votersAllowed(state) === 0 && hasCopy && isGatewayReady(state);
  if (!hasJoined) return gatewayFailure(state);
  const message = [
    voters.length >= sourceVoters(state).length && "the source no longer has quorum by itself",
    mayHaveNoMember(state) && "the source promotes learners by itself, so no member joins before the cutover",
    `move the clients to the Service ${clientServiceName(name)}, and then set spec.import.cutover to true`,
    unmet && `but as the spec stands, ${unmet.message}`,
  ].filter(Boolean);
  return (learner && awaitSourceConnections(state, learner)) ?? wait("AwaitingCutover", message.join("; "), 3000);
}
