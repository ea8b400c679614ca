// A bucket as release 1.0.0 left it, and a bucket and a volume of 1.1.0. Each cluster held a=1 at the snapshots. The
// continuous backups then saw b=2, c=3, the deletion of a, and b=4. Under 1.1.0, a restore of keys brought a back.
import fs from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { locateSnapshot } from "../../src/resources/storage/locate.ts";
import { readSegments, readSnapshot } from "../../src/resources/storage/read.ts";
import { listPeriodic, withRecords } from "../../src/snapshots/catalog/catalog.ts";
import { conflictingRecord, ownershipOf } from "../../src/snapshots/catalog/ownership.ts";
import { openBolt } from "../../src/snapshots/formats/bolt/reader.ts";
import { readClusterCopy } from "../../src/snapshots/formats/cluster-copy.ts";
import { parseKeys } from "../../src/snapshots/formats/encryption-keys.ts";
import { revisionSize, userKeyOf } from "../../src/snapshots/formats/mvcc.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";
import { applySegments } from "../../src/snapshots/replay/replay.ts";
import { unpack } from "../../src/snapshots/replay/unpack.ts";
import { openVolume } from "../../src/snapshots/transfer/volume-store.ts";
import { openDirectory } from "../../src/stores/directory.ts";
import { openStore } from "../../src/stores/open.ts";
import { memoryStore } from "../snapshots/memory-store.ts";
import { folderWith, storedBy, unzipped } from "./stored.ts";

vi.mock("../../src/stores/open.ts");
vi.mock("../../src/snapshots/transfer/volume-store.ts");

const { key, objects } = storedBy("1.0.0", "bucket");
const { etcdbackups } = storedBy("1.0.0", "objects");
const later = storedBy("1.1.0", "backups");

const credentials = "[default]\naws_access_key_id = a\naws_secret_access_key = b";

function accessTo(backups, secretKey) {
  // The store is mocked. Should the mock ever not apply, requests must still not leave this machine.
  for (const { spec } of backups) if (spec.s3) spec.s3.endpoint = "http://127.0.0.1:1";
  const get = async ({ plural }, { name }) =>
    ({
      secrets: { data: name === "key" ? { key: btoa(secretKey) } : { credentials: btoa(credentials) } },
      etcdbackups: backups.find(({ metadata }) => metadata.name === name),
    })[plural];
  return { client: { get }, identityGrants: [], memory: new MemoryBudget(), volumeServer() {} };
}

async function bucketWith(stored, store = memoryStore(), copy = (metadata) => metadata) {
  for (const [name, { gzip, metadata }] of Object.entries(stored))
    await store.put(name, unzipped(gzip), { metadata: copy(metadata) });
  vi.mocked(openStore).mockResolvedValue(store);
  return store;
}

function contentsOf(file) {
  using database = openBolt(file);
  const contents = {};
  for (const entry of database.root.bucket("key").entries()) {
    const name = userKeyOf(entry);
    if (entry.key.length > revisionSize) delete contents[name];
    // Each value is one character, and the last field of its entry.
    else if (name) contents[name] = entry.value.toString("latin1").at(-1);
  }
  return contents;
}

async function restoredThrough(access, source) {
  const [signal, folder] = [AbortSignal.timeout(30_000), folderWith()];
  const { location, replay } = await locateSnapshot(access, "ns", source);
  await fs.promises.writeFile(`${folder}/snapshot`, readSnapshot(access, "ns", location, signal));
  if (!replay) return contentsOf(`${folder}/snapshot`);
  const segments = readSegments(access, "ns", location, replay, signal);
  await applySegments(`${folder}/snapshot`, segments, replay.to.revision, `${folder}/replayed`);
  return contentsOf(`${folder}/replayed`);
}

async function restored(source, store?, copy?) {
  await bucketWith(objects, store, copy);
  return restoredThrough(accessTo(etcdbackups, key), source);
}

const byName = (name) => ({ etcdBackup: { name } });
const start = Number(/_v(\d+)_/.exec(Object.keys(objects).find((name) => name.startsWith("plain_v")))[1]);

test.each([
  ["once", { a: "1" }],
  ["periodic", { a: "1" }],
  ["plain", { b: "4", c: "3" }],
  ["packed", { b: "4", c: "3" }],
])("the backup %s restores whole", async (name, contents) => {
  expect(await restored(byName(name))).toEqual(contents);
});

test.each(["plain", "packed"])("the backup %s restores to a revision", async (name) => {
  expect(await restored({ ...byName(name), target: { revision: start + 1 } })).toEqual({ a: "1", b: "2" });
});

test.each(["plain", "packed"])(
  "the backup %s restores whole from a copy with no metadata and no order",
  async (name) => {
    const {
      storageType: backupStorageType,
      s3,
      encryption,
    } = etcdbackups.find(({ metadata }) => metadata.name === name).spec;

    for (const source of [byName(name), { backupStorageType, s3, encryption }]) {
      const store = memoryStore({ order: (keys) => keys.sort().reverse() });
      expect(await restored(source, store, () => ({}))).toEqual({ b: "4", c: "3" });
    }
  },
);

test("a copy that has lost its ties as well is refused, and not restored in part", async () => {
  const store = memoryStore({ order: (keys) => keys.filter((name) => !name.includes("/snapshot_")) });

  await expect(restored(byName("plain"), store, () => ({}))).rejects.toMatchObject({ reason: "MissingSegment" });
});

/** Leaves out the objects whose names match `lost`. */
async function unpacked(name, { revision, changes = (folder) => folder, lost = /^$/ } = {}) {
  const kept = Object.entries(objects).filter(([file]) => !lost.test(file));
  const folder = folderWith(Object.fromEntries(kept.map(([file, { gzip }]) => [file, gzip])));
  const snapshot = Object.keys(objects).find((stored) => stored.startsWith(`${name}_v`));
  const keys = parseKeys("the test", { key: Buffer.from(key) });
  await unpack(`${folder}/${snapshot}`, `${folder}/output`, {
    keys,
    revision,
    changes: changes(`${folder}/${name}_changes`),
  });
  return contentsOf(`${folder}/output`);
}

test.each(["plain", "packed"])("a download of the backup %s unpacks whole, or to a revision", async (name) => {
  expect(await unpacked(name)).toEqual({ b: "4", c: "3" });
  expect(await unpacked(name, { revision: start + 1 })).toEqual({ a: "1", b: "2" });
});

test("a download of one window unpacks under any name", async () => {
  function renamed(folder) {
    fs.renameSync(`${folder}/${fs.readdirSync(folder)[0]}`, `${folder}-window`);
    return `${folder}-window`;
  }

  expect(await unpacked("plain", { changes: renamed })).toEqual({ b: "4", c: "3" });
});

test("a download is not unpacked past its end, or across a missing segment", async () => {
  const lost = new RegExp(`_${start + 1}-\\d+_`);

  await expect(unpacked("plain", { revision: start + 100 })).rejects.toMatchObject({ reason: "OutsideWindow" });
  await expect(unpacked("plain", { lost })).rejects.toMatchObject({ reason: "MissingSegment" });
});

describe("what 1.1.0 wrote", () => {
  const { etcdclusters, secrets } = storedBy("1.1.0", "jwt").objects;
  const [cluster] = etcdclusters;
  const access = accessTo(later.objects.etcdbackups, later.key);
  const backupNamed = (name) => later.objects.etcdbackups.find(({ metadata }) => metadata.name === name);

  /** The backup `whole` is in the bucket, and the others are on the volume. */
  async function storeOf(name) {
    if (name === "whole") return bucketWith(later.bucket);
    const store = openDirectory(folderWith(later.volume), "the volume");
    vi.mocked(openVolume).mockResolvedValue(store);
    return store;
  }

  test.each([
    ["once", undefined, { a: "1" }],
    ["files", undefined, { a: "1", b: "4", c: "3" }],
    ["files", { revision: 5 }, { b: "2", c: "3" }],
    ["whole", undefined, { a: "1", b: "4", c: "3" }],
    ["whole", { revision: 5 }, { b: "2", c: "3" }],
  ])("the backup %s restores to %o", async (name, target, contents) => {
    await storeOf(name);

    expect(await restoredThrough(access, { ...byName(name), target })).toEqual(contents);
  });

  test.each(["whole", "files"])("the path of %s belongs to it, also once it is created again", async (name) => {
    const store = await storeOf(name);
    const entries = await withRecords(store, name, await listPeriodic(store, name));
    const { owner, backupUID } = entries[0].record;
    const again = { owner, uid: "another", clusterID: cluster.status.clusterID, siblings: [] };

    expect(owner).toEqual({
      kubernetes: expect.stringMatching(/^\w{16}$/),
      namespace: "shop",
      name,
      cluster: "orders",
    });
    expect(entries).toMatchObject([
      { record: { sequence: 1, hasAuth: true, backupUID: backupNamed(name).metadata.uid } },
    ]);
    expect(entries.every(ownershipOf(again, entries))).toBe(true);
    expect(conflictingRecord(again, entries)).toBeUndefined();
    for (const other of [{ namespace: "staging" }, { kubernetes: "elsewhere" }]) {
      expect(conflictingRecord({ ...again, owner: { ...owner, ...other } }, entries)).toMatchObject({ backupUID });
    }
  });

  test("a cluster copy opens, with the spec, the CA and the passwords", async () => {
    const store = await storeOf("whole");
    const [{ key: snapshot, record }] = await withRecords(store, "whole", await listPeriodic(store, "whole"));

    const copy = await readClusterCopy(store, snapshot, parseKeys("the test", { key: Buffer.from(later.key) }));

    const dataOf = (list, name) => list.find(({ metadata }) => metadata.name === name).data;
    expect(record.hasClusterCopy).toBe(true);
    expect(copy.cluster.spec).toEqual(cluster.spec);
    for (const name of ["orders-ca", "orders-root", "orders-app"]) {
      expect(dataOf(copy.secrets, name)).toEqual(dataOf(secrets, name));
    }
  });
});
