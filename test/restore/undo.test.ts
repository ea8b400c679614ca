import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { parseSpec } from "../../src/api/kind.ts";
import { restoreSpec } from "../../src/api/restore.ts";
import { writeBolt } from "../../src/snapshots/formats/bolt/writer.ts";
import { changeEntry } from "../../src/snapshots/formats/mvcc.ts";
import { newestFirst, segmentName, windowFolder } from "../../src/snapshots/formats/names.ts";
import { decoderFor, selectBackupKeys } from "../../src/snapshots/keys/backup-keys.ts";
import { decide } from "../../src/snapshots/keys/compare.ts";
import { chainToUndo, startOfUndo } from "../../src/snapshots/keys/undo/chain.ts";
import { readChain } from "../../src/snapshots/replay/chain.ts";
import { encodeSegment } from "../snapshots/encode-segment.ts";
import { memoryStore } from "../snapshots/memory-store.ts";

const put = (key: string, value: string, version = 1) => {
  return { type: "put", key: Buffer.from(key), value: Buffer.from(value), version, createRevision: 2, lease: 0n };
};
const deletion = (key: string) => ({ type: "delete", key: Buffer.from(key) });

/** Stores a segment for each run of revisions. A window's cluster ID is the first letter of its timeline. */
async function archiveOf(windows: Record<string, { snapshots: number[]; segments: Record<number, object[]>[] }>) {
  const [store, entries] = [memoryStore(), []];
  for (const [window, { snapshots, segments }] of Object.entries(windows)) {
    for (const revision of snapshots) {
      const record = { window, asOf: revision, clusterID: window[0] };
      entries.push({ key: `v${revision}`, revision, time: revision, record });
    }
    for (const run of segments) {
      const revisions = Object.entries(run).map(([at, changes]) => ({ revision: +at, time: +at, changes }));
      const [first, last] = [revisions[0].revision, revisions.at(-1).revision];
      const key = windowFolder("db", window) + segmentName({ first, last, firstTime: first, lastTime: last });
      await store.put(key, encodeSegment({ window, revisions, leases: new Map() }));
    }
  }
  return { store, base: "db", entries: entries.sort(newestFirst) };
}

const saved = [put("a", "saved"), put("b", "saved"), put("c", "saved")];
const history = [
  { 3: [put("b", "good", 2)], 4: [put("other", "good")] },
  { 4: [put("other", "good")], 5: [put("c", "good", 2)], 6: [deletion("a"), put("b", "bad", 3), put("new", "bad")] },
  { 7: [put("b", "worse", 4), deletion("new")], 8: [deletion("c")] },
  { 9: [put("c", "later")], 10: [deletion("c")] },
];

/** Each key that the undo takes, with its earlier value and the modRevision that it may replace. */
async function undone(undo) {
  using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/undo-`);
  const snapshot = `${folder.path}/snapshot`;
  await writeBolt(snapshot, 4096, new Map([["key", saved.map((change, place) => changeEntry(change, 2, place))]]));
  const archive = await archiveOf({ "aaaaaaaaaaaa-2-0001": { snapshots: [2], segments: history } });
  const { replay } = await chainToUndo(archive, undo, "a");
  const changes = { segments: readChain(archive.store, replay), until: replay.to.revision };
  const selected = await selectBackupKeys(snapshot, changes, { undo }, `${folder.path}/values`);
  expect(fs.readdirSync(folder.path).sort()).toEqual(["snapshot", "values"]);
  const keys = Array.from(selected.encoded(), decoderFor({ undo }));
  return keys.map(
    ({ key, value, version, leftAt }) => `${String(key)}=${version ? String(value) : "absent"} ${leftAt}`,
  );
}

test.for([
  ["the first revision after the snapshot", { firstRevision: 3 }, ["b=saved -1"]],
  ["a revision that two segments hold", { firstRevision: 4 }, ["other=absent 4"]],
  ["a transaction", { firstRevision: 6 }, ["a=saved 0", "b=good -1", "new=absent -1"]],
  ["a range, in which a key came and went", { firstRevision: 6, lastRevision: 7 }, ["a=saved 0", "b=good 7"]],
  ["a delete, after which the key came and went", { firstRevision: 8 }, ["c=good -1"]],
  ["a range, in which a key went, came and went", { firstRevision: 8, lastRevision: 10 }, ["c=good 0"]],
  ["some keys of a range", { firstRevision: 3, lastRevision: 10, patterns: ["*th*"] }, ["other=absent 4"]],
] as const)("an undo of %s finds the keys as they were before", async ([, undo, expected]) => {
  expect(await undone(undo)).toEqual(expected);
});

const stored = (value: string, modRevision = 1, lease = 0n) => ({ value: Buffer.from(value), modRevision, lease });

test.for([
  ["a deleted key is created", 0, undefined, stored("old"), "created"],
  ["an edited key is updated", 5, stored("bad", 5), stored("old"), "updated"],
  ["a created key is deleted", 5, stored("bad", 5), undefined, "deleted"],
  ["a key that was created again is kept", 0, stored("new", 6), stored("old"), "kept"],
  ["a key that was edited again is kept", 5, stored("bad", 6), stored("old"), "kept"],
  ["a created key that was edited again is kept", 5, stored("new", 6), undefined, "kept"],
  ["a key that was deleted later stays deleted", 5, undefined, stored("old"), "kept"],
  ["a key that came and went later stays deleted", -1, undefined, stored("old"), "kept"],
  ["a key that somebody has put back is not written", 5, stored("old", 6), stored("old"), "unchanged"],
  ["a key whose lease has ended is left out", 0, undefined, stored("old", 1, 7n), undefined],
] as const)("in an undo, %s", async ([, leftAt, before, after, outcome]) => {
  const pair = { key: Buffer.from("k"), before, after, leftAt };
  expect((await decide(pair, { undo: { firstRevision: 5 } }, async () => false)).outcome).toBe(outcome);
});

const run = (first: number, last: number) =>
  Object.fromEntries(Array.from({ length: last - first + 1 }, (_, index) => [first + index, [deletion("k")]]));

// The cluster was rebuilt at revision 20, and its backup was interrupted from 30 to 40.
const eventful = (lost = 0) =>
  archiveOf({
    "aaaaaaaaaaaa-10-0001": { snapshots: [10], segments: [run(11, 15)] },
    "bbbbbbbbbbbb-20-0002": { snapshots: [20], segments: [run(21, 30)] },
    "bbbbbbbbbbbb-40-0003": {
      snapshots: [40, 50],
      segments: [41, 46, 51, 56].filter((first) => first !== lost).map((first) => run(first, first + 4)),
    },
  });

test.for([
  [41, "v40"],
  [50, "v40"],
  [51, "v50"],
  [60, "v50"],
] as const)("an undo of revision %i reads from snapshot %s to the backup's end", async ([firstRevision, key]) => {
  const { snapshot, replay } = await chainToUndo(await eventful(), { firstRevision }, "b");
  expect([snapshot.key, replay.to.revision]).toEqual([key, 60]);
});

test.for([
  ["that are not stored yet", { firstRevision: 58, lastRevision: 61 }, /ends at revision 60 .*try again/],
  ["before an interruption", { firstRevision: 25 }, /interrupted after revision 30 .*restore --to 24 /],
  ["within an interruption", { firstRevision: 35 }, /does not hold revision 34.*from 41 on can be undone/],
  ["before a rebuild", { firstRevision: 12 }, /restored or rebuilt.*restore --to 11 /],
  ["before the backup", { firstRevision: 10 }, /does not hold revision 9/],
] as const)("an undo of revisions %s is refused, with what to do", async ([, undo, message]) => {
  await expect(chainToUndo(await eventful(), undo, "b")).rejects.toMatchObject({
    reason: "OutsideWindow",
    message: expect.stringMatching(message),
  });
});

test.for([
  ["later writes", 43, 42],
  ["earlier values", 48, 45],
] as const)("an undo is refused if a segment with %s is lost", async ([, firstRevision, reachable]) => {
  await expect(chainToUndo(await eventful(46), { firstRevision }, "b")).rejects.toMatchObject({
    reason: "MissingSegment",
    message: expect.stringContaining(`restore --to ${reachable} `),
  });
});

test("an undo is refused from another cluster's backup, and from one that is not continuous", async () => {
  const [archive, undo] = [await eventful(), { firstRevision: 55 }];
  await expect(chainToUndo(archive, undo, "c")).rejects.toThrow("another cluster's");
  await expect(chainToUndo({ ...archive, entries: [{ revision: 50 }] }, undo, "b")).rejects.toThrow("not continuous");
});

test("an undo begins only if etcd's history holds the writes that the backup lacks", async () => {
  function start(revision: number, compacted = 0) {
    async function range(request) {
      if (request.revision < compacted) throw new Error("etcdserver: mvcc: required revision has been compacted");
      return { header: { cluster_id: "1", revision }, kvs: [] };
    }
    return startOfUndo({ kv: { range } }, { firstRevision: 55 }, { to: { revision: 60, time: 0 } });
  }
  expect(await start(70, 60)).toBe(70);
  await expect(start(70, 61)).rejects.toThrow(/compacted.*Streaming/);
  await expect(start(70_000)).rejects.toThrow(/too far behind.*Streaming/);
  await expect(start(59)).rejects.toThrow("gone back");
});

test.for([
  [{ keys: { undo: { firstRevision: 5 }, endedLeases: "Detach" } }, undefined],
  [{ keys: { undo: { firstRevision: 5, lastRevision: 5, prefixes: [], names: ["a"] } } }, undefined],
  [{ keys: { undo: { firstRevision: 5, lastRevision: 4 } } }, "lastRevision must not be less"],
  [{ keys: { undo: { firstRevision: 5, prefixes: [] } } }, "selects no key"],
  [{ keys: { undo: { firstRevision: 5 }, prefixes: ["/a"] } }, "takes its own prefixes"],
  [{ keys: { undo: { firstRevision: 5 }, mode: "Exact" } }, "no mode"],
  [{ keys: { undo: { firstRevision: 5 } }, target: { revision: 4 } }, "leave target out"],
] as const)("the spec %j has the problem %s", ([fields, problem]) => {
  const parsed = parseSpec(restoreSpec, { etcdCluster: { name: "db" }, etcdBackup: { name: "stream" }, ...fields });
  expect(parsed.problem).toEqual(problem && expect.stringContaining(problem));
});
