// Takes one large database through everything that copies it. The two sizes show whether time grows linearly.
import assert from "node:assert/strict";
import { s3Bucket } from "../../backup/buckets.ts";
import { followers, nameOf } from "../../cluster/verbs.ts";
import { objectIn } from "../../restore/verbs.ts";
import type { Cluster } from "../../support/cluster.ts";
import { apiVersion, eventually } from "../../support/index.ts";
import { fill, keysIn, patiently, saveAndRestoreByHand, type Timed, timer, withEtcd } from "../large-data.ts";
import type { Operation, Round } from "../operation.ts";
import { peakMemory } from "./backup.ts";

async function backUpAndRestore({ ns }: Round, cluster: Cluster, timed: Timed) {
  const bucket = await s3Bucket(ns);
  const etcdCluster = { name: cluster.name };
  async function succeeds(kind: string, spec: object) {
    await ns.apply({ apiVersion, kind, metadata: { name: "bench" }, spec: { etcdCluster, ...spec } });
    const ended = async () => (await ns.get(`${kind.toLowerCase()}s`, "bench")).status;
    const status = await eventually(async () => {
      const now = await ended();
      return now?.succeeded || now?.phase === "Failed" ? now : false;
    }, patiently);
    assert.ok(status.succeeded, JSON.stringify(status));
  }
  await timed("back up", () => succeeds("EtcdBackup", bucket.storage("bench")));
  await timed("restore", () => succeeds("EtcdRestore", objectIn(bucket, "bench")));
  await bucket.remove("bench");
}

async function defragment(cluster: Cluster) {
  await cluster.patch({ maintenance: { defragmentation: { enabled: true, thresholdPercent: 5, minWaste: "10Mi" } } });
  const defragmented = await eventually(async () => {
    const done = (await cluster.status()).maintenance?.defragmented ?? [];
    return done.length === 3 || done.some(({ outcome }: { outcome: string }) => outcome !== "Done") ? done : false;
  }, patiently);
  assert.deepEqual(
    defragmented.map(({ outcome }: { outcome: string }) => outcome),
    ["Done", "Done", "Done"],
    JSON.stringify(defragmented),
  );
}

async function large(round: Round, bytes: number) {
  const { ns, record } = round;
  const timed = timer(round);
  const cluster = await ns.createCluster("bench", {
    size: 1,
    quota: "9Gi",
    maintenance: { defragmentation: { enabled: false } },
  });
  await fill(cluster, bytes);
  const keys = await keysIn(cluster);

  const byHand = await saveAndRestoreByHand(cluster, timed);
  await backUpAndRestore(round, cluster, timed);
  await timed("grow from 1 to 3", () => cluster.patch({ size: 3 }).then(() => cluster.settled(patiently)));
  const replaced = nameOf((await followers(cluster))[0]);
  await timed("replace a member", () =>
    ns.delete("pods", replaced).then(() => cluster.settled({ ...patiently, each: (pod) => nameOf(pod) !== replaced })),
  );
  assert.equal(await keysIn(cluster), keys);

  const { deleted } = await withEtcd(cluster, async (client) => {
    const response = await client.delete().prefix("data/0/").exec();
    await client.kv.compact({ revision: response.header.revision, physical: true });
    return response;
  });
  const writer = await cluster.startWriter();
  await timed("defragment 3 members", () => defragment(cluster));
  await cluster.settled(patiently);
  await writer.verify();

  // The file has shrunk by a tenth, and is filled up again.
  await fill(cluster, bytes);
  const [before, lost, { clusterID }] = [await keysIn(cluster), await followers(cluster), await cluster.status()];
  assert.ok(before >= keys - Number(deleted));
  const recovery = await timed("lose 2 of 3, until it serves", async () => {
    await Promise.all(lost.map((pod) => ns.delete("pods", nameOf(pod))));
    await eventually(
      async () =>
        (await cluster.status()).clusterID !== clusterID &&
        (await cluster.etcd((client) => client.get("ready").exists())),
      patiently,
    );
  });
  assert.equal(await keysIn(cluster), before);
  record("that against save and restore (goal: 1.5 or less)", recovery / byHand, "x");
  record("operator's peak memory", await peakMemory(ns), "MiB");
}

export const operations: Operation[] = [
  { name: "large-1.8gb", needsLab: true, run: (round) => large(round, 1.8e9) },
  { name: "large-8gb", needsLab: true, onRequest: true, run: (round) => large(round, 8e9) },
];
