import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { generateIdentity } from "age-encryption";
import type { Etcd3 } from "etcd3";
import { azureBucket, type Bucket, s3Bucket } from "../../backup/buckets.ts";
import { applyBackup } from "../../backup/verbs.ts";
import type { Namespace } from "../../support/namespace.ts";
import { prepareUnmanagedEtcd } from "../../support/unmanaged-etcd.ts";
import type { Operation, Round } from "../operation.ts";
import { peakMemory } from "./backup.ts";

type NewBucket = (ns: Namespace) => Promise<Bucket>;
/** When a revision was acknowledged, or was seen in the store. */
type RevisionTime = { revision: number; time: number };

const [rate, seconds, writers] = [1000, 60, 64];

/** Writes 256-byte values to 10,000 keys at a fixed rate. A slow machine writes fewer of them in the same time. */
export async function writeSteadily(client: Etcd3): Promise<RevisionTime[]> {
  const began = performance.now();
  const revisions: RevisionTime[] = [];
  let next = 0;
  async function writer() {
    for (let index; (index = next++) < rate * seconds && performance.now() - began < seconds * 1000;) {
      const early = began + (index * 1000) / rate - performance.now();
      if (early > 0) await sleep(early);
      const { header } = await client.put(`key/${index % 10_000}`).value(randomBytes(256));
      revisions.push({ revision: Number(header.revision), time: performance.now() });
    }
  }
  await Promise.all(Array.from({ length: writers }, writer));
  return revisions;
}

/** Polls the object store every 100 ms, so each recorded time is up to 100 ms late. */
async function watchStore(bucket: Bucket, folder: string, wanted: () => number): Promise<RevisionTime[]> {
  const revisions: RevisionTime[] = [];
  for (const deadline = Date.now() + 300_000; Date.now() < deadline; await sleep(100)) {
    const revision = Number(/_\d+-(\d+)_/.exec((await bucket.firstKey(folder))?.slice(folder.length) ?? "")?.[1] ?? 0);
    revisions.push({ revision, time: performance.now() });
    if (revision >= wanted()) return revisions;
  }
  throw new Error("the last write never reached the store");
}

async function streaming({ ns }: Round, newBucket: NewBucket, options: object = {}) {
  const [cluster, bucket] = await Promise.all([
    prepareUnmanagedEtcd(ns, "bench", { size: 1 }).then((it) => it.start()),
    newBucket(ns),
  ]);
  const [pod] = await cluster.pods();
  const spec = { etcdEndpoints: [pod.status.podIP], ...bucket.storage("etcd"), continuous: {}, ...options };
  const { lastBackup } = await (await applyBackup(ns, "bench", spec)).reached(1);
  return { cluster, pod, bucket, folder: `etcd_changes/${lastBackup.window}/` };
}

async function underLoad(round: Round, newBucket: NewBucket, options?: object) {
  const { cluster, pod, bucket, folder } = await streaming(round, newBucket, options);
  let last = Infinity;
  const [written, stored] = await Promise.all([
    cluster.etcd(writeSteadily, pod).then((revisions) => ((last = revisions.length + 1), revisions)),
    watchStore(bucket, folder, () => last),
  ]);
  const delays = written
    .map(({ revision, time }) => (stored.find((entry) => entry.revision >= revision)!.time - time) / 1000)
    .sort((a, b) => a - b);
  round.record("writes a second (goal: 1000)", written.length / seconds, "/s");
  round.record("write to store, median", delays[delays.length >> 1]!, "s");
  round.record("write to store, 99th percentile (goal: 2 or less)", delays[Math.floor(delays.length * 0.99)]!, "s");
  round.record("operator's peak memory (goal: under 200)", await peakMemory(round.ns), "MiB");
}

async function encrypted(round: Round) {
  await round.ns.applySecret("key", { key: await generateIdentity() });
  await underLoad(round, s3Bucket, { compression: "zstd", encryption: { secret: "key" } });
}

/** Writes 30 MB while the backup is suspended, and times how long the store then takes to receive it all. */
async function catchUp(round: Round) {
  const { cluster, pod, bucket, folder } = await streaming(round, s3Bucket);
  const suspend = (on: boolean) => round.ns.patch("etcdbackups", "bench", { spec: { backupPolicy: { suspend: on } } });
  await suspend(true);
  await cluster.etcd(async (client) => {
    for (let key = 0; key < 300; key++) await client.put(String(key)).value(randomBytes(100_000));
  }, pod);
  await round.time(() => suspend(false).then(() => watchStore(bucket, folder, () => 301)));
  round.record("operator's peak memory", await peakMemory(round.ns), "MiB");
}

export const operations: Operation[] = [
  { name: "continuous-s3", needsLab: true, run: (round) => underLoad(round, s3Bucket) },
  { name: "continuous-azure", needsLab: true, run: (round) => underLoad(round, azureBucket) },
  { name: "continuous-encrypted", needsLab: true, run: encrypted },
  { name: "continuous-catch-up", needsLab: true, run: catchUp },
];
