import type { Objects } from "./objects.ts";

const kinds = ["etcdclusters", "pods", "services", "poddisruptionbudgets", "persistentvolumeclaims", "secrets"];

/**
 * Resolves to a function that lists the objects changed since this call. Leases are left out, because they are renewed
 * constantly.
 */
export async function watchWrites(namespace: Objects): Promise<() => Promise<string[]>> {
  async function versions(): Promise<Set<string>> {
    const all = new Set<string>();
    for (const kind of [...kinds, "events"]) {
      for (const { metadata } of await namespace.list(kind))
        all.add(`${kind}/${metadata.name}@${metadata.resourceVersion}`);
    }
    return all;
  }
  const before = await versions();
  return async () => [...(await versions()).symmetricDifference(before)];
}
