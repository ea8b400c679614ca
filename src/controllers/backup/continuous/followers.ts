/** The followers of this process, and what each last gave out for status, which changes far less often than they do. */
import { isDeepStrictEqual } from "node:util";
import type { ObjectRef } from "../../../framework/index.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import type { BackupContext } from "../access/store.ts";
import type { StreamState, StreamReport } from "../model/progress.ts";
import { type LastSnapshot, Follower } from "./follower.ts";

export interface Order {
  /** The object and the generation of its spec. A follower serves only one. */
  identity: string;
  context: BackupContext;
  basis: LastSnapshot;
  /** As status has it, for a start. */
  lagSeconds: number;
}

interface Entry {
  identity: string;
  follower: Follower;
  lease: AbortSignal;
  report: StreamReport;
  reportedAt: number;
  /** When the lag was last within bounds. */
  timelyAt: number;
}

const shortestPause = 10_000;
const longestPause = 300_000;
/** Beyond the flush interval, for a stream that works but does not keep up. */
const tolerableLag = 30_000;

export class Followers {
  readonly #jobs = new BackgroundJobs<Entry>(() => {});
  readonly #onChange: (ref: ObjectRef) => void;

  constructor(onChange: (ref: ObjectRef) => void) {
    this.#onChange = onChange;
  }

  report(ref: ObjectRef, identity: string): StreamReport | undefined {
    const entry = this.#live(ref);
    return entry?.identity === identity ? entry.report : undefined;
  }

  lag(ref: ObjectRef): number | undefined {
    return this.#live(ref)?.follower.lag.seconds(Date.now());
  }

  /** Starts a follower unless the right one runs. It stops when `lease` aborts. */
  keep(ref: ObjectRef, { identity, context, basis, lagSeconds }: Order, lease: AbortSignal): void {
    const running = this.#live(ref);
    if (running?.identity === identity) return running.follower.notice(basis);
    const follower = new Follower(context, basis, lagSeconds);
    const report = { ...follower.flow, lagSeconds };
    const entry = { identity, follower, lease, report, reportedAt: -Infinity, timelyAt: performance.now() };
    const tolerated = tolerableLag + (context.config.continuous?.flushInterval ?? 0);
    this.#jobs.start(ref, entry, lease, (signal) => {
      const timer = setInterval(() => this.#review(ref, entry, tolerated), 500);
      return follower.run(signal).finally(() => clearInterval(timer));
    });
  }

  stop(ref: ObjectRef): void {
    this.#jobs.forget(ref);
  }

  #live(ref: ObjectRef) {
    const entry = this.#jobs.get(ref)?.data;
    return entry?.lease.aborted ? undefined : entry;
  }

  #review(ref: ObjectRef, entry: Entry, tolerated: number) {
    const lag = entry.follower.lag.seconds(Date.now());
    if (lag * 1000 <= tolerated) entry.timelyAt = performance.now();
    // After a restart the lag is a wide guess, until the first segment is stored.
    const report = reportOf(entry.follower.flow, lag, performance.now() - entry.timelyAt > shortestPause);
    if (!isNews(entry.report, report, performance.now() - entry.reportedAt)) return;
    [entry.report, entry.reportedAt] = [report, performance.now()];
    this.#onChange(ref);
  }
}

function reportOf(flow: StreamState, lag: number, late: boolean): StreamReport {
  const lagSeconds = Math.ceil(lag);
  if (flow.fault || !late) return { ...flow, lagSeconds };
  const fault = {
    reason: "Lagging" as const,
    message: "Changes reach the store late; see status.continuous.lagSeconds",
  };
  return { ...flow, phase: "stalled", fault, lagSeconds };
}

/** A change of state is told at once. Progress waits its turn, and an outage's lag ever longer as it grows. */
export function isNews(told: StreamReport, report: StreamReport, age: number): boolean {
  const state = ({ phase, fault, snapshotRequest, head }: StreamReport) => [
    phase,
    fault?.reason,
    snapshotRequest,
    head?.window,
  ];
  if (!isDeepStrictEqual(state(told), state(report))) return true;
  const pause = Math.min(Math.max(shortestPause, (report.lagSeconds * 1000) / 2), longestPause);
  return report.phase !== "starting" && age >= pause && !isDeepStrictEqual(told, report);
}
