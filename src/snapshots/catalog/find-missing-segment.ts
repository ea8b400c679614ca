/** Looks for a missing segment in small steps, so that a history of any length can be checked a few requests at a time. */
import type { Store } from "../../stores/store.ts";
import { mostRevisions, segmentsEnding, type StoredSegment } from "./list-segments.ts";
import type { Point } from "./windows.ts";

export interface Range {
  base: string;
  window: string;
  from: Point;
  until: number;
}

/** A step lists one name prefix, which spans a power of ten of revisions. It is chosen to match about this many. */
const segmentsInStep = { fewest: 200, most: 3000 };
const smallestSpan = 1000;

/**
 * Yields after each listing, and returns the last point before a missing segment if there is one. `store` is called at
 * each step, because the steps may be minutes apart.
 */
export async function* findMissingSegment(
  store: () => Store,
  { base, window, from, until }: Range,
): AsyncGenerator<void, Point | undefined> {
  let [reached, next, span] = [from, from.revision + 1, smallestSpan];
  for (; reached.revision < until; yield) {
    if (next > reached.revision + mostRevisions) return reached;
    const start = next - (next % span);
    const found: StoredSegment[] = [];
    for await (const segment of segmentsEnding(store(), base, window, start, start + span - 1))
      if (found.push(segment) > segmentsInStep.most && span > smallestSpan) break;
    if (found.length > segmentsInStep.most && span > smallestSpan) {
      span /= 10;
      continue;
    }
    for (const { first, last, lastTime } of found.sort((a, b) => a.last - b.last || a.first - b.first)) {
      if (last <= reached.revision || reached.revision >= until) continue;
      if (first > reached.revision + 1) return reached;
      reached = { revision: last, time: lastTime };
    }
    next = start + span;
    if (found.length < segmentsInStep.fewest) span *= 10;
  }
  return undefined;
}
