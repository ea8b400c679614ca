import { generateIdentity } from "age-encryption";
import { expect, test } from "vitest";
import { pinnedFields, resumesFrom } from "../../src/cli/plugin/recreate.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { clusterCopyOf, encodeClusterCopy, readClusterCopy } from "../../src/snapshots/formats/cluster-copy.ts";
import { packer } from "../../src/snapshots/formats/compress-encrypt.ts";
import { parseKeys } from "../../src/snapshots/formats/encryption-keys.ts";
import { clusterCopyName } from "../../src/snapshots/formats/names.ts";
import { memoryStore } from "../snapshots/memory-store.ts";

const keys = parseKeys("Secret", { key: Buffer.from(await generateIdentity()) });
const GiB = 1024 ** 3;
const created = { observedGeneration: 1, compacts: true, defaultQuota: 2 * GiB };
const uncompacted = { maintenance: { compaction: { enabled: false } } };
const stated = { version: "3.5.30" };

test.each([
  ["an ordinary cluster keeps its spec", stated, created, {}],
  ["a cluster with no version keeps its release", {}, created, { version: "3.5.16" }],
  ["a version that cannot read the snapshot is raised", { version: "3.4.16" }, created, { version: "3.5.16" }],
  ["an image is left alone", { image: "example/etcd@sha256:0" }, created, {}],
  [
    "an imported cluster keeps its source's release, quota and history",
    {},
    { observedGeneration: 1, defaultQuota: 8 * GiB },
    { version: "3.5.16", quota: 8 * GiB, ...uncompacted },
  ],
  [
    "a quota that is off stays off",
    stated,
    { ...created, defaultQuota: -1 },
    { pod: { etcdEnv: [{ name: "ETCD_QUOTA_BACKEND_BYTES", value: "-1" }] } },
  ],
  [
    "an adopted cluster keeps etcd's quota and its manual recovery",
    { ...stated, pod: { resources: { limits: { memory: "1Gi" } } } },
    { observedGeneration: 1, adopted: true },
    { quota: 2 * GiB, recovery: { policy: "Manual" }, ...uncompacted },
  ],
  [
    "what the spec says is not overridden",
    { ...stated, quota: "1Gi", maintenance: { compaction: { retention: "5m" } } },
    { observedGeneration: 1, defaultQuota: 8 * GiB },
    {},
  ],
  [
    "a copy without defaults shows an import by its spec",
    { ...stated, import: { endpoints: ["http://old:2379"] } },
    undefined,
    uncompacted,
  ],
])("%s", async (_, spec, status, expected) => {
  const [store, cluster] = [memoryStore(), { metadata: { name: "db" }, spec: { size: 3, ...spec }, status }];
  await store.put(
    clusterCopyName("db"),
    await encodeClusterCopy(clusterCopyOf({ cluster, secrets: [] }), await packer({ keys })),
  );

  expect(pinnedFields(await readClusterCopy(store, "db", keys), "3.5.16")).toEqual(expected);
});

const claimOf = (clusterID, retired?) => ({
  metadata: { name: "db-a", annotations: { [annotationKeys.clusterID]: clusterID, [annotationKeys.retired]: retired } },
});

test("retained PVCs are resumed from only if they hold the last write of the cluster that was backed up", () => {
  expect(resumesFrom([], "c1", true)).toBe(false);
  expect(resumesFrom([claimOf("c1"), claimOf("c0", "yesterday")], "c1", false)).toBe(true);
  expect(() => resumesFrom([claimOf("c1")], "c1", true)).toThrow("db-a");
  expect(() => resumesFrom([claimOf("c0")], "c1", false)).toThrow("db-a");
  expect(() => resumesFrom([claimOf("c1", "yesterday")], "c1", false)).toThrow("db-a");
});
