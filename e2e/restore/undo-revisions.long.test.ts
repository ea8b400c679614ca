// @module-tag long
// Undoes revisions of a real etcd on loopback, where a client can write at an exact moment.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { KeyPolicy } from "../../src/api/restore.ts";
import { connect } from "../../src/etcd/connection.ts";
import { decoderFor, selectBackupKeys } from "../../src/snapshots/keys/backup-keys.ts";
import { noKeys } from "../../src/snapshots/keys/compare.ts";
import { CannotWrite } from "../../src/snapshots/keys/deleted-keys.ts";
import { startOfUndo } from "../../src/snapshots/keys/undo/chain.ts";
import { type KeyWriting, writeKeys } from "../../src/snapshots/keys/write-keys.ts";
import { defer, etcdVersion } from "../support/index.ts";
import { record } from "./histories.ts";
import { scratch, startEtcd } from "./loopback.ts";

const lab = { tags: ["lab"] };

async function backedUpEtcd(flags = {}) {
  const server = await startEtcd(etcdVersion(), { more: { "unsafe-no-fsync": true, ...flags } });
  const [folder, etcd, { client }] = [scratch(), connect(server), server];
  defer(() => (etcd.close(), folder.remove(), server[Symbol.asyncDispose]()));
  let saved = 0;
  async function snapshot() {
    await server.save(`${folder.path}/snapshot`);
    saved = await server.revision();
  }
  await snapshot();

  /** Makes the changes in one revision, and resolves to that. A value of null deletes the key. */
  async function write(changes: Record<string, string | null>, lease = "0") {
    const success = Object.entries(changes).map(([name, value]) => {
      const key = Buffer.from(name);
      return value === null
        ? { request_delete_range: { key } }
        : { request_put: { key, value: Buffer.from(value), lease } };
    });
    return Number((await client.kv.txn({ success })).header.revision);
  }

  /** Ends the backup here, and resolves to a function that begins the undo as the operator does. */
  async function backUp(policy: KeyPolicy) {
    const [segments, until] = [await record(server, saved, 3), await server.revision()];
    const changes = { segments: segments(), until };
    const selected = await selectBackupKeys(`${folder.path}/snapshot`, changes, policy, `${folder.path}/values`);
    return async () => {
      const startRevision = await startOfUndo(etcd, policy.undo!, { to: { revision: until, time: 0 } });
      return (more: Partial<KeyWriting> = {}) =>
        writeKeys({
          etcd,
          policy,
          startRevision,
          space: async () => ({}),
          backup: () => selected.encoded().map(decoderFor(policy)),
          from: { position: 0, counts: noKeys(), watchedTo: until },
          onCheckpoint() {},
          signal: new AbortController().signal,
          ...more,
        });
    };
  }
  const begin = async (policy: KeyPolicy) => (await backUp(policy))();
  const undo = async (policy: KeyPolicy) => (await begin(policy))();
  const compact = async () => client.kv.compact({ revision: await server.revision(), physical: true });
  return { ...server, snapshot, write, backUp, begin, undo, compact, all: () => client.getAll().strings() };
}

const each = (keys: string[], value: string | null) => Object.fromEntries(keys.map((key) => [key, value]));

test("in any history, exactly the keys that were last written in the range go back", lab, async () => {
  const etcd = await backedUpEtcd();
  const keys = ["a", "b", "c", "d", "é"];
  const step = fc.dictionary(fc.constantFrom(...keys), fc.constantFrom("1", "2", "", null), { minKeys: 1, maxKeys: 3 });
  const steps = fc.array(step, { maxLength: 4 });
  const property = fc.asyncProperty(steps, steps, steps, steps, async (saved, before, undone, later) => {
    /** Resolves to the keys that changed. Deleting a missing key changes nothing. */
    async function take(all: typeof saved) {
      const changed = new Set<string>();
      for (const changes of all) {
        const present = await etcd.all();
        await etcd.write(changes);
        for (const key of Object.keys(changes)) if (changes[key] !== null || key in present) changed.add(key);
      }
      return changed;
    }
    await take(saved);
    await etcd.snapshot();
    await take(before);
    const [old, firstRevision] = [await etcd.all(), (await etcd.revision()) + 1];
    const [changed, lastRevision] = [await take([{ a: "mistake" }, ...undone]), await etcd.revision()];
    const [rewritten, now] = [await take(later), await etcd.all()];

    await etcd.undo({ undo: { firstRevision, lastRevision } });

    const expected = keys.map((key) => [key, changed.has(key) && !rewritten.has(key) ? old[key] : now[key]]);
    expect(await etcd.all()).toEqual(Object.fromEntries(expected));
  });
  await fc.assert(property, { numRuns: 25, endOnFailure: true });
});

test.for(["the backup has it", "the backup lacks it", "the undo has begun", "the undo has compared"])(
  "a later write is left alone if %s",
  lab,
  async (moment) => {
    const etcd = await backedUpEtcd();
    await etcd.write(each(["deleted", "edited", "recreated", "came-and-went", "rewritten", "removed"], "old"));
    const firstRevision = await etcd.write({
      ...each(["deleted", "recreated", "came-and-went"], null),
      ...each(["edited", "rewritten", "removed", "added", "adopted"], "mistake"),
    });
    async function clientWritesIf(now: string) {
      if (now !== moment) return;
      // Writing the same value again is a write too.
      await etcd.write({ recreated: "client", rewritten: "mistake", adopted: "client", removed: null });
      await etcd.write({ "came-and-went": "client" });
      await etcd.write({ "came-and-went": null });
    }

    await clientWritesIf("the backup has it");
    const begin = await etcd.backUp({ undo: { firstRevision } });
    await clientWritesIf("the backup lacks it");
    const attempt = await begin();
    await clientWritesIf("the undo has begun");
    const counts = await attempt({ space: async () => (await clientWritesIf("the undo has compared"), {}) });

    expect(await etcd.all()).toEqual({
      deleted: "old",
      edited: "old",
      recreated: "client",
      rewritten: "mistake",
      adopted: "client",
    });
    expect(counts).toMatchObject({ created: 1, updated: 1, deleted: 1, unchanged: 0 });
    expect(counts.kept + counts.changedMeanwhile).toBe(5);
  },
);

test("an undo keeps to its pattern, reaches past a compaction, and writes nothing the second time", lab, async () => {
  const etcd = await backedUpEtcd();
  const keys = ["/r/pods/shop/1", "/r/pods/bank/1", "/r/secrets/shop/1"];
  await etcd.write(each(keys, "old"));
  const undo = { firstRevision: await etcd.write(each(keys, null)), patterns: ["/r/*/shop/*"] };
  const begin = await etcd.backUp({ undo });
  await etcd.compact();

  expect(await (await begin())()).toEqual({ ...noKeys(), created: 2 });
  const revision = await etcd.revision();
  expect(await (await begin())()).toEqual({ ...noKeys(), unchanged: 2 });
  expect(await etcd.revision()).toBe(revision);
  expect(await etcd.all()).toEqual({ "/r/pods/shop/1": "old", "/r/secrets/shop/1": "old" });
});

test("a key gets back a lease that is alive, and one that has ended only with Detach", lab, async () => {
  const etcd = await backedUpEtcd();
  const { leaseClient } = etcd.client;
  for (const ID of ["1", "2"]) {
    await leaseClient.leaseGrant({ ID, TTL: 900 });
    await etcd.write({ [`lock${ID}`]: "old" }, ID);
  }
  const undo = { firstRevision: await etcd.write({ lock1: "mistake", lock2: null }) };
  await leaseClient.leaseRevoke({ ID: "2" });
  const leases = async () => (await etcd.contents()).map(({ value, lease }) => `${String(value)} ${lease}`);

  expect(await etcd.undo({ undo })).toEqual({ ...noKeys(), updated: 1, leaseEnded: 1 });
  expect(await leases()).toEqual(["old 1"]);
  expect(await etcd.undo({ undo, endedLeases: "Detach" })).toMatchObject({ created: 1, leaseEnded: 1 });
  expect(await leases()).toEqual(["old 1", "old 0"]);
});

test("an undo writes nothing if etcd has compacted writes that the backup lacks", lab, async () => {
  const etcd = await backedUpEtcd();
  await etcd.write({ key: "old" });
  const begin = await etcd.backUp({ undo: { firstRevision: await etcd.write({ key: null }) } });
  const begun = await begin();
  await etcd.write({ key: "client" });
  await etcd.write({ key: null });
  await etcd.compact();

  await expect(begin()).rejects.toThrow(/compacted.*Streaming.*restore --to 2 /);
  await expect(begun()).rejects.toThrow(CannotWrite);
  expect(await etcd.all()).toEqual({});
});

test("an undo that dies resumes, also under a low limit on transactions, and writes each key once", lab, async () => {
  const etcd = await backedUpEtcd({ "max-txn-ops": 50 });
  const batches = Array.from({ length: 10 }, (_, batch) => Array.from({ length: 25 }, (_, at) => `${at}-${batch}`));
  const added = (keys: string[]) => keys.map((key) => `${key}-added`);
  for (const keys of batches) await etcd.write(each(keys, "old"));
  const [old, firstRevision] = [await etcd.all(), (await etcd.revision()) + 1];
  for (const keys of batches) await etcd.write({ ...each(keys, null), ...each(added(keys), "mistake") });
  const attempt = await etcd.begin({ undo: { firstRevision, lastRevision: await etcd.revision() } });

  const checkpoints: KeyWriting["from"][] = [];
  const onCheckpoint = (checkpoint: KeyWriting["from"]) => checkpoints.push(checkpoint) < 3 || expect.fail("died");
  await expect(attempt({ onCheckpoint })).rejects.toThrow("died");

  expect(await attempt({ from: checkpoints[0] })).toEqual({ ...noKeys(), created: 250, deleted: 250 });
  expect(await etcd.all()).toEqual(old);
  expect(new Set((await etcd.contents()).map(({ version }) => version))).toEqual(new Set(["1"]));
});
