// @module-tag long
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { follow, encryptedWith } from "../restore/continuous.ts";
import { applyRestore, revisionOf } from "../restore/verbs.ts";
import { ownNamespace } from "../support/index.ts";
import { s3Bucket } from "./buckets.ts";
import { outsideEtcd } from "./streams.ts";
import { applyBackup } from "./verbs.ts";

const restartsOf = (pods) => pods.map(({ status }) => status.containerStatuses[0].restartCount);

/** The memory that the kernel could not take back from a process in a Pod, in MiB. */
function anonymousMemory(pod) {
  const id = pod.status.containerStatuses[0].containerID.replace("containerd://", "");
  const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");
  const folder = fs.globSync("/proc/[0-9]*").find((process) => read(`${process}/cgroup`).includes(id));
  return () => Number(/RssAnon:\s+(\d+)/.exec(read(`${folder}/status`))?.[1] ?? 0) / 1024;
}

/** Resolves to the highest memory use of any Pod while `work` ran, and to the largest increase. */
async function memoryDuring(pods, work) {
  const meters = pods.map(anonymousMemory);
  const before = meters.map((read) => read());
  let peaks = before;
  using _ = setInterval(() => (peaks = meters.map((read, index) => Math.max(read(), peaks[index]))), 20);
  await work();
  return { peak: Math.max(...peaks), added: Math.max(...peaks.map((peak, index) => peak - before[index])) };
}

test("catching up takes a member little memory, and a backlog that would take more becomes a gap", async ({
  annotate,
}) => {
  const ns = await ownNamespace("backlog");
  const resources = { requests: { memory: "64Mi" }, limits: { memory: "1Gi" } };
  const cluster = await ns.createCluster("db", { pod: { resources }, quota: "1Gi" });
  const backup = await follow(cluster, await s3Bucket(ns));
  await backup.reached(1);

  async function catchUpWith(values) {
    await ns.installOperator({ replicas: 0 });
    for (let from = 0; from < values; from += 100) {
      await cluster.etcd(async (client) => {
        for (let index = from; index < from + 100; index++)
          await client.put(`key/${index % 200}`).value(randomBytes(100_000));
      });
    }
    const revision = await revisionOf(cluster);
    let status;
    const { added } = await memoryDuring(await cluster.pods(), async () => {
      await ns.installOperator();
      status = await backup.reached(revision);
    });
    await annotate(`${values} values added ${Math.round(added)} MiB`);
    expect(added).toBeLessThan(128);
    return status.continuous.gaps;
  }

  expect(await catchUpWith(300)).toEqual([]);
  expect(await catchUpWith(4000)).toMatchObject([{ from: { revision: 301 }, to: { revision: 4301 } }]);
  expect(restartsOf(await cluster.settled())).toEqual([0, 0, 0]);
});

test.for([200_000, 50_000])(
  "20 compressed and encrypted backups see %i keys deleted at once, within the operator's default limit",
  async (keys, { annotate }) => {
    const ns = await ownNamespace("crowd");
    const [{ etcd, relay }, bucket, packing] = await Promise.all([
      outsideEtcd(),
      s3Bucket(ns),
      encryptedWith(ns, "key"),
    ]);
    const put = (index) => ({
      request_put: { key: Buffer.from(`many/${index}/`.padEnd(200, "x")), value: Buffer.of(1) },
    });
    for (let from = 0; from < keys; from += 125) {
      await etcd.client.kv.txn({ success: Array.from({ length: 125 }, (_, index) => put(from + index)) });
    }

    const { peak } = await memoryDuring(await ns.operatorPods(), async () => {
      const backups = [];
      for (let index = 0; index < 20; index++) {
        backups.push(
          await applyBackup(ns, `b${index}`, {
            ...relay.source,
            ...bucket.storage(`b${index}`),
            ...packing,
            continuous: {},
          }),
        );
      }
      for (const backup of backups) await backup.reached(await etcd.revision());
      await etcd.client.delete().prefix("many/");
      for (const backup of backups) await backup.reached(await etcd.revision());
    });

    await annotate(`the operator's peak was ${Math.round(peak)} MiB`);
    expect(restartsOf(await ns.operatorPods())).toEqual([0]);
  },
);

test("segments that expand greatly fail their restore, and nothing else", async ({ annotate }) => {
  const ns = await ownNamespace("bombs");
  const [bucket, cluster] = await Promise.all([s3Bucket(ns), ns.createCluster("db", { size: 1 })]);
  const backup = await follow(cluster, bucket);
  const segments = [];
  for (let index = 0; index < 4; index++) segments.push((await backup.write("count", String(index))).segment);
  await backup.suspend();

  for (const mebibytes of [95, 200]) {
    for (const key of segments) await bucket.write(key, zstdCompressSync(Buffer.alloc(mebibytes * 2 ** 20)));
    const { peak } = await memoryDuring(await ns.operatorPods(), async () => {
      expect((await (await applyRestore(ns, `of-${mebibytes}`, "db", backup.source)).failed()).reason).toContain(
        "segment",
      );
    });
    await annotate(`with ${mebibytes} MiB each, the operator's peak was ${Math.round(peak)} MiB`);
  }

  expect(restartsOf(await ns.operatorPods())).toEqual([0]);
  expect(await cluster.read("count")).toBe("3");
});
