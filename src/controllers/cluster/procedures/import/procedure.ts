/** Takes over the data of an etcd that runs elsewhere, by joining it and then removing its members. */
import type { Condition } from "../../../../api/kind.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { isImporting, podsOf } from "../../model/members.ts";
import { condition, type Outage, type Procedure, type Rules } from "../../model/procedure.ts";
import type { Assessed, ClusterState } from "../../model/state.ts";
import { type Decision, wait } from "../../model/steps.ts";
import { progressReason } from "../../rules/common/progress.ts";
import { targetOf } from "../../rules/edits/version.ts";
import { stopNextVoter } from "../../rules/members/stop-voter.ts";
import { backOut } from "./back-out.ts";
import { reportRefusedJoin } from "./connections.ts";
import { cutOver, finishImport, oldMembersToStop } from "./cutover.ts";
import { awaitCutover, beginImport, join, reconcileGateway, reportMixedTokens, yieldMajority } from "./join.ts";
import { endOnceRebuilt, recoverWithoutSource, reportLostSource } from "./lost-source.ts";
import { recordImport } from "./record.ts";
import { keepRootPassword } from "./root-password.ts";
import { isCuttingOver, sourceVersion, sourceVoters, votersAllowed } from "./source.ts";

/** The source's clients may rely on its history, and a lower quota on one member would make it read-only. */
function followSource(state: Assessed): Partial<Assessed> {
  const { spec, source, stored, identity } = state;
  // An import that allows no voter yet still has a learner, so that the data is there before the cutover.
  const size = Math.max(1, votersAllowed(state));
  const shared = isImporting(state) ? { otherVoters: sourceVoters(state), size } : undefined;
  if (!source) return { shared };
  const defaults = { compacts: undefined, defaultQuota: source.details?.quota ?? stored.defaultQuota };
  const record = { ...state.record, ...(!identity.problem && defaults) };
  const images = { ...state.images, etcdVersion: sourceVersion(source) ?? state.images?.etcdVersion };
  return { shared, record, target: targetOf(spec, record, podsOf(state), images) };
}

function phaseOf(state: ClusterState): string | undefined {
  const { cluster, stored } = state;
  if (cluster.metadata.deletionTimestamp) return "BackingOut";
  if (!isImporting(state)) return undefined;
  if (stored.rebuild?.cause === "LostQuorum") return "Recovering";
  if (stored.import?.removed) return "RemovingSource";
  return isCuttingOver(state) ? "CuttingOver" : "Joining";
}

const awaitSource = (state: ClusterState) =>
  state.quorum ? undefined : wait(progressReason(state), "waiting for the source to answer");

/** An import holds rollouts back, but quorum may depend on a voter that cannot run until it gets a corrected spec. */
const repairVoter = (state: ClusterState) => (state.quorum ? undefined : stopNextVoter(state));

function steps(phase: string): Rules {
  const keepRecords = [recordImport];
  if (phase === "BackingOut") return { keepRecords, removeLostMembers: [backOut] };
  if (phase === "Recovering") return { keepRecords, supportingObjects: [endOnceRebuilt] };
  return {
    keepRecords,
    recoverQuorum: [recoverWithoutSource],
    removeLostMembers: [yieldMajority, reconcileGateway, reportRefusedJoin],
    addMembers: [join],
    stopVoters: [finishImport, cutOver, repairVoter],
    housekeeping: [awaitCutover, reportMixedTokens, reportLostSource, awaitSource],
  };
}

function outage(state: ClusterState): Outage | undefined {
  if (!isImporting(state)) return undefined;
  const fault = state.source?.problem ?? { reason: "SourceUnhealthy", message: "the source has no quorum" };
  return { ...fault, fault, certain: fault.reason === "SourceUnhealthy" || state.voters.length > 0 };
}

/** The step that an import is at or, afterwards, which old members to stop. */
function conditions(state: ClusterState, decisions: Decision[], fault?: Explanation): Condition[] {
  const toStop = oldMembersToStop(state);
  if (!isImporting(state)) {
    if (state.source) return [condition("Importing", true, fault ?? { reason: "Importing" })];
    return state.spec.import && toStop ? [condition("Importing", false, { reason: "Imported", message: toStop })] : [];
  }
  const ready = decisions.find(({ reason }) => reason === "AwaitingCutover" || reason === "BackingOut");
  return [condition("Importing", true, ready ?? fault ?? { reason: progressReason(state), message: toStop })];
}

export const importing: Procedure = {
  name: "Import",
  title: "the import",
  effect: "addMembers",
  assess: followSource,
  progress(state) {
    const phase = phaseOf(state);
    return phase ? { phase, reason: isCuttingOver(state) ? "CuttingOver" : "Importing" } : undefined;
  },
  resume: ({ phase }) => ({ import: { joined: true, ...(phase === "RemovingSource" && { removed: [] }) } }),
  rules: { supportingObjects: [keepRootPassword], addMembers: [beginImport] },
  steps,
  outage,
  conditions,
  forecast: (state) =>
    isImporting(state) && state.spec.import?.cutover
      ? { inPlace: ["remove the source's members, which cannot be undone"] }
      : undefined,
};
