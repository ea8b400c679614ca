import { hash } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { generateIdentity } from "age-encryption";
import { expect, test } from "vitest";
import { summarizeDatabase } from "../../src/snapshots/formats/database.ts";
import { scratch, startEtcd } from "../restore/loopback.ts";
import { etcdVersion, eventually, killProcess, sharedNamespace } from "../support/index.ts";
import { s3Bucket, stores } from "./buckets.ts";
import { storeRelay } from "./relays.ts";
import { download, expectToHold, gaugesOf, outsideEtcd, segmentsIn, writeSome } from "./streams.ts";
import { applyBackup, keyOf } from "./verbs.ts";

const namespace = sharedNamespace("continuous", { operator: { controllers: ["backup"] } });
const lab = { tags: ["lab"] };

test.for(stores)(
  "every write reaches $store encrypted, and unpacks with no cluster",
  lab,
  async ({ store, newBucket }) => {
    const name = store.toLowerCase();
    const [{ etcd, relay }, bucket, key] = await Promise.all([outsideEtcd(), newBucket(namespace), generateIdentity()]);
    const { client } = etcd;
    await writeSome(client, "confidential");
    await namespace.applySecret(name, { key: `\uFEFF# made today\r\n${key}\r\n` });
    const options = { continuous: {}, compression: "zstd", encryption: { secret: name } };
    const backup = await applyBackup(namespace, name, { ...relay.source, ...bucket.storage("etcd"), ...options });
    const first = await backup.reached(await etcd.revision());
    expect(Date.parse(first.nextRunDate) - Date.parse(first.lastSuccessDate)).toBe(3_600_000);
    expect(first.lastBackup.sha256).toBe(hash("sha256", await bucket.read(keyOf(first))));

    const { ID: lease } = await client.leaseClient.leaseGrant({ TTL: 4321 });
    await client.kv.put({ key: Buffer.of(0, 255, 128), value: Buffer.of(255, 0), lease });
    const [moment, then] = [await etcd.revision(), await etcd.contents()];
    await client.delete().prefix("confidential/");
    await writeSome(client, "confidential");
    const status = await backup.reached(await etcd.revision());

    const [keys, { metadata }] = [await bucket.keys(), await namespace.get("etcdbackups", name)];
    await sleep(12_000);
    expect(await bucket.keys()).toEqual(keys);
    expect((await namespace.get("etcdbackups", name)).metadata.resourceVersion).toBe(metadata.resourceVersion);
    for (const stored of [keyOf(status), ...segmentsIn(keys).map((segment) => segment.key)]) {
      expect(String(await bucket.read(stored))).toMatch(/^age-encryption.org\/v1\n(?!.*confidential)/s);
    }

    const copy = await download(bucket, key);
    await expectToHold(await copy.replay(keyOf(status)), await etcd.contents());
    await using restored = await startEtcd(etcdVersion(), {
      snapshot: await copy.replay(keyOf(status), `--revision=${moment}`),
    });
    expect(await restored.contents()).toEqual(then);
    expect((await restored.client.leaseClient.leaseTimeToLive({ ID: lease })).grantedTTL).toBe("4321");

    const { size, path } = status.lastBackup;
    expect(status).toMatchObject({ snapshots: [{ path, size, revision: status.etcdRevision }], snapshotCount: 1 });
    await eventually(async () =>
      expect(await gaugesOf(namespace, name)).toEqual({
        succeeded: 1,
        last_success_timestamp_seconds: Date.parse(status.lastSuccessDate) / 1000,
        next_run_timestamp_seconds: Date.parse(status.nextRunDate) / 1000,
        last_duration_seconds: parseFloat(status.lastBackup.duration),
        last_size_bytes: size,
        lag_seconds: 0,
      }),
    );
    await backup.delete();
    await eventually(async () => expect(await gaugesOf(namespace, name)).toEqual({}));
  },
);

test(
  "a compaction is recorded as a gap, and a restore under the same ID starts a timeline",
  { tags: ["lab", "long"] },
  async () => {
    const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(namespace)]);
    const spec = { ...relay.source, ...bucket.storage("etcd"), continuous: {}, backupPolicy: { maxBackups: 2 } };
    const backup = await applyBackup(namespace, "broken", spec);
    await backup.reached(1);
    await writeSome(etcd.client, "before");
    const [oldest] = (await backup.reached(6)).continuous.windows;

    relay.to(undefined);
    await writeSome(etcd.client, "unseen");
    await etcd.client.kv.compact({ revision: 11, physical: true });
    await backup.failed("EtcdUnreachable");
    await eventually(async () => (await gaugesOf(namespace, "broken")).lag_seconds > 0);
    relay.to(etcd.address);
    const { continuous } = await backup.reached(11);
    expect(continuous.gaps).toMatchObject([{ timeline: oldest.timeline, from: { revision: 6 }, to: { revision: 11 } }]);
    await namespace.event("broken", "Gap");

    using folder = scratch();
    const [snapshot, { cluster_id }] = [`${folder.path}/snapshot`, await etcd.status()];
    await etcd.save(snapshot);
    await etcd[Symbol.asyncDispose]();
    await using restored = await startEtcd(etcdVersion(), { snapshot, bump: 1000, host: etcd.address.split(":")[0] });
    expect((await restored.status()).cluster_id).toBe(cluster_id);
    await backup.reached(1011);
    await writeSome(restored.client, "after");
    const status = await backup.reached(1016);
    expect(status.continuous.windows.map(({ timeline }) => timeline === oldest.timeline)).toEqual([false, true, true]);
    expect(segmentsIn(await bucket.keys(`etcd_changes/${oldest.id}`))).not.toEqual([]);
    await expectToHold(await (await download(bucket)).replay(keyOf(status)), await restored.contents());
    await backup.delete();
  },
);

test("neither a store outage nor killing the operator leaves a gap", { ...lab, concurrent: false }, async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(namespace)]);
  const store = await storeRelay(bucket.endpoint);
  const storage = bucket.storage("etcd", { endpoint: store.endpoint });
  const backup = await applyBackup(namespace, "resumed", { ...relay.source, ...storage, continuous: {} });
  await backup.reached(1);
  await writeSome(etcd.client, "stored");
  const stored = (await backup.reached(6)).continuous.windows[0].to;

  store.handling = () => "refuse";
  await writeSome(etcd.client, "held");
  expect((await backup.failed("StoreFailed")).continuous.windows[0].to.revision).toBe(6);
  await eventually(async () => (await gaugesOf(namespace, "resumed")).lag_seconds > 0);
  await killProcess((await namespace.operatorPods())[0]);
  await writeSome(etcd.client, "unseen");
  store.handling = () => "pass";

  const status = await backup.reached(16);
  expect(status).toMatchObject({ snapshotCount: 1, continuous: { gaps: [], windows: [{ from: { revision: 1 } }] } });
  const copy = await download(bucket);
  await expectToHold(await copy.replay(keyOf(status)), await etcd.contents());

  const { from, to } = status.continuous.windows[0];
  expect(summarizeDatabase(await copy.replay(keyOf(status), `--time=${stored.date}`)).revision).toBe(6);
  // Catching up may take several segments, and the instant at which one of them ends can be restored.
  const midway = (Date.parse(stored.date) + Date.parse(to.date)) / 2;
  const [unseen, early] = [midway, Date.parse(from.date) - 1].map((time) => new Date(time).toISOString());
  await expect(copy.replay(keyOf(status), `--time=${unseen}`)).rejects.toThrow("the backup was interrupted from");
  await expect(copy.replay(keyOf(status), `--time=${early}`)).rejects.toThrow(
    "outside the backup's window, from revision 1",
  );

  const [newer, older] = segmentsIn(await bucket.keys());
  fs.copyFileSync(copy.file(older.key), copy.file(newer.key));
  await expect(copy.replay(keyOf(status))).rejects.toThrow("is not the object that was stored there");
  fs.rmSync(copy.file(older.key));
  await expect(copy.replay(keyOf(status))).rejects.toThrow(/is missing. The nearest point .* is revision/);
});
