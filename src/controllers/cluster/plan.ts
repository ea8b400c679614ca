/** Decides what to do next by running the rules that nothing holds back. The same state always gives the same plan. */
import { procedures } from "./holds.ts";
import { type Effect, effects, heldBy } from "./model/effects.ts";
import { anyoneServes } from "./model/members.ts";
import type { Rules } from "./model/procedure.ts";
import { type ClusterState, type Rule, underWay } from "./model/state.ts";
import type { Decision } from "./model/steps.ts";
import { copyProcedureRecords, holdsOn } from "./procedure-records.ts";
import { awaitAuthentication, reconcileAuth, reconcileLogins } from "./rules/auth/auth.ts";
import { reconcileTokenKey } from "./rules/auth/token-key.ts";
import { avoidSlowMember } from "./rules/health/slow.ts";
import { handleCorruption } from "./rules/maintenance/corruption.ts";
import { disarmAfterReplacement, replaceOutvoted } from "./rules/maintenance/outvoted.ts";
import { addNextMember, correctJoiner, planJoiners } from "./rules/members/add.ts";
import { serve } from "./rules/members/client-service.ts";
import { clearEndedPods, createClaims, createPods } from "./rules/members/create-pods.ts";
import { reconcileImageChecks } from "./rules/members/image-check.ts";
import { moveLeaderOnRequest } from "./rules/members/move-leader.ts";
import { removeLost } from "./rules/members/remove-lost.ts";
import { beginMove, endMove } from "./rules/members/spread.ts";
import { openGates, remindKubelets } from "./rules/members/start-pods.ts";
import { stopNextVoter } from "./rules/members/stop-voter.ts";
import { deleteStrays, freeNodeForVoter } from "./rules/members/strays.ts";
import { reconcileWalClaims, resizeClaims } from "./rules/objects/claims.ts";
import { reconcileDisruptionBudget } from "./rules/objects/disruption-budget.ts";
import { deleteMemberServices, numberMembers } from "./rules/objects/member-services.ts";
import { annotateIdentity, applyPodMetadata } from "./rules/objects/metadata.ts";
import { reconcileNetworkPolicy } from "./rules/objects/network-policy.ts";
import { reconcileSentinels } from "./rules/objects/sentinels.ts";
import { reconcileServices } from "./rules/objects/services.ts";
import { compactEarly, noteFreedSpace } from "./rules/space/early-compaction.ts";
import { growQuota, raiseDefaultQuota } from "./rules/space/raise-quota.ts";
import { reconcileCertificates } from "./rules/tls/certificates.ts";
import { reconcileSigner } from "./rules/tls/signer.ts";

/** The rules that belong to no procedure, by their effect. holds.ts says when each effect is allowed. */
const ordinaryRules: Rules = {
  keepRecords: [copyProcedureRecords],
  supportingObjects: [
    reconcileCertificates,
    reconcileTokenKey,
    reconcileSigner,
    reconcileServices,
    numberMembers,
    reconcileNetworkPolicy,
    (state) => reconcileWalClaims(state, state.members),
    annotateIdentity,
    remindKubelets,
  ],
  disruptionBudget: [reconcileDisruptionBudget],
  checkData: [handleCorruption, disarmAfterReplacement, avoidSlowMember],
  // A cluster that is restored or woken may have logins that have ended, and those go before any client comes.
  changeUsers: [reconcileAuth, (state) => (anyoneServes(state) ? undefined : reconcileLogins(state))],
  startMembers: [
    clearEndedPods,
    correctJoiner,
    freeNodeForVoter,
    createClaims,
    createPods,
    openGates,
    (state) => awaitAuthentication(state) ?? serve(state),
  ],
  compactHistory: [noteFreedSpace, compactEarly],
  removeLostMembers: [removeLost, deleteStrays],
  addMembers: [replaceOutvoted, endMove, planJoiners, addNextMember],
  stopVoters: [
    reconcileImageChecks,
    stopNextVoter,
    ({ postponed }) => postponed,
    raiseDefaultQuota,
    growQuota,
    beginMove,
  ],
  housekeeping: [moveLeaderOnRequest, applyPodMetadata, resizeClaims, reconcileSentinels, deleteMemberServices],
  changeLogins: [reconcileLogins],
};

/** The rules of the procedures' present phases that have this effect. */
const stepsOfProcedures = (state: ClusterState, effect: Effect) =>
  procedures.flatMap((procedure): Rule[] => {
    const phase = underWay(state, procedure.name)?.phase;
    return phase && !heldBy(holdsOn(state, procedure), effect) ? (procedure.steps?.(phase)[effect] ?? []) : [];
  });

/** Turns down the requests that a procedure under way refuses. */
export const refusedRequests = (state: ClusterState) =>
  procedures.flatMap((procedure) => {
    const hold = underWay(state, procedure.name) && heldBy(holdsOn(state, procedure), procedure.effect);
    const advice = hold?.refuses?.[procedure.effect];
    return (advice && procedure.refuse?.(state, `that is not possible while ${hold.while}; ${advice}`)) || [];
  });

const otherRules = (state: ClusterState, effect: Effect) =>
  heldBy(state, effect)
    ? []
    : [...procedures.map(({ rules }) => rules), ordinaryRules].flatMap((all) => all?.[effect] ?? []);

/**
 * Every rule's decision, most urgent first. The first step that is not refused is taken, and then the cluster is
 * observed anew. So each rule must be safe by itself, and one that waits holds up only its own concern.
 */
export function plan(state: ClusterState): Decision[] {
  const rules = effects.flatMap((effect) => [...stepsOfProcedures(state, effect), ...otherRules(state, effect)]);
  return [...refusedRequests(state), ...rules.flatMap((rule) => rule(state) ?? [])];
}
