import { expect, test } from "vitest";
import { executeRebuildStep } from "../../src/controllers/cluster/execute/rebuild.ts";
import { withUnreadMembers } from "../../src/controllers/cluster/procedures/rebuild/newest-copy.ts";
import { readBackups } from "../../src/controllers/cluster/procedures/rebuild/observe.ts";
import { recover } from "../../src/controllers/cluster/procedures/rebuild/request.ts";
import { seedTarget } from "../../src/controllers/cluster/procedures/rebuild/seeds.ts";
import { annotationKeys, recoverAnnotation } from "../../src/resources/cluster/annotations.ts";
import { StorageError } from "../../src/stores/error.ts";
import { ago, clusterID, durable, given } from "../cluster/given.ts";

const gone = { is: "gone", claim: false };
const fromBackup = { policy: "FromBackup", backupName: "nightly" };
const down = new StorageError("StoreUnreachable", "no answer");

/**
 * Resolves to the rebuild that a recovery records, or to its wait. `survivor` and `learner` are revisions. A backup has
 * the `revision` that its status reports, and `holds` a revision or an error.
 */
async function recovery({ survivor, learner, backups = {}, policy, confirmed, failures = [], retired }) {
  const members = { a: survivor ? { is: "lagging" } : gone, b: gone, c: gone };
  if (learner) members.d = { is: "lagging", role: "learner" };
  const annotations = confirmed ? { [recoverAnnotation]: clusterID } : {};
  const state = given({ spec: { pod: durable, recovery: policy }, members, annotations });
  for (const { id, answer } of state.members) if (answer) answer.revision = id === "d" ? learner : survivor;
  state.stored.rebuilds = failures.map((past) => ({ cause: "LostQuorum", failure: "no", time: ago(40), ...past }));
  state.backups = Object.entries(backups).map(([name, backup]) => ({ name, continuous: name === "stream", ...backup }));
  state.reportedStopped = ["db-a", "db-b", "db-c"];
  if (retired) {
    const marks = { retired: ago(60), clusterID: "old", lineage: "older", version: "3.6.14" };
    const named = Object.entries(marks).map(([key, value]) => [annotationKeys[key], value]);
    state.allClaims.push({ metadata: { name: "db-old", annotations: Object.fromEntries(named) } });
  }

  async function find(_, { etcdBackup: { name }, target }, { salvage }) {
    const { holds, revision, of = clusterID } = backups[name] ?? { holds: new StorageError("BackupNotFound", "") };
    if (holds instanceof Error) throw holds;
    if (salvage.skip.includes(name)) throw new StorageError("CorruptSnapshot", "no backup is intact");
    return { path: name, record: { clusterID: of, revision: target?.revision ?? holds ?? revision } };
  }
  const step = recover(state);
  if (step.kind !== "requestRebuild") return step.change?.rebuild ?? step;
  let recorded;
  const { wait } = await executeRebuildStep({ transfers: { find }, record: (change) => (recorded = change) }, step);
  return wait ?? recorded.rebuild;
}

const theSurvivor = { survivors: ["db-a"] };
const saying = (name) => ({ passedOver: expect.stringContaining(name) });
const stops = (reason) => ({ reason, blocked: true });

test.each([
  [
    "takes a backup that is ahead of the survivor, though its status is behind",
    { survivor: 2, backups: { stream: { revision: 1, holds: 101 } } },
    { backup: "stream", snapshotRevision: 101, ...saying("db-a") },
  ],
  [
    "takes the newest of several backups, whichever is named",
    { policy: fromBackup, backups: { nightly: { revision: 50 }, stream: { revision: 101 } } },
    { backup: "stream" },
  ],
  [
    "takes a newer backup when a person starts it",
    { survivor: 2, policy: { policy: "Manual" }, confirmed: true, backups: { nightly: { revision: 50 } } },
    { backup: "nightly" },
  ],
  ["keeps a survivor that is as new as the backup", { survivor: 9, backups: { stream: { revision: 9 } } }, theSurvivor],
  [
    "does not compare the revisions of two histories",
    { survivor: 2, backups: { nightly: { revision: 50, of: "old" } } },
    theSurvivor,
  ],
  [
    "stops while a backup that may be newer cannot be read",
    { survivor: 9, backups: { stream: { revision: 9, holds: down } } },
    stops("QuorumLost"),
  ],
  [
    "does not settle for an older backup while the newest cannot be read",
    { policy: fromBackup, backups: { nightly: { revision: 50 }, stream: { revision: 101, holds: down } } },
    stops("QuorumLost"),
  ],
  [
    "goes on without that backup when a person says so",
    { survivor: 9, confirmed: true, backups: { stream: { revision: 20, holds: down } } },
    { ...theSurvivor, ...saying("stream") },
  ],
  [
    "needs no store for a backup that is known to be older",
    { survivor: 9, backups: { nightly: { revision: 5, holds: down } } },
    theSurvivor,
  ],
  ["is not held up by a backup that never worked", { survivor: 9, backups: { stream: { holds: down } } }, theSurvivor],
  [
    "goes back to the survivor if the backup is damaged, and says so",
    { survivor: 2, backups: { stream: { revision: 101 } }, failures: [{ source: "stream", badSnapshot: true }] },
    { ...theSurvivor, ...saying("101") },
  ],
  [
    "goes on at once with what precedes damaged changes",
    { policy: fromBackup, backups: { nightly: { revision: 50 } }, failures: [{ soundUpTo: 40, time: ago(1) }] },
    { snapshotRevision: 40 },
  ],
  [
    "does not rewind to damage that an earlier outage found",
    { policy: fromBackup, backups: { nightly: { revision: 50 } }, failures: [{ soundUpTo: 40, time: ago(3600) }] },
    { snapshotRevision: 50 },
  ],
  [
    "does not cut one backup short for another's damage",
    { policy: fromBackup, backups: { nightly: { revision: 50 } }, failures: [{ backup: "stream", soundUpTo: 40 }] },
    { snapshotRevision: 50 },
  ],
  [
    "keeps trying a newer backup that fails for another cause",
    { survivor: 2, backups: { stream: { revision: 101 } }, failures: [{}, {}] },
    { backup: "stream" },
  ],
  [
    "gives that backup up when a person says so",
    { survivor: 2, confirmed: true, backups: { stream: { revision: 101 } }, failures: [{ source: "stream" }, {}] },
    { ...theSurvivor, ...saying("stream") },
  ],
  [
    "names the backup that its policy does not let it restore",
    { backups: { nightly: { revision: 50 } } },
    { ...stops("NoDataLeft"), message: expect.stringContaining("nightly") },
  ],
  ["counts a learner that is ahead", { survivor: 2, learner: 9 }, { survivors: ["db-a", "db-d"] }],
  ["asks before it relies on a learner alone", { learner: 9 }, stops("QuorumLost")],
  ["relies on a learner when a person says so", { learner: 9, confirmed: true }, { survivors: ["db-d"] }],
  ["never starts from a learner that holds nothing", { learner: 1, confirmed: true }, stops("NoDataLeft")],
  [
    "prefers a backup of the present history to retired PVCs",
    { policy: fromBackup, retired: true, backups: { nightly: { revision: 5 } } },
    { backup: "nightly", rewound: undefined },
  ],
  [
    "stops if retired PVCs may be newer than the backup",
    { policy: fromBackup, retired: true, backups: { nightly: { revision: 5, of: "old" } } },
    stops("QuorumLost"),
  ],
  [
    "goes back to retired PVCs with their own lineage and release",
    { policy: fromBackup, retired: true, confirmed: true, backups: { nightly: { revision: 5, of: "old" } } },
    { survivors: ["db-old"], rewound: true, lineage: "older", sourceVersion: "3.6.14" },
  ],
  [
    "says when its backup is from before the last rebuild",
    { policy: fromBackup, backups: { nightly: { revision: 5, of: "old" } } },
    { backup: "nightly", rewound: true },
  ],
])("a recovery %s", async (_, scene, expected) => {
  expect(await recovery(scene)).toMatchObject(expected);
});

test("a recovery names the members whose PVCs it leaves unread", () => {
  const state = given({
    spec: { pod: durable },
    members: { a: { is: "lagging" }, b: { is: "unschedulable" }, c: gone },
  });

  expect(withUnreadMembers(state, theSurvivor).passedOver?.match(/db-\w/g)).toEqual(["db-b"]);
});

test("a cluster's backups are those that name it, or that have stored its data", async () => {
  const target = { storageType: "S3", s3: { path: "bucket/key" } };
  const stored = (lineage) => ({ etcdRevision: 7, lastBackup: { lineage } });
  const all = Object.entries({
    named: [{ etcdCluster: { name: "db" } }, stored("original")],
    ofPredecessor: [{ etcdCluster: { name: "db" } }, stored("other")],
    ofClone: [{ etcdCluster: { name: "clone" } }, stored(clusterID)],
    byEndpoints: [{ etcdEndpoints: ["http://db-client:2379"] }, stored(clusterID)],
    ofOriginal: [{ etcdEndpoints: ["http://other:2379"] }, stored("original")],
  }).map(([name, [spec, status]]) => ({ metadata: { name }, spec: { ...target, ...spec }, status }));

  const state = given({ members: { a: gone } });
  state.record.lineage = "original";

  const found = await readBackups({ list: async () => all }, state);

  expect(found.map(({ name, revision }) => [name, revision])).toEqual([
    ["named", 7],
    ["ofPredecessor", undefined],
    ["byEndpoints", 7],
  ]);
});

test.each([
  ["a recovery ignores a refused version", { version: "3.4.16" }, { cause: "LostQuorum" }, "3.5.30"],
  ["a recovery ignores a refused upgrade", { version: "3.7.1" }, { cause: "LostQuorum" }, "3.5.30"],
  ["a recovery reads data from before a downgrade", {}, { cause: "LostQuorum", sourceVersion: "3.6.14" }, "3.6.14"],
  ["a recovery does not undo an upgrade", {}, { cause: "LostQuorum", sourceVersion: "3.4.16" }, "3.5.30"],
  ["a restore may go back to a refused version", { version: "3.4.16" }, { cause: "Restore" }, "3.4.16"],
])("%s", (_, spec, rebuild, version) => {
  expect(seedTarget(given({ spec, members: { a: gone } }), { snapshot: {}, ...rebuild }).version).toBe(version);
});
