// Writes a snapshot's keys back into a real etcd on loopback, where a client can write at an exact moment.
import { expect, test } from "vitest";
import type { KeyPolicy } from "../../src/api/restore.ts";
import { connect } from "../../src/etcd/connection.ts";
import { scrape, spaceIn } from "../../src/etcd/metrics.ts";
import { keyValueOf } from "../../src/snapshots/formats/mvcc.ts";
import { selectBackupKeys } from "../../src/snapshots/keys/backup-keys.ts";
import { noKeys } from "../../src/snapshots/keys/compare.ts";
import { type KeyWriting, writeKeys } from "../../src/snapshots/keys/write-keys.ts";
import { CannotWrite } from "../../src/snapshots/keys/deleted-keys.ts";
import { defer, etcdVersion } from "../support/index.ts";
import { scratch, startEtcd } from "./loopback.ts";

const lab = { tags: ["lab"] };

async function etcdWith(flags = {}, version = etcdVersion()) {
  const fast = version === etcdVersion() && { "unsafe-no-fsync": true };
  const server = await startEtcd(version, { more: { ...fast, ...flags } });
  const [folder, etcd, { client }] = [scratch(), connect(server), server];
  defer(() => (etcd.close(), folder.remove(), server[Symbol.asyncDispose]()));
  const backUp = () => server.save(`${folder.path}/snapshot`);

  /** Fixes the restore's start revision, and returns a function that makes one attempt. */
  async function begin(changes: KeyPolicy = {}) {
    const policy = { prefixes: ["/a/"], ...changes };
    const selected = await selectBackupKeys(`${folder.path}/snapshot`, undefined, policy, `${folder.path}/values`);
    const startRevision = await server.revision();
    return (more: Partial<KeyWriting> = {}) =>
      writeKeys({
        etcd,
        policy,
        startRevision,
        space: async () => ({}),
        backup: () => selected.encoded().map(keyValueOf),
        from: { position: 0, counts: noKeys() },
        onCheckpoint() {},
        signal: new AbortController().signal,
        ...more,
      });
  }

  async function put(values: Record<string, string>) {
    await Promise.all(Object.entries(values).map(([key, value]) => client.put(key).value(value).exec()));
  }
  const deleteAll = () => client.delete().prefix("/a/").exec();
  return { ...server, backUp, begin, put, deleteAll, all: () => client.getAll().strings() };
}

const numbered = (count: number, value: string) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`/a/${index}`, value]));

test("Exact makes the range as it was, except for the keys that a client writes meanwhile", lab, async () => {
  const etcd = await etcdWith();
  await etcd.put({ "/a/gone": "old", "/a/edited": "old", "/a/same": "old", "/a0": "old" });
  await etcd.put({ "/a/raced-create": "old", "/a/raced-delete": "old", "/a/raced-update": "old" });
  await etcd.backUp();
  for (const key of ["/a/gone", "/a/raced-create"]) await etcd.client.delete().key(key);
  await etcd.put({ "/a/edited": "new", "/a/extra": "new", "/a/raced-extra": "new", "/a0": "new" });
  await etcd.put({ "/a/raced-delete": "new", "/a/raced-update": "new" });

  const attempt = await etcd.begin({ mode: "Exact" });
  const raced = {
    "/a/raced-create": "client",
    "/a/raced-update": "client",
    "/a/raced-extra": "client",
    "/a/z": "client",
  };
  await etcd.put(raced);
  await etcd.client.delete().key("/a/raced-delete");

  expect(await attempt()).toEqual({
    ...noKeys(),
    created: 1,
    updated: 1,
    deleted: 1,
    unchanged: 1,
    changedMeanwhile: 4,
  });
  expect(await etcd.all()).toEqual({ "/a/gone": "old", "/a/edited": "old", "/a/same": "old", "/a0": "new", ...raced });
});

test("Exact with a pattern leaves alone the other keys that begin as the pattern does", lab, async () => {
  const etcd = await etcdWith();
  await etcd.put({ "/a/pods/shop/1": "old", "/a/pods/bank/1": "old" });
  await etcd.backUp();
  await etcd.deleteAll();
  await etcd.put({ "/a/pods/shop/2": "new", "/a/pods/bank/2": "new" });

  const attempt = await etcd.begin({ prefixes: [], patterns: ["/a/*/shop/*"], mode: "Exact" });

  expect(await attempt()).toEqual({ ...noKeys(), created: 1, deleted: 1 });
  expect(await etcd.all()).toEqual({ "/a/pods/shop/1": "old", "/a/pods/bank/2": "new" });
});

test("a restore that dies resumes from an earlier checkpoint, and writes and counts each key once", lab, async () => {
  const etcd = await etcdWith();
  await etcd.put(numbered(500, "old"));
  await etcd.backUp();
  await etcd.deleteAll();
  await etcd.put({ "/a/0-extra": "new", "/a/3-extra": "new" });
  const attempt = await etcd.begin({ mode: "Exact" });

  const checkpoints: KeyWriting["from"][] = [];
  const onCheckpoint = (checkpoint: KeyWriting["from"]) => checkpoints.push(checkpoint) < 3 || expect.fail("died");
  await expect(attempt({ onCheckpoint })).rejects.toThrow("died");

  expect(await attempt({ from: checkpoints[0] })).toEqual({ ...noKeys(), created: 500, deleted: 2 });
  expect(await etcd.all()).toEqual(numbered(500, "old"));
  expect(new Set((await etcd.contents()).map(({ version }) => version))).toEqual(new Set(["1"]));
});

test("a restore keeps to low limits on transactions, and stops before it fills the database", lab, async () => {
  const etcd = await etcdWith({ "max-txn-ops": 5, "max-request-bytes": 50_000 });
  const values = { ...numbered(40, "x".repeat(20_000)), "/a/large": "x".repeat(49_000) };
  await etcd.put(values);
  await etcd.backUp();
  await etcd.deleteAll();
  const attempt = await etcd.begin();

  await expect(attempt({ space: async () => ({ inUse: 800_000, quota: 1e6 }) })).rejects.toThrow(CannotWrite);
  expect(await etcd.all()).toEqual({});
  expect(await attempt()).toMatchObject({ created: 41 });
  expect(await etcd.all()).toEqual(values);
});

test("a key gets its lease back, and is left out if that lease ends before it is written", lab, async () => {
  const etcd = await etcdWith();
  const { kv, leaseClient } = etcd.client;
  const [alive, ended, ending] = ["-5", "2", "3"];
  for (const ID of [alive, ended, ending]) {
    await leaseClient.leaseGrant({ ID, TTL: 900 });
    await kv.put({ key: Buffer.from(`/a/${ID}`), value: Buffer.of(1), lease: ID });
  }
  await etcd.backUp();
  await etcd.deleteAll();
  await leaseClient.leaseRevoke({ ID: ended });
  const leases = async () => (await etcd.contents()).map(({ lease }) => lease);

  // The free space is measured after the leases have been checked.
  const space = async () => (await leaseClient.leaseRevoke({ ID: ending }), {});
  expect(await (await etcd.begin())({ space })).toMatchObject({ created: 1, leaseEnded: 2 });
  expect(await leases()).toEqual([alive]);
  expect(await (await etcd.begin({ endedLeases: "Detach" }))()).toMatchObject({ created: 2, leaseEnded: 2 });
  expect(await leases()).toEqual([alive, "0", "0"]);
});

test(
  "a restore that finds the history compacted stops, and brings back no key that a client deleted",
  lab,
  async () => {
    const etcd = await etcdWith();
    await etcd.put(numbered(3, "old"));
    await etcd.backUp();
    await etcd.client.delete().key("/a/0");
    const attempts = [await etcd.begin({ mode: "Exact" }), await etcd.begin()];
    await etcd.client.delete().key("/a/1");
    await etcd.client.kv.compact({ revision: await etcd.revision(), physical: true });

    for (const attempt of attempts) await expect(attempt()).rejects.toThrow(CannotWrite);
    expect(await etcd.all()).toEqual({ "/a/2": "old" });
  },
);

test("missing keys are still created after a compaction that the restore has watched", lab, async () => {
  const etcd = await etcdWith();
  await etcd.put(numbered(5000, "old"));
  await etcd.backUp();
  await etcd.client.delete().prefix("/a/1");
  const attempt = await etcd.begin();

  let compacted;
  async function compact() {
    await etcd.client.delete().key("/a/999");
    await etcd.client.kv.compact({ revision: await etcd.revision(), physical: true });
  }
  const space = async () => (await (compacted ??= compact()), {});
  expect(await attempt({ space })).toMatchObject({ created: 1111, changedMeanwhile: 1 });
  expect(await etcd.all()).toEqual({ ...numbered(5000, "old"), "/a/999": undefined });
});

test.for(["3.2", "3.4", "3.5"])(
  "on etcd %s, a key that a client deletes meanwhile stays deleted",
  lab,
  async (line) => {
    const etcd = await etcdWith({}, etcdVersion(line));
    await etcd.put(numbered(300, "old"));
    await etcd.backUp();
    await etcd.deleteAll();
    const attempt = await etcd.begin();
    await etcd.put({ "/a/99": "client" });
    await etcd.client.delete().key("/a/99");

    const checkpoints: KeyWriting["from"][] = [];
    const onCheckpoint = (checkpoint: KeyWriting["from"]) => checkpoints.push(checkpoint) < 2 || expect.fail("died");
    await expect(attempt({ onCheckpoint })).rejects.toThrow("died");
    // The restore wrote this key after the checkpoint from which it resumes.
    expect((await etcd.client.delete().key("/a/3")).deleted).toBe("1");

    expect(await attempt({ from: checkpoints[0] })).toEqual({ ...noKeys(), created: 298, changedMeanwhile: 2 });
    expect(await etcd.all()).toEqual({ ...numbered(300, "old"), "/a/3": undefined, "/a/99": undefined });
  },
);

test("keys are restored into a cluster whose quota is off", lab, async () => {
  const etcd = await etcdWith({ "quota-backend-bytes": -1 });
  await etcd.put(numbered(3, "old"));
  await etcd.backUp();
  await etcd.deleteAll();

  const space = async () => spaceIn(await scrape(etcd, AbortSignal.timeout(60_000)));
  expect(await (await etcd.begin())({ space })).toMatchObject({ created: 3 });
});
