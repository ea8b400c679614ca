/**
 * Keeps the pause of a switchover short for a large database. The standby restores a snapshot while the primary still
 * serves, and after the handover its seed only catches up with the changes that the continuous backup has stored since.
 * Those hold neither leases nor users. So the leases are stored apart, and the users must not have changed.
 */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import type { Handover, Preload } from "../../../../api/site.ts";
import { milliseconds } from "../../../../api/units.ts";
import { baseOf } from "../../../../snapshots/formats/names.ts";
import type { HeardReport } from "../../../../snapshots/sites/folder.ts";
import { leasesName } from "../../../../snapshots/sites/records.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, soon, wait } from "../../model/steps.ts";
import { highestRevision, noteSite, type SiteRule, type Standing, storedRevision } from "./standing.ts";

const reason = "SwitchingOver";

/** The sites may spell the backup's path differently, so they name a snapshot by what follows it. */
export const suffixOf = (snapshot: string) => snapshot.slice(baseOf(snapshot).length);

export function offerOf({ site: { preload } }: Standing) {
  return preload?.snapshot ? { snapshot: suffixOf(preload.snapshot), sequence: preload.sequence } : undefined;
}

/** The changes since an old snapshot could take as long as a new one. */
function isOutdated({ sites, now }: ClusterState, { id, since, snapshot, window }: Preload): boolean {
  const last = sites?.backup?.status?.lastBackup;
  if (snapshot && (last?.window !== window || (last?.handover === id && last.path !== snapshot))) return true;
  return now - pastTime(since, now) > Math.max(600_000, 20 * milliseconds(last?.duration ?? "0s"));
}

export const dropPreload: SiteRule = (state, standing) => {
  const { site, wants = site.name, last } = standing;
  const { preload } = site;
  const isUseless =
    preload && (wants === site.name || (last?.sequence ?? 0) >= preload.sequence || isOutdated(state, preload));
  return isUseless ? noteSite(standing, { preload: undefined }, reason, "forget the standby's snapshot") : undefined;
};

/** Returns nothing once the standby has restored the snapshot, or if it wants none. */
export function preloadStandby(
  state: ClusterState,
  standing: Standing,
  { name, preloads, holds }: HeardReport,
  sequence: number,
): Decision | undefined {
  const { authRevision, backup } = state.sites ?? {};
  const { preload } = standing.site;
  if (!preloads || !authRevision) return undefined;
  if (!preload) {
    const anew = { id: state.entropy, sequence, since: timestamp(state.now), authRevision };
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

export const isPreloaded = ({ sites }: ClusterState, { site: { preload } }: Standing, { holds }: HeardReport) =>
  preload?.snapshot !== undefined &&
  holds === suffixOf(preload.snapshot) &&
  preload.authRevision === sites?.authRevision;

/** Takes the place of the last snapshot, once etcd refuses writes. */
export function storeRest(state: ClusterState, standing: Standing, handover: Handover): Decision {
  const { site } = standing;
  const changed = (change: Partial<Handover>) => ({ site: { ...site, handover: { ...handover, ...change } } });
  const at = state.quorum?.answer?.endpoint;
  if (at && !handover.leasesStored) {
    return {
      kind: "storeLeases",
      cluster: state.cluster.metadata,
      at,
      backupName: site.backupName,
      name: leasesName(handover.id),
      change: changed({ leasesStored: true }),
      ifRefused: () => changed({ preloaded: undefined }),
      reason,
      message: "store the leases",
    };
  }
  const revision = highestRevision(state);
  if (storedRevision(state, site.preload?.window) < revision)
    return wait(reason, `waiting for the backup to store the writes up to revision ${revision}`, soon / 2);
  const change = changed({ snapshot: site.preload?.snapshot, revision });
  return { kind: "record", change, reason, message: `the store has every write, up to revision ${revision}` };
}

/** What the handover's record says about that. */
export const catchUpOf = ({ site: { preload } }: Standing, { id, preloaded }: Handover) =>
  preloaded && preload?.window ? { window: preload.window, leases: leasesName(id) } : undefined;
