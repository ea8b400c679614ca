/** Turns one member's probes into its vitals. It does no I/O. */
import type { Probe, Totals, VitalMetrics } from "../../../etcd/vitals.ts";
import { type Delays, type MemberVitals, type SlowCause, slowCauses } from "../model/vitals.ts";

const mostPoints = 9;
const leastPoints = 5;
/** A disk is measured only while it is written to, and an old measurement must not condemn it for ever. */
const longestMemory = 300_000;
/** A commit syncs twice, and writes far more than the WAL does. */
const commitAllowance = 4;

/** In milliseconds, or undefined if nothing was counted in between. */
const meanSince = (before: Totals | undefined, now: Totals | undefined) =>
  before && now && now.count > before.count
    ? (1000 * (now.seconds - before.seconds)) / (now.count - before.count)
    : undefined;

function diskDelayBetween(before: VitalMetrics, now: VitalMetrics): number | undefined {
  const sync = meanSince(before.walSyncs, now.walSyncs);
  return sync && Math.max(sync, (meanSince(before.commits, now.commits) ?? 0) / commitAllowance);
}

export class Series {
  /** Whether the member wrote to its WAL between the last two times that its metrics were read. */
  isWriting = false;
  #points: Record<SlowCause, { time: number; delay: number }[]> = { SlowCPU: [], SlowDisk: [], SlowNetwork: [] };
  #heaps: number[] = [];
  #metrics?: VitalMetrics;
  #connect = 0;
  /** The last round trip to each peer. etcd times each of them every 30 s, and not at the same moment. */
  #roundTrips = new Map<string, number>();

  /** A member's network is to blame only if even its nearest peer is far. */
  #networkDelayBetween(before: VitalMetrics, now: VitalMetrics, peers: string[]): number | undefined {
    const fresh = peers.flatMap((id) => {
      const time = meanSince(before.roundTrips.get(id), now.roundTrips.get(id));
      return time === undefined ? [] : [[id, time] as const];
    });
    this.#roundTrips = new Map([...this.#roundTrips, ...fresh].filter(([id]) => peers.includes(id)));
    const isKnown = fresh.length > 0 && this.#roundTrips.size === peers.length;
    return isKnown ? Math.min(...this.#roundTrips.values()) : undefined;
  }

  /** `peers` are the IDs of the other voters. */
  add({ connect, stall, metrics }: Probe, peers: string[], time: number): void {
    const delays: Delays = { SlowCPU: stall };
    if (metrics && this.#metrics) {
      delays.SlowDisk = diskDelayBetween(this.#metrics, metrics);
      delays.SlowNetwork = this.#networkDelayBetween(this.#metrics, metrics, peers);
    }
    for (const cause of slowCauses) {
      const [kept, delay] = [this.#points[cause].filter((point) => time - point.time < longestMemory), delays[cause]];
      this.#points[cause] = (delay === undefined ? kept : [...kept, { time, delay }]).slice(-mostPoints);
    }
    this.#connect = connect;
    if (!metrics) return;
    this.isWriting = metrics.walSyncs.count !== this.#metrics?.walSyncs.count;
    this.#metrics = metrics;
    this.#heaps = [...this.#heaps, metrics.heap ?? 0].slice(-leastPoints);
  }

  #median(cause: SlowCause): number | undefined {
    const sorted = this.#points[cause].map(({ delay }) => delay).sort((a, b) => a - b);
    return sorted.length >= leastPoints ? sorted[Math.floor((sorted.length - 1) / 2)] : undefined;
  }

  get vitals(): MemberVitals {
    const delays = Object.fromEntries(slowCauses.map((cause) => [cause, this.#median(cause)]));
    return { delays, heap: this.#heaps.length >= leastPoints ? Math.min(...this.#heaps) : undefined };
  }

  /** Whether a recent measurement is over its limit, although the median may not be yet. */
  showsTrouble(limits: Required<Delays>, heapLimit: number): boolean {
    const isOver = (cause: SlowCause) => this.#points[cause].slice(-3).some(({ delay }) => delay > limits[cause]);
    return slowCauses.some(isOver) || this.#connect > limits.SlowNetwork || (this.#heaps.at(-1) ?? 0) > heapLimit;
  }
}
