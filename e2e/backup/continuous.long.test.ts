// @module-tag long
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { generateIdentity } from "age-encryption";
import { expect, test } from "vitest";
import { everyKey, scratch, startEtcd } from "../restore/loopback.ts";
import { apiVersion, etcdVersion, eventually, isolatePod, sharedNamespace } from "../support/index.ts";
import { s3Bucket, stores } from "./buckets.ts";
import { storeRelay } from "./relays.ts";
import { download, expectToHold, gaugesOf, outsideEtcd, segmentsIn, writeSome } from "./streams.ts";
import { applyBackup, keyOf, restoreWithEtcdutl } from "./verbs.ts";

const namespace = sharedNamespace("continuous-long");
const lab = { tags: ["lab"] };

test("the backup switches away from a partitioned member, and a restore starts a new timeline", lab, async () => {
  const spec = { TLS: { auto: {} } };
  const [cluster, bucket] = await Promise.all([namespace.createCluster("ha", spec), s3Bucket(namespace)]);
  const source = { etcdCluster: { name: "ha" } };
  const backup = await applyBackup(namespace, "ha", { ...source, ...bucket.storage("etcd"), continuous: {} });
  await backup.succeeded();
  const all = (pod?) => eventually(() => cluster.etcd((client) => client.kv.range(everyKey), pod));

  // Partition each member from its peers in turn, to include the watched one and the leader. Clients can still reach
  // it.
  const pods = await cluster.pods();
  for (const [index, pod] of pods.entries()) {
    const rejoin = await isolatePod(pod, { ports: [2380] });
    const other = pods[(index + 1) % pods.length];
    await eventually(() => cluster.etcd((client) => writeSome(client, pod.metadata.name), other));
    await backup.reached(Number((await all(other)).header.revision));
    await rejoin();
    await cluster.settled();
  }
  const { kvs, header } = await all();
  const before = await backup.reached(Number(header.revision));
  expect(before).toMatchObject({ snapshotCount: 1, continuous: { gaps: [] } });
  await expectToHold(await (await download(bucket)).replay(keyOf(before)), kvs);

  const restore = { ...source, etcdBackup: { name: "ha" } };
  await namespace.apply({ apiVersion, kind: "EtcdRestore", metadata: { name: "ha" }, spec: restore });
  await eventually(async () => (await namespace.get("etcdrestores", "ha")).status?.succeeded === true, {
    timeout: 240_000,
  });
  await cluster.write("after", "the restore");
  const { continuous } = await backup.reached(Number((await all()).header.revision));
  expect(continuous.windows).toHaveLength(2);
  expect(continuous.windows[1]).toEqual(before.continuous.windows[0]);
  expect(continuous.windows[0].timeline).not.toBe(continuous.windows[1].timeline);
  await Promise.all([backup.delete(), cluster.delete()]);
});

const releases = ["3.2.21", "3.4.16", etcdVersion()];

test.for(releases)("etcd %s: 100,000 deletes in one revision leave no gap", lab, async (version) => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(version), s3Bucket(namespace)]);
  const spec = { ...relay.source, ...bucket.storage("etcd"), continuous: {} };
  const backup = await applyBackup(namespace, `deletes-${version.replaceAll(".", "")}`, spec);
  await backup.reached(1);

  const put = (index) => ({ request_put: { key: Buffer.from(`many/${index}`.padEnd(60)), value: Buffer.of(1) } });
  for (let from = 0; from < 100_000; from += 125) {
    await etcd.client.kv.txn({ success: Array.from({ length: 125 }, (_, index) => put(from + index)) });
  }
  await backup.reached(801);
  await etcd.client.delete().prefix("many/");

  const status = await backup.reached(802);
  expect(status.snapshotCount).toBe(1);
  await expectToHold(await (await download(bucket)).replay(keyOf(status)), await etcd.contents(), version);
  await backup.delete();
});

test.for(releases)("etcd %s: many megabytes behind a store that hangs leave no gap", lab, async (version) => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(version), s3Bucket(namespace)]);
  const [name, store] = [`large-${version.replaceAll(".", "")}`, await storeRelay(bucket.endpoint)];
  const storage = bucket.storage("etcd", { endpoint: store.endpoint });
  const backup = await applyBackup(namespace, name, { ...relay.source, ...storage, continuous: {} });
  await backup.reached(1);

  store.handling = () => "hold";
  await writeSome(etcd.client, "first", 1);
  await eventually(() => store.intercepted > 0);
  // etcd 3.2 does not report the size of puts, so fewer of them are known to be safe to read again.
  const count = version.startsWith("3.2") ? 20 : 30;
  for (let index = 0; index < count; index++) await etcd.client.put("large").value(randomBytes(1_000_000));
  await backup.failed("StoreUnreachable");
  // The catch-up is then one large response.
  await backup.suspend();
  store.handling = () => "pass";
  await backup.patch({ backupPolicy: { suspend: false } });

  const status = await backup.reached(2 + count);
  expect(status.snapshotCount).toBe(1);
  await expectToHold(await (await download(bucket)).replay(keyOf(status)), await etcd.contents(), version);
  await backup.delete();
});

test("an etcd that is rewound and written past its old revision starts a timeline", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(namespace)]);
  const backup = await applyBackup(namespace, "rewound", {
    ...relay.source,
    ...bucket.storage("etcd"),
    continuous: {},
  });
  using folder = scratch();
  await etcd.save(`${folder.path}/snapshot`);
  await backup.reached(1);
  await writeSome(etcd.client, "one");
  await backup.reached(6);

  relay.to(undefined);
  await etcd[Symbol.asyncDispose]();
  const same = { snapshot: `${folder.path}/snapshot`, host: etcd.address.split(":")[0] };
  await using other = await startEtcd(etcdVersion(), same);
  await writeSome(other.client, "another", 50);
  relay.to(other.address);
  const { continuous } = await backup.reached(51);
  expect(continuous.windows.map(({ from, to }) => [from.revision, to.revision])).toEqual([
    [51, 51],
    [1, 6],
  ]);
  expect(continuous.gaps).toEqual([]);
  await backup.delete();
});

test.for(stores)("retention in $store keeps whole chains under load, across a change of key", lab, async (given) => {
  const name = `kept-${given.store.toLowerCase()}`;
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), given.newBucket(namespace)]);
  const [old, fresh] = await Promise.all([generateIdentity(), generateIdentity()]);
  await namespace.applySecret(name, { key: old });
  const backup = await applyBackup(namespace, name, {
    ...relay.source,
    ...bucket.storage("etcd"),
    continuous: { flushInterval: "300ms" },
    encryption: { secret: name },
    backupPolicy: { schedule: "@every 10s", maxBackups: 2 },
  });
  const first = await backup.reached(1);
  let writing = true;
  const writer = (async () => {
    for (let round = 0; writing; round++) await Promise.all([writeSome(etcd.client, `round ${round % 7}`), sleep(50)]);
  })();
  try {
    await backup.succeededAfter(first);
    await namespace.applySecret(name, { key: `${fresh}\n${old}\n` });
    await sleep(35_000);
    let status = await backup.succeeded();
    for (let more = 0; more < 3; more++) status = await backup.succeededAfter(status);
  } finally {
    writing = false;
    await writer;
  }
  await backup.reached(await etcd.revision());
  await backup.suspend();
  expect(await gaugesOf(namespace, name)).not.toHaveProperty("lag_seconds");

  const snapshots = await bucket.keys("etcd_v");
  const oldest = Math.min(...snapshots.map((key) => Number(/_v(\d+)/.exec(key)![1])));
  const { continuous } = await backup.succeeded();
  expect(continuous.windows).toMatchObject([{ id: first.lastBackup.window }]);
  const kept = Math.min(...segmentsIn(await bucket.keys()).map(({ last }) => last));
  expect(kept).toBeGreaterThanOrEqual(Math.min(oldest, continuous.windows[0].from.revision));
  expect(kept).toBeGreaterThan(100);
  const copy = await download(bucket, fresh);
  for (const key of snapshots) await expectToHold(await copy.replay(key), await etcd.contents());
  await expect((await download(bucket, old)).unpack(snapshots[0])).rejects.toThrow(/no key in --key decrypts/);
});

test("turning encryption on, or taking its key out of the Secret, leads to a new snapshot", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(namespace)]);
  const backup = await applyBackup(namespace, "swapped", {
    ...relay.source,
    ...bucket.storage("etcd"),
    continuous: {},
  });
  const plain = await backup.reached(1);
  await namespace.applySecret("swapped", { key: await generateIdentity() });
  await backup.patch({ encryption: { secret: "swapped" } });
  await backup.succeededAfter(plain);
  const first = await backup.reached(1);
  expect(first.lastBackup.window).not.toBe(plain.lastBackup.window);

  const key = await generateIdentity();
  await namespace.applySecret("swapped", { key });
  await writeSome(etcd.client, "before");
  await backup.succeededAfter(first);
  await writeSome(etcd.client, "after");
  const status = await backup.reached(11);
  await expectToHold(await (await download(bucket, key)).replay(keyOf(status)), await etcd.contents());
  await backup.delete();
});

test("without quorum the lag grows, and snapshots do not make retention delete a window", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(namespace)]);
  const spec = { ...relay.source, ...bucket.storage("etcd"), continuous: {}, backupPolicy: { maxBackups: 1 } };
  const backup = await applyBackup(namespace, "alone", spec);
  await backup.reached(1);
  await writeSome(etcd.client, "kept");
  await backup.reached(6);
  const keys = await bucket.keys();

  // Adding a second voter that never starts takes quorum away.
  await etcd.client.cluster.memberAdd({ peerURLs: [`http://${etcd.address.split(":")[0]}:23801`] });
  await backup.failed("EtcdUnreachable");
  await eventually(async () => (await gaugesOf(namespace, "alone")).lag_seconds > 0);
  await backup.patch({ backupPolicy: { schedule: "@every 5s" } });
  const status = await backup.until(({ snapshotCount }) => snapshotCount >= 3);
  expect(status.lastBackup.window).toBeUndefined();
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Pruned", reason: "NoQuorum" }));
  expect(await bucket.keys()).toEqual(expect.arrayContaining(keys));
  await backup.delete();
});

test.for(stores)("a snapshot of several parts in $store is compressed, encrypted or both", lab, async (given) => {
  const name = `packed-${given.store.toLowerCase()}`;
  const [{ etcd, relay }, bucket, key] = await Promise.all([
    outsideEtcd(),
    given.newBucket(namespace),
    generateIdentity(),
  ]);
  for (let index = 0; index < 20; index++)
    await etcd.client.put(`${index}`).value(randomBytes(500_000).toString("hex"));
  const backUp = (suffix, options) =>
    applyBackup(namespace, `${name}-${suffix}`, { ...relay.source, ...bucket.storage(suffix), ...options });
  const [compression, encryption] = ["zstd", { secret: name }];

  const both = await backUp("both", { compression, encryption });
  await both.failed("SecretMissing");
  await namespace.applySecret(name, { key: "correct horse battery staple" });
  expect((await both.failed("SecretInvalid")).Reason).toMatch(/age-keygen/);
  expect(await bucket.keys()).toEqual([]);
  await namespace.applySecret(name, { key });
  const others = [
    await backUp("zstd", { compression }),
    await backUp("age", { encryption }),
    await backUp("plain", {}),
  ];
  const statuses = await Promise.all([both, ...others].map((backup) => backup.succeeded()));
  expect(statuses.map(({ lastBackup }) => lastBackup.size < 15_000_000)).toEqual([true, true, false, false]);

  // To resume, a continuous backup reads the start of a snapshot and drops the rest of the download.
  const streams = [await backUp("on", { continuous: {} }), await backUp("on-age", { continuous: {}, encryption })];
  for (const backup of streams) await backup.reached(21).then(() => backup.delete());
  expect((await namespace.operatorPods())[0].status.containerStatuses[0].restartCount).toBe(0);

  const copy = await download(bucket, key);
  for (const status of statuses) {
    expect(fs.statSync(copy.file(keyOf(status))).size).toBe(status.lastBackup.size);
    expect((await restoreWithEtcdutl(fs.readFileSync(await copy.unpack(keyOf(status))))).revision).toBe(21);
  }
});

test("a flush interval that cannot work is refused when it is applied", async () => {
  const spec = { etcdEndpoints: ["nowhere"], storageType: "S3", s3: { path: "a/b" }, backupPolicy: { suspend: true } };
  const apply = (flushInterval) => applyBackup(namespace, "interval", { ...spec, continuous: { flushInterval } });
  for (const text of ["0s", "99ms", "5m1s", "1d"]) await expect(apply(text)).rejects.toThrow("from 100ms to 5m");
  await (await apply("1m30s")).failed("Suspended");
});

test("writes that are made while the first snapshot is uploaded leave no gap, however many they are", lab, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(namespace)]);
  let isSlow = true;
  const store = await storeRelay(bucket.endpoint, ({ method, url }) =>
    isSlow && method === "PUT" && url.includes("/snapshot_") ? "hold" : "pass",
  );
  const spec = { ...relay.source, ...bucket.storage("etcd", { endpoint: store.endpoint }), continuous: {} };
  const backup = await applyBackup(namespace, "busy", { ...spec, backupPolicy: { timeoutInSecond: 200 } });
  await eventually(() => store.intercepted > 0);
  for (let index = 0; index < 60; index++)
    await etcd.client
      .put("large")
      .value(randomBytes(1_000_000))
      .then(() => sleep(150));
  isSlow = false;
  store.release();

  expect(await backup.reached(61)).toMatchObject({ snapshotCount: 1, continuous: { gaps: [] } });
  await backup.delete();
});
