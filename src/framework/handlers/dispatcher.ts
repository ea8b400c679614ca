/** All the handlers of one resource, as one ordinary controller. */
import { ReconcileLoop } from "../../runtime/controller.ts";
import { addFinalizer, removeFinalizer } from "../../runtime/kube/finalizers.ts";
import { keyOf, type KubeObject, type ObjectRef } from "../../runtime/kube/objects.ts";
import { nameOf } from "../../runtime/kube/resources.ts";
import { sharedAbort } from "../../runtime/time.ts";
import { Cycle, type Resumption } from "./cycle.ts";
import { distinct, type Handler } from "./declaration.ts";
import { hasValue, SchemaError, selects } from "./filters.ts";
import type { Path } from "./json.ts";
import { Notifications } from "./notifications.ts";
import { finalizerOf } from "./progress.ts";
import { Subject, type Surroundings, type Term } from "./subject.ts";
import { Tasks } from "./tasks.ts";

interface Memory extends Resumption {
  subject: Subject;
  tasks?: Tasks;
  /** The mismatch with a schema that was last reported. */
  invalid?: string;
}

/** How long after a term its finished handlers may still be written down; less than a Lease's margin. */
const afterword = 1000;

export class Dispatcher {
  readonly #surroundings: Surroundings;
  readonly #handlers: Handler[];
  /** The fields whose changes count, though they may lie in status or metadata. */
  readonly #named: Path[];
  readonly #notifications: Notifications;
  readonly #loop: ReconcileLoop<KubeObject>;
  readonly #memories = new Map<string, Memory>();
  /** Tasks that still wind down, though their object is gone. */
  readonly #leaving = new Set<Promise<void>>();
  #term?: Term;

  constructor(surroundings: Surroundings, handlers: Handler[]) {
    const { host, resource, cache } = surroundings;
    this.#surroundings = surroundings;
    this.#handlers = handlers.filter(({ kind }) => kind !== "event");
    this.#named = this.#handlers.flatMap(({ kind, field }) => (field && !isTask(kind) ? [field] : []));
    this.#notifications = new Notifications(
      surroundings,
      handlers.filter(({ kind }) => kind === "event"),
    );
    const reconcile = async (ref: ObjectRef) => this.#term && this.#reconcile(ref, this.#term);
    const options = { name: nameOf(resource), cache, workers: host.workers ?? 32, reconcile };
    this.#loop = new ReconcileLoop(options, host.log, host.metrics);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { host, cache } = this.#surroundings;
    const lastWrite = sharedAbort();
    signal.addEventListener("abort", () => setTimeout(() => lastWrite.abort(signal.reason), afterword).unref());
    this.#term = { signal, client: host.client.withSignal(signal), scribe: host.client.withSignal(lastWrite.signal) };
    for (const { subject } of this.#memories.values()) subject.dropStaleWrites();
    if (this.#handlers.some(({ kind }) => kind === "resume")) {
      for (const object of cache.list()) this.#recall(object, {});
    }
    this.#notifications.collect(signal);
    await this.#loop.run(signal);
    await Promise.all([...this.#leaving, ...[...this.#memories.values()].flatMap(({ tasks }) => tasks?.ended() ?? [])]);
  }

  async #reconcile(ref: ObjectRef, term: Term): Promise<{ after: number } | undefined> {
    await this.#notifications.deliver(keyOf(ref), term);
    const object = this.#surroundings.cache.get(ref);
    if (!object) this.#forget(ref);
    if (!object || this.#handlers.length === 0) return undefined;
    const memory = this.#recall(object);
    const { subject } = memory;
    await subject.flush(term);

    const terminating = Boolean(subject.object.metadata.deletionTimestamp);
    const selected = this.#select(memory);
    const matching = selected.filter((handler) => hasValue(handler, subject.object));
    const wanted = distinct(
      matching.filter((one) => !terminating && isTask(one.kind) && !memory.tasks?.hasFinished(one)),
    );
    memory.tasks?.stopAllBut(wanted);
    if (!terminating) {
      // An invalid object keeps its progress and its finalizer until it is mended.
      if (memory.invalid) return undefined;
      const cleansUp = matching.some(({ kind, optional }) => kind === "delete" && !optional);
      // The write brings another pass, in which the filters see the object as it is by then.
      if (await this.#setFinalizer(subject, cleansUp || wanted.length > 0 || Boolean(memory.tasks?.busy), term))
        return { after: 0 };
      if (wanted.length > 0) (memory.tasks ??= new Tasks(subject, () => this.#loop.enqueue(ref))).start(wanted, term);
    }
    const after = await new Cycle(subject, selected, this.#named, memory, term).advance();
    if (after !== undefined) return { after };
    if (terminating && !memory.tasks?.busy) await this.#setFinalizer(subject, false, term);
    return undefined;
  }

  #select(memory: Memory): Handler[] {
    const { subject } = memory;
    let invalid: string | undefined;
    const selected = this.#handlers.filter((handler) => {
      try {
        return selects(handler, subject.object);
      } catch (error) {
        if (!(error instanceof SchemaError)) throw error;
        if (hasValue(handler, subject.object)) invalid = error.message;
        return false;
      }
    });
    if (invalid && invalid !== memory.invalid) subject.log.warn(`not handled until this is mended: ${invalid}`);
    memory.invalid = invalid;
    return selected;
  }

  /** Gives whether that took a write. */
  async #setFinalizer({ object }: Subject, needed: boolean, { client }: Term): Promise<boolean> {
    const { host, resource, cache } = this.#surroundings;
    const written = await (needed ? addFinalizer : removeFinalizer)(client, resource, object, finalizerOf(host.name));
    if (written === object) return false;
    if (written) cache.remember(written);
    return true;
  }

  #recall(object: KubeObject, resuming?: Resumption["resuming"]): Memory {
    const key = keyOf(object.metadata);
    const known = this.#memories.get(key);
    if (known?.subject.exists) return known;
    this.#forget(object.metadata);
    const memory = { subject: new Subject(this.#surroundings, object), resuming };
    this.#memories.set(key, memory);
    return memory;
  }

  #forget(ref: ObjectRef): void {
    const tasks = this.#memories.get(keyOf(ref))?.tasks;
    this.#memories.delete(keyOf(ref));
    if (!tasks) return;
    tasks.stopAllBut([]);
    const left = tasks.ended().finally(() => this.#leaving.delete(left));
    this.#leaving.add(left);
  }
}

const isTask = (kind: Handler["kind"]) => kind === "timer" || kind === "daemon";
