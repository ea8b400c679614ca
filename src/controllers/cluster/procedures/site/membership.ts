/** Makes a cluster the first primary, keeps the store's record of that, and lets the last site drop `spec.site`. */
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { isSameSite } from "../../../../snapshots/sites/records.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, wait, type Wait } from "../../model/steps.ts";
import { isNew } from "../founding/procedure.ts";
import { append, hasData, noteSite, type SiteRule, type Standing } from "./standing.ts";

const reason = "JoiningSites";

export const blockedBy = (why: Explanation) => blocked(why.reason, why.message);

/** These pass by themselves, as when the objects are applied in any order. */
const passing = ["StoreUnreachable", "StoreFailed", "BackupNotFound", "SecretMissing", "NothingStored", reason];

export const waitFor = (why: Explanation): Wait =>
  passing.includes(why.reason) ? wait(why.reason, why.message) : blockedBy(why);

export const awaitStore = ({ sites }: ClusterState) =>
  waitFor(sites?.problem ?? { reason, message: "reading from the store which site is the primary" });

/** The term is noted, and put on the PVCs, before the store hears of it. So no data of a term is ever without it. */
function takeTerm({ entropy }: ClusterState, standing: Standing): Decision {
  const { last, site } = standing;
  const isOwnClaim = last?.kind === "Claim";
  const change = { group: last?.group ?? entropy, term: isOwnClaim ? last.term : (last?.sequence ?? 0) + 1 };
  return noteSite(standing, { ...change, replaced: undefined }, reason, `make ${site.name} the primary site`);
}

/** A new cluster becomes the primary only on a path that has never held data. */
export function claimAsNew(state: ClusterState, standing: Standing): Decision | undefined {
  const { last, self, wants, isInTouch } = standing;
  const isFree = !last || (last.kind === "Claim" && isSameSite(last.primary, self));
  const mayClaim = isInTouch && isFree && wants === self.name && state.sites?.view?.hasSnapshots === false;
  return mayClaim && isNew(state) ? takeTerm(state, standing) : undefined;
}

/** A cluster that has data is never stopped because its spec has gained a `site` that does not fit. */
const joinWithData: SiteRule = (state, standing) => {
  const { last, self, wants, isInTouch } = standing;
  const { record, sites } = state;
  if (!isInTouch) return awaitStore(state);
  const serves = "this cluster has data of its own, and goes on as it is";
  if (last && last.kind !== "End")
    return blockedBy(explained("SiteConflict", `the primary on this path is ${last.primary.name}; ${serves}`));
  if (wants !== self.name) {
    const cure = `set spec.site.primary to ${self.name} until the other site is a standby`;
    return blocked("SiteConflict", `no site is the primary on this path yet; ${serves}; ${cure}`);
  }
  const { lastBackup, failures } = sites?.backup?.status ?? {};
  const ownsPath = lastBackup && lastBackup.lineage === record.lineage && failures?.reason !== "PathInUse";
  return ownsPath
    ? takeTerm(state, standing)
    : wait(reason, `waiting for EtcdBackup ${standing.site.backupName} to store a snapshot`, 1000);
};

/** This also repairs a store that has lost the records, as to a rule that expires old objects. */
export const recordTerm: SiteRule = (state, { site: { term, group }, last, self, isForeign }) => {
  if (!term || !group || isForeign || !state.sites?.view || (last?.term ?? 0) >= term) return undefined;
  const sequence = Math.max((last?.sequence ?? 0) + 1, term);
  const record = { version: 1, sequence, kind: "Claim", group, term, primary: self } as const;
  return append(state, record, reason, `record that ${self.name} is the primary`);
};

export const leftOut = (problem: string) => blockedBy(explained("SiteLeftOut", `spec.site is gone, but ${problem}`));

/** A standby that was only cut off must learn that it can no longer be promoted, so the store is told first. */
const leave: SiteRule = (state, { site, last, live, isForeign, isInTouch }) => {
  if (isForeign || last?.kind === "End")
    return { kind: "record", change: { site: undefined }, reason, message: "leave the other sites" };
  const { problem } = state.sites ?? {};
  if (problem)
    return leftOut(`the other sites cannot be told through EtcdBackup ${site.backupName}: ${problem.message}`);
  if (!isInTouch || !last) return awaitStore(state);
  if (live.length > 0) return leftOut(`${namesOf(live)} has reported within the last minute`);
  return append(
    state,
    { ...last, sequence: last.sequence + 1, kind: "End" },
    reason,
    "record that there are no other sites",
  );
};

export const keepMembership: SiteRule = (state, standing) => {
  const { site, last, isForeign } = standing;
  const { spec, sites } = state;
  if (!site.term) return hasData(state) ? joinWithData(state, standing) : undefined;
  const repair = recordTerm(state, standing);
  if (repair || !spec.site) return repair ?? leave(state, standing);
  if (isForeign)
    return blockedBy(
      explained("SiteConflict", `the path of EtcdBackup ${site.backupName} has another cluster's sites`),
    );
  if (last?.kind === "End") return takeTerm(state, standing);
  if (spec.site.name !== site.name) {
    const cure = `set spec.site.name back to ${site.name}`;
    return blocked("SiteDiffers", `this site is ${site.name}, and the primary cannot change its name; ${cure}`);
  }
  const unfit = [sites?.problem, sites?.view?.copyProblem].find((problem) => problem?.reason === "SiteBackupUnfit");
  return unfit && blockedBy(unfit);
};
