/**
 * Work that takes too long for a reconcile, with at most one job for each object. A job lives only in this process's
 * memory, so whoever starts one must be able to start it again.
 */
import { keyOf, type ObjectRef } from "./kube/objects.ts";
import { holdTermFor } from "./shares.ts";

export interface BackgroundJob<Data, Result> {
  /** Whatever the caller of `start` needs to know about the job later. */
  readonly data: Data;
  /** Set once the work has ended. A job that was stopped, or whose Lease was lost, has neither result nor error. */
  readonly ended?: { time: number; result?: Result; error?: unknown };
}

interface Entry<Data, Result> extends BackgroundJob<Data, Result> {
  ended?: BackgroundJob<Data, Result>["ended"];
  lease: AbortSignal;
  stopper: AbortController;
}

export class BackgroundJobs<Data, Result = void> {
  readonly #jobs = new Map<string, Entry<Data, Result>>();
  readonly #running = new Set<Promise<void>>();
  readonly #onEnd: (ref: ObjectRef) => void;

  constructor(onEnd: (ref: ObjectRef) => void = () => {}) {
    this.#onEnd = onEnd;
  }

  /** How many jobs have not ended, including those that are winding down. */
  get running(): number {
    return this.#running.size;
  }

  get(ref: ObjectRef): BackgroundJob<Data, Result> | undefined {
    const entry = this.#jobs.get(keyOf(ref));
    // Once the Lease has been lost, another leader may have changed the object, so the result is stale.
    return entry?.ended && entry.lease.aborted ? { data: entry.data, ended: { time: entry.ended.time } } : entry;
  }

  /** The data of the object's job, unless the Lease that it was started under has been lost. */
  current(ref: ObjectRef): Data | undefined {
    const entry = this.#jobs.get(keyOf(ref));
    return entry?.lease.aborted ? undefined : entry?.data;
  }

  /** Replaces the object's earlier job. The work is told to stop when `lease` aborts. */
  start(
    { namespace, name }: ObjectRef,
    data: Data,
    lease: AbortSignal,
    work: (signal: AbortSignal) => Promise<Result>,
  ): void {
    const ref = { namespace, name };
    this.forget(ref);
    const entry: Entry<Data, Result> = { data, lease, stopper: new AbortController() };
    const signal = AbortSignal.any([lease, entry.stopper.signal]);
    this.#jobs.set(keyOf(ref), entry);
    const done = work(signal)
      .then(
        (result) => ({ result }),
        (error: unknown) => (signal.aborted ? {} : { error }),
      )
      .then((outcome) => {
        entry.ended = { time: Date.now(), ...outcome };
        this.#running.delete(done);
        this.#onEnd(ref);
      });
    this.#running.add(done);
    holdTermFor(lease, done);
  }

  /** Tells the job to stop. It can still be read, and has ended once it has wound down. */
  stop(ref: ObjectRef): void {
    this.#jobs.get(keyOf(ref))?.stopper.abort();
  }

  forget(ref: ObjectRef): void {
    this.stop(ref);
    this.#jobs.delete(keyOf(ref));
  }

  /** Stops every job, and resolves when all have wound down. */
  async close(): Promise<void> {
    for (const { stopper } of this.#jobs.values()) stopper.abort();
    await Promise.all(this.#running);
  }
}
