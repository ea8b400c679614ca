/**
 * Streams one member's changes into a store from the end of a window, and keeps checking that the member has quorum.
 */
import { type Etcd3, GRPCDeadlineExceededError } from "etcd3";
import type { Endpoint } from "../../etcd/connection.ts";
import { LeaseReader } from "../../etcd/leases.ts";
import { answersHttp } from "../../etcd/metrics.ts";
import { currentRevision, type HistoryPosition, historyPositionOf } from "../../etcd/revisions.ts";
import { type Reading, readWriteCounters } from "../../etcd/write-counters.ts";
import { sleep } from "../../runtime/time.ts";
import type { SegmentName } from "../formats/names.ts";
import { MemoryBudget, MiB } from "../memory/budget.ts";
import { Backlog, catchUpLimit } from "./backlog.ts";
import { backlogTooLarge, CatchUp } from "./catch-up.ts";
import type { ResumePoint } from "./continuity.ts";
import { Lag } from "./lag.ts";
import { type SegmentWriterOptions, SegmentWriter } from "./segment-writer.ts";

export interface FollowOptions extends Pick<SegmentWriterOptions, "flushInterval"> {
  endpoint: Endpoint;
  /** The other members. Their counters show the size of the backlog if this one restarts. */
  peers: Endpoint[];
  etcd: Etcd3;
  resumePoint: ResumePoint;
  position: HistoryPosition;
  lag: Lag;
  memory: MemoryBudget;
  /** The name under which memory is reserved from the budget. */
  holder: string;
  /** How long the watch may stay silent while the cluster is ahead of it. */
  watchTimeout: number;
  /** Finds a member of the same cluster that answers now. */
  findMember(this: void): Promise<Endpoint>;
  /** Resolves once the segment is stored. It rejects if an upload fails while `mayRetry` returns false. */
  store(name: SegmentName, bytes: Buffer, changes: number, mayRetry: () => boolean): Promise<void>;
  /** When this aborts, reading stops and what has been read is still stored. */
  finish: AbortSignal;
  /** Called whenever the watch has received all that the member has. */
  following(this: void, flush: () => void): void;
}

const pollInterval = 1000;
/**
 * If more than this is written between polls, they become more frequent, or the backlog could pass its limit unseen.
 */
const heavyWrites = 2 * MiB;
const peerInterval = 10_000;
/**
 * Metrics are costly for both sides. While the watch is no more than a few revisions behind, they are read only after
 * this long or this many bytes.
 */
const whileKeepingUp = { inFlight: 8, time: 30_000, bytes: 256 * 1024 };

/** Never ends without an error, which is `HistoryLost` if trying again cannot help. */
export async function follow(options: FollowOptions, signal: AbortSignal): Promise<void> {
  const { endpoint, peers, etcd, resumePoint, lag, flushInterval, watchTimeout } = options;
  const { window, clusterID, end } = resumePoint;
  let { position } = options;
  const failure = new AbortController();
  const reading = AbortSignal.any([signal, options.finish, failure.signal]);
  const memory = options.memory.shareOf(options.holder, reading);
  const leases = new LeaseReader(endpoint, options.findMember);
  const backlog = new Backlog(resumePoint.readings);
  const watchLag = lag.copy();

  const segmentWriter = new SegmentWriter({
    window,
    after: end,
    flushInterval,
    watchLag,
    memory,
    grantedTTL: (id) => leases.grantedTTL(id),
    log: () => position.log,
    readingsAt: (revision) => backlog.baselinesAt(revision),
    async store(name, bytes, changes) {
      // The memory of a catch-up is not held through a store's outage while other backups wait for it.
      await options.store(name, bytes, changes, () => catchUp.state !== "catchingUp" || !options.memory.isAwaited);
      lag.stored(name.last);
      backlog.forgetBefore(name.last);
    },
  });

  async function measure(at: Endpoint): Promise<Reading> {
    const counters = await readWriteCounters(at, reading);
    const measured = { ...counters, revision: (await currentRevision(etcd)).revision, time: Date.now() };
    backlog.addReading(measured);
    return measured;
  }
  const measurePeers = async () => (await Promise.all(peers.map((peer) => measure(peer).catch(() => [])))).flat();

  async function costAfter(after: number): Promise<number> {
    const { revision } = await currentRevision(etcd);
    const cost = backlog.costOfNewWatch(after, [await measure(endpoint)], revision);
    return cost <= catchUpLimit ? cost : Math.min(cost, backlog.costOfNewWatch(after, await measurePeers(), revision));
  }
  const catchUp: CatchUp = new CatchUp({
    endpoint,
    clusterID,
    after: end.revision,
    memory,
    costAfter,
    following: () => options.following(segmentWriter.flush),
    drained: () => segmentWriter.drained(reading),
  });

  let [lastReading, peersMeasuredAt]: [Reading | undefined, number] = [undefined, -Infinity];
  let bytesAtLastReading = 0;

  const isKeepingUp = (revision: number, since: Reading) =>
    revision - segmentWriter.received <= whileKeepingUp.inFlight &&
    segmentWriter.receivedBytes - bytesAtLastReading < whileKeepingUp.bytes &&
    Math.abs(Date.now() - since.time) < whileKeepingUp.time;

  /** Resolves to the time until the next poll. */
  async function checkBacklog(revision: number): Promise<number> {
    if (revision === lastReading?.revision) return pollInterval;
    if (lastReading && isKeepingUp(revision, lastReading)) {
      // What the next reading counts is then charged to the revisions after this one.
      backlog.addReading((lastReading = { ...lastReading, revision }));
      return pollInterval;
    }
    bytesAtLastReading = segmentWriter.receivedBytes;
    if (performance.now() - peersMeasuredAt > peerInterval) [peersMeasuredAt] = [performance.now(), measurePeers()];
    const [before, now] = [lastReading, await measure(endpoint)];
    lastReading = now;
    if (backlog.costOfOpenWatch(segmentWriter.received, now) > catchUpLimit)
      throw backlogTooLarge(segmentWriter.received);
    const written = (now.putBytes ?? now.dbSize) - (before?.putBytes ?? before?.dbSize ?? Infinity);
    return written > heavyWrites ? pollInterval / 4 : pollInterval;
  }

  let [lastProgressAt, progress] = [performance.now(), 0];
  const isOverdue = () => performance.now() - lastProgressAt > watchTimeout;

  /** Resolves to the time until the next poll. */
  async function poll(): Promise<number> {
    const [time, { received }] = [Date.now(), segmentWriter];
    const current = await currentRevision(etcd);
    if (current.clusterID !== clusterID || current.revision < received) throw new Error("its history has changed");
    reading.throwIfAborted();
    for (const each of [lag, watchLag]) each.observed({ revision: current.revision, time });

    const isHeldUp = segmentWriter.full || catchUp.state === "waiting";
    if (current.revision <= received || segmentWriter.progress > progress || isHeldUp)
      lastProgressAt = performance.now();
    progress = segmentWriter.progress;
    if (isOverdue()) throw new Error(`its watch is stuck at revision ${received}`);
    if (leases.exhausted) throw new Error("it does not answer about leases");

    const wait = await checkBacklog(current.revision);
    if (current.revision !== position.revision) position = await historyPositionOf(etcd, current);
    return wait;
  }

  /**
   * A member answers no read while it applies a large deletion, and only the open watch will get that deletion. A
   * member that has lost its leader ends the watch by itself.
   */
  async function waitIfBusy(error: unknown): Promise<number> {
    const isBusy = error instanceof GRPCDeadlineExceededError && !isOverdue() && (await answersHttp(endpoint));
    if (!isBusy) throw error;
    return 0;
  }

  async function keepPolling() {
    while (!reading.aborted) await sleep(await poll().catch(waitIfBusy), reading);
  }

  keepPolling().catch((error: unknown) => failure.abort(error));
  try {
    await segmentWriter.writeAll(catchUp.changes(reading), signal);
    reading.throwIfAborted();
  } finally {
    failure.abort();
    leases.close();
  }
}
