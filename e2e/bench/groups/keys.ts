// Restores 100,000 deleted keys from a backup of 1 GB into the running cluster, and undoes small and large deletes.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { Etcd3 } from "etcd3";
import { s3Bucket } from "../../backup/buckets.ts";
import { applyBackup } from "../../backup/verbs.ts";
import { applyRestore, backUp, revisionOf } from "../../restore/verbs.ts";
import { defer, eventually } from "../../support/index.ts";
import { fastPolling, type Operation, type Round } from "../operation.ts";
import { peakMemory } from "./backup.ts";

const [total, valueSize, perTransaction] = [100_000, 1000, 100];

async function writeOrders(client: Etcd3, count: number) {
  for (let first = 0; first < count; first += perTransaction) {
    const success = Array.from({ length: perTransaction }, (_, index) => ({
      request_put: { key: Buffer.from(`/orders/${first + index}`), value: randomBytes(valueSize) },
    }));
    await client.kv.txn({ success });
  }
}

const undo = (count: number): Operation => ({
  name: `undo-${count}`,
  needsLab: true,
  async run({ ns, time }) {
    const [cluster, bucket] = await Promise.all([ns.createCluster("bench", { size: 1 }), s3Bucket(ns)]);
    await cluster.etcd((client) => writeOrders(client, count));
    const spec = { etcdCluster: { name: "bench" }, continuous: {}, ...bucket.storage("bench") };
    const backup = await applyBackup(ns, "bench", spec);
    await backup.succeeded();
    await cluster.etcd((client) => client.delete().prefix("/orders/").exec());
    const revision = await revisionOf(cluster);
    await backup.reached(revision);

    const keys = { undo: { firstRevision: revision, lastRevision: revision } };
    await time(async () =>
      (await applyRestore(ns, "undo", "bench", { etcdBackup: { name: "bench" }, keys })).succeeded(),
    );
    assert.equal(await cluster.etcd((client) => client.getAll().prefix("/orders/").count()), count);
  },
});

async function restoreKeys({ ns, time, record }: Round) {
  const [cluster, bucket] = await Promise.all([ns.createCluster("bench", { size: 1, quota: "4Gi" }), s3Bucket(ns)]);
  await cluster.write("ready", "");
  await cluster.etcd(async (client) => {
    await writeOrders(client, total);
    const filler = randomBytes(1_000_000);
    for (let key = 0; Number((await client.maintenance.status()).dbSize) < 1e9; key++) {
      await client.put(`/other/${key}`).value(filler);
    }
  });
  const source = await backUp(cluster, bucket, "bench", { backupPolicy: { timeoutInSecond: 600 } });
  defer(() => bucket.remove("bench"));
  await cluster.etcd((client) => client.delete().prefix("/orders/").exec());

  const began = performance.now();
  const { keys } = await time(async () => {
    const { status } = await applyRestore(ns, "bench", "bench", { ...source, keys: { prefixes: ["/orders/"] } });
    const patiently = { ...fastPolling, timeout: 600_000 };
    await eventually(async () => (await status())?.progress?.position > 0, patiently);
    record("until the first keys are back", (performance.now() - began) / 1000, "s");
    await eventually(async () => (await status()).phase !== "Writing", patiently);
    return status();
  });
  assert.equal(keys.created, total);
  assert.equal(await cluster.etcd((client) => client.getAll().prefix("/orders/").count()), total);
  record("operator's peak memory", await peakMemory(ns), "MiB");
}

export const operations: Operation[] = [
  { name: "restore-keys", goal: { seconds: 60 }, needsLab: true, run: restoreKeys },
  undo(100),
  undo(total),
];
