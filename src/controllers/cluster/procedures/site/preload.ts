/**
 * Keeps the pause of a switchover short for a large database. The standby restores a snapshot while the primary still
 * serves, and after the handover its seed only catches up with the changes that the continuous backup has stored since.
 * Those hold neither leases nor users. So the leases are stored apart, and the users must not have changed.
 */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import type { Handover, Preload } from "../../../../api/site.ts";
import { baseOf } from "../../../../snapshots/formats/names.ts";
import type { HeardReport } from "../../../../snapshots/sites/folder.ts";
import { leasesName } from "../../../../snapshots/sites/records.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, soon, wait } from "../../model/steps.ts";
import { fits, spaceOf } from "../../rules/common/database-size.ts";
import { highestRevision, noteSite, type SiteRule, type Standing, storedRevision } from "./standing.ts";

const reason = "SwitchingOver";
/** What etcd stores for a write, besides its key and value. */
const bytesPerRevision = 64;
/** If storing the rest takes longer than this, a whole snapshot is taken after all. */
const restWithin = 15_000;

/** The sites may spell the backup's path differently, so they name a snapshot by what follows it. */
export const suffixOf = (snapshot: string) => snapshot.slice(baseOf(snapshot).length);

export function offerOf({ site: { preload } }: Standing) {
  return preload?.snapshot ? { snapshot: suffixOf(preload.snapshot), sequence: preload.sequence } : undefined;
}

/** Retention waits for a preload, so one that no standby has use for is kept only for so long. */
const keptUnusedFor = 600_000;

function isOutdated({ sites, now }: ClusterState, { live }: Standing, { id, since, snapshot, window }: Preload) {
  const last = sites?.backup?.status?.lastBackup;
  if (snapshot && (last?.window !== window || (last?.handover === id && last.path !== snapshot))) return true;
  return !live.some(({ preloads }) => preloads) && now - pastTime(since, now) > keptUnusedFor;
}

export const dropPreload: SiteRule = (state, standing) => {
  const { site, wants = site.name, last } = standing;
  const { preload } = site;
  const isUseless =
    preload &&
    (wants === site.name || (last?.sequence ?? 0) >= preload.sequence || isOutdated(state, standing, preload));
  return isUseless ? noteSite(standing, { preload: undefined }, reason, "forget the standby's snapshot") : undefined;
};

/** Returns nothing once the standby has restored the snapshot, or if it wants none. */
export function preloadStandby(
  state: ClusterState,
  standing: Standing,
  { name, preloads, holds }: HeardReport,
  sequence: number,
): Decision | undefined {
  const { quorum, sites, now } = state;
  const { authRevision, backup, written = 0 } = sites ?? {};
  const { preload } = standing.site;
  if (!preloads || !authRevision || !quorum?.answer) return undefined;
  if (!preload) {
    const database = { member: quorum.name, size: quorum.answer.dbSize, revision: quorum.answer.revision, written };
    const anew = { id: state.entropy, sequence, since: timestamp(now), authRevision, ...database };
    return noteSite(standing, { preload: anew }, reason, `ask for a snapshot that ${name} can restore beforehand`);
  }
  if (preload.snapshot) {
    const message = `${name} is restoring ${preload.snapshot}, and this site serves meanwhile`;
    return holds === suffixOf(preload.snapshot) ? undefined : wait(reason, message, 1000);
  }
  const { handover, path: snapshot, window } = backup?.status?.lastBackup ?? {};
  return handover === preload.id
    ? noteSite(standing, { preload: { ...preload, snapshot, window } }, reason, `offer ${snapshot} to ${name}`)
    : wait(reason, `waiting for a snapshot that ${name} can restore beforehand`, 1000);
}

/** The seed keeps all history since the snapshot, however much the primary has compacted, and its pages are not full. */
function fitsQuota(state: ClusterState, preload: Preload): boolean {
  const [member, written] = [state.voters.find(({ name }) => name === preload.member), state.sites?.written];
  if (!member || written === undefined || written < preload.written) return false;
  const { size, quota } = spaceOf(state, member);
  const history = written - preload.written + bytesPerRevision * (highestRevision(state) - preload.revision);
  return fits(Math.max(size, preload.size) + 2 * history, quota);
}

export function isPreloaded(state: ClusterState, { site: { preload } }: Standing, { holds }: HeardReport): boolean {
  if (!preload?.snapshot || holds !== suffixOf(preload.snapshot)) return false;
  return preload.authRevision === state.sites?.authRevision && fitsQuota(state, preload);
}

/** Takes the place of the last snapshot, once etcd refuses writes. */
export function storeRest(state: ClusterState, standing: Standing, handover: Handover): Decision {
  const { site } = standing;
  const changed = (change: Partial<Handover>) => ({ site: { ...site, handover: { ...handover, ...change } } });
  const [at, revision] = [state.quorum?.answer?.endpoint, highestRevision(state)];
  if (handover.leasesStored && storedRevision(state, site.preload?.window) >= revision) {
    const change = changed({ snapshot: site.preload?.snapshot, revision });
    return { kind: "record", change, reason, message: `the store has every write, up to revision ${revision}` };
  }
  const otherwise = changed({ preloaded: undefined, since: timestamp(state.now) });
  if (state.now - pastTime(handover.since, state.now) > restWithin)
    return { kind: "record", change: otherwise, reason, message: "ask for a last snapshot after all" };
  if (!at || handover.leasesStored)
    return wait(reason, `waiting for the backup to store the writes up to revision ${revision}`, soon / 2);
  return {
    kind: "storeLeases",
    cluster: state.cluster.metadata,
    at,
    backupName: site.backupName,
    name: leasesName(handover.id),
    change: changed({ leasesStored: true }),
    ifRefused: () => otherwise,
    reason,
    message: "store the leases",
  };
}

/** What the handover's record says about that. */
export const catchUpOf = ({ site: { preload } }: Standing, { id, preloaded }: Handover) =>
  preloaded && preload?.window ? { window: preload.window, leases: leasesName(id) } : undefined;
