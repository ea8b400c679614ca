/** Runs a follower for each continuous backup, and limits how often its progress is written to status. */
import { isDeepStrictEqual } from "node:util";
import type { ObjectRef } from "../../../framework/index.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import type { BackupContext } from "../access/store.ts";
import type { StreamState, StreamReport } from "../model/reports.ts";
import { type LastSnapshot, Follower } from "./follower.ts";
import type { Stream } from "./stream.ts";

export interface FollowerOptions {
  /** The object's UID and generation. When either changes, the follower is replaced. */
  identity: string;
  context: BackupContext;
  lastSnapshot: LastSnapshot;
  /** The lag that status records, which the follower starts from. */
  lagSeconds: number;
  /** The stream of the window that the last snapshot has just started. The follower takes it over. */
  opened?: Stream;
  /** Someone waits for the backup to catch up, so each change is stored and reported at once. */
  isAwaited?: boolean;
}

interface Entry {
  identity: string;
  follower: Follower;
  report: StreamReport;
  reportedAt: number;
  /** When the lag was last within bounds. */
  timelyAt: number;
  isAwaited?: boolean;
}

const shortestPause = 10_000;
const longestPause = 300_000;
/** A stream counts as lagging once it is this much further behind than its flush interval. */
const tolerableLag = 30_000;

export class Followers {
  readonly #jobs = new BackgroundJobs<Entry>();
  readonly #onChange: (ref: ObjectRef) => void;

  constructor(onChange: (ref: ObjectRef) => void) {
    this.#onChange = onChange;
  }

  report(ref: ObjectRef, identity: string): StreamReport | undefined {
    const entry = this.#jobs.current(ref);
    return entry?.identity === identity ? entry.report : undefined;
  }

  lag(ref: ObjectRef): number | undefined {
    return this.#jobs.current(ref)?.follower.lag.seconds(Date.now());
  }

  /** Starts a follower unless one already runs for this identity. It stops when `lease` aborts. */
  ensureRunning(
    ref: ObjectRef,
    { identity, context, lastSnapshot, lagSeconds, opened, isAwaited }: FollowerOptions,
    lease: AbortSignal,
  ): void {
    const running = this.#jobs.current(ref);
    if (running?.identity === identity) {
      running.isAwaited = isAwaited;
      if (isAwaited) running.follower.flush();
      return running.follower.snapshotTaken(lastSnapshot, opened);
    }
    const follower = new Follower(context, lastSnapshot, lagSeconds, opened);
    const report = { ...follower.streamState, lagSeconds };
    const entry = { identity, follower, report, reportedAt: -Infinity, timelyAt: performance.now(), isAwaited };
    const tolerated = tolerableLag + (context.config.continuous?.flushInterval ?? 0);
    this.#jobs.start(ref, entry, lease, (signal) => {
      const timer = setInterval(() => this.#reportIfChanged(ref, entry, tolerated), 500);
      return follower.run(signal, lease).finally(() => clearInterval(timer));
    });
  }

  stop(ref: ObjectRef): void {
    this.#jobs.forget(ref);
  }

  #reportIfChanged(ref: ObjectRef, entry: Entry, tolerated: number) {
    if (entry.isAwaited) entry.follower.flush();
    const lag = entry.follower.lag.seconds(Date.now());
    if (lag * 1000 <= tolerated) entry.timelyAt = performance.now();
    // After a restart, the lag is overestimated until the first segment is stored, so it must stay high for a while.
    const report = reportOf(entry.follower.streamState, lag, performance.now() - entry.timelyAt > shortestPause);
    if (!shouldReport(entry.report, report, entry.isAwaited ? Infinity : performance.now() - entry.reportedAt)) return;
    [entry.report, entry.reportedAt] = [report, performance.now()];
    this.#onChange(ref);
  }
}

function reportOf(streamState: StreamState, lag: number, isLate: boolean): StreamReport {
  const lagSeconds = Math.ceil(lag);
  if (streamState.fault || !isLate) return { ...streamState, lagSeconds };
  const fault = {
    reason: "Lagging" as const,
    message: "Changes reach the store late; see status.continuous.lagSeconds",
  };
  return { ...streamState, phase: "stalled", fault, lagSeconds };
}

/** A change of state is reported at once. Progress is rate-limited, and more so as the lag grows in an outage. */
export function shouldReport(reported: StreamReport, report: StreamReport, age: number): boolean {
  const state = ({ phase, fault, snapshotRequest, head }: StreamReport) => [
    phase,
    fault?.reason,
    snapshotRequest,
    head?.window,
  ];
  if (!isDeepStrictEqual(state(reported), state(report))) return true;
  const pause = Math.min(Math.max(shortestPause, (report.lagSeconds * 1000) / 2), longestPause);
  return report.phase !== "starting" && age >= pause && !isDeepStrictEqual(reported, report);
}
