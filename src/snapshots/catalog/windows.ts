/** Works out what a continuous backup can restore. A window is a range of one timeline with no revision missing. */
import { isInFuture } from "../../api/kind.ts";
import type { ReadableStore } from "../../stores/store.ts";
import { parseWindowID } from "../formats/names.ts";
import { type Entry, inBatches } from "./catalog.ts";
import { newestSegment, type StoredSegment } from "./list-segments.ts";

export interface Point {
  revision: number;
  /** In milliseconds. */
  time: number;
}

export interface Window {
  id: string;
  timeline: string;
  clusterID: string;
  /** Oldest first. It leaves out any snapshot that the segments have not reached yet. */
  snapshots: Entry[];
  from: Point;
  to: Point;
  /** The segment that ends at `to`. Absent if the window has only a snapshot. */
  head?: StoredSegment;
  /** Set if the operator's clock was ahead while the window was written. Its times after this one are wrong. */
  misdatedAfter?: number;
}

export const pointOf = ({ revision, time, record }: Entry): Point => ({ revision, time: record?.asOf || time });

/** `entries` must have their records and be newest first, as the result is. It costs a request for each window. */
export async function windowsOf(store: ReadableStore, base: string, entries: Entry[]): Promise<Window[]> {
  const placed = entries.filter(({ record }) => record?.window);
  const groups = Map.groupBy(placed, ({ record }) => record?.window ?? "");
  const windows = await inBatches([...groups], async ([id, snapshots]) =>
    windowOf(id, snapshots, await newestSegment(store, base, id)),
  );

  // A window that seems to end after a newer one began was written under a clock that was ahead.
  let limit = Date.now();
  return windows.map((window) => {
    const misdatedAfter = isInFuture(window.to.time, limit) ? limit : undefined;
    limit = Math.min(limit, window.from.time);
    return { ...window, misdatedAfter };
  });
}

function windowOf(id: string, entries: Entry[], newest: StoredSegment | undefined): Window {
  const all = entries.toSorted((a, b) => a.revision - b.revision || a.time - b.time);
  const [oldest] = all as [Entry];
  const head = newest && newest.last >= oldest.revision ? newest : undefined;
  const end = head ? { revision: head.last, time: head.lastTime } : pointOf(oldest);
  const snapshots = all.filter(({ revision }) => revision <= end.revision);
  // A later snapshot of the same revision shows that nothing was written until then.
  const time = Math.max(end.time, ...snapshots.map((entry) => pointOf(entry).time));
  return {
    id,
    timeline: parseWindowID(id)?.timeline ?? id,
    clusterID: oldest.record?.clusterID ?? "",
    snapshots,
    from: pointOf(oldest),
    to: { revision: end.revision, time },
    head,
  };
}
