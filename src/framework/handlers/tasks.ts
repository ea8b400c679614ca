/** The timers and daemons of one object. They run beside the queue, and never overlap themselves. */
import { describeFailure, judge } from "../../runtime/retry.ts";
import { aborted, InterruptibleSleep, settlesWithin, sharedAbort, sleep } from "../../runtime/time.ts";
import type { Handler } from "./declaration.ts";
import { digest, essenceOf } from "./essence.ts";
import { parsed } from "./filters.ts";
import type { Subject, Term } from "./subject.ts";

interface Task {
  stop: AbortController;
  edits: InterruptibleSleep;
  ended: Promise<void>;
}

/** One task's view of its own run. */
interface Run {
  handler: Handler;
  term: Term;
  stopping: AbortSignal;
  edits: InterruptibleSleep;
}

export class Tasks {
  readonly #subject: Subject;
  readonly #onEnd: () => void;
  readonly #running = new Map<string, Task>();
  /** Those that ended by themselves, and so do not start again in this process. */
  readonly #finished = new Set<string>();
  #essence?: string;
  #editedAt = 0;

  constructor(subject: Subject, onEnd: () => void) {
    this.#subject = subject;
    this.#onEnd = onEnd;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  hasFinished({ id }: Handler): boolean {
    return this.#finished.has(id);
  }

  start(wanted: Handler[], term: Term): void {
    if (wanted.some(({ idle }) => idle !== undefined)) this.#noticeEdit();
    for (const handler of wanted) {
      if (this.#running.has(handler.id) || term.signal.aborted) continue;
      const task = { stop: sharedAbort(), edits: new InterruptibleSleep() };
      const ended = this.#supervise(handler, term, task).finally(() => {
        this.#running.delete(handler.id);
        this.#onEnd();
      });
      this.#running.set(handler.id, { ...task, ended });
    }
  }

  stopAllBut(wanted: Handler[]): void {
    for (const [id, { stop }] of this.#running) if (!wanted.some((handler) => handler.id === id)) stop.abort();
  }

  async ended(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ ended }) => ended));
  }

  #noticeEdit(): void {
    const { object } = this.#subject;
    const essence = digest(essenceOf(object), object);
    if (essence === this.#essence) return;
    this.#essence = essence;
    this.#editedAt = performance.now();
    for (const { edits } of this.#running.values()) edits.ring();
  }

  /** Stops in stages: ask, then abort, then abandon. The end of the term skips the asking, since others take over. */
  async #supervise(handler: Handler, term: Term, { stop, edits }: Omit<Task, "ended">): Promise<void> {
    const { id, kind, cancellationBackoff = 0, cancellationTimeout = Infinity } = handler;
    const cancel = sharedAbort();
    const endNow = () => [stop, cancel].forEach((stage) => stage.abort(term.signal.reason));
    term.signal.addEventListener("abort", endNow);
    const own = {
      signal: cancel.signal,
      client: this.#subject.surroundings.host.client.withSignal(cancel.signal),
      scribe: term.scribe,
    };
    const work = this.#work({ handler, term: own, stopping: stop.signal, edits }).catch((err: unknown) =>
      this.#subject.log.error(describeFailure(`${kind} "${id}"`, err, { next: "giveUp" }), { err }),
    );
    await Promise.race([work, aborted(stop.signal)]);
    if (!stop.signal.aborted) this.#finished.add(id);
    stop.abort();
    await settlesWithin(cancellationBackoff, work, cancel.signal);
    cancel.abort();
    term.signal.removeEventListener("abort", endNow);
    if (await settlesWithin(cancellationTimeout, work)) return;
    this.#subject.log.warn(`daemon "${id}" ignored its signal for ${cancellationTimeout / 1000} s, and is abandoned`);
  }

  async #work(run: Run): Promise<void> {
    const { handler, stopping } = run;
    const { initialDelay = 0, schema } = handler;
    const current = () => parsed(schema, structuredClone(this.#subject.object));
    await sleep(typeof initialDelay === "function" ? initialDelay({ body: current() }) : initialDelay, stopping);
    if (handler.kind === "timer") return this.#tick(run);
    const rest = (ms: number) => sleep(ms, stopping).then(() => !stopping.aborted);
    return this.#persist(run, { current, stopping, sleep: rest });
  }

  async #tick(run: Run): Promise<void> {
    const { handler, stopping, edits } = run;
    const { interval, sharp, idle } = handler;
    let firedFor: number | undefined;
    let slot: number | undefined;
    while (!stopping.aborted) {
      const spent = interval === undefined && firedFor === this.#editedAt;
      if (spent && idle === undefined) return;
      const wait = spent ? Infinity : idle === undefined ? 0 : this.#editedAt + idle - performance.now();
      if (wait > 0) {
        slot = undefined;
        await edits.sleep(wait, stopping);
        continue;
      }
      firedFor = this.#editedAt;
      slot ??= performance.now();
      await this.#persist(run, {});
      if (interval === undefined) continue;
      slot += interval * Math.max(1, Math.ceil((performance.now() - slot) / interval));
      await sleep(sharp ? slot - performance.now() : interval, stopping);
    }
  }

  /** Calls the handler until it succeeds, fails for good or is asked to stop. */
  async #persist({ handler, term, stopping }: Run, extras: object): Promise<void> {
    const started = Date.now();
    for (let retry = 0; !stopping.aborted; retry++) {
      try {
        return await this.#subject.invoke({
          handler,
          term,
          object: this.#subject.object,
          extras: { ...extras, retry },
        });
      } catch (err) {
        if (stopping.aborted) return this.#subject.quietLog.debug(`${handler.kind} "${handler.id}" stopped`, { err });
        const verdict = judge(err, handler, { failures: retry + 1, started });
        this.#subject.log[verdict.next === "giveUp" ? "error" : "warn"](
          describeFailure(`${handler.kind} "${handler.id}"`, err, verdict),
          { err },
        );
        if (verdict.next !== "retry") return;
        await sleep(verdict.delay, stopping);
      }
    }
  }
}
