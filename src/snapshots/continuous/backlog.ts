/**
 * Estimates how much of a member's memory a watch would take. etcd loads all the changes that a watch has yet to
 * receive at once, so a watch that is far behind could get the member killed. The estimate comes from readings of
 * the members' write counters.
 */
import type { Reading } from "../../etcd/write-counters.ts";
import { MiB } from "../memory/budget.ts";

/** The most that catching up may add to a member's memory. */
export const catchUpLimit = 120 * MiB;

// Measured on etcd 3.5: a change is decoded, copied into a response and encoded again before any of it is freed.
const memoryPerByte = 3.5;
const memoryPerEvent = 600;
/** etcd's default limit on a request. It is assumed for each put if the size of puts is unknown. */
const largestPut = 1.5 * MiB;
/** The fewest bytes that a change takes in the database. */
const smallestEvent = 64;

/** etcd queues at least this many revisions for a watch before it has to load any from its database. */
const queuedRevisions = 128;

const mostReadings = 1000;
const recent = 10_000;

const memoryOf = (bytes: number, events: number) => bytes * memoryPerByte + events * memoryPerEvent;

function costBetween(from: Reading, to: Reading, unknownPutSize: number): number {
  const puts = to.puts - from.puts;
  const putBytes = to.putBytes === undefined ? puts * unknownPutSize : to.putBytes - (from.putBytes ?? 0);
  // No metric counts the size of deleted keys, but the database grows by it. It also grows by pages that it rewrites.
  const isAllCounted = to.putBytes !== undefined && to.deletes === from.deletes && to.keys >= from.keys;
  const bytes = Math.min(Math.max(putBytes, isAllCounted ? 0 : to.dbSize - from.dbSize), to.dbSize);
  return memoryOf(bytes, puts + Math.max(0, from.keys - to.keys));
}

/** Leaves out deletions, whose size shows only in the growth of the database. */
function costOfPuts(from: Reading, to: Reading): number {
  const puts = to.puts - from.puts;
  const growth = Math.max(0, Math.min(to.dbSize - from.dbSize, puts * largestPut));
  return memoryOf(to.putBytes === undefined ? growth : to.putBytes - (from.putBytes ?? 0), puts);
}

/** Estimates the cost for a member with no earlier reading. Each formula is an upper bound, so the smallest is used. */
function costWithoutBaseline(now: Reading, revisions: number): number {
  const bounds = [memoryOf(now.dbSize, now.dbSize / smallestEvent), memoryOf(revisions * largestPut, revisions)];
  const missedByCounters = Math.max(0, revisions - now.puts - now.deletes);
  if (now.putBytes !== undefined) bounds.push(memoryOf(now.putBytes + missedByCounters * largestPut, now.puts));
  return Math.min(...bounds);
}

export class Backlog {
  /** Oldest first. */
  #readings: Reading[];

  /** `stored` are the readings that were stored with the end of the backup. */
  constructor(stored: Reading[] = []) {
    this.#readings = [...stored];
  }

  addReading(reading: Reading): void {
    if (this.#readings.push(reading) > mostReadings) this.#readings.splice(mostReadings / 2, 1);
  }

  /** Returns, for each etcd process, its last reading that includes no write after `revision`. */
  baselinesAt(revision: number): Reading[] {
    const earlier = this.#readings.filter((reading) => reading.revision <= revision);
    // Only the 9 most recent processes are kept, so that those that have ended are dropped.
    return [...new Map(earlier.toReversed().map(({ process }) => [process, undefined])).keys()]
      .slice(0, 9)
      .flatMap((process) => earlier.findLast((reading) => reading.process === process) ?? []);
  }

  /** Drops the readings that a watch from `revision` or later does not need. */
  forgetBefore(revision: number): void {
    const later = this.#readings.filter((reading) => reading.revision > revision);
    this.#readings = [...this.baselinesAt(revision).reverse(), ...later];
  }

  /** Returns an upper estimate of the memory that a new watch would take, from what the members report now. */
  costOfNewWatch(after: number, now: Reading[], clusterRevision: number): number {
    if (clusterRevision <= after) return 0;
    const baselines = this.baselinesAt(after);
    const costs = now.map((reading) => {
      const baseline = baselines.find(({ process }) => process === reading.process);
      const cost = costWithoutBaseline(reading, clusterRevision - after);
      // A member that lags has not counted the newest writes yet.
      const uncounted = memoryOf(Math.max(0, clusterRevision - (reading.applied ?? Infinity)) * largestPut, 0);
      if (!baseline) return cost + uncounted;
      // Over a few seconds, the growth of the database is as good a guide as it is for an open watch.
      const isRecent = Math.abs(reading.time - baseline.time) < recent;
      return costBetween(baseline, reading, isRecent ? 0 : largestPut) + uncounted;
    });
    return Math.min(...costs);
  }

  /**
   * Estimates the same for the open watch, which becomes as costly as a new one once it falls behind. A deletion that
   * is already queued for it does not count, however large: the member has built its events, and will not load them.
   */
  costOfOpenWatch(received: number, now: Reading): number {
    const own = this.#readings.filter(({ process }) => process === now.process);
    const next = own.find(({ revision }) => revision >= received) ?? now;
    const before = own.findLast(({ revision }) => revision < received) ?? next;
    // The newest writes are always in flight, so they count only once the watch is a whole reading behind.
    if (next === now) return 0;
    const unread = next === before ? 0 : (next.revision - received) / (next.revision - before.revision);
    const queued = own.find(({ revision, applied = revision }) => applied >= received + queuedRevisions) ?? now;
    return unread * costOfPuts(before, next) + costOfPuts(next, queued) + costBetween(queued, now, 0);
  }
}
