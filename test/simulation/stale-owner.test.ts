import { expect, test } from "vitest";
import { backedUpCluster } from "./directed.ts";
import { lifecycleMoves } from "./lifecycle.ts";

test("objects that were orphaned are not given to the deleted EtcdCluster, which a cache may still hold", async () => {
  const simulation = await backedUpCluster();
  const deleted = simulation.cluster;
  lifecycleMoves["create the EtcdCluster again"](simulation);

  Object.defineProperty(simulation, "cluster", { value: deleted });
  for (let passes = 0; passes < 5; passes++) await simulation.reconcile(false);

  for (const plural of ["persistentvolumeclaims", "services", "poddisruptionbudgets"]) {
    const owners = simulation.api.list(plural).map(({ metadata }) => metadata.ownerReferences);
    expect(new Set(owners), plural).toEqual(new Set([undefined]));
  }
});
