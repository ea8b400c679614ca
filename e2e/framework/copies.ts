// Starts several copies of one operator, and records which of them is reconciling.
import { configMaps, type OperatorOptions } from "../../src/framework/index.ts";
import { playground, soon } from "./verbs.ts";

export async function copies() {
  const { namespace, start } = await playground();
  await namespace.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "work" } });
  const working = new Set<string>();
  const overlaps: string[] = [];
  return {
    namespace,
    overlaps,
    /** Waits until exactly these copies are reconciling. */
    atWork: (...identities: string[]) => soon(() => [...working].sort().join() === identities.join()),
    /** Starts a copy whose only reconcile lasts for as long as the copy may act, and takes a moment to stop. */
    copy: (identity: string, { lease, ...options }: Partial<OperatorOptions> = {}) =>
      start(
        (operator) => {
          const cache = operator.cache(configMaps, { namespace: namespace.name, fieldSelector: "metadata.name=work" });
          async function reconcile(_: unknown, signal: AbortSignal) {
            if (working.add(identity).size > 1) overlaps.push([...working].join());
            await new Promise((stopped) => signal.addEventListener("abort", () => setTimeout(stopped, 100)));
            working.delete(identity);
            return undefined;
          }
          operator.controller({ name: "work", lease, cache, reconcile });
        },
        { identity, ...options },
      ),
    applyPeering: (name: string, status?: object, kind = "KopfPeering") =>
      namespace.apply({ apiVersion: "kopf.dev/v1", kind, metadata: { name }, status }),
    peers: async (name = "default", plural = "kopfpeerings") => (await namespace.get(plural, name)).status ?? {},
  };
}
