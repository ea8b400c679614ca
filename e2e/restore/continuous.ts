// Helpers for the scenarios that restore from a continuous backup.
import assert from "node:assert/strict";
import { generateIdentity } from "age-encryption";
import type { Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { dial, eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";
import type { Objects } from "../support/objects.ts";
import { revisionOf } from "./verbs.ts";

/** The fields of a backup that is compressed, and encrypted with a new key in a Secret of this name. */
export async function encryptedWith(namespace: Objects, secret: string) {
  await namespace.applySecret(secret, { key: await generateIdentity() });
  return { compression: "zstd", encryption: { secret } };
}

/** Every key with its value, version, create and mod revisions and lease. */
export const contentsOf = (cluster: Cluster) =>
  eventually(
    async () => (await cluster.etcd(({ kv }) => kv.range({ key: Buffer.of(0), range_end: Buffer.of(0) }))).kvs,
  );

/** Starts a continuous backup of the cluster. The EtcdBackup and its path are both named after the cluster. */
export async function follow(cluster: Cluster, bucket: Bucket, more: object = {}) {
  const { name, namespace } = cluster;
  const spec = { etcdCluster: { name }, continuous: {}, ...bucket.storage(name), ...more };
  const backup = await applyBackup(namespace, name, spec);
  await backup.succeeded();

  /** Waits until the segment that ends at the cluster's present revision is stored. */
  async function stored() {
    const [revision, contents] = [await revisionOf(cluster), await contentsOf(cluster)];
    const ending = new RegExp(`_\\d+-${revision}_\\d+-\\d+$`);
    const segment = await eventually(
      async () => (await bucket.keys(`${name}_changes/`)).find((key) => ending.test(key)) ?? false,
    );
    return { revision, contents, segment, time: new Date(Number(segment.split("-").at(-1))).toISOString() };
  }
  async function write(key: string, value: string) {
    await cluster.write(key, value);
    return stored();
  }
  return { ...backup, source: { etcdBackup: { name } }, stored, write };
}

/** Changes one byte in the middle of an object, and resolves to a function that undoes it. Both drop its metadata. */
export async function damage(bucket: Bucket, key: string) {
  const original = await bucket.read(key);
  const middle = original.length >> 1;
  await bucket.write(key, Buffer.from(original).fill(original.readUInt8(middle) ^ 1, middle, middle + 1));
  return () => bucket.write(key, original);
}

/** Waits for a rehearsal of the present spec to end, and resolves to `status.verification`. */
export const rehearsed = (namespace: Objects, backup: string): Promise<Json> =>
  eventually(
    async () => {
      const { metadata, status } = await namespace.get("etcdbackups", backup);
      assert.equal(status?.verification?.last?.generation, metadata.generation, JSON.stringify(status));
      return status.verification;
    },
    { timeout: 180_000 },
  );

/** The Pods and Secrets of the rehearsals of the EtcdBackup with this UID. */
export async function rehearsalParts(namespace: Objects, uid: string): Promise<Json[]> {
  const label = `etcd.database.coreos.com/rehearsal-of=${uid}`;
  return [...(await namespace.list("pods", label)), ...(await namespace.list("secrets", label))];
}

export async function rehearsalMetric(namespace: Namespace, backup: string, metric: string): Promise<number> {
  const route = await dial((await namespace.operatorPods())[0], 8080);
  const text = await (await fetch(`http://${route.address}/metrics`)).text().finally(() => route.close());
  const series = `etcd_operator_backup_verify_${metric}{namespace="${namespace.name}",name="${backup}"} `;
  return Number(
    text
      .split("\n")
      .find((line) => line.startsWith(series))
      ?.slice(series.length),
  );
}
