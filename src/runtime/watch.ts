/** Keeps a store current by list and watch, through expired versions, resets, server errors and silent sockets. */
import type { Logger } from "pino";
import { Store, type StoreOptions } from "./cache.ts";
import { isInNamespaces, listAll, type Selection } from "./kube/client.ts";
import { ApiError, isForbidden, isGone, isNotFound, messageOf } from "./kube/errors.ts";
import type { KubeObject } from "./kube/objects.ts";
import { nameOf, pathOf, type Resource } from "./kube/resources.ts";
import type { ApiServer } from "./kube/server.ts";
import { backoff, jitter, sleep } from "./time.ts";

export interface CacheOptions<T> extends Selection, StoreOptions<T> {
  /** The resource counts as empty while it is not installed, or RBAC hides it. */
  optional?: boolean;
}

type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: T }
  | { type: "ERROR"; object: { code: number; reason: string; message: string } };

/** What every part that talks to the API server needs. */
export interface Connection {
  server: ApiServer;
  log: Logger;
}

export class Watch<T extends KubeObject> {
  readonly store: Store<T>;
  readonly #firstList = Promise.withResolvers<void>();
  readonly synced = this.#firstList.promise;
  readonly #server: ApiServer;
  readonly #log: Logger;
  readonly #resource: Resource<T>;
  readonly #options: CacheOptions<T>;

  constructor({ server, log }: Connection, resource: Resource<T>, options: CacheOptions<T>) {
    this.#server = server;
    this.#log = log.child({ resource: nameOf(resource), namespace: options.namespace });
    this.#resource = resource;
    this.#options = options;
    this.store = new Store(options, this.#log);
  }

  async run(signal: AbortSignal): Promise<void> {
    let mustList = true;
    let failures = 0;
    let reported: string | undefined;
    while (!signal.aborted) {
      const began = performance.now();
      let absent = false;
      try {
        if (mustList) await this.#list(signal);
        mustList = false;
        await this.#watch(signal);
        reported = undefined;
      } catch (error) {
        if (signal.aborted) return;
        // A server answers 504 when our resource version is ahead of its own, as happens after its etcd is restored.
        mustList ||= isGone(error) || isNotFound(error) || (error instanceof ApiError && error.code === 504);
        absent = this.#options.optional === true && (isNotFound(error) || isForbidden(error));
        if (absent) this.#listed([], "", performance.now());
        mustList ||= absent;
        const problem = messageOf(error);
        const expected = isGone(error) || (absent && isNotFound(error));
        if (problem !== reported)
          this.#log[expected ? "debug" : "warn"](`cannot watch, and will keep trying: ${problem}`);
        reported = problem;
      }
      // Back off after any short watch, even one that ended cleanly, to avoid a busy loop.
      failures = performance.now() - began > 1000 ? 0 : failures + 1;
      if (failures > 0) await sleep(backoff(failures, 50, absent ? 10_000 : 3000), signal);
    }
  }

  async #list(signal: AbortSignal): Promise<void> {
    const askedAt = performance.now();
    const { items, resourceVersion } = await listAll(
      (call) => this.#server.request({ ...call, signal }),
      this.#resource,
      this.#options,
      (object) => this.store.shrink(object),
    );
    this.#listed(items, resourceVersion, askedAt);
  }

  #listed(items: T[], position: string, askedAt: number): void {
    this.store.listed(items, position, askedAt);
    this.#firstList.resolve();
  }

  /** The server is asked to end each watch soon, so one that outlives its time is on a dead connection. */
  #watch(signal: AbortSignal): Promise<void> {
    const { namespace, labelSelector, fieldSelector } = this.#options;
    const timeoutSeconds = Math.ceil(jitter(this.#server.timeout) / 1000);
    const resourceVersion = this.store.position;
    const call = {
      path: pathOf(this.#resource, { namespace }),
      query: { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds, labelSelector, fieldSelector },
      timeout: timeoutSeconds * 1200,
      signal,
    };
    return this.#server.stream<WatchEvent<T>>(call, ({ type, object }) => {
      if (type === "ERROR") throw new ApiError(object.code, object.reason, object.message);
      if (type === "BOOKMARK") this.store.bookmarked(object.metadata.resourceVersion ?? this.store.position);
      else if (isInNamespaces(this.#options, object)) this.store.watched(type, object);
    });
  }
}
