/** Runs all the handlers of one resource as one ordinary controller. */
import { ReconcileLoop } from "../../runtime/controller.ts";
import { addFinalizer, removeFinalizer } from "../../runtime/kube/finalizers.ts";
import { keyOf, type KubeObject, type ObjectRef } from "../../runtime/kube/objects.ts";
import { nameOf } from "../../runtime/kube/resources.ts";
import { Cycle, type Resumption } from "./change-handlers.ts";
import { ChildHandlers, ownerIn } from "./child-handlers.ts";
import { distinct, type Handler } from "./declaration.ts";
import { EventHandlers } from "./event-handlers.ts";
import { hasValue, SchemaError, selects } from "./filters.ts";
import { HandledObject, type ResourceScope, type Term } from "./handled-object.ts";
import type { Path } from "./json.ts";
import { finalizerOf } from "./progress.ts";
import { Tasks } from "./timers-and-daemons.ts";

interface ObjectState extends Resumption {
  target: HandledObject;
  tasks?: Tasks;
  children?: ChildHandlers;
  /** The mismatch with a schema that was last reported. */
  invalid?: string;
}

/**
 * How long the results of finished handlers may still be written after leadership ends. It is shorter than the time
 * that another replica must wait before it takes the Lease.
 */
const writeGracePeriod = 1000;

export class Dispatcher {
  readonly #scope: ResourceScope;
  readonly #handlers: Handler[];
  /** The fields whose changes count, though they may lie in status or metadata. */
  readonly #named: Path[];
  readonly #eventHandlers: EventHandlers;
  readonly #loop: ReconcileLoop<KubeObject>;
  readonly #states = new Map<string, ObjectState>();
  /** Timers and daemons that are still stopping after their object was deleted. */
  readonly #stoppingTasks = new Set<Promise<void>>();
  #term?: Term;

  constructor(scope: ResourceScope, handlers: Handler[]) {
    const { host, resource, cache } = scope;
    this.#scope = scope;
    this.#handlers = handlers.filter(({ kind }) => kind !== "event");
    this.#named = this.#handlers.flatMap(({ kind, field }) =>
      field && !isTask(kind) && kind !== "child" ? [field] : [],
    );
    this.#eventHandlers = new EventHandlers(
      scope,
      handlers.filter(({ kind }) => kind === "event"),
    );
    const reconcile = async (ref: ObjectRef) => this.#term && this.#reconcile(ref, this.#term);
    const options = { name: nameOf(resource), cache, workers: host.workers ?? 32, reconcile };
    this.#loop = new ReconcileLoop(options, host.log, host.metrics);
    for (const children of new Set(scope.children.values()))
      this.#loop.follow(children.cache, (child) => ownerIn(cache, resource.namespaced, child));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { host, cache } = this.#scope;
    const lastWrite = new AbortController();
    signal.addEventListener("abort", () => setTimeout(() => lastWrite.abort(signal.reason), writeGracePeriod).unref());
    this.#term = {
      signal,
      client: host.client.withSignal(signal),
      resultWriter: host.client.withSignal(lastWrite.signal),
    };
    for (const { target } of this.#states.values()) target.dropStaleWrites();
    if (this.#handlers.some(({ kind }) => kind === "resume")) {
      for (const object of cache.list()) this.#stateOf(object, {});
    }
    this.#eventHandlers.collect(signal);
    await this.#loop.run(signal);
    await Promise.all([
      ...this.#stoppingTasks,
      ...[...this.#states.values()].flatMap(({ tasks }) => tasks?.ended() ?? []),
    ]);
  }

  async #reconcile(ref: ObjectRef, term: Term): Promise<{ after: number } | undefined> {
    await this.#eventHandlers.deliver(keyOf(ref), term);
    const object = this.#scope.cache.get(ref);
    if (!object) this.#forget(ref);
    if (!object || this.#handlers.length === 0) return undefined;
    const state = this.#stateOf(object);
    const { target } = state;
    await target.flush(term);

    const terminating = Boolean(target.object.metadata.deletionTimestamp);
    const selected = this.#select(state);
    const matching = selected.filter((handler) => hasValue(handler, target.object));
    const wanted = distinct(
      matching.filter((one) => !terminating && isTask(one.kind) && !state.tasks?.hasFinished(one)),
    );
    state.tasks?.stopAllBut(wanted);
    if (!terminating) {
      // An invalid object keeps its progress and its finalizer until it is fixed.
      if (state.invalid) return undefined;
      const cleansUp = matching.some(({ kind, optional }) => kind === "delete" && !optional);
      // Reconcile again after the write, so that the filters see the object as it is then.
      if (await this.#setFinalizer(target, cleansUp || wanted.length > 0 || Boolean(state.tasks?.busy), term))
        return { after: 0 };
      if (wanted.length > 0) (state.tasks ??= new Tasks(target, () => this.#loop.enqueue(ref))).start(wanted, term);
    }
    const after = await new Cycle(target, selected, this.#named, state, term).advance();
    if (after !== undefined) return { after };
    if (terminating && !state.tasks?.busy) await this.#setFinalizer(target, false, term);
    // Child handlers wait for the change handlers, and never bring back the children of an object that is being deleted.
    const following = matching.filter(({ kind }) => kind === "child");
    if (terminating || following.length === 0) return undefined;
    const retryAfter = await (state.children ??= new ChildHandlers(target)).advance(following, term);
    return retryAfter === undefined ? undefined : { after: retryAfter };
  }

  #select(state: ObjectState): Handler[] {
    const { target } = state;
    let invalid: string | undefined;
    const selected = this.#handlers.filter((handler) => {
      try {
        return selects(handler, target.object);
      } catch (error) {
        if (!(error instanceof SchemaError)) throw error;
        if (hasValue(handler, target.object)) invalid = error.message;
        return false;
      }
    });
    if (invalid && invalid !== state.invalid) target.log.warn(`not handled until this is fixed: ${invalid}`);
    state.invalid = invalid;
    return selected;
  }

  /** Returns whether the object had to be written. */
  async #setFinalizer({ object }: HandledObject, needed: boolean, { client }: Term): Promise<boolean> {
    const { host, resource, cache } = this.#scope;
    const written = await (needed ? addFinalizer : removeFinalizer)(client, resource, object, finalizerOf(host.name));
    if (written === object) return false;
    if (written) cache.remember(written);
    return true;
  }

  #stateOf(object: KubeObject, resuming?: Resumption["resuming"]): ObjectState {
    const key = keyOf(object.metadata);
    const known = this.#states.get(key);
    if (known?.target.exists) return known;
    this.#forget(object.metadata);
    const state = { target: new HandledObject(this.#scope, object), resuming };
    this.#states.set(key, state);
    return state;
  }

  #forget(ref: ObjectRef): void {
    const tasks = this.#states.get(keyOf(ref))?.tasks;
    this.#states.delete(keyOf(ref));
    if (!tasks) return;
    tasks.stopAllBut([]);
    const left = tasks.ended().finally(() => this.#stoppingTasks.delete(left));
    this.#stoppingTasks.add(left);
  }
}

const isTask = (kind: Handler["kind"]) => kind === "timer" || kind === "daemon";
