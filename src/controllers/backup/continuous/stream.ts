/** A running session, and how far it has got. Whoever started it can pass it on with its watch still open. */
import type { Explanation } from "../../../api/reasons.ts";
import { holdTermFor } from "../../../runtime/shares.ts";
import { settlesWithin } from "../../../runtime/time.ts";
import type { ResumePoint } from "../../../snapshots/continuous/continuity.ts";
import { Lag } from "../../../snapshots/continuous/lag.ts";
import type { BackupContext } from "../access/store.ts";
import { faultOf, type StreamState } from "../model/reports.ts";
import { runSession, type Session } from "./session.ts";

/** How long a watch may be silent at first. It doubles with each failure, as etcd can be slow with a large revision. */
export const firstWatchTimeout = 30_000;

const flushTime = 5000;

export class Stream {
  /** Resolves to the session's error, if it had one. */
  readonly ended: Promise<unknown>;
  readonly options: Pick<Session, "context" | "start" | "lag" | "watchTimeout">;
  hasEnded = false;
  hasStored = false;
  /** When the watch caught up with etcd, by the monotonic clock. From then on, a compaction cannot cause a gap. */
  followingSince?: number;
  head: StreamState["head"];
  /** Why the segment that is being uploaded has failed more than once. */
  uploadFault?: Explanation;
  changesSinceSnapshot = 0;
  /** Has what was read so far stored at once. It is set once the stream is following. */
  flush?: () => void;

  readonly #finish = new AbortController();
  readonly #stop = new AbortController();
  readonly #following = Promise.withResolvers<void>();

  constructor(options: Stream["options"], signal: AbortSignal) {
    this.options = options;
    const session: Session = {
      ...options,
      finish: this.#finish.signal,
      resumed: ({ window, end, snapshotRevision }) => {
        this.changesSinceSnapshot = Math.max(this.changesSinceSnapshot, end.revision - snapshotRevision);
        this.head = { window, ...end };
      },
      following: (flush) => {
        this.flush = flush;
        this.followingSince ??= performance.now();
        this.#following.resolve();
      },
      stored: (head, changes) => {
        [this.head, this.hasStored, this.uploadFault] = [head, true, undefined];
        this.changesSinceSnapshot += changes;
      },
      failed: (error, failures) => {
        if (failures > 1) this.uploadFault = faultOf(error);
      },
    };
    this.ended = runSession(session, AbortSignal.any([signal, this.#stop.signal]))
      .catch((error: unknown) => error)
      .finally(() => (this.hasEnded = true));
    holdTermFor(signal, this.ended);
  }

  /** Stops reading, but stores what has been read. */
  readonly finish = (): void => this.#finish.abort();

  readonly stop = (): void => this.#stop.abort();

  /** Finishes, or stops if that takes too long. */
  close(): void {
    this.finish();
    void settlesWithin(flushTime, this.ended).then(this.stop);
  }

  /** Resolves once it is following, or has ended, or has taken too long. */
  async started(signal: AbortSignal): Promise<void> {
    await settlesWithin(firstWatchTimeout, Promise.race([this.#following.promise, this.ended]), signal);
  }
}

/**
 * Streams a new window while its first snapshot is still being uploaded, because there could be too many changes to
 * catch up with afterwards. The follower then takes the stream over, as a second watch would have to read history that
 * etcd may have compacted in between.
 */
export const streamNewWindow = (context: BackupContext, start: ResumePoint, lease: AbortSignal) =>
  new Stream({ context, start, lag: new Lag(start.end.time), watchTimeout: firstWatchTimeout }, lease);
