/**
 * The jobs that share a Lease. They run during a term, which is a period in which the Lease is held and no peer pauses
 * this process.
 */
import { either, sharedAbort } from "./time.ts";

/** Works until `term` is aborted, winds down, and never rejects. */
export type Job = (term: AbortSignal) => Promise<void>;

export class LeaderTasks {
  readonly #jobs = new Set<Job>();
  readonly #running = new Set<Promise<void>>();
  readonly #onIdle: () => void;
  #term?: AbortController;

  constructor(onIdle: () => void) {
    this.#onIdle = onIdle;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  /** The job takes part in every term, the present one included, until `retired` is aborted. */
  add(job: Job, retired?: AbortSignal): void {
    const bounded: Job = retired ? (term) => job(either(term, retired)) : job;
    this.#jobs.add(bounded);
    retired?.addEventListener("abort", () => this.#jobs.delete(bounded));
    if (this.#term) this.#start(bounded, this.#term.signal);
  }

  allow(allowed: boolean): void {
    if (allowed && !this.#term) {
      const term = (this.#term = sharedAbort());
      for (const job of this.#jobs) this.#start(job, term.signal);
    } else if (!allowed) {
      this.#term?.abort(new Error("this process may no longer act: it is stopping, paused, or has lost its Lease"));
      this.#term = undefined;
    }
  }

  /** Resolves when the jobs that run now have wound down. */
  async ended(): Promise<void> {
    await Promise.all(this.#running);
  }

  #start(job: Job, term: AbortSignal): void {
    const done = job(term).finally(() => {
      this.#running.delete(done);
      if (!this.busy) this.#onIdle();
    });
    this.#running.add(done);
  }
}
