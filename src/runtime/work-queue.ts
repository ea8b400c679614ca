/** A work queue of keys. Duplicates are merged, and no key is worked on twice at once. */
import { longestTimer } from "./time.ts";

/** Bulk work leaves a quarter of the workers free, so that no amount of it holds up prompt work. */
export type Lane = "prompt" | "bulk";

export class Queue {
  /** The waiting keys in order of arrival, each with its time of arrival. */
  readonly #waiting = { prompt: new Map<string, number>(), bulk: new Map<string, number>() };
  readonly #running = new Map<string, Promise<void>>();
  readonly #delayed = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  readonly #workers: number;
  readonly #work: (key: string, waited: number) => Promise<void>;
  #freeForBulk: number;
  #dispatchPending = false;

  /** `work` must not reject. */
  constructor(workers: number, work: (key: string, waited: number) => Promise<void>) {
    this.#workers = workers;
    this.#freeForBulk = Math.ceil(workers * 0.75);
    this.#work = work;
  }

  get depth(): number {
    return this.#waiting.prompt.size + this.#waiting.bulk.size;
  }

  get running(): number {
    return this.#running.size;
  }

  /** If a key is added more than once, the earliest delay wins, and the prompt lane wins over the bulk lane. */
  add(key: string, afterMs = 0, lane: Lane = "prompt"): void {
    if (afterMs > 0) return this.#addLater(key, Math.min(afterMs, longestTimer), lane);
    const { prompt, bulk } = this.#waiting;
    if (prompt.has(key)) return;
    this.#waiting[lane].set(key, bulk.get(key) ?? performance.now());
    if (lane === "prompt") bulk.delete(key);
    this.#dispatchSoon();
  }

  cancelDelay(key: string): void {
    clearTimeout(this.#delayed.get(key)?.timer);
    this.#delayed.delete(key);
  }

  /** Forgets every key that waits, and resolves when the work in progress is done. */
  async drain(): Promise<void> {
    for (const lane of Object.values(this.#waiting)) lane.clear();
    for (const key of this.#delayed.keys()) this.cancelDelay(key);
    await Promise.all(this.#running.values());
  }

  #addLater(key: string, afterMs: number, lane: Lane): void {
    const due = performance.now() + afterMs;
    if (due >= (this.#delayed.get(key)?.due ?? Infinity)) return;
    this.cancelDelay(key);
    const timer = setTimeout(() => {
      this.#delayed.delete(key);
      this.add(key, 0, lane);
    }, Math.ceil(afterMs));
    this.#delayed.set(key, { due, timer });
  }

  /** Waiting for the next event loop iteration merges a burst of changes, and keeps a busy key from starving I/O. */
  #dispatchSoon(): void {
    if (this.#dispatchPending) return;
    this.#dispatchPending = true;
    setImmediate(() => {
      this.#dispatchPending = false;
      while (this.#running.size < this.#workers && this.#startNext());
    });
  }

  #headOf(lane: Lane) {
    for (const [key, since] of this.#waiting[lane]) if (!this.#running.has(key)) return { key, since, lane };
    return undefined;
  }

  /** Takes the key that has waited longest, so that neither lane starves the other. */
  #startNext(): boolean {
    const [prompt, bulk] = [this.#headOf("prompt"), this.#freeForBulk > 0 ? this.#headOf("bulk") : undefined];
    const next = prompt && bulk && bulk.since < prompt.since ? bulk : (prompt ?? bulk);
    if (!next) return false;
    const { key, since, lane } = next;
    this.#waiting[lane].delete(key);
    if (lane === "bulk") this.#freeForBulk--;
    const done = Promise.resolve()
      .then(() => this.#work(key, performance.now() - since))
      .finally(() => {
        this.#running.delete(key);
        if (lane === "bulk") this.#freeForBulk++;
        if (this.depth > 0) this.#dispatchSoon();
      });
    this.#running.set(key, done);
    return true;
  }
}
