// Helpers that the restore and recovery scenarios share.
import assert from "node:assert/strict";
import type { Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { apiVersion, eventually } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";

/** The fields by which a restore or a bootstrap names one object. */
export function objectIn(bucket: Bucket, key: string) {
  const { storageType, ...block } = bucket.storage(key);
  return { backupStorageType: storageType, ...block };
}

/** Backs a cluster up once, to the key of the backup's name. */
export async function backUp(cluster: Cluster, bucket: Bucket, name: string, more: object = {}) {
  const spec = { etcdCluster: { name: cluster.name }, ...bucket.storage(name), ...more };
  await (await applyBackup(cluster.namespace, name, spec)).succeeded();
  return objectIn(bucket, name);
}

/** Applies an EtcdRestore. Each wait resolves to its status. */
export async function applyRestore(namespace: Objects, name: string, cluster: string, source: object) {
  const spec = { etcdCluster: { name: cluster }, ...source };
  const { metadata } = await namespace.apply({ apiVersion, kind: "EtcdRestore", metadata: { name }, spec });
  const status = async () => (await namespace.get("etcdrestores", name)).status;
  const reaches = (...phases: string[]): Promise<Json> =>
    eventually(
      async () => {
        const now = await status();
        assert.ok(
          phases.includes(now?.phase),
          `${name} has not reached ${phases.join(" or ")}: ${JSON.stringify(now)}`,
        );
        return now;
      },
      { timeout: 240_000 },
    );
  async function ends(succeeded: boolean) {
    const last = await reaches("Succeeded", "Failed");
    assert.equal(last.succeeded, succeeded, JSON.stringify(last));
    assert.equal("reason" in last, !succeeded);
    return last;
  }
  return { uid: metadata.uid, status, reaches, succeeded: () => ends(true), failed: () => ends(false) };
}

export const revisionOf = (cluster: Cluster) =>
  eventually(async () => Number((await cluster.etcd((client) => client.maintenance.status())).header.revision));

/** Waits for the cluster's newest rebuild to be a success, and resolves to it. */
export const rebuilt = (cluster: Cluster): Promise<Json> =>
  eventually(
    async () => {
      const { rebuild, rebuilds = [], conditions } = await cluster.status();
      assert.ok(!rebuild && rebuilds[0] && !rebuilds[0].failure, JSON.stringify({ rebuild, rebuilds, conditions }));
      return rebuilds[0];
    },
    { timeout: 240_000 },
  );

/** Deletes members' Pods and PVCs while the operator is paused, so that it cannot replace one before the next goes. */
export async function destroy(cluster: Cluster, pods: Json[], options = {}, meanwhile = async () => {}) {
  const { namespace } = cluster;
  await cluster.patch({ paused: true });
  await eventually(async () => (await cluster.status()).controlPaused === true);
  for (const { metadata } of pods) {
    await namespace.delete("persistentvolumeclaims", metadata.name);
    await namespace.delete("pods", metadata.name, { gracePeriodSeconds: 1, ...options });
  }
  for (const { metadata } of pods) await eventually(async () => !(await namespace.get("pods", metadata.name)));
  await meanwhile();
  await cluster.patch({ paused: false });
}
