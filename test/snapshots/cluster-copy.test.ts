import { generateIdentity } from "age-encryption";
import { expect, test } from "vitest";
import { clusterCopyOf, encodeClusterCopy, readClusterCopy } from "../../src/snapshots/formats/cluster-copy.ts";
import { parseKeys } from "../../src/snapshots/formats/encryption-keys.ts";
import { clusterCopyName, periodicName } from "../../src/snapshots/formats/names.ts";
import { packer } from "../../src/snapshots/formats/compress-encrypt.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { prune } from "../../src/snapshots/retention/retention.ts";
import { memoryStore } from "./memory-store.ts";

const keys = parseKeys("Secret", { key: Buffer.from(await generateIdentity()) });
const bound = { namespace: "old", uid: "1", resourceVersion: "2", ownerReferences: [{ kind: "EtcdCluster" }] };
const objects = {
  cluster: { metadata: { name: "shop", ...bound }, spec: { size: 3 }, status: { clusterID: "a" } },
  secrets: [{ metadata: { name: "shop-ca", ...bound }, data: { key: "c2VjcmV0" } }],
};

async function storedWith(pack) {
  const store = memoryStore();
  await store.put(clusterCopyName("db"), await encodeClusterCopy(clusterCopyOf(objects), pack));
  return store;
}

test("a copy comes back without anything that ties it to the old Kubernetes cluster", async () => {
  expect(await readClusterCopy(await storedWith(await packer({ keys })), "db", keys)).toEqual({
    version: 1,
    cluster: { metadata: { name: "shop" }, spec: { size: 3 } },
    secrets: [{ metadata: { name: "shop-ca" }, data: { key: "c2VjcmV0" } }],
  });
});

test("a copy that is not encrypted is refused", async () => {
  await expect(readClusterCopy(await storedWith((plain) => plain), "db", keys)).rejects.toThrow(/not encrypted/);
});

test("retention deletes a snapshot's copy with it, and no other", async () => {
  const [store, owner] = [memoryStore(), { kubernetes: "k", namespace: "ns", name: "nightly", cluster: "shop" }];
  const stored = [1, 2].map((revision) => {
    const time = revision * 1000;
    const origin = { lineage: "a", clusterID: "a", etcdVersion: "3.5.0", backupUID: "u", owner, hasClusterCopy: true };
    const record = { ...origin, revision, startDate: new Date(time).toISOString() };
    return { key: periodicName("db", { revision, time }), record };
  });
  for (const { key, record } of stored) {
    await store.put(key, Buffer.of(1), { metadata: toMetadata(record) });
    await store.put(clusterCopyName(key), Buffer.of(1));
  }

  await prune(store, "db", { owner, uid: "u", clusterID: "a", siblings: [] }, stored[1], { maxBackups: 1 }, 3000);

  expect([...store.objects.keys()]).toEqual([stored[1].key, clusterCopyName(stored[1].key)]);
});
