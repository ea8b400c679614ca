/** The timers and daemons of one object. They run outside the work queue, and none runs twice at the same time. */
import { aborted, InterruptibleSleep, settlesWithin, sleep } from "../../runtime/time.ts";
import { describeFailure } from "../retry.ts";
import type { Handler } from "./declaration.ts";
import { digest, essenceOf } from "./essence.ts";
import { parsed } from "./filters.ts";
import type { HandledObject, Term } from "./handled-object.ts";

interface Task {
  stop: AbortController;
  edits: InterruptibleSleep;
  ended: Promise<void>;
}

/** What a timer or daemon needs while it runs. */
interface Run {
  handler: Handler;
  term: Term;
  stopping: AbortSignal;
  edits: InterruptibleSleep;
}

export class Tasks {
  readonly #target: HandledObject;
  readonly #onEnd: () => void;
  readonly #running = new Map<string, Task>();
  /** The tasks that ended by themselves, which are not started again in this process. */
  readonly #finished = new Set<string>();
  #essence?: string;
  #editedAt = 0;

  constructor(target: HandledObject, onEnd: () => void) {
    this.#target = target;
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
      const task = { stop: new AbortController(), edits: new InterruptibleSleep() };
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
    const { object } = this.#target;
    const essence = digest(essenceOf(object), object);
    if (essence === this.#essence) return;
    this.#essence = essence;
    this.#editedAt = performance.now();
    for (const { edits } of this.#running.values()) edits.wake();
  }

  /**
   * Runs a task, and stops it in stages: it is asked to stop, then aborted, then abandoned. When leadership ends it is
   * aborted at once, because another process is about to take over.
   */
  async #supervise(handler: Handler, term: Term, { stop, edits }: Omit<Task, "ended">): Promise<void> {
    const { id, kind, cancellationBackoff = 0, cancellationTimeout = Infinity } = handler;
    const cancel = new AbortController();
    const endNow = () => [stop, cancel].forEach((stage) => stage.abort(term.signal.reason));
    term.signal.addEventListener("abort", endNow);
    const own = {
      signal: cancel.signal,
      client: this.#target.scope.host.client.withSignal(cancel.signal),
      resultWriter: term.resultWriter,
    };
    const work = this.#work({ handler, term: own, stopping: stop.signal, edits }).catch((err: unknown) =>
      this.#target.log.error(describeFailure(`${kind} "${id}"`, err, { next: "giveUp" }), { err }),
    );
    await Promise.race([work, aborted(stop.signal)]);
    if (!stop.signal.aborted) this.#finished.add(id);
    stop.abort();
    await settlesWithin(cancellationBackoff, work, cancel.signal);
    cancel.abort();
    term.signal.removeEventListener("abort", endNow);
    if (await settlesWithin(cancellationTimeout, work)) return;
    this.#target.log.warn(`daemon "${id}" ignored its signal for ${cancellationTimeout / 1000} s, and is abandoned`);
  }

  async #work(run: Run): Promise<void> {
    const { handler, stopping } = run;
    const { initialDelay = 0, schema } = handler;
    const current = () => parsed(schema, structuredClone(this.#target.object));
    await sleep(typeof initialDelay === "function" ? initialDelay({ body: current() }) : initialDelay, stopping);
    if (handler.kind === "timer") return this.#runTimer(run);
    const sleepUnlessStopping = (ms: number) => sleep(ms, stopping).then(() => !stopping.aborted);
    return this.#runWithRetries(run, { current, stopping, sleep: sleepUnlessStopping });
  }

  async #runTimer(run: Run): Promise<void> {
    const { handler, stopping, edits } = run;
    const { interval, sharp, idle } = handler;
    let firedFor: number | undefined;
    let slot: number | undefined;
    while (!stopping.aborted) {
      const alreadyFired = interval === undefined && firedFor === this.#editedAt;
      if (alreadyFired && idle === undefined) return;
      const wait = alreadyFired ? Infinity : idle === undefined ? 0 : this.#editedAt + idle - performance.now();
      if (wait > 0) {
        slot = undefined;
        await edits.sleep(wait, stopping);
        continue;
      }
      firedFor = this.#editedAt;
      slot ??= performance.now();
      await this.#runWithRetries(run, {});
      if (interval === undefined) continue;
      slot += interval * Math.max(1, Math.ceil((performance.now() - slot) / interval));
      await sleep(sharp ? slot - performance.now() : interval, stopping);
    }
  }

  /** Calls the handler until it succeeds, fails for good or is asked to stop. */
  async #runWithRetries({ handler, term, stopping }: Run, extras: object): Promise<void> {
    const started = Date.now();
    for (let retry = 0; !stopping.aborted; retry++) {
      try {
        return await this.#target.invoke({
          handler,
          term,
          object: this.#target.object,
          extras: { ...extras, retry },
        });
      } catch (err) {
        if (stopping.aborted) return this.#target.quietLog.debug(`${handler.kind} "${handler.id}" stopped`, { err });
        const verdict = this.#target.reportFailure(handler, err, { failures: retry + 1, started });
        if (verdict.next !== "retry") return;
        await sleep(verdict.delay, stopping);
      }
    }
  }
}
