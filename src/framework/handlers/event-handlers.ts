/** Keeps each object's changes in order until its reconcile hands them to the event handlers. */
import { keyOf, type KubeObject } from "../../runtime/kube/objects.ts";
import { describeFailure } from "../retry.ts";
import type { EventContext } from "./contexts.ts";
import { distinct, type Handler } from "./declaration.ts";
import { hasValue, selects } from "./filters.ts";
import { HandledObject, type ResourceScope, type Term } from "./handled-object.ts";

type Type = EventContext<unknown>["type"];

/** When one object has more undelivered changes than this, the oldest are dropped. */
const longestBacklog = 1000;

export class EventHandlers {
  readonly #scope: ResourceScope;
  readonly #handlers: Handler[];
  readonly #backlogs = new Map<string, { type: Type; object: KubeObject }[]>();
  #collecting = false;

  constructor(scope: ResourceScope, handlers: Handler[]) {
    this.#scope = scope;
    this.#handlers = handlers;
    scope.cache.onChange((now, before) => {
      const same = before?.metadata.uid === now?.metadata.uid;
      if (before && !same) this.#add("DELETED", before);
      if (now) this.#add(same ? "MODIFIED" : "ADDED", now);
    });
  }

  /** Starts from a listing, and collects changes until the term ends. */
  collect(term: AbortSignal): void {
    if (this.#handlers.length === 0) return;
    this.#collecting = true;
    for (const object of this.#scope.cache.list()) this.#add("LISTED", object);
    term.addEventListener("abort", () => {
      this.#collecting = false;
      this.#backlogs.clear();
    });
  }

  async deliver(key: string, term: Term): Promise<void> {
    const backlog = this.#backlogs.get(key) ?? [];
    this.#backlogs.delete(key);
    for (const { type, object } of backlog) {
      const target = new HandledObject(this.#scope, object);
      const log = target.quietLog;
      const report = ({ id }: Handler, err: unknown) =>
        log.error(describeFailure(`handler "${id}"`, err, { next: "ignore" }), { err });
      const matching = this.#handlers.filter((handler) => {
        try {
          return hasValue(handler, object) && selects(handler, object);
        } catch (error) {
          report(handler, error);
          return false;
        }
      });
      for (const handler of distinct(matching)) {
        if (term.signal.aborted) return;
        await target.invoke({ handler, term, object, log, extras: { type } }).catch((error) => report(handler, error));
      }
    }
  }

  #add(type: Type, object: KubeObject): void {
    if (!this.#collecting) return;
    const key = keyOf(object.metadata);
    const backlog = this.#backlogs.get(key) ?? [];
    if (backlog.push({ type, object }) > longestBacklog) backlog.shift();
    this.#backlogs.set(key, backlog);
  }
}
