// What must hold once the faults have stopped.
import assert from "node:assert/strict";
import { EtcdSession } from "../../src/etcd/admin.ts";
import { restoreWithEtcdutl } from "../backup/verbs.ts";
import type { Bucket } from "../backup/buckets.ts";
import { namesOf } from "../cluster/verbs.ts";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { conditionOf, eventually } from "../support/index.ts";

/** Waits until the members match the spec and the status says so, and checks that the cluster ID has not changed. */
export async function converged(cluster: Cluster, clusterID: string): Promise<void> {
  await eventually(
    async () => {
      const object = await cluster.object();
      assert.equal(object.status.observedGeneration, object.metadata.generation);
      assert.equal(conditionOf(object, "Progressing").reason, "Settled");
      assert.equal(object.status.tlsChange, undefined);
      await cluster.checkSettled(object.spec);
    },
    { timeout: 900_000, interval: 500 },
  );
  assert.equal((await cluster.status()).clusterID, clusterID, `${cluster.name} was rebuilt`);
}

export async function hashesAgree(cluster: Cluster): Promise<void> {
  using etcd = new EtcdSession(new AbortController().signal);
  async function hashOf({ metadata, status }: Json) {
    const tls = await cluster.tls(`${metadata.name}.${cluster.name}.${cluster.namespace.name}.svc`);
    return JSON.stringify(await etcd.hash({ address: `${status.podIP}:2379`, tls }));
  }
  // Retries, because a member may lag briefly or a compaction may happen between two requests.
  await eventually(
    async () => {
      const hashes = await Promise.all((await cluster.pods()).map(hashOf));
      assert.equal(new Set(hashes).size, 1, `the hashes of ${cluster.name} differ: ${hashes.join(", ")}`);
    },
    { timeout: 20_000 },
  );
}

export const nothingLeftOver = (stored: Cluster, bare: Cluster) =>
  eventually(async () => {
    const { namespace } = stored;
    const [withPvcs = [], without = []] = await Promise.all(
      [stored, bare].map(async (cluster) => (await cluster.members()).map(({ name }) => name).sort()),
    );
    const expected = [...withPvcs, ...without, ...namesOf(await namespace.operatorPods())].sort();
    assert.deepEqual(namesOf(await namespace.list("pods")), expected);
    assert.deepEqual(namesOf(await namespace.list("persistentvolumeclaims")), withPvcs);
  });

/** Restores every backup with etcdutl, and resolves to how many there were. */
export async function backupsRestore(bucket: Bucket): Promise<number> {
  const keys = await bucket.keys();
  assert.ok(keys.length > 0, "there is no backup");
  for (const key of keys) await restoreWithEtcdutl(await bucket.read(key));
  return keys.length;
}
