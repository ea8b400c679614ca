// Checks of a store in memory, followed by the reconcile that puts their findings into the status.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { backupStatus } from "../../src/api/backup.ts";
import { writtenEnds } from "../../src/api/continuous.ts";
import { conditionOf, timestamp } from "../../src/api/kind.ts";
import { StoreCheck } from "../../src/controllers/backup/check/store-check.ts";
import { parseConfig } from "../../src/controllers/backup/model/config.ts";
import { observe } from "../../src/controllers/backup/observe.ts";
import { plan } from "../../src/controllers/backup/plan.ts";
import { takeInventory } from "../../src/controllers/backup/run/inventory.ts";
import { statusOf } from "../../src/controllers/backup/status.ts";
import { findMissingSegment } from "../../src/snapshots/catalog/find-missing-segment.ts";
import { periodicName, segmentName, windowFolder } from "../../src/snapshots/formats/names.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { memoryStore } from "../snapshots/memory-store.ts";

const window = "0123456789ab-1-abcd";
const timeOf = (revision) => Date.parse("2020-01-01T00:00:00Z") + revision * 1000;
const snapshotAt = (revision) => periodicName("etcd", { revision, time: timeOf(revision) });
const segmentOf = (first, last = first) =>
  windowFolder("etcd", window) + segmentName({ first, last, firstTime: timeOf(first), lastTime: timeOf(last) });
const owner = { kubernetes: "k", namespace: "n", name: "b" };
const writer = { owner, uid: "u", clusterID: "a", siblings: [] };

/** A backup with these snapshots. If `head` is given, it is continuous, with a segment for each revision up to that. */
async function backupWith(revisions, head?) {
  const store = memoryStore();
  const spec = {
    etcdEndpoints: ["etcd"],
    storageType: "S3",
    s3: { path: "b/etcd" },
    backupPolicy: { schedule: "@yearly" },
    continuous: head && {},
  };
  for (const revision of revisions) {
    const placement = head && { window, asOf: timeOf(revision), log: { term: 1, index: 1 } };
    const record = { lineage: "a", clusterID: "a", backupUID: "u", owner, revision, ...placement };
    await store.put(snapshotAt(revision), Buffer.of(1), { metadata: toMetadata(record) });
  }
  for (let revision = 2; revision <= head; revision++) await store.put(segmentOf(revision), Buffer.of(1));

  const [{ config }, last] = [parseConfig(spec), revisions.at(-1)];
  const stream = head && { phase: "streaming", lagSeconds: 0, head: { window, revision: head, time: timeOf(head) } };
  const backup = { store, status: undefined, step: undefined, problems: [] };
  function reconcile(outcome, finding?) {
    const run = outcome && { uid: "u", generation: 1, phase: "ended", outcome };
    const object = { metadata: { uid: "u", generation: 1 }, spec, status: backup.status };
    const observation = observe(object, run, timeOf(head ?? last), stream, finding);
    [backup.status, backup.step] = [JSON.parse(JSON.stringify(statusOf(observation))), plan(observation).kind];
    expect(backupStatus.parse(backup.status)).toEqual(backup.status);
  }
  const lastBackup = { path: `b/${snapshotAt(last)}`, size: 1, sha256: "", duration: "1s", lineage: "a" };
  const succeed = async () =>
    reconcile({
      success: {
        etcdRevision: last,
        lastSuccessDate: timestamp(timeOf(last)),
        lastBackup: { ...lastBackup, window: head && window },
        inventory: await takeInventory(store, config, writer, { lineage: "a", lost: backup.status?.continuous?.lost }),
      },
    });
  await succeed();
  const storeCheck = new StoreCheck(config);
  async function check(times = 1) {
    for (; times > 0; times--) {
      const finding = await storeCheck.run(store, backup.status, async () => writer);
      if (finding?.problem) backup.problems.push(finding.problem);
      reconcile(undefined, finding);
    }
  }
  return Object.assign(backup, { check, succeed });
}
const readyOf = ({ status }) => conditionOf(status, "Ready").reason;
const rangesOf = ({ status }) => status.continuous.windows.map(({ from, to }) => [from.revision, to.revision]);

test.for([undefined, 30])("an emptied store is no longer offered, and a snapshot is due: head %s", async (head) => {
  const backup = await backupWith([1, 10, 20], head);
  await backup.check(3);
  expect([readyOf(backup), backup.step]).toEqual(["BackedUp", "wait"]);

  backup.store.objects.clear();
  await backup.check(3);

  expect([readyOf(backup), backup.step, backup.problems.length]).toEqual(["BackupMissing", "startRun", 1]);
  expect(backup.status).toMatchObject({ succeeded: false, snapshots: [], snapshotCount: 0 });
  if (head) expect([rangesOf(backup), conditionOf(backup.status, "Streaming").status]).toEqual([[], "False"]);
});

test("an older snapshot that is gone leaves the status, and costs no new snapshot", async () => {
  const backup = await backupWith([1, 10, 20], 30);
  backup.store.objects.delete(snapshotAt(1));
  await backup.check(2);
  expect(backup.status.snapshots.map(({ revision }) => revision)).toEqual([20, 10]);
  expect([rangesOf(backup), backup.step, backup.problems.length]).toEqual([[[10, 30]], "wait", 1]);
});

test("an older segment that is gone is a gap up to the next snapshot, until it is brought back", async () => {
  const backup = await backupWith([1, 10, 20], 30);
  backup.store.objects.delete(segmentOf(5));
  await backup.check(3);
  await backup.succeed();
  expect(backup.status.continuous.gaps).toMatchObject([{ from: { revision: 4 }, to: { revision: 10 } }]);
  expect([readyOf(backup), backup.step, backup.problems.length]).toEqual(["BackedUp", "wait", 1]);

  await backup.store.put(segmentOf(5), Buffer.of(1));
  await backup.succeed();
  expect(rangesOf(backup)).toEqual([[1, 30]]);
});

test.for([21, 25, 30])("without segment %i the latest write needs a snapshot, and a restore knows", async (gone) => {
  const backup = await backupWith([1, 20], 30);
  backup.store.objects.delete(segmentOf(gone));
  await backup.check(3);
  expect([readyOf(backup), backup.step, rangesOf(backup)]).toEqual(["BackupMissing", "startRun", [[1, gone - 1]]]);
  expect(writtenEnds(backup.status.continuous)[0].to.revision).toBe(30);
});

test("losing every segment of an idle cluster starts a new window", async () => {
  const backup = await backupWith([1, 20], 20);
  for (let revision = 2; revision <= 20; revision++) backup.store.objects.delete(segmentOf(revision));
  await backup.check();
  expect([backup.step, rangesOf(backup)]).toEqual(["startRun", [[1, 1]]]);
});

test("a long history is checked at a bounded cost, and neither delays the latest data nor is left out", async () => {
  const revisions = Array.from({ length: 100 }, (_, index) => 1 + 300 * index);
  const backup = await backupWith(revisions, 30_000);
  const { store } = backup;
  store.objects.delete(segmentOf(28_000));
  let checks = 0;
  for (; backup.problems.length === 0 && checks < 20; checks++) {
    store.requests = 0;
    await backup.check();
    if (backup.problems.length === 0) expect(store.requests).toBeLessThan(30);
  }
  expect([checks > 1, backup.status.continuous.gaps[0].to.revision]).toEqual([true, 28_201]);

  store.objects.delete(segmentOf(29_900));
  await backup.check();
  expect(backup.step).toBe("startRun");
});

test("what retention deletes during a walk is no loss", async () => {
  const backup = await backupWith([1, 20_000], 20_010);
  await backup.check();
  backup.store.objects.delete(snapshotAt(1));
  for (let revision = 2; revision < 20_000; revision++) backup.store.objects.delete(segmentOf(revision));
  await backup.succeed();
  await backup.check(3);
  expect([backup.problems, rangesOf(backup)]).toEqual([[], [[20_000, 20_010]]]);
});

test("the search finds the first missing segment, whatever the segments' sizes and the listing's order", async () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 10_000 })), {
    maxLength: 40,
  });
  await fc.assert(
    fc.asyncProperty(fc.nat(1e7), sizes, fc.nat(50), async (start, lengths, gone) => {
      const store = memoryStore({ order: (keys) => keys });
      let [until, expected] = [start, undefined];
      for (const [index, length] of lengths.entries()) {
        if (index === gone) expected = until;
        else await store.put(segmentOf(until + 1, until + length), Buffer.of(1));
        until += length;
      }
      const walk = findMissingSegment(() => store, { base: "etcd", window, from: { revision: start }, until });
      let step = await walk.next();
      while (!step.done) step = await walk.next();
      expect(step.value?.revision).toBe(expected);
    }),
  );
});
