/**
 * Lets one of several sites serve, and moves that role between them. The sites share only the store. Its records say
 * which site may serve in which term, and a site's data belongs to the one term that its PVCs are annotated with.
 */
import type { Reason } from "../../../../api/reasons.ts";
import { podsOf } from "../../model/members.ts";
import type { Procedure, Progress, Rules } from "../../model/procedure.ts";
import { type ClusterState, type Rule, underWay } from "../../model/state.ts";
import { reconcileServices } from "../../rules/objects/services.ts";
import { abandon } from "../rebuild/phase.ts";
import { beginHandover, handOver, reopen } from "./hand-over.ts";
import { awaitStore, keepMembership, recordTerm } from "./membership.ts";
import { assessSite, observeSite } from "./observe.ts";
import { dropPreload } from "./preload.ts";
import { siteConditions } from "./report.ts";
import { copySecrets } from "./standby.ts";
import { fencesOf, hasData, isReplaced, type SiteRule, type Standing, standingOf } from "./standing.ts";
import { stepDown } from "./step-down.ts";
import {
  awaitsData,
  giveData,
  isPromotionAsked,
  isUnwanted,
  promote,
  recordStart,
  removeAnnotation,
  reportFailure,
  standBy,
} from "./take-over.ts";

const ofSite =
  (rule: SiteRule): Rule =>
  (state) =>
    state.record.site && rule(state, standingOf(state, state.record.site));

const switching = (phase: string): Progress => ({ phase, reason: "SwitchingOver" });

const lacksWayToStore: Reason[] = ["BackupNotFound", "SecretMissing", "SiteBackupUnfit"];

/** The primary is in no phase while it serves. It waits for the store only to start, and only until that has failed. */
function progressOfPrimary(state: ClusterState, standing: Standing): Progress | undefined {
  const { sites, stored } = state;
  const { site, last } = standing;
  if (isReplaced(standing)) return { phase: "SteppingDown", reason: "Replaced" };
  if (site.handover) return switching(site.handover.snapshot ? "Stopping" : "Saving");
  if (fencesOf(state).length > 0) return switching("Reopening");
  // A cluster that was created again may be from a manifest that is older than a failover, and than its EtcdBackup.
  const isUntried = !sites?.problem || (!site.primary && lacksWayToStore.includes(sites.problem.reason));
  const isUnread = sites && !sites.view && isUntried && podsOf(state).length === 0;
  const isUnconfirmed = !hasData(state) && !stored.rebuild && last?.term !== site.term;
  return isUnread || isUnconfirmed ? { phase: "Checking", reason: "JoiningSites" } : undefined;
}

function progressOfStandby(state: ClusterState, standing: Standing): Progress {
  const { spec, tls, stored, sites } = state;
  const { rebuild } = stored;
  if (rebuild?.phase === "Abandoning") return switching("Restoring");
  const lacksCA = spec.TLS?.auto ? !tls.auto?.authorities : spec.TLS?.static && !tls.complete && !sites?.view?.copy;
  if (lacksCA) return { phase: "AwaitingCA", reason: "Standby", isComplete: true };
  if (!rebuild || isUnwanted(state, standing, rebuild))
    return { phase: "Standby", reason: "Standby", isComplete: true };
  if (rebuild.phase === "Stopping") return switching("Starting");
  return switching(awaitsData(state) ? "Prepared" : "Restoring");
}

const refuseRestore: SiteRule = ({ stored: { rebuild } }, { site }) =>
  rebuild && !rebuild.takeover
    ? abandon(rebuild, `this site is a standby; restore at the primary, ${site.primary}`)
    : undefined;

const asStandby = (rule?: SiteRule): Rules => ({
  supportingObjects: [copySecrets],
  replaceData: [reportFailure, refuseRestore, promote, rule].flatMap((each) => (each ? ofSite(each) : [])),
});

const steps: Record<string, Rules> = {
  Checking: { stopCluster: [(state) => ofSite(recordTerm)(state) ?? awaitStore(state)] },
  Saving: { stopCluster: [ofSite(handOver)] },
  Stopping: { stopCluster: [ofSite(handOver)] },
  Reopening: { stopCluster: [ofSite(reopen)] },
  SteppingDown: { stopCluster: [ofSite(stepDown)] },
  AwaitingCA: { ...asStandby(standBy), supportingObjects: [copySecrets, reconcileServices] },
  Standby: asStandby(standBy),
  Restoring: asStandby(),
  Prepared: asStandby(giveData),
  Starting: asStandby(recordStart),
};

/** An annotation for an earlier term, or for another object, would never apply. */
const removePromoteAnnotation: SiteRule = (state, standing) =>
  standing.isInTouch && (hasData(state) || !isPromotionAsked(state, standing))
    ? removeAnnotation(state, "promote")
    : undefined;

const whileServing =
  (rule: SiteRule): Rule =>
  (state) =>
    underWay(state, "Site") ? undefined : ofSite(rule)(state);

export const site: Procedure = {
  name: "Site",
  title: "the switchover",
  effect: "stopCluster",
  observe: observeSite,
  assess: assessSite,
  progress(state) {
    if (!state.record.site) return undefined;
    const standing = standingOf(state, state.record.site);
    if (standing.site.term) return progressOfPrimary(state, standing);
    return hasData(state) ? undefined : progressOfStandby(state, standing);
  },
  steps: (phase) => steps[phase] ?? {},
  rules: {
    keepRecords: [ofSite(removePromoteAnnotation)],
    talkToSites: [
      whileServing(keepMembership),
      whileServing((state, standing) => dropPreload(state, standing) ?? beginHandover(state, standing)),
    ],
  },
  conditions: siteConditions,
  forecast({ spec, record }) {
    const to = spec.site?.primary;
    const note = `Once the spec at ${to} says the same, this site stops and ${to} takes over. Writes pause meanwhile.`;
    return record.site?.term && to && to !== record.site.name ? { notes: [note] } : undefined;
  },
};
