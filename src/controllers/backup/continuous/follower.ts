/**
 * Keeps one continuous backup streaming, by starting a new session whenever one ends. Each session resumes from what
 * the store holds, so no state here has to survive a restart. If the stored history cannot be continued, the follower
 * requests a snapshot and waits for it.
 */
import { addAbortListener } from "node:events";
import { InterruptibleSleep, backoff } from "../../../runtime/time.ts";
import { Lag } from "../../../snapshots/continuous/lag.ts";
import type { BackupContext } from "../access/store.ts";
import { faultOf, type StreamState } from "../model/reports.ts";
import { SnapshotNeeded } from "./session.ts";
import { firstWatchTimeout, Stream } from "./stream.ts";

/** The last snapshot that status records. */
export interface LastSnapshot {
  key?: string;
  window?: string;
}

/** After streaming for this long, earlier breaks in the history no longer delay the next snapshot. */
const steadyAfter = 300_000;
/**
 * The number of changes after which a snapshot is requested, because a restore holds each changed key in memory. An
 * hour at 1,000 writes a second stays below this.
 */
export const maxChainChanges = 4_000_000;

export class Follower {
  lag: Lag;
  readonly #context: BackupContext;
  readonly #sleeper = new InterruptibleSleep();
  #lastSnapshot: LastSnapshot;
  #stream?: Stream;
  /** The stream of a newer window, which is followed once `#stream` has finished. */
  #next?: Stream;
  /** What is reported until a stream is following. */
  #state: StreamState = { phase: "starting" };
  #failures = 0;
  #breaks = 0;
  #changesSinceSnapshot = 0;

  constructor(context: BackupContext, lastSnapshot: LastSnapshot, lag: number, opened?: Stream) {
    this.#context = context;
    this.#lastSnapshot = lastSnapshot;
    this.#next = opened;
    this.lag = new Lag(Date.now() - lag * 1000);
  }

  get streamState(): StreamState {
    const { head = this.#state.head, uploadFault, followingSince, changesSinceSnapshot = 0 } = this.#stream ?? {};
    if (uploadFault) return { phase: "stalled", fault: uploadFault, head };
    if (followingSince === undefined) return { ...this.#state, head };
    const snapshotRequest =
      changesSinceSnapshot >= maxChainChanges ? { after: this.#lastSnapshot.key, notBefore: 0 } : undefined;
    return { phase: "streaming", head, snapshotRequest };
  }

  /**
   * Tells the follower of the latest snapshot. If that is in another window, the current session ends. `opened` is the
   * stream of that window, which the follower owns from now on.
   */
  snapshotTaken(lastSnapshot: LastSnapshot, opened?: Stream): void {
    if (lastSnapshot.key === this.#lastSnapshot.key) return opened?.stop();
    this.#lastSnapshot = lastSnapshot;
    this.#changesSinceSnapshot = 0;
    if (this.#stream) this.#stream.changesSinceSnapshot = 0;
    if (opened) {
      this.#next?.stop();
      this.#next = opened;
    }
    if (opened || (lastSnapshot.window && lastSnapshot.window !== this.streamState.head?.window))
      this.#stream?.finish();
    this.#sleeper.wake();
  }

  flush(): void {
    this.#stream?.flush?.();
  }

  /** Resolves when `signal` aborts. The changes that it holds then are still stored, unless `lease` has aborted too. */
  async run(signal: AbortSignal, lease: AbortSignal): Promise<void> {
    using _ = addAbortListener(signal, () => [this.#stream, this.#next].forEach((stream) => stream?.close()));
    while (!signal.aborted) {
      const [lastSnapshot, stream] = [this.#lastSnapshot, this.#nextStream(lease)];
      [this.#stream, this.#next, this.lag] = [stream, undefined, stream.options.lag];
      const error = await stream.ended;
      [this.#state, this.#stream, this.#changesSinceSnapshot] = [
        this.streamState,
        undefined,
        stream.changesSinceSnapshot,
      ];
      const streamed = performance.now() - (stream.followingSince ?? Infinity);
      if (stream.hasStored || streamed > stream.options.watchTimeout * 2) this.#failures = 0;
      if (streamed > steadyAfter) this.#breaks = 0;
      if (this.#next) continue;
      if (error instanceof SnapshotNeeded) await this.#awaitSnapshot(lastSnapshot, error, signal);
      else if (error) {
        // A single failure is not reported. It is usually an election or a restart, which passes before anyone could act.
        if (++this.#failures > 1) this.#state = { phase: "stalled", fault: faultOf(error), head: this.#state.head };
        await this.#sleeper.sleep(backoff(this.#failures, 100, 10_000), signal);
      }
    }
  }

  #nextStream(lease: AbortSignal): Stream {
    if (this.#next && !this.#next.hasEnded) return this.#next;
    const watchTimeout = firstWatchTimeout * 2 ** Math.min(this.#failures, 4);
    const stream = new Stream({ context: this.#context, lag: this.lag, watchTimeout }, lease);
    stream.changesSinceSnapshot = Math.max(stream.changesSinceSnapshot, this.#changesSinceSnapshot);
    return stream;
  }

  async #awaitSnapshot(lastSnapshot: LastSnapshot, { message, window }: SnapshotNeeded, signal: AbortSignal) {
    // Back off, so that a history that keeps breaking does not keep a member and the store busy with snapshots.
    const pause = window && this.#breaks++ > 0 ? backoff(this.#breaks, 1000, 900_000) : 0;
    const snapshotRequest = { after: this.#lastSnapshot.key, notBefore: Date.now() + pause, broken: window };
    const fault = { reason: "AwaitingSnapshot" as const, message: `A new snapshot is needed: ${message}` };
    // A snapshot that was taken during the session may already have started a new window.
    if (lastSnapshot !== this.#lastSnapshot && this.#lastSnapshot.window !== window) return;
    this.#state = { phase: "stalled", fault, snapshotRequest, head: this.#state.head };
    while (this.#lastSnapshot.key === snapshotRequest.after && !signal.aborted)
      await this.#sleeper.sleep(Infinity, signal);
  }
}
