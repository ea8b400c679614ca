/** Uncached reads and writes of any resource. */
import { type KubeConfig, loginWith } from "./config.ts";
import { isConflict, isNotFound } from "./errors.ts";
import { includesNamespace, type NamespacePatterns, namesIn } from "./namespaces.ts";
import type { KubeObject, ObjectRef } from "./objects.ts";
import { apiVersionOf, pathOf, type Resource } from "./resources.ts";
import { ApiServer, type Call, type ServerOptions } from "./server.ts";

export interface Selection {
  /** Every namespace when left out. */
  namespace?: string;
  /** In place of `namespace`: names, globs such as `team-*`, and exclusions such as `!team-test`. */
  namespaces?: NamespacePatterns;
  labelSelector?: string;
  fieldSelector?: string;
}

/** The API server knows no patterns, so it sends the objects of every namespace, and the others are dropped here. */
export const isInNamespaces = ({ namespaces }: Selection, { metadata: { namespace } }: KubeObject) =>
  !namespaces || !namespace || includesNamespace(namespaces, namespace);

export interface PatchOptions {
  subresource?: string;
  /** A merge patch by default. `apply` is server-side apply, and takes over fields that others own. */
  type?: "merge" | "json" | "apply";
  dryRun?: boolean;
}

export interface KubeClient {
  /** Returns `undefined` for an object that does not exist. */
  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined>;
  list<T extends KubeObject>(resource: Resource<T>, selection?: Selection): Promise<T[]>;
  create<T extends KubeObject>(resource: Resource<T>, body: NoInfer<T>, options?: { dryRun?: boolean }): Promise<T>;
  /** Compare-and-swap on the body's `resourceVersion`. */
  replace<T extends KubeObject>(
    resource: Resource<T>,
    body: NoInfer<T>,
    options?: { subresource?: string },
  ): Promise<T>;
  patch<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, patch: object, options?: PatchOptions): Promise<T>;
  /** Deletes the object by UID, so never a newer one of the same name. It succeeds if the object is already gone. */
  delete(resource: Resource, object: KubeObject, options?: { gracePeriodSeconds?: number }): Promise<void>;
  /** A client that refuses and aborts calls once `signal` is aborted. */
  withSignal(signal: AbortSignal): KubeClient;
}

const patchTypes = {
  merge: "application/merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
};

export function createClient(kubeConfig: KubeConfig, options: ServerOptions = {}): KubeClient {
  return clientOf(new ApiServer(() => loginWith(kubeConfig), options));
}

export function clientOf(server: ApiServer, limits: Pick<Call, "signal" | "timeout"> = {}): KubeClient {
  const send = <T>(call: Call) => server.request<T>({ ...call, ...limits });
  return {
    async get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef) {
      try {
        return await send<T>({ path: pathOf(resource, ref) });
      } catch (error) {
        if (isNotFound(error)) return undefined;
        throw error;
      }
    },
    async list(resource, selection = {}) {
      const names = (resource.namespaced && namesIn(selection.namespaces)) || [selection.namespace];
      const lists = await Promise.all(names.map((namespace) => listAll(send, resource, { ...selection, namespace })));
      return lists.flatMap(({ items }) => items);
    },
    async create(resource, body, { dryRun } = {}) {
      const { namespace, name } = body.metadata;
      if (resource.namespaced && !namespace) throw new Error(`${resource.kind} "${name}" needs a namespace`);
      const path = pathOf(resource, { namespace });
      return send({ method: "POST", path, query: { dryRun: dryRun && "All" }, body: withKind(resource, body) });
    },
    replace: async (resource, body, { subresource } = {}) =>
      send({ method: "PUT", path: pathOf(resource, body.metadata, subresource), body: withKind(resource, body) }),
    patch: async (resource, ref, patch, { subresource, type = "merge", dryRun } = {}) =>
      send({
        method: "PATCH",
        path: pathOf(resource, ref, subresource),
        headers: { "content-type": patchTypes[type] },
        ...(type === "apply"
          ? {
              query: { fieldManager: server.name, force: true, dryRun: dryRun && "All" },
              body: withKind(resource, patch),
            }
          : { query: { dryRun: dryRun && "All" }, body: patch }),
      }),
    async delete(resource, { metadata }, { gracePeriodSeconds } = {}) {
      const body = { preconditions: { uid: metadata.uid }, gracePeriodSeconds, propagationPolicy: "Background" };
      try {
        await send({ method: "DELETE", path: pathOf(resource, metadata), body });
      } catch (error) {
        if (!isNotFound(error) && !(isConflict(error) && /\bUID\b/.test(String(error)))) throw error;
      }
    },
    withSignal: (signal) =>
      clientOf(server, { ...limits, signal: limits.signal ? AbortSignal.any([limits.signal, signal]) : signal }),
  };
}

const withKind = <T extends object>(resource: Resource, body: T): T => ({
  apiVersion: apiVersionOf(resource),
  kind: resource.kind,
  ...body,
});

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/** Reads every page. `shrink` sees each object as its page arrives, so that a long list is never held whole. */
export async function listAll<T extends KubeObject>(
  send: (call: Call) => Promise<Page<T>>,
  resource: Resource<T>,
  selection: Selection,
  shrink = (object: T) => object,
): Promise<{ items: T[]; resourceVersion: string }> {
  const { namespace, labelSelector, fieldSelector } = selection;
  const path = pathOf(resource, { namespace });
  const items: T[] = [];
  for (let next: string | undefined; ;) {
    const page = await send({ path, query: { labelSelector, fieldSelector, limit: 500, continue: next } });
    // Items of built-in lists come without their kind.
    for (const item of page.items ?? [])
      if (isInNamespaces(selection, item)) items.push(shrink(withKind(resource, item)));
    next = page.metadata.continue;
    if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
  }
}
