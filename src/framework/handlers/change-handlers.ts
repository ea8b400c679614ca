/**
 * Runs the next create, update, field, delete or resume handler that is due, and stores how far the object has come.
 * Each reconcile runs only one handler, so that every handler sees what the previous one wrote.
 */
import { messageOf } from "../../runtime/kube/errors.ts";
import { hasFinalizer } from "../../runtime/kube/finalizers.ts";
import { describeFailure, decideRetry, type RetryOptions } from "../retry.ts";
import { type Cause, causes, isTracked, type Situation } from "./causes.ts";
import type { ChangeContext } from "./contexts.ts";
import { distinct, type Handler } from "./declaration.ts";
import { digest, essenceOf, fromStored, isSecret, toStored } from "./essence.ts";
import { hasValue } from "./filters.ts";
import type { Invocation, HandledObject, Term } from "./handled-object.ts";
import { diff, type Difference, type Path } from "./json.ts";
import {
  annotationKeys,
  dueAt,
  type Entries,
  type Entry,
  entryOf,
  finalizerOf,
  type Progress,
  readStored,
} from "./progress.ts";

/** Bytes for each of the two annotations; an object may have 256 KiB of them in all. */
const annotationBudget = 80 * 1024;

type Step = Invocation["handler"] & RetryOptions;

/** What a process remembers of an object between reconciles. */
export interface Resumption {
  /** Set until the object's resume handlers have finished. */
  resuming?: Entries;
}

export class Cycle {
  readonly #target: HandledObject;
  readonly #selected: Handler[];
  readonly #memory: Resumption;
  readonly #term: Term;
  readonly #situation: Situation;
  #madeProgress = false;

  constructor(target: HandledObject, selected: Handler[], named: Path[], memory: Resumption, term: Term) {
    const { object } = target;
    const operator = target.scope.host.name;
    const { handled, progress: stored } = readStored(operator, object);
    const phase = object.metadata.deletionTimestamp ? "delete" : handled ? stored?.phase : "create";
    const progress: Progress = stored && stored.phase === phase ? stored : { phase, handlers: {} };
    const created = phase === "create" && selected.some((one) => one.kind === "create" && hasValue(one, object));
    if (created) memory.resuming = undefined;
    this.#target = target;
    this.#selected = selected;
    this.#memory = memory;
    this.#term = term;
    this.#situation = {
      object,
      essence: essenceOf(object, named),
      handled,
      progress,
      resuming: memory.resuming,
      holdsFinalizer: hasFinalizer(object, finalizerOf(operator)),
    };
  }

  /** Returns the milliseconds until the next handler is due, or `undefined` when all have finished. */
  async advance(): Promise<number | undefined> {
    const [next] = this.#pending()
      .filter((cause) => dueAt(this.#entry(cause)) <= Date.now())
      .toSorted((a, b) => (this.#entry(a).failures ?? 0) - (this.#entry(b).failures ?? 0));
    this.#madeProgress = next !== undefined && next.reason !== "resume";
    if (next) await this.#run(next);
    await this.#store();
    const pending = this.#pending();
    if (pending.length > 0)
      return Math.max(0, Math.min(...pending.map((cause) => dueAt(this.#entry(cause)))) - Date.now());
    this.#memory.resuming = undefined;
    return undefined;
  }

  #pending(): Cause[] {
    return causes(this.#selected, this.#situation);
  }

  #entries({ reason }: Cause): Entries {
    return (reason === "resume" && this.#situation.resuming) || this.#situation.progress.handlers;
  }

  #entry(cause: Cause): Entry {
    return entryOf(this.#entries(cause), cause.id);
  }

  async #run(cause: Cause): Promise<void> {
    const { object, essence, resuming } = this.#situation;
    const entries = this.#entries(cause);
    const entry: Entry = (entries[cause.id] = { ...this.#entry(cause), done: undefined });
    if (cause.reason === "update") {
      const change = digest(cause.diff, object);
      if (entry.change !== change) {
        this.#target.quietLog.info(`updated: ${describeDiff(cause, isSecret(object))}`, { handler: cause.id });
        Object.assign(entry, { change, children: undefined });
      }
    }
    if (!(await this.#attempt(cause.handler, cause, entry))) return;
    const diffing = this.#selected.filter(({ kind }) => kind === "update" || kind === "field");
    const diffs = cause.reason !== "delete" && diffing.some(({ id }) => id === cause.id);
    const seen = diffs ? toStored(essence, object, annotationBudget / diffing.length) : undefined;
    entries[cause.id] = { done: true, seen };
    // A function that is both an update and a resume handler has now been called.
    if (resuming) resuming[cause.id] = { done: true };
  }

  /**
   * Calls a handler and then its subhandlers. Returns true if it has succeeded or failed for good. Otherwise `entry`
   * says when to try again.
   */
  async #attempt(step: Step, cause: Cause, entry: Entry): Promise<boolean> {
    const { object } = this.#situation;
    const children: Step[] = [];
    const subhandler: ChangeContext<never>["subhandler"] = (options, run) => {
      const { when, id, ...rest } = typeof options === "string" ? { id: options, when: undefined } : options;
      const child = { ...rest, id: `${step.id}/${id}`, schema: step.schema, run: run as Step["run"] };
      if (when?.() ?? true) children.push(child);
    };
    const { reason, old, new: now, diff } = cause;
    const extras = { ...structuredClone({ reason, old, new: now, diff }), retry: entry.failures ?? 0, subhandler };
    entry.started ??= new Date().toISOString();
    this.#term.signal.throwIfAborted();
    try {
      await this.#target.invoke({ handler: step, term: this.#term, object, extras });
    } catch (error) {
      // Being interrupted is not the handler's failure.
      this.#term.signal.throwIfAborted();
      return this.#failed(step, entry, error);
    }
    const finished = await this.#runChildren(distinct(children), cause, entry);
    if (finished) this.#target.quietLog.info(`handler "${step.id}" finished`);
    return finished;
  }

  async #runChildren(children: Step[], cause: Cause, parent: Entry): Promise<boolean> {
    const waiting: number[] = [];
    for (const child of children) {
      const entries = (parent.children ??= {});
      const entry = (entries[child.id] = entryOf(entries, child.id));
      if (!entry.done && dueAt(entry) <= Date.now()) {
        if (await this.#attempt(child, cause, entry)) entries[child.id] = { done: true };
        await this.#store();
      }
      if (!entries[child.id]?.done) waiting.push(dueAt(entry));
    }
    if (waiting.length > 0) parent.delayed = new Date(Math.min(...waiting)).toISOString();
    return waiting.length === 0;
  }

  #failed(step: Step, entry: Entry, error: unknown): boolean {
    entry.failures = (entry.failures ?? 0) + 1;
    const verdict = decideRetry(error, step, { failures: entry.failures, started: Date.parse(entry.started ?? "") });
    const level = verdict.next === "giveUp" ? "error" : "warn";
    this.#target.log[level](describeFailure(`handler "${step.id}"`, error, verdict), { err: error });
    if (verdict.next !== "retry") return true;
    entry.delayed = new Date(Date.now() + verdict.delay).toISOString();
    // An error about a Secret may quote it.
    if (!isSecret(this.#situation.object)) entry.message = messageOf(error).slice(0, 200);
    return false;
  }

  async #store(): Promise<void> {
    const { object, essence, handled, progress } = this.#situation;
    const keys = annotationKeys(this.#target.scope.host.name, object);
    const annotations: Record<string, string | null> = {};
    if (progress.phase === "delete") {
      if (Object.keys(progress.handlers).length > 0) annotations[keys.progress] = JSON.stringify(progress);
    } else if (this.#madeProgress || isTracked(this.#selected, this.#situation)) {
      const ended = this.#pending().every(({ reason }) => reason === "resume");
      annotations[keys.progress] = ended ? null : JSON.stringify(progress);
      // The first state is stored at once, so that an edit during a long creation is handled as an update afterwards.
      if (!handled || (ended && diff(fromStored(handled, essence, object), essence).length > 0)) {
        annotations[keys.handled] = JSON.stringify(toStored(essence, object, annotationBudget));
      }
    }
    const changes = Object.values(annotations).some(Boolean) || object.metadata.annotations?.[keys.progress];
    await this.#target.write(changes ? { metadata: { annotations } } : {}, this.#term, { retryIfRefused: true });
  }
}

function describeDiff({ handler, diff }: Cause, secret: boolean): string {
  const show = (value: unknown) => JSON.stringify(value)?.slice(0, 200) ?? "(none)";
  const describe = ({ op, path, old, new: now }: Difference) =>
    `${[...(handler.field ?? []), ...path].join(".")} ${secret ? `(${op})` : `${show(old)} -> ${show(now)}`}`;
  return diff.map(describe).join(", ");
}
