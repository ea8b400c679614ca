/** Lists a window's segments, at a cost proportional to the range that is asked for. It assumes no listing order. */
import type { ReadableStore } from "../../stores/store.ts";
import { countdown, parseSegmentName, type SegmentName, windowFolder } from "../formats/names.ts";

export interface StoredSegment extends SegmentName {
  key: string;
  window: string;
}

/**
 * The most revisions in one segment. Names sort by last revision, so this bounds the search for a revision's segment.
 */
export const mostRevisions = 10_000;

const pageSize = 1000;

async function* named(
  store: ReadableStore,
  base: string,
  window: string,
  prefix: string,
): AsyncGenerator<StoredSegment> {
  const folder = windowFolder(base, window);
  for await (const { key } of store.list(folder + prefix, pageSize)) {
    const name = parseSegmentName(key.slice(folder.length));
    if (name) yield { ...name, key, window };
  }
}

/**
 * A store that sorts its listing gives the newest segment first. So the listing stops after one page if that page is
 * sorted and no segment follows the newest one in it.
 */
export async function newestSegment(
  store: ReadableStore,
  base: string,
  window: string,
): Promise<StoredSegment | undefined> {
  let newest: StoredSegment | undefined;
  let [count, previous, isSorted] = [0, Infinity, true];
  for await (const segment of named(store, base, window, "")) {
    if (!newest || segment.last > newest.last) newest = segment;
    [isSorted, previous] = [isSorted && segment.last <= previous, segment.last];
    if (++count !== pageSize || !isSorted) continue;
    const later = segmentsEnding(store, base, window, newest.last + 1, newest.last + mostRevisions);
    if ((await later.next()).done) break;
  }
  return newest;
}

/** Yields, by ascending revision, name prefixes that match every segment ending from `from` to `to`, and few others. */
function* prefixesCovering(from: number, to: number): Generator<string> {
  for (let at = from - (from % 1000); at <= to;) {
    let digits = 3;
    while (digits < 15 && at % 10 ** (digits + 1) === 0 && at + 10 ** (digits + 1) - 1 <= to) digits++;
    yield countdown(at).slice(0, -digits);
    at += 10 ** digits;
  }
}

/** Yields the segments whose last revision is from `from` to `to`, in no particular order. */
export async function* segmentsEnding(store: ReadableStore, base: string, window: string, from: number, to: number) {
  for (const prefix of prefixesCovering(from, to)) {
    for await (const segment of named(store, base, window, prefix))
      if (segment.last >= from && segment.last <= to) yield segment;
  }
}

/**
 * Yields the segments that hold the revisions in (`after`, `until`], ascending. They may overlap, and some may be
 * missing. The listing ends early if more revisions are missing than one segment can hold.
 */
export async function* listSegments(
  store: ReadableStore,
  base: string,
  window: string,
  after: number,
  until: number,
): AsyncGenerator<StoredSegment> {
  let [from, reached] = [after + 1, after];
  while (reached < until && from <= reached + mostRevisions) {
    // List one range at a time, because it must be sorted in memory.
    const to = from - (from % mostRevisions) + mostRevisions - 1;
    const found = await Array.fromAsync(segmentsEnding(store, base, window, from, to));
    for (const segment of found.sort((a, b) => a.last - b.last || a.first - b.first)) {
      if (segment.first <= until) yield segment;
      reached = segment.last;
      if (reached >= until) return;
    }
    from = to + 1;
  }
}
