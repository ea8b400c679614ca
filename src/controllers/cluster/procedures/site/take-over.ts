/**
 * Makes a standby the primary, with a rebuild. For a switchover, the seeds' Pods are started first, which proves that the
 * site can run them, and the primary stops only once they wait for their data.
 */
import { backupSpec, decryptionOf } from "../../../../api/backup.ts";
import { parseSpec, timestamp } from "../../../../api/kind.ts";
import { explained, type Reason } from "../../../../api/reasons.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { promotionValue } from "../../../../api/site.ts";
import { supports } from "../../../../etcd/versions.ts";
import { claims, pods } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { catchUpStep } from "../../../../resources/cluster/pod-status.ts";
import { clusters } from "../../../../resources/kinds.ts";
import { destinationOf, locationOf } from "../../../../resources/storage/destination.ts";
import { parsePeriodicName } from "../../../../snapshots/formats/names.ts";
import { isSameSite, type SiteRecord, sitesFolder } from "../../../../snapshots/sites/records.ts";
import { mostBytesForSeveralSeeds, tooLargeForSeveralSeeds } from "../../../../snapshots/transfer/pod-transfer.ts";
import { formatPath } from "../../../../stores/path.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, type Finding, type Step, wait } from "../../model/steps.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { noSnapshot, requestFor, salvageSearch } from "../rebuild/newest-copy.ts";
import { abandon, advance, describeFailure, failuresOf, foundDamage, pauseAfterFailure } from "../rebuild/phase.ts";
import { partsOf, seedsAreAt } from "../rebuild/seeds.ts";
import { blockedBy, claimAsNew, leftOut, waitFor } from "./membership.ts";
import { suffixOf } from "./preload.ts";
import { doubtOf, obstacleOf } from "./standby.ts";
import {
  append,
  isToStart,
  noteSite,
  type SiteRule,
  type Standing,
  takeoverBy,
  wishPredatesFailover,
} from "./standing.ts";

const reason = "SwitchingOver";

/** Whether the specs of this site and of the primary both name this site. */
export function isAgreed({ sites }: ClusterState, { self, wants, last, ofPrimary, live }: Standing): boolean {
  if (!last || !ofPrimary?.data || wishPredatesFailover(last, sites?.view?.own)) return false;
  return (
    wants === self.name && ofPrimary.wants === self.name && ofPrimary.name !== self.name && live.includes(ofPrimary)
  );
}

function wantedTakeover(state: ClusterState, standing: Standing) {
  const { last } = standing;
  if (!last) return undefined;
  if (isToStart(state, standing)) return takeoverBy(last);
  return isAgreed(state, standing) ? ({ takeover: "Switchover", term: last.sequence + 1 } as const) : undefined;
}

/** The snapshot that the handover names or, before that, the one that the primary offers for it. */
function snapshotFor(state: ClusterState, standing: Standing, { term }: Rebuild): string | undefined {
  const { last, ofPrimary } = standing;
  if (isToStart(state, standing)) return last?.snapshot;
  return ofPrimary?.offer?.sequence === term ? ofPrimary?.offer?.snapshot : undefined;
}

/** Whether a seed was built to be preloaded, and the primary has gone another way since, or the reverse. */
function isMisprepared(state: ClusterState, standing: Standing, rebuild: Rebuild): boolean {
  const { catchUp, snapshot, source } = rebuild;
  if (isToStart(state, standing) && Boolean(catchUp) !== Boolean(standing.last?.catchUp)) return true;
  const wanted = catchUp && snapshot && snapshotFor(state, standing, rebuild);
  return Boolean(wanted) && wanted !== suffixOf(source);
}

/** A rebuild is given the benefit of the doubt until the store has been read. */
export function isUnwanted(state: ClusterState, standing: Standing, rebuild: Rebuild): boolean {
  const wanted = wantedTakeover(state, standing);
  const fits =
    wanted?.takeover === rebuild.takeover && wanted?.term === rebuild.term && !isMisprepared(state, standing, rebuild);
  return !rebuild.takeover || (state.sites?.view !== undefined && !fits);
}

/** Whether the seeds can get no further without the primary. */
export function awaitsData(state: ClusterState): boolean {
  const { phase, snapshot, catchUp } = state.stored.rebuild ?? {};
  if (phase !== "Seeding") return false;
  return snapshot
    ? Boolean(catchUp) && !catchUp?.replay && seedsAreAt(state, catchUpStep)
    : seedsAreAt(state, "receive");
}

/** What the primary needs to know of the seeds, before it hands over. */
export function readinessOf(state: ClusterState) {
  const { phase, term, snapshot, source = "", catchUp } = state.stored.rebuild ?? {};
  const isPreloading = phase === "Seeding" && snapshot && catchUp && !catchUp.replay;
  if (!isPreloading && !awaitsData(state)) return {};
  const holds = isPreloading && awaitsData(state) ? suffixOf(source) : undefined;
  return { awaits: term, preloads: catchUp && true, holds };
}

/** Ends a rebuild without recording a failure. A PVC that was already made the cluster's is kept. */
export function discardSeeds(state: ClusterState, why: Reason): Step | undefined {
  const { seeds, discardedSeeds, straySeeds = [], sentinels, stored } = state;
  const subjects = [
    ...partsOf([...seeds, ...discardedSeeds, ...straySeeds]).filter(
      ({ resource, object }) => resource !== claims || !annotationOf(object, "clusterID"),
    ),
    ...sentinels.flatMap((object) => (object.metadata.deletionTimestamp ? [] : { resource: pods, object })),
  ];
  if (subjects.length > 0)
    return {
      kind: "delete",
      subjects,
      gracePeriodSeconds: 1,
      reason: why,
      message: "delete the Pods that are no longer needed",
    };
  return stored.rebuild && { kind: "record", change: { rebuild: undefined }, reason: why, message: "end the rebuild" };
}

export function removeAnnotation({ cluster }: ClusterState, key: "formed" | "promote"): Step | undefined {
  const edits = [mergeEdit(clusters, cluster, { metadata: { annotations: { [annotationKeys[key]]: null } } })];
  const message = `remove the annotation ${annotationKeys[key]}`;
  return annotationOf(cluster, key) === undefined ? undefined : { kind: "patch", edits, reason: "Tidying", message };
}

export const isPromotionAsked = ({ cluster }: ClusterState, { site }: Standing) =>
  annotationOf(cluster, "promote") === promotionValue(cluster.metadata.uid, site);

export const promote: SiteRule = (state, standing) => {
  const { last, self } = standing;
  if (!last || !isPromotionAsked(state, standing)) return undefined;
  const obstacle = obstacleOf(state, standing);
  if (obstacle) return waitFor(obstacle);
  const sequence = last.sequence + 1;
  const deposed = isSameSite(last.primary, self) ? last.deposed : last.primary;
  const terms = {
    version: 1,
    sequence,
    kind: "Promotion",
    group: last.group,
    term: sequence,
    previous: last.term,
  } as const;
  return append(state, { ...terms, primary: self, deposed }, reason, `record that ${self.name} is promoted`);
};

/** Says why a site that runs nothing goes on like that, unless that is simply what its spec asks for. */
function idleness(state: ClusterState, standing: Standing): Decision | undefined {
  const { last, self, wants, ofPrimary, live } = standing;
  const obstacle = obstacleOf(state, standing);
  if (!state.spec.site) return leftOut(`this is a standby of ${standing.site.primary}`);
  if (obstacle) return ["Paused", "Hibernated"].includes(obstacle.reason) ? undefined : waitFor(obstacle);
  if (!last) return undefined;
  const { name: primary } = last.primary;
  if (isSameSite(last.primary, self))
    return blockedBy(explained("PrimaryLost", `${primary} is the primary, and has no data`));
  if (wants !== self.name) return undefined;
  const doubt = doubtOf(state);
  if (isAgreed(state, standing)) return doubt && blockedBy(doubt);
  if (wishPredatesFailover(last, state.sites?.view?.own)) {
    const cure = `set spec.site.primary to ${primary} at both sites. To go back, change it again after that`;
    return wait("BothPrimary", `${primary} was promoted in this site's place; ${cure}`);
  }
  if (!ofPrimary || !live.includes(ofPrimary))
    return blockedBy(explained("PrimarySilent", `${primary} is the primary, and cannot hand over`));
  if (!ofPrimary.data) {
    const cure = `if its status shows that it cannot, run kubectl etcd promote ${state.name} --force here`;
    return wait("AwaitingOtherSite", `${primary} is the primary, and has not started yet; ${cure}`);
  }
  return wait(
    "BothPrimary",
    `${primary} is the primary, and hands over once spec.site.primary there is ${self.name} too`,
  );
}

/** The failure is reported until an attempt succeeds, including while another is under way. */
export const reportFailure: SiteRule = (state, standing) => {
  const [failure] = failuresOf(state, "Bootstrap");
  const isOfWanted = failure && failure.term === wantedTakeover(state, standing)?.term;
  return isOfWanted ? blockedBy(explained("TakeoverFailed", describeFailure(failure))) : undefined;
};

export const standBy: SiteRule = (state, standing) => {
  const tidying = discardSeeds(state, "Standby") ?? claimAsNew(state, standing);
  if (tidying) return tidying;
  const wanted = wantedTakeover(state, standing);
  const isHeld = obstacleOf(state, standing) ?? (isToStart(state, standing) ? undefined : doubtOf(state));
  if (!wanted || isHeld) return idleness(state, standing);
  const [failure] = failuresOf(state, "Bootstrap");
  const mayTakeOtherData = wanted.takeover === "Failover" && failure && foundDamage(failure);
  const pause = mayTakeOtherData ? undefined : pauseAfterFailure(state, "Bootstrap", "TakeoverFailed");
  const size = standing.ofPrimary?.data?.size ?? state.sites?.backup?.status?.lastBackup?.size ?? 0;
  const isLarge = size > mostBytesForSeveralSeeds;
  const preloads = isToStart(state, standing)
    ? standing.last?.catchUp !== undefined
    : isLarge && supports(state.target.version, "authStatus");
  const rebuild: Rebuild = {
    ...wanted,
    id: state.entropy,
    cause: "Bootstrap",
    phase: "Requested",
    source: `EtcdBackup ${standing.site.backupName}`,
    singleSeed: isLarge || preloads ? tooLargeForSeveralSeeds : undefined,
    catchUp: preloads ? {} : undefined,
  };
  return (
    pause ?? {
      kind: "record",
      change: { rebuild },
      reason,
      message: "prepare to take over",
      events: ["Switching Over"],
    }
  );
};

/** `record` is absent for the snapshot that the primary offers beforehand. */
function dataOfSwitchover(state: ClusterState, snapshot: string, record?: SiteRecord): Partial<Rebuild> | undefined {
  const spec = parseSpec(backupSpec, state.sites?.backup?.spec);
  if (!spec.ok) return undefined;
  const destination = destinationOf(spec.value.storageType, spec.value);
  const { lineage, revision = 0, catchUp } = record ?? {};
  const [base, from] = [destination.key, parsePeriodicName("", snapshot)];
  const key = `${base}${snapshot}`;
  const replay = from && catchUp && { base, window: catchUp.window, from, to: { revision, time: state.now } };
  return {
    source: formatPath({ ...destination, key }),
    snapshot: { ...locationOf(destination, key), encryption: decryptionOf(spec.value) },
    ...(record && { lineage, sourceRevision: revision }),
    ...(replay && { catchUp: { replay, leases: sitesFolder(base) + catchUp.leases } }),
  };
}

/** For a failover, the store is searched only now, so that what the old primary has stored meanwhile is included. */
export const giveData: SiteRule = (state, standing) => {
  const { rebuild } = state.stored;
  const { site } = standing;
  if (!rebuild) return undefined;
  const record = isToStart(state, standing) ? standing.last : undefined;
  const mayPreload = rebuild.catchUp && !rebuild.snapshot;
  const snapshot = record || mayPreload ? snapshotFor(state, standing, rebuild) : undefined;
  if (!record && !snapshot) return wait(reason, `waiting for ${site.primary} to hand over`);
  const sendingAt = timestamp(state.now);
  const data = snapshot && dataOfSwitchover(state, snapshot, record);
  if (data)
    return advance(rebuild, { ...data, sendingAt }, `${rebuild.snapshot ? "catch up from" : "restore"} ${data.source}`);
  if (snapshot)
    return waitFor(state.sites?.problem ?? { reason, message: `waiting for EtcdBackup ${site.backupName}` });

  function choose([finding]: Finding[]) {
    const { found, failure } = finding as Finding;
    if (!found || !rebuild) return noSnapshot(failure ?? { reason: "ObjectNotFound", message: "there is no snapshot" });
    const request = requestFor(found);
    const { phase, singleSeed } = rebuild;
    return { ...rebuild, ...request, phase, singleSeed, sendingAt, sourceRevision: request.snapshotRevision };
  }
  const backup = { name: site.backupName, lineage: state.sites?.backup?.status?.lastBackup?.lineage };
  return {
    kind: "requestRebuild",
    searches: [salvageSearch(state, backup, "Bootstrap")],
    choose,
    reason,
    message: "find the newest data",
  };
};

/** The start is recorded before any client is served, so that no site ever restores this term's first data again. */
export const recordStart: SiteRule = (state, standing) => {
  const { rebuild } = state.stored;
  const { last } = standing;
  if (!rebuild || !last || !isToStart(state, standing))
    return waitFor(obstacleOf(state, standing) ?? { reason, message: "waiting for the store" });
  const { id, revision = 0, sourceRevision = 0 } = rebuild;
  if (revision < sourceRevision)
    return abandon(rebuild, `the seed is at revision ${revision}, short of ${sourceRevision}`);
  if (last.rebuild !== id) {
    const start = {
      ...last,
      sequence: last.sequence + 1,
      kind: "Start",
      rebuild: id,
      revision: sourceRevision,
    } as const;
    return append(state, start, reason, "record that this site is about to serve");
  }
  const change = { term: last.term, group: last.group, replaced: undefined };
  return removeAnnotation(state, "formed") ?? noteSite(standing, change, reason, "become the primary");
};
