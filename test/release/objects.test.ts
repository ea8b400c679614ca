// stored/1.0.0/objects.json is a namespace as release 1.0.0 left it: a cluster of three on claims that has been restored
// once, with four backups.
import { describe, expect, test } from "vitest";
import { backupSpec, backupStatus } from "../../src/api/backup.ts";
import { readClusterStatus } from "../../src/api/cluster-status.ts";
import { timestamp } from "../../src/api/kind.ts";
import { restoreSpec, restoreStatus } from "../../src/api/restore.ts";
import { observe as observeBackup } from "../../src/controllers/backup/observe.ts";
import { plan as planBackup } from "../../src/controllers/backup/plan.ts";
import { hasEnded } from "../../src/controllers/restore/plan.ts";
import { receiptFor } from "../../src/controllers/restore/observe.ts";
import { storedBy } from "./stored.ts";
import { takeOver } from "./take-over.ts";

const stored = storedBy("1.0.0", "objects");
const [cluster] = stored.etcdclusters;
const { clusterID, roster } = cluster.status;
const soonAfter = (backups) => Math.max(...backups.map(({ status }) => Date.parse(status.lastSuccessDate))) + 60_000;

const members = roster.map(({ id, name }) => ({ id, name, peerURL: `http://${name}:2380`, learner: false }));
const answersOf = (member) => ({
  status: { ...member, clusterID, leaderID: roster[0].id, revision: 5, dbSize: 20_480, alarms: [] },
  read: "served",
  members,
});
const etcd = Object.fromEntries(
  stored.pods.map(({ metadata, status }) => [
    `${status.podIP}:2379`,
    answersOf(roster.find(({ name }) => name === metadata.name)),
  ]),
);
const takenOver = (edit?) => takeOver({ time: timestamp(soonAfter(stored.etcdbackups)), objects: stored, etcd }, edit);

test("a stored cluster's status is read whole", () => {
  expect(readClusterStatus(cluster.status)).toEqual(cluster.status);
});

test("a stored cluster is taken over with no change to any of its objects", async () => {
  const { steps, status } = await takenOver();

  expect(steps).toEqual([]);
  expect(status).toMatchObject({ readyMembers: 3, roster, rebuilds: cluster.status.rebuilds });
});

test("without its status, the annotations on its Pods and claims say which cluster it is", async () => {
  const { steps, status } = await takenOver(() => ({ ...cluster, status: undefined }));

  expect(steps).toEqual([]);
  expect(status).toMatchObject({ clusterID, lineage: cluster.status.lineage, compacts: true, roster });
});

describe.each([
  ["1.0.0", stored],
  ["1.1.0", storedBy("1.1.0", "backups").objects],
])("the backups and the restore of %s", (_, { etcdbackups, etcdrestores: [restore], configmaps: [receipt] }) => {
  test("are read whole", () => {
    for (const { spec, status } of etcdbackups) {
      expect([backupSpec.parse(spec), backupStatus.parse(status)]).toEqual([spec, status]);
    }
    expect([restoreSpec.parse(restore.spec), restoreStatus.parse(restore.status)]).toEqual([
      restore.spec,
      restore.status,
    ]);
  });

  test("no backup runs before it is due", () => {
    const steps = etcdbackups.map((backup) => planBackup(observeBackup(backup, undefined, soonAfter(etcdbackups))));

    expect(steps.map(({ until }) => until && timestamp(until))).toEqual(
      etcdbackups.map(({ status }) => status.nextRunDate),
    );
    expect(steps.map(({ kind }) => kind)).not.toContain("startRun");
  });

  test("the restore has ended, and its receipt is still found", () => {
    expect(hasEnded(restore.status)).toBe(true);
    expect(receipt).toMatchObject(receiptFor(restore, restore.spec));
  });
});
