// Writes a snapshot's keys back into a real etcd on loopback, where a client can write at an exact moment.
import { expect, test } from "vitest";
import type { KeyPolicy } from "../../src/api/restore.ts";
import { connect } from "../../src/etcd/connection.ts";
import { keyValueOf } from "../../src/snapshots/formats/mvcc.ts";
import { noKeys } from "../../src/snapshots/history/compare.ts";
import { selectKeys } from "../../src/snapshots/history/select-keys.ts";
import { CannotWrite, type KeyWriting, writeKeys } from "../../src/snapshots/history/write-keys.ts";
import { defer, etcdVersion } from "../support/index.ts";
import { scratch, startEtcd } from "./loopback.ts";

const lab = { tags: ["lab"] };

async function etcdWith(flags = {}) {
  const server = await startEtcd(etcdVersion(), { more: { "unsafe-no-fsync": true, ...flags } });
  const [folder, etcd, { client }] = [scratch(), connect(server), server];
  defer(() => (etcd.close(), folder.remove(), server[Symbol.asyncDispose]()));
  const backUp = () => server.save(`${folder.path}/snapshot`);

  /** Fixes the restore's start revision, and returns a function that makes one attempt. */
  async function begin(changes: KeyPolicy = {}) {
    const policy = { prefixes: ["/a/"], ...changes };
    const selected = await selectKeys(`${folder.path}/snapshot`, undefined, policy, `${folder.path}/values`);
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

test("after a compaction, missing keys are still created, but Exact stops", lab, async () => {
  const etcd = await etcdWith();
  await etcd.put(numbered(3, "old"));
  await etcd.backUp();
  await etcd.deleteAll();
  const [exact, missing] = [await etcd.begin({ mode: "Exact" }), await etcd.begin()];
  await etcd.put({ "/a/1": "client" });
  await etcd.client.kv.compact({ revision: await etcd.revision() });

  await expect(exact()).rejects.toThrow(CannotWrite);
  expect(await missing()).toMatchObject({ created: 2, kept: 1 });
  expect(await etcd.all()).toEqual({ ...numbered(3, "old"), "/a/1": "client" });
});
