/**
 * Keeps one continuous backup streaming, by starting a new session whenever one ends. Each session resumes from what
 * the store holds, so no state here has to survive a restart. If the stored history cannot be continued, the follower
 * requests a snapshot and waits for it.
 */
import { InterruptibleSleep, backoff } from "../../../runtime/time.ts";
import { Lag } from "../../../snapshots/continuous/lag.ts";
import type { BackupContext } from "../access/store.ts";
import { faultOf } from "../model/error.ts";
import type { StreamState } from "../model/progress.ts";
import { SnapshotNeeded, runSession, type Session } from "./session.ts";

/** The last snapshot that status records. */
export interface LastSnapshot {
  key?: string;
  window?: string;
}

/** How long a watch may be silent at first. It doubles with each failure, as etcd can be slow with a large revision. */
const watchTimeout = 30_000;
/** After streaming for this long, earlier breaks in the history no longer delay the next snapshot. */
const steadyAfter = 300_000;
/**
 * The number of changes after which a snapshot is requested, because a restore holds each changed key in memory. An
 * hour at 1,000 writes a second stays below this.
 */
export const maxChainChanges = 4_000_000;

export class Follower {
  streamState: StreamState = { phase: "starting" };
  readonly lag: Lag;
  readonly #context: BackupContext;

  readonly #sleeper = new InterruptibleSleep();
  #lastSnapshot: LastSnapshot;
  #finish = new AbortController();
  #failures = 0;
  #breaks = 0;
  #streamingSince = Infinity;
  #changesSinceSnapshot = 0;

  constructor(context: BackupContext, lastSnapshot: LastSnapshot, lag: number) {
    this.#context = context;
    this.#lastSnapshot = lastSnapshot;

    this.lag = new Lag(Date.now() - lag * 1000);
  }

  /** Tells the follower of the latest snapshot. If that is in another window, the current session ends. */
  snapshotTaken(lastSnapshot: LastSnapshot): void {
    if (lastSnapshot.key === this.#lastSnapshot.key) return;
    this.#lastSnapshot = lastSnapshot;
    this.#changesSinceSnapshot = 0;
    if (lastSnapshot.window && lastSnapshot.window !== this.streamState.head?.window) this.#finish.abort();
    this.#sleeper.wake();
  }

  /** Resolves when the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const [lastSnapshot, session] = [this.#lastSnapshot, this.#nextSession()];
      const error = await runSession(session, signal).catch((thrown: unknown) => thrown);
      const streamed = performance.now() - this.#streamingSince;
      if (streamed > session.watchTimeout * 2) this.#failures = 0;
      if (streamed > steadyAfter) this.#breaks = 0;
      if (error instanceof SnapshotNeeded) await this.#awaitSnapshot(lastSnapshot, error, signal);
      else if (error) {
        this.#fail(error, ++this.#failures);
        await this.#sleeper.sleep(backoff(this.#failures, 100, 10_000), signal);
      }
    }
  }

  #nextSession(): Session {
    this.#finish = new AbortController();
    this.#streamingSince = Infinity;
    return {
      context: this.#context,

      lag: this.lag,
      watchTimeout: watchTimeout * 2 ** Math.min(this.#failures, 4),
      finish: this.#finish.signal,
      failed: (error, failures) => this.#fail(error, failures),
      resumed: ({ window, end, snapshotRevision }) => {
        this.#streamingSince = performance.now();
        this.#changesSinceSnapshot = Math.max(this.#changesSinceSnapshot, end.revision - snapshotRevision);
        this.#streamed({ window, ...end });
      },
      stored: (head, changes) => {
        this.#failures = 0;
        this.#changesSinceSnapshot += changes;
        this.#streamed(head);
      },
    };
  }

  #streamed(head: StreamState["head"]) {
    const snapshotRequest =
      this.#changesSinceSnapshot >= maxChainChanges ? { after: this.#lastSnapshot.key, notBefore: 0 } : undefined;
    this.streamState = { phase: "streaming", head, snapshotRequest };
  }

  /** A single failure is not reported. It is usually an election or a restart, which passes before anyone could act. */
  #fail(error: unknown, failures: number) {
    if (failures > 1) this.streamState = { phase: "stalled", fault: faultOf(error), head: this.streamState.head };
  }

  async #awaitSnapshot(lastSnapshot: LastSnapshot, { message, window }: SnapshotNeeded, signal: AbortSignal) {
    // Back off, because snapshots in quick succession would push all older ones past maxBackups.
    const pause = window && this.#breaks++ > 0 ? backoff(this.#breaks, 1000, 900_000) : 0;
    const snapshotRequest = { after: this.#lastSnapshot.key, notBefore: Date.now() + pause, broken: window };
    const fault = { reason: "AwaitingSnapshot" as const, message: `A new snapshot is needed: ${message}` };
    // A snapshot that was taken during the session may already have started a new window.
    if (lastSnapshot !== this.#lastSnapshot && this.#lastSnapshot.window !== window) return;
    this.streamState = { phase: "stalled", fault, snapshotRequest, head: this.streamState.head };
    while (this.#lastSnapshot.key === snapshotRequest.after && !signal.aborted)
      await this.#sleeper.sleep(Infinity, signal);
  }
}
