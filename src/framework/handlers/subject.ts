/** One object, from its creation to its deletion: calls handlers on it, and writes down what they give. */
import type { Cache } from "../../runtime/cache.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import type { ServedResource } from "../../runtime/kube/discovery.ts";
import { ApiError, isNotFound } from "../../runtime/kube/errors.ts";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { Context, ObjectLog } from "./contexts.ts";
import { type Filters, parsed } from "./filters.ts";
import type { Host } from "./host.ts";
import { at, diff, type Fields, isFields, merged, replacement } from "./json.ts";
import { objectLog } from "./log.ts";

export interface Surroundings {
  host: Host;
  resource: ServedResource;
  cache: Cache;
}

/** A stretch of time in which this process may act. */
export interface Term {
  signal: AbortSignal;
  client: KubeClient;
  /** Outlives `signal` by a moment, so that a handler which just manages to finish is not repeated. */
  scribe: KubeClient;
}

export interface Invocation {
  handler: Pick<Filters, "schema" | "param"> & { id: string; run: (context: object) => unknown };
  term: Term;
  object: KubeObject;
  /** The part of the context that is particular to the handler's kind. */
  extras: object;
  log?: ObjectLog;
}

export class Subject {
  readonly surroundings: Surroundings;
  #known: KubeObject;
  /** Writes that an outage has held up. They go first, so that their handlers need not run again. */
  #unsent: { patch: Fields; subresource?: string; insist?: boolean }[] = [];
  #sending: Promise<unknown> = Promise.resolve();
  #heldUpAt?: string;

  constructor(surroundings: Surroundings, object: KubeObject) {
    this.surroundings = surroundings;
    this.#known = object;
  }

  /** The latest state that is known, even after the object has gone. */
  get object(): KubeObject {
    const cached = this.surroundings.cache.get(this.#known.metadata);
    if (cached && cached.metadata.uid === this.#known.metadata.uid) this.#known = cached;
    return this.#known;
  }

  get exists(): boolean {
    return this.object === this.surroundings.cache.get(this.#known.metadata);
  }

  get log(): ObjectLog {
    return objectLog(this.surroundings.host, this.object);
  }

  /** A log that posts no Events. */
  get quietLog(): ObjectLog {
    return objectLog(this.surroundings.host, this.object, "off");
  }

  /** Runs a handler, and writes its patch and result. A write that the API server refuses is the handler's failure. */
  async invoke({ handler, term, object, extras, log = this.log }: Invocation): Promise<void> {
    const { host, resource } = this.surroundings;
    const patches: Fields[] = [];
    const context: Context<KubeObject> = {
      body: parsed(handler.schema, structuredClone(object)),
      resource,
      param: handler.param,
      client: term.client,
      signal: term.signal,
      log,
      record: (occurrence) => host.record(object, occurrence),
      patch: (fields) => void patches.push(asJson(fields) as Fields),
    };
    try {
      const result = await handler.run({ ...context, ...extras });
      // Built-in kinds have no room for results.
      if (result != null && resource.group.includes(".")) {
        patches.push({
          status: { [handler.id]: replacement(at(this.object, ["status", handler.id]), asJson(result)) },
        });
      }
    } finally {
      await this.write(patches.reduce(combined, {}), term).catch(unlessPassing);
    }
  }

  /** Sends a merge patch, unless it would change nothing. With `insist`, it is kept even if it is refused. */
  write(patch: Fields, term: Term, { insist = false } = {}): Promise<void> {
    const { status, ...rest } = patch;
    const parts = this.surroundings.resource.hasStatus
      ? [{ patch: { status }, subresource: "status" }, { patch: rest }]
      : [{ patch }];
    for (const part of parts) {
      if (Object.values(part.patch).some((value) => value !== undefined)) this.#unsent.push({ ...part, insist });
    }
    return this.flush(term);
  }

  flush(term: Term): Promise<void> {
    const sent = this.#sending.then(() => this.#send(term));
    this.#sending = sent.catch(() => undefined);
    return sent;
  }

  /** Another process may have handled the object since our last term. */
  dropStaleWrites(): void {
    if (this.#heldUpAt !== this.object.metadata.resourceVersion) this.#unsent = [];
  }

  async #send({ scribe }: Term): Promise<void> {
    const { resource, cache } = this.surroundings;
    for (let next = this.#unsent.shift(); next; next = this.#unsent.shift()) {
      const { object } = this;
      if (!this.exists || diff(object, merged(object, next.patch)).length === 0) continue;
      const patch = combined(next.patch, { metadata: { uid: object.metadata.uid } });
      try {
        cache.remember(await scribe.patch(resource, object.metadata, patch, { subresource: next.subresource }));
      } catch (error) {
        if (isNotFound(error)) continue;
        if (!isRefusal(error) || (next.insist && !object.metadata.deletionTimestamp)) this.#unsent.unshift(next);
        this.#heldUpAt = object.metadata.resourceVersion;
        throw error;
      }
    }
  }
}

const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value) ?? "null");

/** Two merge patches as one. Unlike applying one to the other, it keeps the nulls. */
function combined(first: Fields, second: Fields): Fields {
  const overlap = Object.entries(second).map(([key, value]) => {
    const earlier = at(first, [key]);
    return [key, isFields(earlier) && isFields(value) ? combined(earlier, value) : value] as const;
  });
  return { ...first, ...Object.fromEntries(overlap) };
}

const isRefusal = (error: unknown) => error instanceof ApiError && error.code < 500 && ![401, 429].includes(error.code);

function unlessPassing(error: unknown): void {
  if (isRefusal(error)) throw error;
}
