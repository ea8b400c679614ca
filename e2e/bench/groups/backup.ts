import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { S3 } from "@aws-sdk/client-s3";
import { generateIdentity } from "age-encryption";
import { azureBucket, s3Bucket } from "../../backup/buckets.ts";
import { etcdProgram } from "../../lab/etcd-releases.ts";
import { eventually } from "../../lab/eventually.ts";
import { run } from "../../lab/programs.ts";
import type { Cluster } from "../../support/cluster.ts";
import { apiVersion, type Namespace } from "../../support/namespace.ts";
import { prepareUnmanagedEtcd } from "../../support/unmanaged-etcd.ts";
import { defer } from "../../support/scope.ts";
import { minio } from "../../support/stores.ts";
import { etcdVersion } from "../../support/target.ts";
import { fastPolling, type Operation, type Round } from "../operation.ts";

async function etcdOfSize(ns: Namespace, megabytes: number): Promise<Cluster> {
  const cluster = await (await prepareUnmanagedEtcd(ns, "bench", { size: 1 })).start();
  const value = randomBytes(1_000_000);
  await cluster.write("ready", "");
  await cluster.etcd(async (client) => {
    for (let key = 0; Number((await client.maintenance.status()).dbSize) < megabytes * 1e6; key++) {
      await client.put(String(key)).value(value);
    }
  });
  return cluster;
}

/** Reads the peak memory that the kernel records, because sampling could miss a short peak. */
export async function peakMemory(ns: Namespace): Promise<number> {
  const [pod] = await ns.operatorPods();
  const status = await ns.kubectl([
    "exec",
    pod.metadata.name,
    "--",
    "node",
    "-p",
    "fs.readFileSync('/proc/1/status', 'utf8')",
  ]);
  return Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) / 1024;
}

/** Times a manual backup with etcdctl, in seconds. The upload is one unsigned request, which is the fastest kind. */
async function saveAndUpload(address: string, Bucket: string): Promise<{ save: number; both: number }> {
  using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/bench-`);
  const file = `${folder.path}/snapshot`;
  const { localEndpoint: endpoint, region, accessKeyId, secretAccessKey } = await minio();
  const credentials = { accessKeyId, secretAccessKey };
  const client = new S3({
    endpoint,
    region,
    credentials,
    forcePathStyle: true,
    requestChecksumCalculation: "WHEN_REQUIRED",
  });
  defer(() => client.deleteObject({ Bucket, Key: "by-hand" }));
  const began = performance.now();
  await run([etcdProgram(etcdVersion(), "etcdctl"), `--endpoints=${address}`, "snapshot", "save", file]);
  const save = (performance.now() - began) / 1000;
  const Body = fs.createReadStream(file, { highWaterMark: 1024 * 1024 });
  await client.putObject({ Bucket, Key: "by-hand", Body, ContentLength: fs.statSync(file).size });
  return { save, both: (performance.now() - began) / 1000 };
}

/** Times from applying an EtcdBackup until its status says that it succeeded. */
async function backUp(
  { ns, time, record }: Round,
  megabytes: number,
  newBucket: typeof s3Bucket | typeof azureBucket,
  packed = false,
) {
  const [cluster, bucket] = await Promise.all([etcdOfSize(ns, megabytes), newBucket(ns)]);
  const address = `${(await cluster.pods())[0].status.podIP}:2379`;
  if (packed) await ns.applySecret("key", { key: await generateIdentity() });
  const packing = packed && { compression: "zstd", encryption: { secret: "key" } };
  const spec = {
    etcdEndpoints: [address],
    ...bucket.storage("etcd.db"),
    ...packing,
    backupPolicy: { timeoutInSecond: 600 },
  };
  defer(() => bucket.remove("etcd.db"));
  const began = performance.now();
  await time(async () => {
    await ns.apply({ apiVersion, kind: "EtcdBackup", metadata: { name: "bench" }, spec });
    await eventually(async () => (await ns.get("etcdbackups", "bench")).status?.succeeded === true, {
      ...fastPolling,
      timeout: 600_000,
    });
  });
  const seconds = (performance.now() - began) / 1000;
  record("operator's peak memory", await peakMemory(ns), "MiB");
  return { address, bucket: bucket.name, seconds };
}

async function againstEtcdctl(round: Round) {
  const { address, bucket, seconds } = await backUp(round, 500, s3Bucket);
  const { save, both } = await saveAndUpload(address, bucket);
  round.record("etcdctl snapshot save", save, "s");
  round.record("against that (goal: 1.3 or less)", seconds / save, "x");
  round.record("etcdctl snapshot save and one upload", both, "s");
  round.record("against both (goal: 1 or less)", seconds / both, "x");
}

export const operations: Operation[] = [
  { name: "backup-500mb", needsLab: true, run: againstEtcdctl },
  {
    name: "backup-200mb",
    needsLab: true,
    run: async (round) => {
      await backUp(round, 200, s3Bucket);
    },
  },
  {
    name: "backup-500mb-encrypted",
    needsLab: true,
    run: async (round) => {
      await backUp(round, 500, s3Bucket, true);
    },
  },
  {
    name: "backup-2gb",
    needsLab: true,
    run: async (round) => {
      await backUp(round, 2000, s3Bucket);
    },
  },
  {
    name: "backup-500mb-azure",
    needsLab: true,
    run: async (round) => {
      await backUp(round, 500, azureBucket);
    },
  },
];
