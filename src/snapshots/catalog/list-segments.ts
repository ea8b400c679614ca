import type { Store } from "../../stores/store.ts";
import { countdown, parseSegmentName, type SegmentName, windowFolder } from "../formats/names.ts";

/** Lists a window's segments, at a cost that follows the range and not the whole history. It trusts no store's order. */
export interface StoredSegment extends SegmentName {
  key: string;
  window: string;
}

/** Segments are listed by their last revision, so this bounds how far past a revision its segment can be. */
export const mostRevisions = 10_000;

const pageSize = 1000;

async function* named(store: Store, base: string, window: string, prefix: string): AsyncGenerator<StoredSegment> {
  const folder = windowFolder(base, window);
  for await (const { key } of store.list(folder + prefix, pageSize)) {
    const name = parseSegmentName(key.slice(folder.length));
    if (name) yield { ...name, key, window };
  }
}

/** A sorted listing starts with the newest segment. The rest is skipped if a page is sorted and nothing follows that one. */
export async function newestSegment(store: Store, base: string, window: string): Promise<StoredSegment | undefined> {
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

/** The beginnings of the names of all segments that end from `from` to `to`, and of few others. Ascending. */
export function* prefixesCovering(from: number, to: number): Generator<string> {
  for (let at = from - (from % 1000); at <= to;) {
    let digits = 3;
    while (digits < 15 && at % 10 ** (digits + 1) === 0 && at + 10 ** (digits + 1) - 1 <= to) digits++;
    yield countdown(at).slice(0, -digits);
    at += 10 ** digits;
  }
}

/** Those that end from `from` to `to`, in no particular order. */
export async function* segmentsEnding(store: Store, base: string, window: string, from: number, to: number) {
  for (const prefix of prefixesCovering(from, to)) {
    for await (const segment of named(store, base, window, prefix))
      if (segment.last >= from && segment.last <= to) yield segment;
  }
}

/**
 * Those that hold the revisions in (`after`, `until`], ascending. They may overlap, and some may be missing.
 * The listing ends early where more revisions are missing than one segment holds.
 */
export async function* listSegments(
  store: Store,
  base: string,
  window: string,
  after: number,
  until: number,
): AsyncGenerator<StoredSegment> {
  let [from, reached] = [after + 1, after];
  while (reached < until && from <= reached + mostRevisions) {
    // A stretch at a time, since it must be sorted in memory.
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
