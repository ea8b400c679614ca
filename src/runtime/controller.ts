/** The reconcile loop. It queues an object when a cache changes, and queues it again as its reconcile requests. */
import type { Logger } from "pino";
import type { Cache } from "./cache.ts";
import { isConflict } from "./kube/errors.ts";
import { keyOf, type KubeObject, type ObjectRef, refOf } from "./kube/objects.ts";
import type { Metrics } from "./metrics.ts";
import type { Shares } from "./shares.ts";
import { backoff, jitter } from "./time.ts";
import { type Lane, Queue } from "./work-queue.ts";

export interface ControllerOptions<T extends KubeObject = KubeObject> {
  name: string;
  /** The Lease that must be held, by its name or as `operator.shares()` gives it. Controllers may share one. */
  lease?: string | Shares;
  cache: Cache<T>;
  /**
   * How many objects are reconciled at once; 4 by default. A quarter of the workers are reserved for changes to objects
   * that reconcile quickly.
   */
  workers?: number;
  /** Milliseconds after which an object is reconciled again, though nothing has changed. */
  resync?: number | (() => number);
  /**
   * Brings one object nearer to its spec, and returns the milliseconds until it should run again. It is called after
   * the object is deleted, too. If it throws, it is retried with backoff. `signal` aborts when this process may no
   * longer act.
   */
  reconcile(ref: ObjectRef, signal: AbortSignal): Promise<{ after: number } | undefined>;
}

export interface Controller {
  enqueue(ref: ObjectRef, afterMs?: number): void;
  /** Reconciles the objects that `refsOf` names whenever one in `cache` changes. */
  follow<Other extends KubeObject>(cache: Cache<Other>, refsOf: (object: Other) => ObjectRef[]): void;
  /** Whether this process may act now. */
  readonly leading: boolean;
}

const slowReconcile = 1000;

export class ReconcileLoop<T extends KubeObject> implements Controller {
  readonly #options: ControllerOptions<T>;
  readonly #log: Logger;
  readonly #metrics: Metrics;
  readonly #queue: Queue;
  readonly #failures = new Map<string, number>();
  /**
   * Objects that this process has reconciled. Each gets a last reconcile even if it is deleted while we do not lead.
   */
  readonly #known = new Set<string>();
  readonly #slow = new Set<string>();
  readonly #replays: (() => void)[] = [];
  #term?: AbortSignal;

  constructor(options: ControllerOptions<T>, log: Logger, metrics: Metrics) {
    const { name, cache, workers = 4 } = options;
    if (!Number.isInteger(workers) || workers < 1) throw new Error(`${name} needs 1 or more workers, not ${workers}`);
    this.#options = options;
    this.#log = log.child({ controller: name });
    this.#metrics = metrics;
    this.#queue = new Queue(workers, (key, waited) => this.#reconcile(key, waited));
    metrics.queues.set(name, this.#queue);
    this.follow(cache, ({ metadata }) => [metadata]);
    if (typeof options.lease === "object") options.lease.onChange(() => this.#enqueueAll());
    cache.onChange((now, before) => {
      if (before && !now) this.#queue.cancelDelay(keyOf(before.metadata));
    });
  }

  get leading(): boolean {
    return this.#term?.aborted === false;
  }

  enqueue(ref: ObjectRef, afterMs?: number): void {
    this.#add(keyOf(ref), afterMs);
  }

  follow<Other extends KubeObject>(cache: Cache<Other>, refsOf: (object: Other) => ObjectRef[]): void {
    const touch = (object: Other | undefined, lane?: Lane) => {
      if (!object || !this.leading) return;
      try {
        for (const ref of refsOf(object)) this.#add(keyOf(ref), 0, lane);
      } catch (err) {
        this.#log.error({ err, object: keyOf(object.metadata) }, "cannot tell which objects a change concerns");
      }
    };
    cache.onChange((now, before) => [before, now].forEach((object) => touch(object)));
    this.#replays.push(() => cache.list().forEach((object) => touch(object, "bulk")));
  }

  /** Works until `term` is aborted, and resolves when the last reconcile has returned. */
  async run(term: AbortSignal): Promise<void> {
    if (term.aborted) return;
    this.#term = term;
    this.#failures.clear();
    this.#enqueueAll();
    // The queue is emptied in the same tick, since the next term may begin in it too.
    await new Promise((drained) => term.addEventListener("abort", () => drained(this.#queue.drain())));
  }

  #enqueueAll(): void {
    for (const replay of this.#replays) replay();
    for (const key of this.#known) this.#add(key, 0, "bulk");
  }

  #add(key: string, afterMs?: number, lane: Lane = this.#slow.has(key) ? "bulk" : "prompt"): void {
    if (this.leading) this.#queue.add(key, afterMs, lane);
  }

  async #reconcile(key: string, waited: number): Promise<void> {
    const term = this.#term;
    if (!term || term.aborted) return;
    const { name, cache, resync } = this.#options;
    const ref = refOf(key);
    const existed = cache.get(ref) !== undefined;
    const began = performance.now();
    let result = "success";
    let after: number | undefined;
    this.#known.add(key);
    try {
      after = (await this.#options.reconcile(ref, term))?.after;
      this.#failures.delete(key);
      if (!existed) this.#known.delete(key);
      const resyncAfter = typeof resync === "function" ? resync() : resync;
      if (resyncAfter && cache.get(ref)) this.#add(key, jitter(resyncAfter), "bulk");
    } catch (error) {
      result = term.aborted ? "aborted" : isConflict(error) ? "conflict" : "error";
      if (!term.aborted) after = this.#backOff(key, error);
    }
    const took = performance.now() - began;
    if (existed && took > slowReconcile) this.#slow.add(key);
    else this.#slow.delete(key);
    if (after !== undefined) this.#add(key, after);
    // The deletion has already queued a last reconcile, so a delayed one is not needed.
    if (existed && !cache.get(ref)) this.#queue.cancelDelay(key);
    this.#metrics.reconciled(name, result, waited, took);
  }

  #backOff(key: string, err: unknown): number {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    const retryInMs = Math.round(backoff(failures, 100, 30_000));
    // A conflict means only that the cache was a moment behind.
    this.#log[isConflict(err) && failures < 5 ? "debug" : "error"]({ err, object: key, retryInMs }, "reconcile failed");
    return retryInMs;
  }
}
