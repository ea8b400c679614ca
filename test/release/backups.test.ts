// stored/bucket.json is a bucket as release 1.0.0 left it. Its cluster held a=1 at the snapshots. The continuous
// backups then saw b=2, c=3, the deletion of a, and b=4.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { locateSnapshot, readSegments, readSnapshot } from "../../src/controllers/shared/storage/index.ts";
import { openBolt } from "../../src/snapshots/formats/bolt/reader.ts";
import { parseKeys } from "../../src/snapshots/formats/keys.ts";
import { revisionSize, userKeyOf } from "../../src/snapshots/formats/mvcc.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";
import { applySegments } from "../../src/snapshots/replay/replay.ts";
import { unpack } from "../../src/snapshots/replay/unpack.ts";
import { openStore } from "../../src/stores/open.ts";
import { memoryStore } from "../snapshots/memory-store.ts";

vi.mock("../../src/stores/open.ts");

const readJson = (file) => JSON.parse(fs.readFileSync(new URL(`stored/${file}`, import.meta.url), "utf8"));
const { key, objects } = readJson("bucket.json");
const { etcdbackups } = readJson("objects.json");
// The store is mocked. Should the mock ever not apply, requests must still not leave this machine.
for (const { spec } of etcdbackups) spec.s3.endpoint = "http://127.0.0.1:1";
const bytesOf = (name) => gunzipSync(Buffer.from(objects[name].gzip, "base64"));

const credentials = "[default]\naws_access_key_id = a\naws_secret_access_key = b";
const client = {
  get: async ({ plural }, { name }) =>
    ({
      secrets: { data: name === "key" ? { key: btoa(key) } : { credentials: btoa(credentials) } },
      etcdbackups: etcdbackups.find(({ metadata }) => metadata.name === name),
    })[plural],
};

function scratch() {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/release-`);
  onTestFinished(() => folder.remove());
  return folder.path;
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

async function restored(source, store = memoryStore(), copy = (metadata) => metadata) {
  for (const name of Object.keys(objects))
    await store.put(name, bytesOf(name), { metadata: copy(objects[name].metadata) });
  vi.mocked(openStore).mockResolvedValue(store);
  const [access, signal, folder] = [
    { client, identityGrants: [], memory: new MemoryBudget() },
    AbortSignal.timeout(30_000),
    scratch(),
  ];

  const { location, replay } = await locateSnapshot(access, "ns", source);
  await fs.promises.writeFile(`${folder}/snapshot`, readSnapshot(access, "ns", location, signal));
  if (!replay) return contentsOf(`${folder}/snapshot`);
  const segments = readSegments(access, "ns", location, replay, signal);
  await applySegments(`${folder}/snapshot`, segments, replay.to.revision, `${folder}/replayed`);
  return contentsOf(`${folder}/replayed`);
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

test.each(["plain", "packed"])("a download of the backup %s unpacks whole", async (name) => {
  const folder = scratch();
  for (const stored of Object.keys(objects)) {
    fs.mkdirSync(path.dirname(`${folder}/${stored}`), { recursive: true });
    fs.writeFileSync(`${folder}/${stored}`, bytesOf(stored));
  }
  const snapshot = Object.keys(objects).find((stored) => stored.startsWith(`${name}_v`));
  const keys = parseKeys("the test", { key: Buffer.from(key) });

  await unpack(`${folder}/${snapshot}`, `${folder}/output`, { keys, changes: `${folder}/${name}_changes` });

  expect(contentsOf(`${folder}/output`)).toEqual({ b: "4", c: "3" });
});
