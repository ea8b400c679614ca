/** Reads a chain: the segments of one window that lead from a snapshot to a later revision, with none missing. */
import type { Replay } from "../../api/storage.ts";
import { failedWith, StorageError, type StorageReason } from "../../stores/error.ts";
import type { ReadableStore } from "../../stores/store.ts";
import { listSegments, type StoredSegment } from "../catalog/list-segments.ts";
import { fetchSegment, readSegment } from "../catalog/read-segment.ts";
import type { Point } from "../catalog/windows.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import type { Leases, Revision, Segment } from "../formats/segment.ts";
import type { MemoryShare } from "../memory/budget.ts";

/** The position of a snapshot among a backup's segments. */
export type ChainStart = Pick<Replay, "base" | "window" | "from">;

/** The segments that follow a snapshot, and the last revision to take from them. */
export interface Changes {
  segments: AsyncIterable<Segment>;
  until: number;
}

export const describe = ({ revision, time }: Point) => `revision ${revision} (${new Date(time).toISOString()})`;

export class Unrestorable extends StorageError {
  readonly nearest: Point;

  constructor(reason: StorageReason, problem: string, nearest: Point) {
    super(reason, `${problem}. The nearest point that can be restored is ${describe(nearest)}`);
    this.nearest = nearest;
  }
}

const missing = (from: number, to: number) =>
  `the segment with ${from === to ? `revision ${from}` : `revisions ${from} to ${to}`} is missing`;

/** A segment of a chain, and the point that the chain reaches before it. */
export interface Link {
  stored: StoredSegment;
  before: Point;
}

/** Lists the chain without reading its segments. It throws for a missing segment only when iteration reaches it. */
export async function* linksOf(
  store: ReadableStore,
  { base, window, from }: ChainStart,
  until: number,
): AsyncGenerator<Link> {
  let before = from;
  const hole = (next: number) => new Unrestorable("MissingSegment", missing(before.revision + 1, next - 1), before);
  for await (const stored of listSegments(store, base, window, from.revision, until)) {
    if (stored.last <= before.revision) continue;
    if (stored.first > before.revision + 1) throw hole(stored.first);
    yield { stored, before };
    before = { revision: stored.last, time: stored.lastTime };
  }
  if (before.revision < until) throw hole(until + 1);
}

/** Rethrows a segment's error with the nearest point that can be restored without that segment. */
const withNearestPoint =
  ({ stored, before }: Link) =>
  (error: unknown): never => {
    if (!failedWith(error, "ObjectNotFound", "CorruptSegment", "WrongKey", "KeyNeeded", "ObjectArchived")) throw error;
    const { reason, message } = error as StorageError;
    if (reason === "ObjectNotFound")
      throw new Unrestorable("MissingSegment", missing(stored.first, stored.last), before);
    throw new Unrestorable(reason, message, before);
  };

export const readLink = (store: ReadableStore, link: Link, keys?: Keys, memory?: MemoryShare) =>
  readSegment(store, link.stored, keys, memory).catch(withNearestPoint(link));

/** A chain has a segment for each second of writing, so one request at a time would be slow. */
const readAhead = 3;

/** Each segment is valid until the next is asked for. */
export async function* readChain(
  store: ReadableStore,
  replay: Replay,
  keys?: Keys,
  memory?: MemoryShare,
): AsyncGenerator<Segment> {
  const downloads: { link: Link; download: ReturnType<typeof fetchSegment> }[] = [];
  async function* take(count: number) {
    for (const { link, download } of downloads.splice(0, count)) {
      using segment = await download.then((load) => load()).catch(withNearestPoint(link));
      yield segment;
    }
  }

  for await (const link of linksOf(store, replay, replay.to.revision)) {
    const download = fetchSegment(store, link.stored, keys, memory);
    // The download is awaited later. If an earlier one fails first, this keeps its rejection from being unhandled.
    download.catch(() => {});
    if (downloads.push({ link, download }) > readAhead) yield* take(1);
  }
  yield* take(downloads.length);
}

/** Yields each revision in (`after`, `until`] once, in order. */
export async function* revisionsOf(
  segments: AsyncIterable<Segment>,
  after: number,
  until: number,
): AsyncGenerator<{ revision: Revision; leases: Leases }> {
  let reached = after;
  for await (const { first, revisions, leases } of segments) {
    if (reached >= until) continue;
    if (first > reached + 1) throw new StorageError("MissingSegment", missing(reached + 1, first - 1));
    for (const revision of revisions) {
      if (revision.revision <= reached || revision.revision > until) continue;
      reached = revision.revision;
      yield { revision, leases };
    }
  }
  if (reached < until) throw new StorageError("MissingSegment", missing(reached + 1, until));
}
