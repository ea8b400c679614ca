// Begins a chaos run by importing one of its clusters from a StatefulSet, with faults in both stages.
import assert from "node:assert/strict";
import { statefulSet } from "../import/sources.ts";
import { clusterIDOf } from "../import/verbs.ts";
import type { Cluster } from "../support/cluster.ts";
import { etcdVersion, eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";
import { Writer } from "../support/writer.ts";

const patiently = { timeout: 420_000, interval: 500 };

export async function importUnderFaults(
  ns: Namespace,
  name: string,
  spec: object,
  injectFaults: (cluster: Cluster) => Promise<void>,
) {
  const source = await statefulSet(ns, "old");
  const [clusterID, early] = [await clusterIDOf(source), await Writer.start(source.connect)];

  const cluster = await ns.applyCluster(name, {
    ...spec,
    version: etcdVersion(),
    import: { endpoints: source.endpoints },
  });
  await eventually(async () =>
    (await cluster.pods()).some(({ status }) => status.containerStatuses?.[0].state.running),
  );
  await injectFaults(cluster);
  await cluster.condition("Importing", "True", /^AwaitingCutover/, patiently);
  const late = await cluster.startWriter();
  await early.stop();

  await cluster.patch({ import: { cutover: true } });
  await injectFaults(cluster);
  await cluster.condition("Importing", "False", /^Imported/, patiently);
  await source.scale(0);
  for (const member of source.members) await ns.delete("persistentvolumeclaims", `data-${member}`);

  await late.verify();
  const stored = new Set(await eventually(() => cluster.etcd((client) => client.getAll().keys())));
  assert.deepEqual(
    early.acknowledged.filter((key) => !stored.has(key)),
    [],
    "writes to the source are lost",
  );
  assert.equal((await cluster.status()).clusterID, clusterID);
  return { cluster, acknowledged: early.acknowledged.length + late.acknowledged.length };
}
