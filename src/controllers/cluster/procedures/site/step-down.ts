/** Turns a site that another has replaced into a standby. After a failover, it first stores the writes that only it has. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { claims } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import { podsOf } from "../../model/members.ts";
import type { ClusterState, Rule } from "../../model/state.ts";
import { type Decision, namesOf, type Step, wait } from "../../model/steps.ts";
import { reconcileTokenKey } from "../../rules/auth/token-key.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { clearEndedPods, createPods } from "../../rules/members/create-pods.ts";
import { openGates } from "../../rules/members/start-pods.ts";
import { reconcileServices } from "../../rules/objects/services.ts";
import { reconcileCertificates } from "../../rules/tls/certificates.ts";
import { shutClientsOut, stopMembers } from "./hand-over.ts";
import { fencesOf, highestRevision, noteSite, type SiteRule, type Standing, storedRevision } from "./standing.ts";
import { discardSeeds } from "./take-over.ts";

type Replaced = NonNullable<Standing["site"]["replaced"]>;

const reason = "Replaced";

/** How long the members may run on: while they might take writes, while they lack quorum, and while the backup catches up. */
const limits = { unfenced: 10_000, starting: 120_000, storing: 600_000 };

/** None of these sends clients to a member. The cluster may have been created again, with nothing but its PVCs. */
const startMembers: Rule[] = [
  reconcileCertificates,
  reconcileTokenKey,
  reconcileServices,
  clearEndedPods,
  createPods,
  openGates,
];

function whereTheWritesAre({ name }: ClusterState, { last, site }: Standing, revision: number): string {
  const taken = last?.previous === site.term ? last?.revision : undefined;
  if (taken !== undefined && taken >= revision) return "the new primary has every write of this site";
  const history = `kubectl etcd history ${name}${taken ? ` --since ${taken + 1}` : ""} --until ${revision}`;
  return taken
    ? `revisions ${taken + 1} to ${revision} were written only at this site; to see them, run: ${history}`
    : `this site wrote up to revision ${revision}, and the new primary may lack the last ones; to see them, run: ${history}`;
}

function storeLastWrites(state: ClusterState, standing: Standing, replaced: Replaced): Decision[] {
  const { spec, sites, accessProblem, now } = state;
  const note = (change: Partial<Replaced>, message: string) =>
    noteSite(standing, { replaced: { ...replaced, ...change } }, reason, message);
  const finish = (outcome: string): Step => ({ ...note({ outcome }, outcome), events: ["Site Replaced"] });
  const giveUp = (why: string) => finish(`the last writes of this site are only on its PVCs, because ${why}`);
  const elapsed = now - pastTime(replaced.since, now);
  const steps: Decision[] = shutClientsOut(state, standing.last?.term ?? 0, reason);

  if (fencesOf(state).length > 0) {
    const revision = highestRevision(state);
    const { lastBackup, continuous } = sites?.backup?.status ?? {};
    // A backup that has followed the path for a moment shows the new primary's snapshot, until it has taken its own.
    const stored = lastBackup?.term === standing.site.term ? storedRevision(state, lastBackup?.window) : 0;
    if (replaced.revision !== revision)
      return [...steps, note({ revision }, `store the writes up to revision ${revision}`)];
    if (stored >= revision) return [...steps, finish(whereTheWritesAre(state, standing, revision))];
    if (elapsed > limits.storing || (continuous?.lagSeconds === undefined && elapsed > limits.starting))
      return [giveUp("its backup did not store them")];
    return [...steps, wait(reason, `waiting for the backup to store the writes up to revision ${revision}`, 500)];
  }
  const mayServe = podsOf(state).some(({ object }) => etcdContainer(object)?.ready);
  const isOverdue = elapsed > (mayServe ? limits.unfenced : limits.starting);
  if ((accessProblem && mayServe) || isOverdue || (state.stored.rebuild && !state.quorum))
    return [...steps, giveUp(accessProblem?.message ?? "its members could not be read")];
  const start = spec.paused ? [] : startMembers.flatMap((rule) => rule(state) ?? []);
  return [...steps, ...start, wait(reason, "waiting for the members, to store the writes that only they have", 500)];
}

function retireClaims({ allClaims, now }: ClusterState, { planned }: Replaced): Step | undefined {
  const inUse = allClaims.filter((claim) => !annotationOf(claim, "retired") && !claim.metadata.deletionTimestamp);
  const annotations = { [annotationKeys.retired]: timestamp(now), [annotationKeys.diverged]: planned ? null : "true" };
  const edits = inUse.map((claim) => mergeEdit(claims, claim, { metadata: { annotations } }));
  return edits.length > 0
    ? { kind: "patch", edits, reason, message: "keep the PVCs, which no member may start on again" }
    : undefined;
}

/** The annotation `formed` stays, so that the cluster does not start empty if it loses its status and `spec.site`. */
function becomeStandby({ site }: Standing): Step {
  const ofData = ["clusterID", "lineage", "adopted", "founding", "roster", "rosterConfirmed", "v2Keys"];
  const ofMembers = ["tlsChange", "maintenance", "sizeHistory", "leftOut", "rebuilds"];
  const forgotten = Object.fromEntries([...ofData, ...ofMembers].map((field) => [field, undefined]));
  const change = { ...forgotten, site: { ...site, term: undefined, group: undefined } };
  return { kind: "record", change, reason, message: "become a standby" };
}

export const stepDown: SiteRule = (state, standing) => {
  const { site, last, isCopy } = standing;
  const { replaced } = site;
  if (!replaced) {
    const planned = (last?.snapshot !== undefined && last.previous === site.term) || undefined;
    const ofCopy = isCopy ? `this is a copy of the primary at ${last?.primary.id}, so its data is not used` : undefined;
    const outcome = planned ? `handed over at revision ${last?.revision}, with every write` : ofCopy;
    const change = {
      preload: undefined,
      handover: undefined,
      failedHandover: undefined,
      replaced: { since: timestamp(state.now), planned, outcome },
    };
    const step = noteSite(standing, change, reason, `${last?.primary.name} is the primary now`);
    return { ...step, events: [planned ? "Handed Over" : "Site Replaced"] };
  }
  if (!replaced.outcome) return storeLastWrites(state, standing, replaced);
  const left = podsOf(state);
  const withdrawal = shutClientsOut(state, last?.term ?? 0, reason).filter(({ kind }) => kind === "patch");
  const next =
    stopMembers(state, reason) ??
    discardSeeds(state, reason) ??
    (left.length > 0 ? wait(reason, `waiting for ${namesOf(left)} to stop`) : retireClaims(state, replaced));
  return [...withdrawal, next ?? becomeStandby(standing)];
};
