/**
 * Keeps one continuous backup's changes flowing. Each session starts from what the store holds, so nothing here need
 * survive the process. Where the history cannot be continued, it asks for a snapshot and waits.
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

/** For a silent watch, at first. It doubles with each failure, as etcd can take long over a large revision. */
const patience = 30_000;
/** Streaming for this long clears the count of breaks. */
const steadyAfter = 300_000;
/** A restore holds each changed key in memory. An hour at 1,000 writes a second stays below this. */
export const longestChain = 4_000_000;

export class Follower {
  flow: StreamState = { phase: "starting" };
  readonly lag: Lag;
  readonly #context: BackupContext;

  readonly #alarm = new InterruptibleSleep();
  #basis: LastSnapshot;
  #leave = new AbortController();
  #failures = 0;
  #breaks = 0;
  #streamingSince = Infinity;
  #changesSinceSnapshot = 0;

  constructor(context: BackupContext, basis: LastSnapshot, lag: number) {
    this.#context = context;
    this.#basis = basis;

    this.lag = new Lag(Date.now() - lag * 1000);
  }

  /** Moves on to a new snapshot's window, unless it is already there. */
  notice(basis: LastSnapshot): void {
    if (basis.key === this.#basis.key) return;
    this.#basis = basis;
    this.#changesSinceSnapshot = 0;
    if (basis.window && basis.window !== this.flow.head?.window) this.#leave.abort();
    this.#alarm.wake();
  }

  /** Resolves when the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const [basis, session] = [this.#basis, this.#nextSession()];
      const error = await runSession(session, signal).catch((thrown: unknown) => thrown);
      const streamed = performance.now() - this.#streamingSince;
      if (streamed > session.patience * 2) this.#failures = 0;
      if (streamed > steadyAfter) this.#breaks = 0;
      if (error instanceof SnapshotNeeded) await this.#awaitSnapshot(basis, error, signal);
      else if (error) {
        this.#fail(error, ++this.#failures);
        await this.#alarm.sleep(backoff(this.#failures, 100, 10_000), signal);
      }
    }
  }

  #nextSession(): Session {
    this.#leave = new AbortController();
    this.#streamingSince = Infinity;
    return {
      context: this.#context,

      lag: this.lag,
      patience: patience * 2 ** Math.min(this.#failures, 4),
      leave: this.#leave.signal,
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
      this.#changesSinceSnapshot >= longestChain ? { after: this.#basis.key, notBefore: 0 } : undefined;
    this.flow = { phase: "streaming", head, snapshotRequest };
  }

  /** One failure is an election or a restart, and passes before anyone could act on it. */
  #fail(error: unknown, failures: number) {
    if (failures > 1) this.flow = { phase: "stalled", fault: faultOf(error), head: this.flow.head };
  }

  async #awaitSnapshot(basis: LastSnapshot, { message, window }: SnapshotNeeded, signal: AbortSignal) {
    // Snapshots that follow each other without pause would push all older ones past maxBackups.
    const pause = window && this.#breaks++ > 0 ? backoff(this.#breaks, 1000, 900_000) : 0;
    const snapshotRequest = { after: this.#basis.key, notBefore: Date.now() + pause, broken: window };
    const fault = { reason: "AwaitingSnapshot" as const, message: `A new snapshot is needed: ${message}` };
    // One that came during the session may already be the cure.
    if (basis !== this.#basis && this.#basis.window !== window) return;
    this.flow = { phase: "stalled", fault, snapshotRequest, head: this.flow.head };
    while (this.#basis.key === snapshotRequest.after && !signal.aborted) await this.#alarm.sleep(Infinity, signal);
  }
}
