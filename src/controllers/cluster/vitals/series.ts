/** Turns one member's probes into its vitals. It does no I/O. */
import { meanSince, type Probe, type VitalMetrics } from "../../../etcd/vitals.ts";
import { type Delays, type MemberVitals, type SlowCause, slowCauses } from "../model/vitals.ts";
import { RoundTrips, type Timings, timingsBetween } from "./round-trips.ts";

const mostPoints = 9;
const leastPoints = 5;
/** A disk is measured only while it is written to, and an old measurement must not condemn it for ever. */
const longestMemory = 300_000;
/** A commit syncs twice, and writes far more than the WAL does. */
const commitAllowance = 4;

function diskDelayBetween(before: VitalMetrics, now: VitalMetrics): number | undefined {
  const sync = meanSince(before.walSyncs, now.walSyncs);
  return sync && Math.max(sync, (meanSince(before.commits, now.commits) ?? 0) / commitAllowance);
}

/** What one round of probes shows about a member's links to the other voters. */
interface Links {
  peers: string[];
  /** The round trip that its read suggests. */
  trip?: number;
  timings: Timings;
}

export class Series {
  /** Whether the member wrote to its WAL between the last two times that its metrics were read. */
  isWriting = false;
  #points: Record<SlowCause, { time: number; delay: number }[]> = { SlowCPU: [], SlowDisk: [], SlowNetwork: [] };
  #heaps: number[] = [];
  #metrics?: VitalMetrics;
  readonly #roundTrips = new RoundTrips();

  /** The peers that etcd has timed since the metrics were last added. */
  timingsIn(metrics: VitalMetrics | undefined): Timings {
    return metrics && this.#metrics ? timingsBetween(this.#metrics, metrics) : new Map<string, number>();
  }

  add({ stall, metrics }: Probe, { peers, trip, timings }: Links, time: number): void {
    const delays: Delays = { SlowCPU: stall, SlowNetwork: peers.length > 0 ? trip : undefined };
    if (metrics && this.#metrics) delays.SlowDisk = diskDelayBetween(this.#metrics, metrics);
    this.#roundTrips.add(timings, peers, this.#median("SlowNetwork"));
    for (const cause of slowCauses) {
      const [kept, delay] = [this.#points[cause].filter((point) => time - point.time < longestMemory), delays[cause]];
      this.#points[cause] = (delay === undefined ? kept : [...kept, { time, delay }]).slice(-mostPoints);
    }
    if (!metrics) return;
    this.isWriting = metrics.walSyncs.count !== this.#metrics?.walSyncs.count;
    this.#metrics = metrics;
    this.#heaps = [...this.#heaps, metrics.heap ?? 0].slice(-leastPoints);
  }

  #median(cause: SlowCause): number | undefined {
    const sorted = this.#points[cause].map(({ delay }) => delay).sort((a, b) => a - b);
    return sorted.length >= leastPoints ? sorted[Math.floor((sorted.length - 1) / 2)] : undefined;
  }

  vitals(limits: Required<Delays>): MemberVitals {
    const delays = {
      SlowCPU: this.#median("SlowCPU"),
      SlowDisk: this.#median("SlowDisk"),
      SlowNetwork: this.#roundTrips.delay(this.#median("SlowNetwork"), limits.SlowNetwork),
    };
    return { delays, heap: this.#heaps.length >= leastPoints ? Math.min(...this.#heaps) : undefined };
  }

  /** What a recent measurement has shown to be over its limit, although the median may not be yet. */
  troubles(limits: Required<Delays>, heapLimit: number): (SlowCause | "heap")[] {
    const isOver = (cause: SlowCause) => this.#points[cause].slice(-3).some(({ delay }) => delay > limits[cause]);
    return [...slowCauses.filter(isOver), ...((this.#heaps.at(-1) ?? 0) > heapLimit ? ["heap" as const] : [])];
  }

  /** Whether its reads are slow, and it is settled whether the network is the cause. */
  hasJudgedReads(limits: Required<Delays>): boolean {
    const areSlow = (this.#median("SlowNetwork") ?? 0) > limits.SlowNetwork;
    return areSlow && this.vitals(limits).delays.SlowNetwork !== undefined;
  }
}
