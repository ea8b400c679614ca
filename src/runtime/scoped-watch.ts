/** One cache over a list of namespaces. The API server can watch only one namespace, or all of them. */
import type { Cache } from "./cache.ts";
import { namesIn } from "./kube/namespaces.ts";
import type { KubeObject } from "./kube/objects.ts";
import type { Resource } from "./kube/resources.ts";
import { type CacheOptions, type Connection, Watch } from "./watch.ts";

export interface ScopedWatch<T extends KubeObject> {
  store: Cache<T>;
  synced: Promise<unknown>;
  run(signal: AbortSignal): Promise<unknown>;
}

export function scopedWatch<T extends KubeObject>(
  connection: Connection,
  resource: Resource<T>,
  options: CacheOptions<T>,
): ScopedWatch<T> {
  const names = resource.namespaced && namesIn(options.namespaces);
  if (!names) return new Watch(connection, resource, options);
  // Deleting a namespace deletes the operator's Role in it, which must not keep it from serving the others.
  const watchIn = (namespace: string) => new Watch(connection, resource, { ...options, namespace, optional: true });
  const byNamespace = new Map(names.map((name) => [name, watchIn(name)]));
  const watches = [...byNamespace.values()];
  const storeOf = ({ namespace = "" }: { namespace?: string }) => byNamespace.get(namespace)?.store;
  return {
    synced: Promise.all(watches.map(({ synced }) => synced)),
    run: (signal) => Promise.all(watches.map((watch) => watch.run(signal))),
    store: {
      get: (ref) => storeOf(ref)?.get(ref),
      list: () => watches.flatMap(({ store }) => store.list()),
      byIndex: (index, key) => watches.flatMap(({ store }) => store.byIndex(index, key)),
      onChange: (listener) => watches.forEach(({ store }) => store.onChange(listener)),
      remember: (object) => storeOf(object.metadata)?.remember(object),
    },
  };
}
