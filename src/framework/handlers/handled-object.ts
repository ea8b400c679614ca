/** Calls handlers on one object, from its creation to its deletion, and writes their patches and results to it. */
import type { Cache } from "../../runtime/cache.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import type { ServedResource } from "../../runtime/kube/discovery.ts";
import { isNotFound, isRefusal } from "../../runtime/kube/errors.ts";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import { type Attempts, decideRetry, describeFailure, type Verdict } from "../retry.ts";
import type { Context, ObjectLog } from "./contexts.ts";
import type { Handler } from "./declaration.ts";
import { type Filters, parsed } from "./filters.ts";
import { type Host, objectLog } from "./host.ts";
import { at, diff, type Fields, isFields, merged, replacement } from "./json.ts";

export interface ResourceScope {
  host: Host;
  resource: ServedResource;
  cache: Cache;
  /** For each child handler whose resource is served, that resource's name and cache. */
  children: Map<Handler, { kind: string; cache: Cache }>;
}

/** A period in which this process holds the Lease, if it needs one, and is not paused. */
export interface Term {
  signal: AbortSignal;
  client: KubeClient;
  /** Keeps working briefly after `signal` aborts, so that a handler that has only just finished is recorded as done. */
  resultWriter: KubeClient;
}

export interface Invocation {
  handler: Pick<Filters, "schema" | "param"> & { id: string; run: (context: object) => unknown };
  term: Term;
  object: KubeObject;
  /** The part of the context that is particular to the handler's kind. */
  extras: object;
  log?: ObjectLog;
}

export class HandledObject {
  readonly scope: ResourceScope;
  #known: KubeObject;
  /**
   * Writes that failed during an outage. They are sent before anything else, so that their handlers need not run again.
   */
  #unsent: { patch: Fields; subresource?: string; retryIfRefused?: boolean }[] = [];
  #sending: Promise<unknown> = Promise.resolve();
  #failedAtVersion?: string;

  constructor(scope: ResourceScope, object: KubeObject) {
    this.scope = scope;
    this.#known = object;
  }

  /** The latest state that is known, even after the object has gone. */
  get object(): KubeObject {
    const cached = this.scope.cache.get(this.#known.metadata);
    if (cached && cached.metadata.uid === this.#known.metadata.uid) this.#known = cached;
    return this.#known;
  }

  get exists(): boolean {
    return this.object === this.scope.cache.get(this.#known.metadata);
  }

  get log(): ObjectLog {
    return objectLog(this.scope.host, this.object);
  }

  /** A log that posts no Events. */
  get quietLog(): ObjectLog {
    return objectLog(this.scope.host, this.object, "off");
  }

  /** Runs a handler, and writes its patch and result. A write that the API server refuses is the handler's failure. */
  async invoke({ handler, term, object, extras, log = this.log }: Invocation): Promise<void> {
    const { host, resource } = this.scope;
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
      // The status of a built-in kind has a fixed schema, which cannot hold results.
      if (result != null && resource.group.includes(".")) {
        patches.push({
          status: { [handler.id]: replacement(at(this.object, ["status", handler.id]), asJson(result)) },
        });
      }
    } finally {
      await this.write(patches.reduce(combined, {}), term).catch(throwIfRefused);
    }
  }

  /** Logs a failed attempt of a handler whose progress is not stored, and says what follows. */
  reportFailure(handler: Handler, err: unknown, attempts: Attempts): Verdict {
    const verdict = decideRetry(err, handler, attempts);
    const message = describeFailure(`${handler.kind} "${handler.id}"`, err, verdict);
    this.log[verdict.next === "giveUp" ? "error" : "warn"](message, { err });
    return verdict;
  }

  /** Sends a merge patch, unless it would change nothing. With `retryIfRefused`, even a refused patch stays queued. */
  write(patch: Fields, term: Term, { retryIfRefused = false } = {}): Promise<void> {
    const { status, ...rest } = patch;
    const parts = this.scope.resource.hasStatus
      ? [{ patch: { status }, subresource: "status" }, { patch: rest }]
      : [{ patch }];
    for (const part of parts) {
      if (Object.values(part.patch).some((value) => value !== undefined))
        this.#unsent.push({ ...part, retryIfRefused });
    }
    return this.flush(term);
  }

  flush(term: Term): Promise<void> {
    const sent = this.#sending.then(() => this.#send(term));
    this.#sending = sent.catch(() => undefined);
    return sent;
  }

  /** Drops the queued writes if the object has changed, because another process may have handled it in the meantime. */
  dropStaleWrites(): void {
    if (this.#failedAtVersion !== this.object.metadata.resourceVersion) this.#unsent = [];
  }

  async #send({ resultWriter }: Term): Promise<void> {
    const { resource, cache } = this.scope;
    for (let next = this.#unsent.shift(); next; next = this.#unsent.shift()) {
      const { object } = this;
      if (!this.exists || diff(object, merged(object, next.patch)).length === 0) continue;
      const patch = combined(next.patch, { metadata: { uid: object.metadata.uid } });
      try {
        cache.remember(await resultWriter.patch(resource, object.metadata, patch, { subresource: next.subresource }));
      } catch (error) {
        if (isNotFound(error)) continue;
        if (!isRefusal(error) || (next.retryIfRefused && !object.metadata.deletionTimestamp))
          this.#unsent.unshift(next);
        this.#failedAtVersion = object.metadata.resourceVersion;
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

function throwIfRefused(error: unknown): void {
  if (isRefusal(error)) throw error;
}
