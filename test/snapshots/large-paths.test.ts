import { expect, test, vi } from "vitest";
import { timestamp } from "../../src/api/kind.ts";
import { openDestination } from "../../src/resources/storage/access.ts";
import { locateSnapshot } from "../../src/resources/storage/locate.ts";
import { listPeriodic, withRecords } from "../../src/snapshots/catalog/catalog.ts";
import { listSegments, newestSegment } from "../../src/snapshots/catalog/list-segments.ts";
import { conflictingRecord } from "../../src/snapshots/catalog/ownership.ts";
import { findResumePoint } from "../../src/snapshots/continuous/continuity.ts";
import { periodicName, segmentName, windowFolder } from "../../src/snapshots/formats/names.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { prune } from "../../src/snapshots/retention/retention.ts";
import { StorageError } from "../../src/stores/error.ts";
import { memoryStore } from "./memory-store.ts";

vi.mock("../../src/resources/storage/access.ts");

const start = Date.parse("2020-01-01T00:00:00Z");
const owner = { kubernetes: "k", namespace: "ns", name: "nightly", cluster: "db" };
const writer = { owner, uid: "u", clusterID: "c", siblings: [] };
const window = "0123456789ab-1-abcd";

async function addSnapshot(store, revision, more = {}) {
  const time = start + revision * 300_000;
  const record = { lineage: "a", clusterID: "c", backupUID: "u", revision, startDate: timestamp(time), owner, ...more };
  const key = periodicName("etcd", { revision, time });
  await store.put(key, Buffer.of(1), { metadata: toMetadata(record) });
  return { key, record };
}

async function addSegments(store, count, length = 1) {
  for (let first = 2; first < 2 + count * length; first += length) {
    const name = segmentName({ first, last: first + length - 1, firstTime: 1, lastTime: 1 });
    await store.put(windowFolder("etcd", window) + name, Buffer.of(1));
  }
}

function locate(store) {
  vi.mocked(openDestination).mockResolvedValue(store);
  const spec = { etcdCluster: { name: "db" }, storageType: "S3", s3: { path: "b/etcd" } };
  const client = { get: async () => ({ metadata: { name: "nightly", uid: "u" }, spec }) };
  store.requests = 0;
  return locateSnapshot({ client }, "ns", { etcdBackup: { name: "nightly" } });
}

test("the newest of 8,640 snapshots is found with a few dozen requests", async () => {
  const store = memoryStore();
  for (let revision = 1; revision <= 8640; revision++) await addSnapshot(store, revision);

  expect((await locate(store)).record.revision).toBe(8640);
  expect(store.requests).toBeLessThan(50);
});

test("an earlier cluster's snapshots among them are still noticed", async () => {
  const store = memoryStore();
  for (let revision = 1; revision <= 8640; revision++)
    await addSnapshot(store, revision, revision < 4 && { lineage: "b", clusterID: "b" });

  await expect(locate(store)).rejects.toMatchObject({ reason: "SeveralLineages" });
  expect(store.requests).toBeLessThan(70);
});

test.each([
  ["reversed", (keys) => keys.sort().reverse()],
  ["sorted only within each page", (keys) => [...keys.sort().slice(500), ...keys.slice(0, 500)]],
])("the segments are found in order in a listing that is %s", async (_, order) => {
  const store = memoryStore({ order });
  await addSegments(store, 2500, 7);

  expect((await newestSegment(store, "etcd", window)).last).toBe(17_501);
  const firsts = await Array.fromAsync(listSegments(store, "etcd", window, 1, 17_501), ({ first }) => first);
  expect(firsts).toEqual(Array.from({ length: 2500 }, (_, index) => 2 + index * 7));
});

test("a snapshot that cannot be deleted holds back neither the others nor the segments", async () => {
  const store = memoryStore();
  const placed = { window, asOf: 1, log: { term: 1, index: 1 } };
  const [locked, , latest] = [
    await addSnapshot(store, 1, placed),
    await addSnapshot(store, 5, placed),
    await addSnapshot(store, 9, placed),
  ];
  await addSegments(store, 9);
  const remove = store.remove.bind(store);
  store.remove = (key) => (key === locked.key ? Promise.reject(new StorageError("ObjectLocked", key)) : remove(key));

  const { failure } = await prune(store, "etcd", writer, latest, { maxBackups: 1 }, start);

  expect(failure.reason).toBe("ObjectLocked");
  expect([...store.objects.keys()].map((key) => /_v\d+|_\d+-\d+_/.exec(key)[0])).toEqual([
    "_v1",
    "_v9",
    "_9-9_",
    "_10-10_",
  ]);
});

test("a window whose snapshot is archived is not continued", async () => {
  const store = memoryStore();
  await addSnapshot(store, 1, { window, asOf: 1, log: { term: 1, index: 1 } });
  store.get = () => ReadableStream.from([Promise.reject(new StorageError("ObjectArchived", "archived"))]);
  const entries = await withRecords(store, "etcd", await listPeriodic(store, "etcd"));

  expect(await findResumePoint(store, { base: "etcd", clusterID: "c", entries })).toMatchObject({
    window,
    finalChanges: undefined,
  });
});

test.each([
  ["the same object", { backupUID: "u", clusterID: "before a restore" }, [], false],
  ["this backup before it was created again", { backupUID: "old" }, [], false],
  ["another backup of this cluster", { backupUID: "old" }, [{ name: "hourly", uid: "old" }], true],
  ["the cluster that this one was bootstrapped from", { backupUID: "old", clusterID: "other" }, [], true],
])("a path where release 1.0 last wrote for %s is another's: %#", (_, record, siblings, isRefused) => {
  const entries = [{ record: { lineage: "a", clusterID: "c", ...record } }, {}];

  expect(conflictingRecord({ ...writer, siblings }, entries) !== undefined).toBe(isRefused);
});
