// stored/objects.json is a namespace as release 1.0.0 left it: a cluster of three on claims that has been restored
// once, with four backups.
import fs from "node:fs";
import { expect, test } from "vitest";
import { backupStatus } from "../../src/api/backup.ts";
import { readClusterStatus } from "../../src/api/cluster-status.ts";
import { timestamp } from "../../src/api/kind.ts";
import { restoreStatus } from "../../src/api/restore.ts";
import { observe as observeBackup } from "../../src/controllers/backup/observe.ts";
import { plan as planBackup } from "../../src/controllers/backup/plan.ts";
import { reconcile } from "../../src/controllers/cluster/reconcile.ts";
import { hasEnded } from "../../src/controllers/restore/plan.ts";
import { receiptFor } from "../../src/controllers/restore/receipt.ts";
import { ApiServer } from "../simulation/api-server.ts";

const stored = JSON.parse(fs.readFileSync(new URL("stored/objects.json", import.meta.url), "utf8"));
const [cluster] = stored.etcdclusters;
const { clusterID, roster } = cluster.status;
const now = Math.max(...stored.etcdbackups.map(({ status }) => Date.parse(status.lastSuccessDate))) + 60_000;

const memberAt = ({ address }) =>
  roster.find(({ name }) =>
    stored.pods.some((pod) => pod.metadata.name === name && address === `${pod.status.podIP}:2379`),
  );
const etcd = {
  status: async (at) => ({
    ...memberAt(at),
    clusterID,
    leaderID: roster[0].id,
    revision: 5,
    dbSize: 20_480,
    alarms: [],
  }),
  read: async () => "served",
  members: async () => roster.map(({ id, name }) => ({ id, name, peerURL: `http://${name}:2380`, learner: false })),
};

/** Runs the cluster controller over the stored objects, and gives its status and the steps that it took. */
async function takeOver(object) {
  const api = new ApiServer(() => now);
  for (const [plural, objects] of Object.entries({ ...stored, etcdclusters: [object] })) {
    for (const each of objects) api.put(plural, each);
  }
  const steps = [];
  const context = {
    etcd,
    client: api.client((write) => write()),
    now: () => now,
    remember() {},
    announce: (_, { message }) => steps.push(message),
    transfers: { progress() {}, stopUnlessFor() {} },
    reportedStopped: () => false,
  };
  for (let pass = 0; pass < 3; pass++) {
    await reconcile(context, {
      cluster: api.get("etcdclusters", cluster.metadata.name),
      pods: api.list("pods"),
      claims: api.list("persistentvolumeclaims"),
      services: api.list("services"),
      slices: api.list("endpointslices"),
      budgets: api.list("poddisruptionbudgets"),
      sentinels: [],
      cordoned: [],
    });
  }
  return { steps, status: api.get("etcdclusters", cluster.metadata.name).status };
}

test("every stored status is read whole", () => {
  expect(readClusterStatus(cluster.status)).toEqual(cluster.status);
  for (const { status } of stored.etcdbackups) expect(backupStatus.parse(status)).toEqual(status);
  for (const { status } of stored.etcdrestores) expect(restoreStatus.parse(status)).toEqual(status);
});

test("a stored cluster is taken over with no change to any of its objects", async () => {
  const { steps, status } = await takeOver(cluster);

  expect(steps).toEqual([]);
  expect(status).toMatchObject({ readyMembers: 3, roster, rebuilds: cluster.status.rebuilds });
});

test("without its status, the annotations on its Pods and claims say which cluster it is", async () => {
  const { steps, status } = await takeOver({ ...cluster, status: undefined });

  expect(steps).toEqual([]);
  expect(status).toMatchObject({ clusterID, lineage: cluster.status.lineage, compacts: true, roster });
});

test("no stored backup runs before it is due", () => {
  const steps = stored.etcdbackups.map((backup) => planBackup(observeBackup(backup, undefined, now)));

  expect(steps.map(({ until }) => until && timestamp(until))).toEqual(
    stored.etcdbackups.map(({ status }) => status.nextRunDate),
  );
  expect(steps.map(({ kind }) => kind)).not.toContain("startRun");
});

test("a stored restore has ended, and its receipt is still found", () => {
  const [restore] = stored.etcdrestores;

  expect(hasEnded(restore.status)).toBe(true);
  expect(stored.configmaps[0]).toMatchObject(receiptFor(restore, restore.spec));
});
