import { beforeAll, expect, test } from "vitest";
import { controlAddress } from "../lab/layout.ts";
import {
  apiVersion,
  etcdVersions,
  eventually,
  isolatePod,
  prepareUnmanagedEtcd,
  sharedNamespace,
  staticTls,
} from "../support/index.ts";
import { s3Bucket } from "./buckets.ts";
import { storeRelay } from "./relays.ts";
import { applyBackup, endpointsOf, unmanagedEtcd, keyOf, restoreWithEtcdutl } from "./verbs.ts";

const namespace = sharedNamespace("backup-schedule");
const lab = { tags: ["lab"] };
let source;

// This uses the oldest etcd, because the other scenarios cover the newest.
beforeAll(async () => {
  source = endpointsOf(await unmanagedEtcd(namespace, "source", { version: etcdVersions()[0] }));
});

const secondsToNext = (status) => (Date.parse(status.nextRunDate) - Date.parse(status.lastSuccessDate)) / 1000;

test("the first backup starts at once, an edit takes effect, and suspend pauses", lab, async () => {
  const bucket = await s3Bucket(namespace);
  const backupPolicy = { backupIntervalInSecond: 3600, maxBackups: 2 };
  const backup = await applyBackup(namespace, "interval", { ...source, ...bucket.storage("etcd"), backupPolicy });
  const first = await backup.succeeded();
  expect(secondsToNext(first)).toBe(3600);
  expect(first.etcdVersion).toBe(etcdVersions()[0]);
  expect((await restoreWithEtcdutl(await bucket.read(keyOf(first)))).database.includes("hello")).toBe(true);

  await backup.patch({ backupPolicy: { backupIntervalInSecond: 1 } });
  await backup.succeededAfter(await backup.succeededAfter(first));
  await eventually(async () => expect(await bucket.keys()).toHaveLength(2));
  expect(await bucket.keys()).not.toContain(keyOf(first));

  const paused = await backup.suspend();
  expect(paused).not.toHaveProperty("nextRunDate");
  const clock = await applyBackup(namespace, "clock", {
    ...source,
    ...bucket.storage("clock"),
    backupPolicy: { schedule: "*/2 * * * * *" },
  });
  const tick = await clock.succeeded();
  const keys = await bucket.keys("etcd_");
  await clock.succeededAfter(await clock.succeededAfter(tick));
  expect(await bucket.keys("etcd_")).toEqual(keys);

  await backup.patch({ backupPolicy: { suspend: false } });
  await backup.succeededAfter(paused);
  await namespace.event("interval", "BackedUp");
});

test("a cron schedule is read in its time zone", lab, async () => {
  const bucket = await s3Bucket(namespace);
  const backupPolicy = { schedule: "0 3 1 1 *", timeZone: "Asia/Kolkata" };
  const backup = await applyBackup(namespace, "cron", { ...source, ...bucket.storage("etcd"), backupPolicy });
  expect((await backup.succeeded()).nextRunDate).toMatch(/-12-31T21:30:00Z$/);
});

test("a run that outlasts its interval does not overlap the next, and a failure prunes nothing", lab, async () => {
  const bucket = await s3Bucket(namespace);
  const old = ["etcd_v1_2020-01-01-00:00:00", "etcd_v2_2020-01-02-00:00:00"];
  for (const key of old) await bucket.write(key, "old");
  let [open, most] = [0, 0];
  const relay = await storeRelay(bucket.endpoint, (request) => {
    if (request.method !== "PUT") return "pass";
    most = Math.max(most, ++open);
    request.resume().socket.once("close", () => open--);
    return "hold";
  });
  const backupPolicy = { backupIntervalInSecond: 1, timeoutInSecond: 3, maxBackups: 1 };
  const backup = await applyBackup(namespace, "slow", {
    ...source,
    ...bucket.storage("etcd", { endpoint: relay.endpoint }),
    backupPolicy,
  });
  await backup.until((status) => status.failures && relay.intercepted >= 2);
  expect(most).toBe(1);
  expect(await bucket.keys()).toEqual(old);
});

test(
  "one endpoint being down does not fail a backup, and the error names the endpoints if all are down",
  lab,
  async () => {
    const bucket = await s3Bucket(namespace);
    const down = `${controlAddress}:1`;
    const backup = await applyBackup(namespace, "endpoints", { etcdEndpoints: [down], ...bucket.storage("etcd.db") });
    expect((await backup.failed("EtcdUnreachable")).Reason).toContain(`${down}: connect ECONNREFUSED`);
    await backup.patch({ etcdEndpoints: [down, "source-client:2379/"] });
    await backup.succeeded();
    expect(await bucket.keys()).toEqual(["etcd.db"]);
  },
);

test(
  "the snapshot comes from the member with the most data, not from one that lags or does not answer",
  lab,
  async () => {
    const bucket = await s3Bucket(namespace);
    const cluster = await (await prepareUnmanagedEtcd(namespace, "three")).start();
    const pods = await cluster.pods();
    const [lagging, silent, current] = pods;
    await isolatePod(lagging, { ports: [2380] });
    await isolatePod(silent, { ports: [2379] });
    await eventually(() => cluster.etcd((client) => client.put("news").value("the latest write").exec(), current));

    const etcdEndpoints = pods.map(({ status }) => status.podIP);
    await (await applyBackup(namespace, "highest", { etcdEndpoints, ...bucket.storage("etcd.db") })).succeeded();
    expect((await bucket.read("etcd.db")).includes("the latest write")).toBe(true);
  },
);

test("the CoreOS operator's finalizer is released, even where the backup cannot run", async () => {
  const spec = { ...source, storageType: "GCS", gcs: { path: "b/etcd" }, backupPolicy: { backupIntervalInSecond: 60 } };
  const backup = await applyBackup(namespace, "old", spec, { finalizers: ["backup-operator-periodic"] });
  expect((await backup.failed("IdentityNotAllowed")).Reason).toContain("gcs.gcpSecret");
  await backup.until((_, { metadata }) => !metadata.finalizers);
  await backup.delete();
  expect(await namespace.get("etcdbackups", "old")).toBeUndefined();
});

test.each([
  [{ storageType: "ABS" }, "storageType ABS needs the abs block"],
  [{ etcdCluster: { name: "both" } }, "set either etcdEndpoints or etcdCluster.name"],
  [{ backupPolicy: { schedule: "@daily", backupIntervalInSecond: 5 } }, "not both"],
  [{ backupPolicy: { maxAge: "a month" } }, "maxAge"],
])("the API server refuses %j", async (mistake, message) => {
  const spec = { ...source, storageType: "S3", s3: { path: "b/etcd" }, ...mistake };
  await expect(
    namespace.apply({ apiVersion, kind: "EtcdBackup", metadata: { name: "refused" }, spec }),
  ).rejects.toThrow(message);
});

test(
  "a cluster with TLS is backed up by name or by endpoint, and backups of an empty replacement do not prune its backups",
  lab,
  async () => {
    const bucket = await s3Bucket(namespace);
    const spec = { size: 1, TLS: await staticTls(namespace, "secure") };
    const cluster = await namespace.createCluster("secure", spec);
    await cluster.write("greeting", "precious");
    const backupPolicy = { backupIntervalInSecond: 2, maxBackups: 1 };
    const backup = await applyBackup(namespace, "named", {
      etcdCluster: { name: "secure" },
      ...bucket.storage("etcd"),
      backupPolicy,
    });
    const { lineage } = (await backup.succeeded()).lastBackup;
    expect(lineage).toBe((await cluster.status()).lineage);

    const byEndpoint = { etcdEndpoints: ["https://secure-client:2379"], clientTLSSecret: "secure-operator" };
    const oneShot = await applyBackup(namespace, "dialled", { ...byEndpoint, ...bucket.storage("once") });
    expect((await oneShot.succeeded()).lastBackup.lineage).toBe(lineage);

    await cluster.delete();
    const real = keyOf(await backup.failed("ClusterNotReady"));
    await eventually(async () => (await cluster.pods()).length === 0);
    await namespace.createCluster("secure", spec);
    const empty = await backup.until((status) => status.lastBackup.lineage !== lineage);
    await backup.succeededAfter(empty);
    expect(await bucket.keys()).not.toContain(keyOf(empty));
    expect((await restoreWithEtcdutl(await bucket.read(real))).database.includes("precious")).toBe(true);
  },
);
