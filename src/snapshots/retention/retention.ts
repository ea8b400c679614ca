/** Deletes the snapshots that a policy no longer wants, and only those that the backup itself wrote. */
import { Readable } from "node:stream";
import { isInFuture } from "../../api/kind.ts";
import { StorageError } from "../../stores/error.ts";
import type { Store } from "../../stores/store.ts";
import { type Entry, inOrder, listPeriodic, listWindows, withRecords } from "../catalog/catalog.ts";
import { hasKnownWriter, highestTerm, ownershipOf, type Writer } from "../catalog/ownership.ts";
import { clusterCopyName } from "../formats/names.ts";
import type { SnapshotRecord } from "../formats/record.ts";
import { orphansOf } from "./orphans.ts";

export interface Retention {
  maxBackups?: number;
  /** In milliseconds. */
  maxAge?: number;
  /** Leaves alone the snapshots that do not record who wrote them. */
  sparesInherited?: boolean;
}

/** The backup that has just succeeded. */
export interface Latest {
  key: string;
  record: SnapshotRecord;
}

export interface Pruned {
  /** The keys of the expired snapshots, deleted or not. Their segments may be gone. */
  expired: string[];
  /** Why an object could not be deleted. The other objects were still deleted. */
  failure?: StorageError;
}

export async function prune(
  store: Store,
  base: string,
  writer: Writer,
  latest: Latest,
  retention: Retention,
  now: number,
): Promise<Pruned> {
  // Windows are listed first, so that one that begins meanwhile is not mistaken for one that has lost its snapshots.
  const windows = await listWindows(store, base);
  const listed = await listPeriodic(store, base);
  // Records can only spare snapshots, so they are read only when something would be deleted without them.
  if (windows.length === 0 && expired(listed, latest, retention, now).length === 0) return { expired: [] };

  const entries = await withRecords(store, base, listed);
  // The path is now another site's to look after.
  if (highestTerm(entries) > (latest.record.term ?? 0)) return { expired: [] };
  const isOwn = ownershipOf(writer, entries);
  const limited = entries.filter(
    (entry) => isOwn(entry) && (!retention.sparesInherited || hasKnownWriter(entry.record)),
  );
  const keys = new Set(expired(limited, latest, retention, now).map(({ key }) => key));
  const copies = entries.filter(({ key, record }) => keys.has(key) && record?.hasClusterCopy);
  // The copies go first, because only their snapshots show that they exist.
  const copyFailure = await removeAll(
    store,
    copies.map(({ key }) => clusterCopyName(key)),
  );
  const failure = await removeAll(store, keys);
  const kept = entries.filter(({ key }) => !keys.has(key));
  const segmentFailure = await removeAll(store, orphansOf(store, base, windows, kept, isOwn));
  return { expired: [...keys], failure: failure ?? copyFailure ?? segmentFailure };
}

/**
 * Whether a snapshot that starts at `now` comes before the schedule asks for one, whatever its cause. `entries` are the
 * backup's own, newest first.
 */
export function isExtra(entries: Entry[], record: SnapshotRecord, schedule: (time: number) => number, now: number) {
  const scheduled = entries.find((entry) => !entry.record?.isExtra && sameHistory(entry.record, record));
  return scheduled !== undefined && !isInFuture(scheduled.time, now) && now < schedule(scheduled.time);
}

/** Under `maxBackups`, as many extra snapshots are kept as scheduled ones, and at least this many. */
const fewestExtras = 5;

/**
 * Returns the snapshots to delete, oldest first. It spares both the one just taken and the newest, which differ only if
 * a clock was wrong. An extra snapshot often follows an accident, so it displaces nothing but other extra snapshots.
 */
export function expired(entries: Entry[], latest: Latest, retention: Retention, now: number): Entry[] {
  const { maxBackups = Infinity, maxAge = Infinity } = retention;
  // A snapshot is too old only if both the operator's clock and the store's say so.
  const storeTime = entries.find(({ key }) => key === latest.key)?.modified || now;
  const present = isInFuture(now, storeTime) ? storeTime : now;
  const own = inOrder(entries.filter(({ record }) => sameHistory(record, latest.record)));
  const spared = (entry: Entry) => entry === own[0] || entry.key === latest.key;
  const oldestKept = own.filter(({ record }) => !record?.isExtra)[maxBackups - 1];
  const end = oldestKept ? own.indexOf(oldestKept) : Infinity;
  const isWithinLimits = ({ time }: Entry, index: number) => index <= end && present - time <= maxAge;
  const kept = own.filter((entry, index) => latest.record.isExtra || spared(entry) || isWithinLimits(entry, index));
  const surplus = surplusExtras(kept, Math.max(maxBackups, fewestExtras), spared);
  const stays = new Set(kept).difference(new Set(surplus));
  return own.filter((entry) => !stays.has(entry)).reverse();
}

/**
 * Picks the extra snapshots whose deletion costs the least history, so that a burst of gaps cannot push out the long
 * window before it. A snapshot that starts a window is the only way to the changes that follow it.
 */
function surplusExtras(entries: Entry[], limit: number, spared: (entry: Entry) => boolean): Entry[] {
  const extras = entries.flatMap((entry, index) => {
    const [newer, older, window] = [entries[index - 1], entries[index + 1], entry.record?.window];
    const worth = window && older?.record?.window === window ? 0 : (newer?.time ?? 0) - entry.time;
    return entry.record?.isExtra ? { entry, worth: spared(entry) ? Number.MAX_VALUE : worth } : [];
  });
  return extras
    .sort((a, b) => b.worth - a.worth)
    .slice(limit)
    .map(({ entry }) => entry);
}

/** After this many refusals in a row, the credentials are taken not to allow deletion at all. */
const mostDenials = 100;

/** Goes on past an object that cannot be deleted, and resolves to the first such failure. */
async function removeAll(
  store: Store,
  keys: Iterable<string> | AsyncIterable<string>,
): Promise<StorageError | undefined> {
  let failure: StorageError | undefined;
  let denials = 0;
  async function remove(key: string) {
    try {
      await store.remove(key);
      denials = 0;
    } catch (error) {
      if (!(error instanceof StorageError) || error.reason === "StoreUnreachable") throw error;
      if (error.reason !== "ObjectLocked" && ++denials > mostDenials) throw error;
      failure ??= error;
    }
  }
  await Readable.from(keys).forEach(remove, { concurrency: 32 });
  return failure;
}

function sameHistory(record: SnapshotRecord | undefined, latest: SnapshotRecord) {
  if (!hasKnownWriter(record)) return true;
  // An etcd that restarts empty, with the same names and token, gets its old ID. Only its lower revision shows that.
  const startedOver = record.clusterID === latest.clusterID && record.revision > latest.revision;
  return record.lineage === latest.lineage && !startedOver;
}
