import { expect, test } from "vitest";
import { backedUpCluster } from "./directed.ts";
import { lifecycleMoves } from "./lifecycle.ts";

test("PVCs that were orphaned are not given to the deleted EtcdCluster, which a cache may still hold", async () => {
  const simulation = await backedUpCluster();
  const deleted = simulation.cluster;
  lifecycleMoves["create the EtcdCluster again"](simulation);

  Object.defineProperty(simulation, "cluster", { value: deleted });
  for (let passes = 0; passes < 5; passes++) await simulation.reconcile(false);

  const owners = simulation.api.list("persistentvolumeclaims").map(({ metadata }) => metadata.ownerReferences);
  expect(owners).toEqual([undefined, undefined, undefined]);
});
