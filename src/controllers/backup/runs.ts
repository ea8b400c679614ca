/** The runs of this process: at most one for each backup, in the background so that none holds up the work queue. */
import { keyOf, type ObjectRef } from "../../framework/index.ts";
import { faultOf } from "./error.ts";
import type { Outcome, RunState } from "./observe.ts";

type Work = (signal: AbortSignal, setQueued: (queued: boolean) => void) => Promise<Outcome | undefined>;

interface Run extends RunState {
  lease: AbortSignal;
  stopper: AbortController;
  ended?: Promise<void>;
}

export class Runs {
  readonly #runs = new Map<string, Run>();

  readonly #onChange: (ref: ObjectRef) => void;

  constructor(onChange: (ref: ObjectRef) => void) {
    this.#onChange = onChange;
  }

  get(ref: ObjectRef): RunState | undefined {
    const run = this.#runs.get(keyOf(ref));
    if (!run) return undefined;
    const { uid, generation, phase, outcome, lease } = run;
    // Once the Lease has been lost, another leader may have moved the status on.
    return { uid, generation, phase, outcome: lease.aborted ? undefined : outcome };
  }

  /** Does nothing while the backup has a run. The run stops when `lease` aborts. */
  start(ref: ObjectRef, owner: Pick<RunState, "uid" | "generation">, lease: AbortSignal, work: Work): void {
    if (this.#runs.has(keyOf(ref))) return;
    const run: Run = { ...owner, lease, phase: "running", stopper: new AbortController() };
    const update = (change: Partial<RunState>) => {
      Object.assign(run, change);
      this.#onChange(ref);
    };
    const signal = AbortSignal.any([run.stopper.signal, lease]);
    this.#runs.set(keyOf(ref), run);
    run.ended = work(signal, (queued) => update({ phase: queued ? "queued" : "running" }))
      // Being stopped is no failure.
      .catch((error: unknown) => (signal.aborted ? undefined : { fault: faultOf(error) }))
      .then((outcome) => update({ phase: "ended", outcome }));
    this.#onChange(ref);
  }

  stop(ref: ObjectRef): void {
    this.#runs.get(keyOf(ref))?.stopper.abort();
  }

  /** Drops a run that has ended, once its outcome is stored. */
  forget(ref: ObjectRef): void {
    if (this.get(ref)?.phase === "ended") this.#runs.delete(keyOf(ref));
  }

  /** Resolves when every run has stopped and removed its unfinished upload. */
  async close(): Promise<void> {
    const runs = [...this.#runs.values()];
    for (const run of runs) run.stopper.abort();
    await Promise.all(runs.flatMap((run) => run.ended ?? []));
  }
}
