// The real code of a run, with a model of etcd and a store in memory.
import { generateIdentity } from "age-encryption";
import { expect, onTestFinished, test, vi } from "vitest";
import { findOrigins, withQuorum } from "../../src/controllers/backup/access/etcd-members.ts";
import { parseConfig } from "../../src/controllers/backup/model/config.ts";
import { runBackup } from "../../src/controllers/backup/run/run.ts";
import { openDestination } from "../../src/resources/storage/access.ts";
import { readClusterCopy } from "../../src/snapshots/formats/cluster-copy.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";
import { saveSnapshot } from "../../src/snapshots/transfer/save-snapshot.ts";
import { StorageError } from "../../src/stores/error.ts";
import { memoryStore } from "../snapshots/memory-store.ts";

vi.mock("../../src/controllers/backup/access/etcd-members.ts");
vi.mock("../../src/resources/storage/access.ts", async (load) => ({
  ...(await load()),
  openDestination: vi.fn(),
}));
vi.mock("../../src/snapshots/transfer/save-snapshot.ts");

const [hour, midnight] = [3_600_000, Date.parse("2030-01-01T00:00:00Z")];
const nightly = {
  etcdCluster: { name: "db" },
  storageType: "S3",
  s3: { path: "b/etcd" },
  backupPolicy: { schedule: "@daily", maxBackups: 1 },
};

const identity = await generateIdentity();
const secretOf = (name, data) => ({ metadata: { name }, data: { [name]: btoa(data) } });
const encrypted = { encryption: { secret: "key" } };

function world() {
  onTestFinished(() => void vi.useRealTimers());
  const [store, objects] = [memoryStore({ now: () => Date.now() }), { key: secretOf("key", identity) }];
  vi.mocked(openDestination).mockResolvedValue(store);
  vi.mocked(saveSnapshot).mockImplementation(async ({ key, record, pack }) => {
    const plain = ReadableStream.from([Buffer.from("data")]);
    await store.put(key, pack?.(plain) ?? plain, { metadata: toMetadata(record) });
    return { size: 1, sha256: "" };
  });
  const client = { get: async (_, { name }) => objects[name], list: async () => [], withSignal: () => client };
  function backUp(hours, revision, more = {}) {
    vi.setSystemTime(midnight + hours * hour);
    vi.mocked(findOrigins).mockResolvedValue([{ lineage: "a", clusterID: "a", cluster: "db", revision }]);
    const access = { client, memory: new MemoryBudget(), kubernetesID: "home" };
    const { config } = parseConfig({ ...nightly, ...more });
    const run = { config, access, namespace: "n", name: "b", uid: "u", history: {} };
    return runBackup({ ...run, recordAttempt() {}, setQueued() {} }, new AbortController().signal);
  }
  const revisions = () =>
    [...store.objects.keys()].flatMap((key) => /_v(\d+)_[\d:-]+$/.exec(key)?.[1] ?? []).map(Number);
  return { store, objects, backUp, revisions };
}

test("snapshots between two scheduled ones push out nothing, until the next scheduled one", async () => {
  const { backUp, revisions } = world();
  for (const hours of [0, 1, 2, 3]) await backUp(hours, hours + 1);
  expect(revisions()).toEqual([1, 2, 3, 4]);
  await backUp(24, 5);
  expect(revisions()).toEqual([5]);
});

test("a member that is behind the last snapshot is backed up only if it has quorum", async () => {
  const { backUp, revisions } = world();
  await backUp(0, 101);
  vi.mocked(withQuorum).mockRejectedValueOnce(new Error("no leader")).mockResolvedValue({});
  await expect(backUp(24, 2)).rejects.toMatchObject({ reason: "NoQuorum" });
  expect(revisions()).toEqual([101]);
  await backUp(48, 2);
  expect(revisions()).toEqual([101, 2]);
});

test("nothing that includeCluster lacks stops a snapshot", async () => {
  const { store, objects, backUp, revisions } = world();
  const included = { ...encrypted, includeCluster: true };
  expect((await backUp(0, 1, included)).copyFault.reason).toBe("ClusterNotReady");
  expect([...store.objects.values()].map(({ metadata }) => metadata.clustercopy)).toEqual([undefined]);

  const auth = { enabled: true, rootPasswordSecret: "root", users: [{ name: "app", passwordSecret: "app" }] };
  objects.db = { metadata: { name: "db" }, spec: { size: 1, auth }, status: { clusterID: "a" } };
  objects.root = secretOf("root", "one");
  const partial = await backUp(1, 2, included);
  expect(partial.copyFault.reason).toBe("SecretMissing");
  const copy = await readClusterCopy(store, partial.lastBackup.path.slice(2), { all: [identity] });
  expect(copy.secrets).toMatchObject([objects.root]);

  objects.app = secretOf("app", "two");
  const whole = await backUp(2, 3, included);
  expect(whole.copyFault).toBeUndefined();
  expect(whole.lastBackup.secretsDigest).not.toBe(partial.lastBackup.secretsDigest);

  const put = store.put.bind(store);
  store.put = (key, ...rest) =>
    key.endsWith(".cluster") ? Promise.reject(new StorageError("AccessDenied", key)) : put(key, ...rest);
  expect((await backUp(3, 4, included)).copyFault.reason).toBe("AccessDenied");
  expect(revisions()).toEqual([1, 2, 3, 4]);
});

test.for([true, false])("an encrypted path gets a plain snapshot only on request: recorded %s", async (isRecorded) => {
  const { store, backUp, revisions } = world();
  const { lastBackup } = await backUp(0, 1, encrypted);
  if (!isRecorded) delete store.objects.get(lastBackup.path.slice(2)).metadata.encrypted;

  await expect(backUp(1, 2)).rejects.toMatchObject({ reason: "EncryptionRemoved" });
  await backUp(2, 3, { encryption: { secret: "key", enabled: false } });
  await backUp(3, 4);

  expect(revisions()).toEqual([1, 3, 4]);
  expect([...store.objects.values()].map(({ bytes }) => String(bytes) === "data")).toEqual([false, true, true]);
});

test("a one-shot backup does not replace an encrypted object with a plain one", async () => {
  const { backUp } = world();
  const oneShot = { backupPolicy: { overwrite: true } };
  await backUp(0, 1, { ...oneShot, ...encrypted });
  await expect(backUp(1, 2, oneShot)).rejects.toMatchObject({ reason: "EncryptionRemoved" });
});

test.for([
  { encryption: {} },
  { encryption: { enabled: true } },
  { encryption: { enabled: false }, includeCluster: true },
])("a spec with %j is invalid", (more) =>
  expect(parseConfig({ ...nightly, ...more }).invalid.reason).toBe("InvalidSpec"),
);

test("maxBackup, which the CoreOS operator ignored, deletes none of that operator's snapshots", async () => {
  const { store, backUp, revisions } = world();
  for (const revision of [1, 2]) await store.put(`etcd_v${revision}_2019-03-0${revision}-09:05:07`, Buffer.of(1));
  for (const days of [0, 1]) await backUp(24 * days, 3 + days, { backupPolicy: { schedule: "@daily", maxBackup: 1 } });
  expect(revisions()).toEqual([1, 2, 4]);
  await backUp(48, 5);
  expect(revisions()).toEqual([5]);
});

test("a spec that leaves out a protection is not copied, and an imported cluster's root password is", async () => {
  const { store, objects, backUp } = world();
  const included = { ...encrypted, includeCluster: true };
  const clusterWith = (status) => ({
    metadata: { name: "db" },
    spec: { size: 1 },
    status: { clusterID: "a", ...status },
  });
  objects.db = clusterWith({ leftOut: ["TLS"] });
  expect((await backUp(0, 1, included)).copyFault.reason).toBe("ProtectionLeftOut");
  expect([...store.objects.values()].map(({ metadata }) => metadata.clustercopy)).toEqual([undefined]);

  [objects.db, objects["db-root"]] = [clusterWith({ passwordLogin: true }), secretOf("db-root", "one")];
  const { lastBackup } = await backUp(1, 2, included);
  const copy = await readClusterCopy(store, lastBackup.path.slice(2), { all: [identity] });
  expect(copy.secrets).toMatchObject([objects["db-root"]]);
});
