/** Turns a wish for a revision, a time or the latest write into one snapshot and the chain that follows it. */
import { isInFuture } from "../../api/clock.ts";
import type { Replay } from "../../api/storage.ts";
import { StorageError } from "../../stores/error.ts";
import type { Store } from "../../stores/store.ts";
import { type Entry, listWindows } from "../catalog/catalog.ts";
import { newestSegment } from "../catalog/list-segments.ts";
import { type Point, pointOf, type Window, windowsOf } from "../catalog/windows.ts";
import type { Keys } from "../formats/keys.ts";
import { changesFolder } from "../formats/names.ts";
import type { MemoryShare } from "../memory/budget.ts";
import { describe, type Link, linksOf, readLink, type ChainStart, Unrestorable } from "./chain.ts";

/** At most one of the two. With neither, the latest write of the newest timeline. */
export type RestoreTarget = Partial<Point>;

export type LivePoint = Point & { clusterID: string };

export interface Archive {
  store: Store;
  base: string;
  /** The snapshots of one lineage with their records, newest first. */
  entries: [Entry, ...Entry[]];
  keys?: Keys;
  memory?: MemoryShare;
  /** How far windows are known to reach. The store alone cannot show that its newest segments are missing. */
  promised?: { id: string; to: { revision: number } }[];
  /** What the cluster holds now. Nothing is stored while it is idle, so only it can vouch for the time since. */
  live?: () => Promise<LivePoint | undefined>;
}

export interface Chain {
  snapshot: Entry;
  /** Absent where the backup is not continuous. */
  replay?: Replay;
}

type Axis = keyof Point;

/** The last revision that is not past `limit`. Of the segments, only the first that goes past it is read. */
async function reach(
  { store, keys, memory }: Archive,
  stretch: ChainStart,
  until: number,
  axis: Axis,
  limit: number,
  misdatedAfter = Infinity,
) {
  let reached = stretch.from;
  async function enter(link: Link) {
    using segment = await readLink(store, link, keys, memory);
    const { revisions, unseenSince = Infinity } = segment;
    for (const { revision, time } of revisions) {
      if ({ revision, time }[axis] > limit) break;
      if (revision > reached.revision) reached = { revision, time };
    }
    if (axis === "time" && limit > reached.time && isInFuture(link.stored.lastTime, misdatedAfter)) {
      const problem = "the operator's clock was wrong then, so the writes have no times; target.revision reaches them";
      throw new Unrestorable("OutsideWindow", problem, reached);
    }
    if (axis === "revision" || limit <= unseenSince) return reached;
    const [from, to] = [unseenSince, link.stored.lastTime].map((time) => new Date(time).toISOString());
    const problem = `the backup was interrupted from ${from} to ${to}, so the writes in between have no times`;
    throw new Unrestorable("OutsideWindow", `${problem}; target.revision reaches them`, reached);
  }
  try {
    for await (const link of linksOf(store, stretch, until)) {
      const end = { revision: link.stored.last, time: link.stored.lastTime };
      if (end[axis] > limit) return await enter(link);
      reached = end;
    }
  } catch (error) {
    // The point that a refusal names can be asked for by its time, too.
    if (!(error instanceof Unrestorable) || reached[axis] < limit) throw error;
  }
  return reached;
}

async function chainIn(archive: Archive, window: Window, axis: Axis, limit: number): Promise<Chain> {
  const index = window.snapshots.findLastIndex((entry) => pointOf(entry)[axis] <= limit);
  const [snapshot = archive.entries[0], next] = window.snapshots.slice(index);
  const stretch = { base: archive.base, window: window.id, from: pointOf(snapshot) };
  const until = axis === "revision" ? limit : (next ?? window.to).revision;
  return {
    snapshot,
    replay: { ...stretch, to: await reach(archive, stretch, until, axis, limit, window.misdatedAfter) },
  };
}

/**
 * Whether the window goes further than a snapshot that is not in it. Such a snapshot was taken without quorum, from
 * a member that may have been behind, or it has lost both its metadata and its tie.
 */
const isOvertaken = ({ record, revision, time }: Entry, { clusterID, from, to }: Window) =>
  (record ? record.clusterID === clusterID : time <= to.time) && from.revision <= revision && revision < to.revision;

/** A snapshot with no record must not pass for the latest data while later changes lie beside it. */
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
  const { store, base, entries, promised } = archive;
  const [newest] = entries;
  const snapshot = entries.find(({ record }) => record?.window) ?? newest;
  const siblings = entries.filter(({ record }) => record?.window === snapshot.record?.window);
  const [window] = await windowsOf(store, base, siblings);
  if (!window || (snapshot !== newest && !isOvertaken(newest, window))) {
    if (!newest.record && newest.key !== base) await requireNoLaterChanges(archive, newest);
    return { snapshot: newest };
  }
  // Segments may be behind the snapshot, if the store took that and not them.
  const ends = [snapshot, window.to, promised?.find(({ id }) => id === window.id)?.to];
  const until = Math.max(...ends.map((end) => end?.revision ?? 0));
  const stretch = { base, window: window.id, from: pointOf(snapshot) };
  const to = await reach(archive, stretch, until, "revision", until);
  return { snapshot, replay: { ...stretch, to, orLater: true } };
}

async function idleSince({ live }: Archive, windows: Window[], time: number): Promise<Window | undefined> {
  const now = await live?.();
  if (!now || time > now.time) return undefined;
  return windows.find(
    ({ clusterID, to }) => clusterID === now.clusterID && to.revision === now.revision && to.time <= time,
  );
}

const endOf = ({ to, misdatedAfter }: Window): Point => ({ ...to, time: misdatedAfter ?? to.time });

function outside(windows: Window[], axis: Axis, limit: number): StorageError {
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

/** Where timelines share a revision, as they can on releases that do not bump it, the newest is meant. */
export async function resolveChain(archive: Archive, wish: RestoreTarget): Promise<Chain> {
  const axis = wish.time === undefined ? "revision" : "time";
  const limit = wish[axis];
  if (limit === undefined) return latest(archive);
  const windows = await windowsOf(archive.store, archive.base, archive.entries);
  const window =
    windows.find((each) => each.from[axis] <= limit && limit <= endOf(each)[axis]) ??
    (axis === "time" ? await idleSince(archive, windows, limit) : undefined);
  if (!window) throw outside(windows, axis, limit);
  return chainIn(archive, window, axis, limit);
}
