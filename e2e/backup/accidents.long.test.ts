// @module-tag long
// A backup must survive the accident that it is for.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { pluginIn } from "../plugin/verbs.ts";
import { encryptedWith } from "../restore/continuous.ts";
import { startEtcd } from "../restore/loopback.ts";
import { conditionOf, defer, etcdVersion, eventually, sharedNamespace } from "../support/index.ts";
import { s3Bucket } from "./buckets.ts";
import { etcdRelay, isPart, storeRelay } from "./relays.ts";
import { download, expectToHold, outsideEtcd, segmentsIn, writeSome } from "./streams.ts";
import { applyBackup, keyOf } from "./verbs.ts";
import { backupVolume } from "./volumes.ts";

const ns = sharedNamespace("accidents");
const plugin = pluginIn(ns);
const lab = { tags: ["lab"] };
const nightly = { schedule: "0 0 1 1 *" };

const compact = async (etcd) => etcd.client.kv.compact({ revision: await etcd.revision(), physical: true });

test("a new backup is following by the time that it reports success", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  // A stream that had to start again from the store would first read the snapshot.
  let isStored = false;
  const store = await storeRelay(bucket.endpoint, ({ method, url }) => {
    isStored ||= method === "PUT";
    return isStored && method === "GET" && url.includes("/etcd_v") ? "hold" : "pass";
  });
  const storage = bucket.storage("etcd", { endpoint: store.endpoint });
  const backup = await applyBackup(ns, "new", { ...relay.source, ...storage, continuous: {} });
  await backup.succeeded();

  await writeSome(etcd.client, "early");
  await compact(etcd);
  store.handling = () => "pass";
  store.release();

  expect(await backup.reached(6)).toMatchObject({ snapshotCount: 1, continuous: { gaps: [] } });
  await backup.delete();
});

test.for(["3.2.21", etcdVersion()])("etcd %s: 200,000 keys deleted at once are stored", lab, async (version) => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(version), s3Bucket(ns)]);
  const spec = { ...relay.source, ...bucket.storage("etcd"), continuous: {}, backupPolicy: { maxBackups: 1 } };
  const backup = await applyBackup(ns, `deletes-${version.replaceAll(".", "")}`, spec);
  await backup.reached(1);
  const put = (index) => ({ request_put: { key: Buffer.from(`/many/${1_000_000 + index}`), value: Buffer.of(1) } });
  for (let from = 0; from < 200_000; from += 125) {
    await etcd.client.kv.txn({ success: Array.from({ length: 125 }, (_, index) => put(from + index)) });
  }
  await backup.reached(1601);

  await etcd.client.delete().prefix("/many/");
  await writeSome(etcd.client, "later");
  await compact(etcd);

  const status = await backup.reached(1607);
  expect(status).toMatchObject({ snapshotCount: 1, continuous: { gaps: [] } });
  const copy = await download(bucket);
  await expectToHold(await copy.replay(keyOf(status)), await etcd.contents(), version);
  await using before = await startEtcd(version, { snapshot: await copy.replay(keyOf(status), "--revision=1601") });
  expect(await before.client.getAll().count()).toBe(200_000);
  await backup.delete();
});

test("gaps, and creating the backup again, delete no scheduled snapshot", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  const backupPolicy = { ...nightly, maxBackups: 1 };
  const spec = { ...relay.source, ...bucket.storage("etcd"), continuous: {}, backupPolicy };
  const backup = await applyBackup(ns, "gaps", spec);
  const first = await backup.reached(1);
  await writeSome(etcd.client, "precious");
  await backup.reached(6);
  const precious = await etcd.contents();

  for (let gaps = 0; gaps < 2; gaps++) {
    relay.to(undefined);
    await etcd.client.delete().prefix("precious/");
    await writeSome(etcd.client, "unseen");
    await compact(etcd);
    relay.to(etcd.address);
    await backup.reached(await etcd.revision());
  }
  await backup.delete();
  await writeSome(etcd.client, "later");
  const status = await (await applyBackup(ns, "gaps", spec)).reached(await etcd.revision());

  expect(status.snapshotCount).toBe(4);
  expect(status.continuous.windows.at(-1)).toMatchObject({ from: { revision: 1 }, to: { revision: 6 } });
  await expectToHold(await (await download(bucket)).replay(keyOf(first)), precious);
  await backup.delete();
});

test.for([{ continuous: {} }, {}])("an emptied bucket is noticed and filled again: %j", lab, async (kind) => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  const name = kind.continuous ? "emptied-stream" : "emptied";
  const backup = await applyBackup(ns, name, {
    ...relay.source,
    ...bucket.storage("etcd"),
    ...kind,
    backupPolicy: nightly,
  });
  const first = await backup.succeeded();

  for (const key of await bucket.keys()) await bucket.remove(key);
  await writeSome(etcd.client, "after");

  const status = await backup.succeededAfter(first);
  await ns.event(name, "BackupMissing");
  expect(status).toMatchObject({ succeeded: true, snapshots: [{ path: status.lastBackup.path }] });
  await expectToHold(await (await download(bucket)).unpack(keyOf(status)), await etcd.contents());
  if (kind.continuous) expect((await backup.reached(6)).continuous.windows).toMatchObject([{ from: { revision: 6 } }]);
  await backup.delete();
});

test("a backup's PVC that is created again is filled again", lab, async () => {
  const [{ etcd, relay }, volume] = await Promise.all([outsideEtcd(), backupVolume(ns, "backups")]);
  const backup = await applyBackup(ns, "volume", { ...relay.source, ...volume.storage("etcd"), continuous: {} });
  const first = await backup.reached(1);

  await ns.delete("persistentvolumeclaims", "backups");
  await eventually(async () => {
    for (const { metadata } of await ns.list("pods", "etcd.database.coreos.com/helper=volume-server"))
      await ns.delete("pods", metadata.name);
    return !(await ns.get("persistentvolumeclaims", "backups"));
  });
  await backupVolume(ns, "backups");
  await writeSome(etcd.client, "after");

  await backup.succeededAfter(first);
  expect(await backup.reached(6)).toMatchObject({
    snapshotCount: 1,
    continuous: { windows: [{ from: { revision: 6 } }] },
  });
  await backup.delete();
});

test("suspending a backup stores the changes that it has received", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  const spec = { ...relay.source, ...bucket.storage("etcd"), continuous: { flushInterval: "5m" } };
  const backup = await applyBackup(ns, "suspended", spec);
  await backup.reached(1);
  await writeSome(etcd.client, "held");
  await backup.until(({ continuous }) => continuous.lagSeconds > 0);

  await backup.suspend();

  await eventually(async () => expect(segmentsIn(await bucket.keys())).toMatchObject([{ first: 2, last: 6 }]));
  await backup.delete();
});

test("a missing segment is reported as a gap, and the latest write can be restored again", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  const backup = await applyBackup(ns, "holed", { ...relay.source, ...bucket.storage("etcd"), continuous: {} });
  const first = await backup.reached(1);
  for (const revision of [2, 3, 4]) {
    await etcd.client.put("count").value(revision);
    await eventually(async () => segmentsIn(await bucket.keys()).some(({ last }) => last === revision));
  }

  await bucket.remove(segmentsIn(await bucket.keys()).find(({ last }) => last === 3).key);

  await backup.succeededAfter(first);
  await etcd.client.put("count").value(5);
  const status = await backup.reached(5);
  expect(status.continuous.gaps).toMatchObject([{ from: { revision: 2 }, to: { revision: 4 } }]);
  await expectToHold(await (await download(bucket)).replay(keyOf(status)), await etcd.contents());
  await backup.delete();
});

test("a Secret that includeCluster cannot find stops no snapshot, and is included once it exists", async () => {
  const [cluster, bucket] = await Promise.all([ns.createCluster("users", { size: 1 }), s3Bucket(ns)]);
  await cluster.patch({ auth: { enabled: true, users: [{ name: "app", passwordSecret: "app-password" }] } });
  const backup = await applyBackup(ns, "included", {
    etcdCluster: { name: "users" },
    ...bucket.storage("etcd"),
    ...(await encryptedWith(ns, "included-key")),
    includeCluster: true,
    backupPolicy: nightly,
  });
  const included = (status) => conditionOf({ status }, "ClusterIncluded");

  const status = await backup.succeeded();
  expect(included(status)).toMatchObject({ status: "False", reason: "SecretMissing" });
  expect(await bucket.keys()).toContain(`${keyOf(status)}.cluster`);

  await ns.applySecret("app-password", { password: "correct horse" });
  await backup.until((later) => included(later).status === "True" && later.snapshotCount > 1);
  await backup.delete();
});

test("a cluster with a root password and no spec.auth, as after an import, is recreated with it", async () => {
  const [cluster, bucket] = await Promise.all([ns.createCluster("legacy", { size: 1 }), s3Bucket(ns)]);
  await ns.applySecret("legacy-root", { password: "correct horse" });
  await cluster.write("kept", "yes");
  await cluster.etcd(async ({ auth }) => {
    await auth.userAdd({ name: "root", password: "correct horse" });
    await auth.roleAdd({ name: "root" });
    await auth.userGrantRole({ user: "root", role: "root" });
    await auth.authEnable();
  });
  await eventually(async () => (await ns.get("etcdclusters", "legacy")).status.passwordLogin === true);
  const source = { etcdCluster: { name: "legacy" } };
  const included = { ...(await encryptedWith(ns, "legacy-key")), includeCluster: true };
  const backup = await applyBackup(ns, "legacy", { ...source, ...bucket.storage("etcd"), ...included });
  const { etcdRevision } = await backup.succeeded();
  await Promise.all([cluster.delete(), ns.delete("secrets", "legacy-root")]);
  await eventually(async () => (await ns.list("pods", "etcd_cluster=legacy")).length === 0);

  await plugin.succeeds("recreate legacy --from legacy --yes");

  // A snapshot needs root's login.
  const again = await applyBackup(ns, "legacy-again", { ...source, ...bucket.storage("again") });
  expect((await again.succeeded()).etcdRevision).toBeGreaterThanOrEqual(etcdRevision);
  await ns.delete("etcdclusters", "legacy");
});

test("a stalled upload does not fill the database of a member that is written to", lab, async () => {
  const quota = 128 * 2 ** 20;
  const etcd = await startEtcd(etcdVersion(), { more: { "quota-backend-bytes": quota } });
  defer(() => etcd[Symbol.asyncDispose]());
  const [relay, bucket] = await Promise.all([etcdRelay(etcd.address), s3Bucket(ns)]);
  const write = (index) => etcd.client.put(`bulk/${index % 600}`).value(randomBytes(100_000));
  for (let index = 0; index < 600; index++) await write(index);
  const store = await storeRelay(bucket.endpoint, (request) => (isPart(request) ? "hold" : "pass"));
  const storage = bucket.storage("etcd", { endpoint: store.endpoint });
  const backup = await applyBackup(ns, "stalled", { ...relay.source, ...storage });
  await eventually(() => store.intercepted >= 3);

  for (let index = 0; index < 1000; index++) {
    await Promise.all([write(index), sleep(20)]);
    if (index % 20 === 0) await compact(etcd);
  }
  store.handling = () => "pass";
  store.release();

  const status = await backup.succeeded();
  expect(status.etcdRevision).toBe(601);
  expect(Number((await etcd.client.maintenance.status()).dbSize)).toBeLessThan(quota * 0.75);
  await using restored = await startEtcd(etcdVersion(), {
    snapshot: await (await download(bucket)).unpack(keyOf(status)),
  });
  expect(await restored.client.getAll().count()).toBe(600);
});

test("a backup is stored unencrypted only when its spec says so", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  const plain = { ...relay.source, ...bucket.storage("etcd"), continuous: {} };
  const backup = await applyBackup(ns, "secret", { ...plain, ...(await encryptedWith(ns, "secret-key")) });
  await backup.reached(1);

  await expect(backup.patch({ encryption: null })).rejects.toThrow("encryption.enabled: false");
  await expect(backup.patch({ encryption: { secret: null } })).rejects.toThrow("encryption.secret");

  await backup.delete();
  const stored = await bucket.keys();
  await applyBackup(ns, "secret", plain);
  await writeSome(etcd.client, "confidential");
  await backup.failed("EncryptionRemoved");
  for (const key of (await bucket.keys()).filter((each) => !stored.includes(each)))
    expect(String(await bucket.read(key))).not.toContain("confidential");

  await backup.patch({ encryption: { enabled: false } });
  expect(String(await bucket.read(keyOf(await backup.reached(6))))).toContain("confidential");
  await backup.patch({ encryption: null });
  await backup.reached(6);
  await backup.delete();
});
