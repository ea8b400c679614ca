/**
 * Cuts a stream of revisions into segments and stores them in order. One segment fills while another is uploaded. When
 * both are full, the stream waits, so a slow store costs no more memory than two segments.
 */
import { isInFuture } from "../../api/kind.ts";
import type { LogPosition } from "../../etcd/revisions.ts";
import { type Committed, HistoryLost } from "../../etcd/watch.ts";
import type { Reading } from "../../etcd/write-counters.ts";
import { InterruptibleSleep } from "../../runtime/time.ts";
import { mostRevisions } from "../catalog/list-segments.ts";
import type { Point } from "../catalog/windows.ts";
import type { SegmentName } from "../formats/names.ts";
import { encodeChanges, encodeRevisionHeader, framed } from "../formats/segment.ts";
import { memoryFor, type MemoryShare, MiB } from "../memory/budget.ts";
import { streamCollector } from "../memory/heap.ts";
import type { Lag } from "./lag.ts";

export interface SegmentWriterOptions {
  window: string;
  /** The last point that is stored. */
  after: Point;
  flushInterval: number;
  grantedTTL(lease: bigint): Promise<number>;
  log(): LogPosition;
  readingsAt(revision: number): Reading[];
  /** A segment that gets no reservation is closed while it is still small. */
  memory: Pick<MemoryShare, "tryReserve">;
  /** Tracks the lag of the watch, which bounds how long before its arrival a revision may have been written. */
  watchLag: Lag;
  /** Resolves once the segment is stored, however long that takes. */
  store(name: SegmentName, bytes: Buffer, changes: number): Promise<void>;
}

interface PendingSegment extends SegmentName {
  body: Buffer[];
  size: number;
  changes: number;
  unseenSince?: number;
  leases: Map<bigint, Promise<number>>;
  reservation?: Disposable;
  /** When the flush interval began, by the monotonic clock. */
  opened: number;
}

/** An encoded revision, or the part of it that has arrived so far. */
interface Encoded {
  revision: number;
  seen: number;
  changes: number;
  pieces: Buffer[];
  size: number;
  /** The size of its keys and values alone. */
  dataSize: number;
  leases: Set<bigint>;
}

/** A segment is closed after the revision that takes it past this. */
export const segmentSize = 4 * 1024 * 1024;
const smallSegmentSize = 512 * 1024;
const largestRevision = { size: 64 * MiB, dataSize: 36 * MiB };
/** If a revision may have been written longer than this before it arrived, its segment records `unseenSince`. */
const lateAfter = 5000;

export class SegmentWriter {
  /** Grows whenever anything arrives. */
  progress = 0;
  receivedBytes = 0;
  readonly #options: SegmentWriterOptions;
  readonly #filled = new InterruptibleSleep();
  readonly #emptied = new InterruptibleSleep();
  #pending?: PendingSegment;
  #sending?: PendingSegment;
  #received: Point;
  #ended = false;

  constructor(options: SegmentWriterOptions) {
    this.#options = options;
    this.#received = options.after;
  }

  get received(): number {
    return this.#received.revision;
  }

  get full(): boolean {
    const { size = 0, first = 0, last = 0 } = this.#pending ?? {};
    return size >= capacityOf(this.#pending) || last - first + 1 >= mostRevisions;
  }

  /** Has what was read so far stored without waiting for the flush interval. */
  readonly flush = (): void => {
    if (this.#pending) this.#pending.opened = -Infinity;
    this.#filled.wake();
  };

  /** Resolves once no segment is held that a large revision has taken far past its capacity. */
  async drained(signal: AbortSignal): Promise<void> {
    const isOversized = (pending?: PendingSegment) => pending && pending.size > 2 * capacityOf(pending);
    while ([this.#pending, this.#sending].some(isOversized) && !signal.aborted)
      await this.#emptied.sleep(Infinity, signal);
  }

  /** Ends when `stream` ends or fails, but stores all that it has read first, because etcd may be gone for good. */
  async writeAll(stream: AsyncIterable<Committed[]>, signal: AbortSignal): Promise<void> {
    const stopped = new AbortController();
    const reading = this.#read(stream, AbortSignal.any([signal, stopped.signal])).finally(() => {
      this.#ended = true;
      this.#filled.wake();
    });
    // Its failure is thrown after the last segment, and must not count as unhandled until then.
    reading.catch(() => {});
    await this.#write(signal).finally(() => {
      stopped.abort();
      for (const pending of [this.#pending, this.#sending]) pending?.reservation?.[Symbol.dispose]();
    });
    await reading;
  }

  async #read(stream: AsyncIterable<Committed[]>, signal: AbortSignal) {
    const collectAfter = streamCollector();
    let unfinished: Encoded | undefined;
    for await (const parts of stream) {
      for (const part of parts) {
        if (unfinished && unfinished.revision !== part.revision) await this.#add(unfinished, signal);
        unfinished = extended(unfinished?.revision === part.revision ? unfinished : undefined, part);
        collectAfter(unfinished.pieces.at(-1)?.length ?? 0);
        this.progress++;
        if (part.open) continue;
        await this.#add(unfinished, signal);
        unfinished = undefined;
      }
    }
  }

  async #add({ revision, seen, changes, pieces, size, leases }: Encoded, signal: AbortSignal) {
    while (this.full && !signal.aborted) await this.#emptied.sleep(Infinity, signal);
    signal.throwIfAborted();
    // etcd has been known to send old events again, after a member installs its leader's snapshot.
    if (revision !== this.received + 1) throw new Error(`revision ${revision} came after ${this.received}`);
    if (isInFuture(this.#received.time, seen)) throw new HistoryLost("the operator's clock has been set back");
    const time = Math.max(seen, this.#received.time);
    const first = !this.#pending;
    const pending = (this.#pending ??= emptySegment(revision, time));
    pending.body.push(encodeRevisionHeader(revision, time, changes), ...pieces);
    pending.size += size;
    this.receivedBytes += size;
    if (pending.size >= smallSegmentSize) pending.reservation ??= this.#options.memory.tryReserve(memoryFor.segment);
    pending.changes += changes;
    const { watchLag } = this.#options;
    if (time - watchLag.coveredAt > lateAfter) pending.unseenSince ??= watchLag.coveredAt;
    watchLag.stored(revision);
    [pending.last, pending.lastTime] = [revision, time];
    this.#received = { revision, time };
    // Ask for a TTL at once, before the lease can expire, and again for each segment, as a client may reuse an ID.
    for (const id of leases) if (!pending.leases.has(id)) pending.leases.set(id, this.#options.grantedTTL(id));
    if (first || this.full) this.#filled.wake();
  }

  async #write(signal: AbortSignal) {
    const { flushInterval } = this.#options;
    let took = flushInterval;
    while (this.#pending || !this.#ended) {
      signal.throwIfAborted();
      const pending = this.#pending;
      // Start early by about the duration of the last upload, so that this one ends within the flush interval.
      const due = (pending?.opened ?? Infinity) + flushInterval - Math.min(took * 1.5, flushInterval / 2);
      const began = performance.now();
      if (!pending || (due > began && !this.full && !this.#ended)) {
        await this.#filled.sleep(due - began, signal);
        continue;
      }
      [this.#pending, this.#sending] = [undefined, pending];
      this.#emptied.wake();
      await this.#send(pending);
      pending.reservation?.[Symbol.dispose]();
      this.#sending = undefined;
      this.#emptied.wake();
      took = performance.now() - began;
    }
  }

  async #send({ first, last, firstTime, lastTime, body, changes, unseenSince, leases: asked }: PendingSegment) {
    const { window } = this.#options;
    const leases = new Map<bigint, number>();
    for (const [id, ttl] of asked) leases.set(id, await ttl);
    const header = {
      window,
      first,
      last,
      leases,
      unseenSince,
      log: this.#options.log(),
      readings: this.#options.readingsAt(last),
    };
    const bytes = Buffer.concat(framed(header, body.splice(0)));
    await this.#options.store({ first, last, firstTime, lastTime }, bytes, changes);
  }
}

const capacityOf = (pending?: PendingSegment) => (pending?.reservation ? segmentSize : smallSegmentSize);

function emptySegment(first: number, time: number): PendingSegment {
  const range = { first, last: first, firstTime: time, lastTime: time };
  return { ...range, body: [], size: 0, changes: 0, leases: new Map(), opened: performance.now() };
}

function extended(earlier: Encoded | undefined, { revision, changes }: Committed): Encoded {
  const encoded = earlier ?? {
    revision,
    seen: Date.now(),
    changes: 0,
    pieces: [],
    size: 0,
    dataSize: 0,
    leases: new Set<bigint>(),
  };
  const piece = encodeChanges(changes);
  encoded.pieces.push(piece);
  encoded.changes += changes.length;
  encoded.size += piece.length;
  for (const change of changes) {
    encoded.dataSize += change.key.length + (change.type === "put" ? change.value.length : 0);
    if (change.type === "put" && change.lease) encoded.leases.add(change.lease);
  }
  if (encoded.size > largestRevision.size || encoded.dataSize > largestRevision.dataSize)
    throw new HistoryLost(`revision ${revision} is larger than 36 MiB`);
  return encoded;
}
