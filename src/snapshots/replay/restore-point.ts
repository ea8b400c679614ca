/**
 * Resolves a restore's target (a revision, a time or the latest write) to a snapshot and the segments that follow it.
 */
import { isInFuture } from "../../api/kind.ts";
import type { Replay } from "../../api/storage.ts";
import { StorageError } from "../../stores/error.ts";
import type { ReadableStore } from "../../stores/store.ts";
import { type Entry, listWindows } from "../catalog/catalog.ts";
import { newestSegment } from "../catalog/list-segments.ts";
import { type Point, pointOf, type Window, windowsOf } from "../catalog/windows.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import { changesFolder } from "../formats/names.ts";
import type { MemoryShare } from "../memory/budget.ts";
import { describe, type Link, linksOf, readLink, type ChainStart, Unrestorable } from "./chain.ts";

/** Has a revision or a time, but not both. With neither, it means the latest write of the newest timeline. */
export type RestoreTarget = Partial<Point>;

export type LivePoint = Point & { clusterID: string };

export interface Archive {
  store: ReadableStore;
  base: string;
  /** The snapshots of one lineage with their records, newest first. */
  entries: [Entry, ...Entry[]];
  keys?: Keys;
  memory?: MemoryShare;
  /** The windows that the backup's status records. The store alone cannot show that its newest segments are missing. */
  knownWindows?: { id: string; to: { revision: number } }[];
  /**
   * Reads the cluster's current revision. An idle cluster stores no segments, so only it can prove that nothing
   * changed.
   */
  live?: () => Promise<LivePoint | undefined>;
}

export interface Chain {
  snapshot: Entry;
  /** Absent where the backup is not continuous. */
  replay?: Replay;
}

type Axis = keyof Point;

/** Finds the last revision that is not past `limit`. It reads only the first segment that goes past the limit. */
async function lastPointWithin(
  { store, keys, memory }: Archive,
  chainStart: ChainStart,
  until: number,
  axis: Axis,
  limit: number,
  misdatedAfter = Infinity,
) {
  let reached = chainStart.from;
  async function enter(link: Link) {
    using segment = await readLink(store, link, keys, memory);
    const { revisions, unseenSince = Infinity } = segment;
    for (const { revision, time } of revisions) {
      if ({ revision, time }[axis] > limit) break;
      if (revision > reached.revision) reached = { revision, time };
    }
    if (axis === "time" && limit > reached.time && isInFuture(link.stored.lastTime, misdatedAfter)) {
      const problem =
        "the operator's clock was wrong then, so the writes have no times; set target.revision or pass --revision to restore them";
      throw new Unrestorable("OutsideWindow", problem, reached);
    }
    if (axis === "revision" || limit <= unseenSince) return reached;
    const [from, to] = [unseenSince, link.stored.lastTime].map((time) => new Date(time).toISOString());
    const problem = `the backup was interrupted from ${from} to ${to}, so the writes in between have no times`;
    throw new Unrestorable(
      "OutsideWindow",
      `${problem}; set target.revision or pass --revision to restore them`,
      reached,
    );
  }
  try {
    for await (const link of linksOf(store, chainStart, until)) {
      const end = { revision: link.stored.last, time: link.stored.lastTime };
      if (end[axis] > limit) return await enter(link);
      reached = end;
    }
  } catch (error) {
    // An error names the nearest point that can be restored, so a target at exactly that time must succeed.
    if (!(error instanceof Unrestorable) || reached[axis] < limit) throw error;
  }
  return reached;
}

async function chainIn(archive: Archive, window: Window, axis: Axis, limit: number): Promise<Chain> {
  const index = window.snapshots.findLastIndex((entry) => pointOf(entry)[axis] <= limit);
  const [snapshot = archive.entries[0], next] = window.snapshots.slice(index);
  const chainStart = { base: archive.base, window: window.id, from: pointOf(snapshot) };
  const until = axis === "revision" ? limit : (next ?? window.to).revision;
  return {
    snapshot,
    replay: { ...chainStart, to: await lastPointWithin(archive, chainStart, until, axis, limit, window.misdatedAfter) },
  };
}

/**
 * Whether the window goes further than a snapshot that is not in it. Such a snapshot was taken without quorum, from
 * a member that may have been behind, or it has lost both its metadata and its tie.
 */
const isOvertaken = ({ record, revision, time }: Entry, { clusterID, from, to }: Window) =>
  (record ? record.clusterID === clusterID : time <= to.time) && from.revision <= revision && revision < to.revision;

/** Refuses to treat a snapshot with no record as the latest data if the path holds later changes. */
async function requireNoLaterChanges({ store, base }: Archive, { key, revision, time }: Entry): Promise<void> {
  for (const window of await listWindows(store, base)) {
    const newest = await newestSegment(store, base, window);
    if (!newest || newest.last <= revision || newest.lastTime < time) continue;
    const problem = `"${key}" has lost its metadata and its tie, so the changes up to revision ${newest.last} cannot be applied to it`;
    const cure = `copy all of ${changesFolder(base)}, or name that snapshot by its path to restore it alone`;
    throw new StorageError("MissingSegment", `${problem}; ${cure}`);
  }
}

async function latest(archive: Archive): Promise<Chain> {
  const { store, base, entries, knownWindows } = archive;
  const [newest] = entries;
  const snapshot = entries.find(({ record }) => record?.window) ?? newest;
  const siblings = entries.filter(({ record }) => record?.window === snapshot.record?.window);
  const [window] = await windowsOf(store, base, siblings);
  if (!window || (snapshot !== newest && !isOvertaken(newest, window))) {
    if (!newest.record && newest.key !== base) await requireNoLaterChanges(archive, newest);
    return { snapshot: newest };
  }
  // The segments may be behind the snapshot, if its upload succeeded and theirs did not.
  const ends = [snapshot, window.to, knownWindows?.find(({ id }) => id === window.id)?.to];
  const until = Math.max(...ends.map((end) => end?.revision ?? 0));
  const chainStart = { base, window: window.id, from: pointOf(snapshot) };
  const to = await lastPointWithin(archive, chainStart, until, "revision", until);
  return { snapshot, replay: { ...chainStart, to, orLater: true } };
}

async function idleSince({ live }: Archive, windows: Window[], time: number): Promise<Window | undefined> {
  const now = await live?.();
  if (!now || time > now.time) return undefined;
  return windows.find(
    ({ clusterID, to }) => clusterID === now.clusterID && to.revision === now.revision && to.time <= time,
  );
}

const endOf = ({ to, misdatedAfter }: Window): Point => ({ ...to, time: misdatedAfter ?? to.time });

function outsideWindowError(windows: Window[], axis: Axis, limit: number): StorageError {
  const wanted = axis === "time" ? new Date(limit).toISOString() : `revision ${limit}`;
  const distance = ({ from, to }: Window) => Math.max(from[axis] - limit, limit - to[axis]);
  const [closest] = windows.toSorted((a, b) => distance(a) - distance(b));
  if (!closest) {
    const problem = `${wanted} cannot be restored, as the backup is not continuous`;
    return new StorageError("OutsideWindow", `${problem}; leave target out, or name one snapshot by its path`);
  }
  const { from, to } = closest;
  const problem = `${wanted} is outside the backup's window, from ${describe(from)} to ${describe(to)}`;
  return new Unrestorable("OutsideWindow", problem, limit < from[axis] ? from : to);
}

/** Timelines can share a revision on etcd releases whose restore cannot bump it. The newest timeline is then used. */
export async function resolveChain(archive: Archive, restoreTarget: RestoreTarget): Promise<Chain> {
  const axis = restoreTarget.time === undefined ? "revision" : "time";
  const limit = restoreTarget[axis];
  if (limit === undefined) return latest(archive);
  const windows = await windowsOf(archive.store, archive.base, archive.entries);
  const window =
    windows.find((each) => each.from[axis] <= limit && limit <= endOf(each)[axis]) ??
    (axis === "time" ? await idleSince(archive, windows, limit) : undefined);
  if (!window) throw outsideWindowError(windows, axis, limit);
  return chainIn(archive, window, axis, limit);
}
