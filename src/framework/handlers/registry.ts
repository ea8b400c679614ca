/**
 * The registry of an operator's handlers. It uses API discovery to find the resources that they select, and starts and
 * stops watches as those resources are installed and removed.
 */
import { discover, type ServedResource } from "../../runtime/kube/discovery.ts";
import { messageOf } from "../../runtime/kube/errors.ts";
import { nameOf } from "../../runtime/kube/resources.ts";
import { scopedWatch } from "../../runtime/scoped-watch.ts";
import { settlesWithin, sleep } from "../../runtime/time.ts";
import { byOwner } from "./child-handlers.ts";
import { checkIds, declare, type Handler, isWebhook, kinds } from "./declaration.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Schema } from "./filters.ts";
import type { ResourceScope } from "./handled-object.ts";
import { handledNamespaces, type Host } from "./host.ts";
import { LiveIndex } from "./indexes.ts";
import type { Handlers } from "./options.ts";
import { describeSelector, isSpecific, select, type Selector, versionOf } from "./selectors.ts";

interface Assignment {
  resource: ServedResource;
  handlers: Handler[];
  /** The child handlers whose resource is served. */
  children: { handler: Handler; resource: ServedResource }[];
}

/** Milliseconds between discovery requests: normally, and while a selector matches no resource. */
const rediscovery = { settled: 30_000, waiting: 2000 };

export class HandlerRegistry {
  readonly handlers: Handler[] = [];
  /** The result of the last discovery. */
  served: ServedResource[] = [];
  /** The resources that are watched for handlers. */
  resources: ServedResource[] = [];
  readonly #indexes: LiveIndex[] = [];
  readonly #followed = new Map<string, AbortController>();
  readonly #listeners = new Set<() => void>();
  #missing: string[] = [];
  #started = false;

  on<Body>(selector: Selector, schema?: Schema): Handlers<Body> {
    if (!selector || (typeof selector === "object" && Object.values(selector).every((part) => part === undefined))) {
      throw new Error('name the resource to handle, as in on("pods") or on({ group, kind }), or pass everything');
    }
    if (schema && !schema["~standard"])
      throw new Error("the schema must be a Standard Schema, such as one made by zod");
    const methods = kinds.map((kind) => [
      kind,
      (...args: unknown[]) => this.#add(declare(kind, selector, schema, args)),
    ]);
    return Object.fromEntries(methods) as Handlers<Body>;
  }

  onDiscovery(listener: () => void): void {
    this.#listeners.add(listener);
  }

  /** Resolves when the caches of every resource that is served so far, and so the indexes, are filled. */
  async start(host: Host, signal: AbortSignal): Promise<void> {
    this.#started = true;
    if (this.handlers.length === 0) return;
    if (!/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(host.name)) {
      throw new Error(`the operator's name "${host.name}" goes into annotations: use up to 63 of a-z, 0-9 and -`);
    }
    while (!signal.aborted && !(await this.#discover(host, signal))) await sleep(rediscovery.waiting, signal);
    if (signal.aborted) return;
    await settlesWithin(Infinity, this.#follow(host, signal), signal);
    void this.#keepFollowing(host, signal);
  }

  #add(handler: Handler): LiveIndex | undefined {
    if (this.#started) throw new Error(`declare the handler "${handler.id}" before the operator starts`);
    const selector = describeSelector(handler.selector);
    checkIds([...this.handlers.filter((other) => describeSelector(other.selector) === selector), handler]);
    this.handlers.push(handler);
    if (handler.kind !== "index") return undefined;
    this.#indexes.push(new LiveIndex(handler));
    return this.#indexes.at(-1);
  }

  async #keepFollowing(host: Host, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await sleep(this.#missing.length > 0 ? rediscovery.waiting : rediscovery.settled, signal);
      try {
        if (await this.#discover(host, signal)) void this.#follow(host, signal);
      } catch (error) {
        host.log.error(`cannot follow the resources that are served now: ${messageOf(error)}`);
      }
    }
  }

  async #discover({ server, log }: Host, signal: AbortSignal): Promise<boolean> {
    try {
      this.served = await discover(server, signal);
    } catch (error) {
      if (!signal.aborted) log.warn(`cannot find out which resources are served: ${messageOf(error)}`);
      return false;
    }
    const selectors = this.handlers.flatMap<Selector>(({ selector, resource }) =>
      resource ? [selector, resource] : [selector],
    );
    const missing = [
      ...new Set(selectors.filter((one) => select(one, this.served).length === 0).map(describeSelector)),
    ];
    for (const selector of missing.filter((one) => !this.#missing.includes(one))) {
      log.warn(`no resource matches ${selector}; its handlers start once its CRD is installed`);
    }
    this.#missing = missing;
    for (const listener of this.#listeners) listener();
    return true;
  }

  /** Resolves when the new caches are filled. A mistake in the declarations throws synchronously. */
  #follow(host: Host, signal: AbortSignal): Promise<unknown> {
    const wanted = new Map(this.#assignments(host).map((one) => [identityOf(one), one]));
    this.resources = [...wanted.values()].map(({ resource }) => resource);
    for (const [identity, retire] of this.#followed) {
      if (wanted.has(identity)) continue;
      retire.abort();
      this.#followed.delete(identity);
    }
    const fresh = [...wanted].filter(([identity]) => !this.#followed.has(identity));
    const watches = fresh.map(([identity, assignment]) => {
      const retire = new AbortController();
      this.#followed.set(identity, retire);
      return this.#watch(host, assignment, AbortSignal.any([signal, retire.signal]));
    });
    return Promise.all(watches.map(({ synced }) => synced)).then(() => watches.forEach(({ begin }) => begin()));
  }

  #watch(host: Host, { resource, handlers, children }: Assignment, retired: AbortSignal) {
    // RBAC rarely allows everything that a broad selector covers, so a forbidden resource counts as empty.
    const optional = !handlers.some(({ selector }) => isSpecific(selector));
    const watch = scopedWatch(host, resource, { ...handledNamespaces(host), optional });
    const cache = watch.store;
    for (const index of this.#indexes) if (handlers.includes(index.handler)) index.follow(cache, host.log, retired);
    const acting = handlers.filter(({ kind }) => kind !== "index");
    const watches = [watch];
    const childCaches: ResourceScope["children"] = new Map();
    for (const [child, following] of Map.groupBy(children, (one) => one.resource)) {
      const childWatch = scopedWatch(host, child, { ...handledNamespaces(host), indexes: byOwner });
      const entry = { kind: nameOf(child), cache: childWatch.store };
      watches.push(childWatch);
      for (const { handler } of following) childCaches.set(handler, entry);
    }
    const dispatcher = acting.length > 0 && new Dispatcher({ host, resource, cache, children: childCaches }, acting);
    for (const one of watches) void one.run(retired);
    const begin = () => {
      if (dispatcher && !retired.aborted) host.leadership.assign(host.lease, (term) => dispatcher.run(term), retired);
    };
    return { synced: settlesWithin(Infinity, Promise.all(watches.map(({ synced }) => synced)), retired), begin };
  }

  /** Each resource is handled in one version, since all versions share an object's progress. */
  #assignments({ clusterWide }: Host): Assignment[] {
    const pairs = this.handlers
      .filter((handler) => !isWebhook(handler))
      .flatMap((handler) => select(handler.selector, this.served).map((resource) => ({ handler, resource })))
      .filter(({ handler, resource }) => clusterWide || resource.namespaced || isSpecific(handler.selector));
    return [...Map.groupBy(pairs, ({ resource }) => nameOf(resource))].flatMap(([name, group]) => {
      const handlers = [...new Set(group.map(({ handler }) => handler))];
      const versions = [...new Set(handlers.flatMap(({ selector }) => versionOf(selector) ?? []))];
      if (versions.length > 1)
        throw new Error(`handlers select ${name} as ${versions.join(" and ")}; choose one version`);
      const resource = group.find((pair) => versions.every((version) => version === pair.resource.version))?.resource;
      if (resource?.watchable === false) throw new Error(`${name} cannot be watched, so it can have only webhooks`);
      checkIds(handlers);
      const children = handlers.flatMap((handler) => {
        const [child] = handler.resource ? select(handler.resource, this.served) : [];
        return child ? [{ handler, resource: child }] : [];
      });
      return resource ? [{ resource, handlers, children }] : [];
    });
  }
}

const identityOf = ({ resource, handlers, children }: Assignment) =>
  JSON.stringify([
    nameOf(resource),
    resource.version,
    resource.hasStatus,
    handlers.map(({ id }) => id),
    children.map((child) => nameOf(child.resource)),
  ]);
