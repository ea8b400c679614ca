// @module-tag long
// @module-tag lab
import { hash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { controlAddress } from "../lab/layout.ts";
import { contentsOf, follow, encryptedWith } from "../restore/continuous.ts";
import { scratch } from "../restore/loopback.ts";
import { applyRestore, objectIn } from "../restore/verbs.ts";
import { conditionOf, eventually, newCA, sharedNamespace } from "../support/index.ts";
import { azureBucket, s3Bucket } from "./buckets.ts";
import { rclone, startOtherStore } from "./other-stores.ts";
import { storeRelay } from "./relays.ts";
import { download, expectToHold, outsideEtcd, writeSome } from "./streams.ts";
import { applyBackup, keyOf } from "./verbs.ts";

const ns = sharedNamespace("other-stores");

describe.each(["rclone", "SeaweedFS"])("on %s", (name) => {
  let server;
  beforeAll(async () => void (server = await startOtherStore(name)));
  afterAll(() => server.stop());

  test("a continuous backup of several parts is pruned, resumed and restored whole", async () => {
    const bucket = await s3Bucket(ns, { server });
    const cluster = await ns.createCluster(name.toLowerCase(), { size: 1 });
    for (let index = 0; index < 10; index++) await cluster.write(`bulk/${index}`, "x".repeat(1_000_000));
    const backup = await follow(cluster, bucket, { backupPolicy: { backupIntervalInSecond: 8, maxBackups: 1 } });
    const first = await backup.succeeded();
    for (let index = 0; index < 4; index++) await backup.write("count", String(index));
    const later = await backup.succeededAfter(await backup.succeeded());
    expect(conditionOf({ status: later }, "Pruned").status).toBe("True");
    expect(await bucket.keys()).not.toContain(keyOf(first));

    await backup.patch({ backupPolicy: { backupIntervalInSecond: 3600 } });
    for (let index = 4; index < 16; index++) await backup.write("count", String(index));
    await backup.suspend();
    await backup.patch({ backupPolicy: { suspend: false } });
    const { contents, revision } = await backup.write("count", "last");
    expect((await backup.reached(revision)).continuous.windows).toHaveLength(1);

    await (await applyRestore(ns, cluster.name, cluster.name, objectIn(bucket, cluster.name))).succeeded();
    expect(await contentsOf(cluster)).toEqual(contents);
  });

  test("a one-shot backup keeps an object that exists, and an odd name stays as it is", async () => {
    const [bucket, key] = [await s3Bucket(ns, { server }), "dir/100%d é+#.db"];
    const source = (await outsideEtcd()).relay.source;
    const status = await (
      await applyBackup(ns, `${name.toLowerCase()}-first`, { ...source, ...bucket.storage(key) })
    ).succeeded();

    await (
      await applyBackup(ns, `${name.toLowerCase()}-second`, { ...source, ...bucket.storage(key) })
    ).failed("ObjectExists");

    expect(hash("sha256", await bucket.read(key))).toBe(status.lastBackup.sha256);
  });
});

test("a continuous backup that rclone has copied, and so stripped of its metadata, restores whole", async () => {
  const [bucket, copy] = await Promise.all([s3Bucket(ns), s3Bucket(ns)]);
  const cluster = await ns.createCluster("copied", { size: 1 });
  const backup = await follow(cluster, bucket, await encryptedWith(ns, "copied"));
  await backup.write("fruit", "apple");
  const { contents } = await backup.write("fruit", "pear");
  using folder = scratch();
  await rclone("copy", `minio:${bucket.name}`, folder.path);
  await rclone("copy", folder.path, `minio:${copy.name}/moved`);
  expect(await copy.metadata((await copy.keys("moved/copied_v"))[0])).not.toHaveProperty("window");

  const source = { ...objectIn(copy, "moved/copied"), encryption: { secret: "copied" } };
  await (await applyRestore(ns, "copied", "copied", source)).succeeded();

  expect(await contentsOf(cluster)).toEqual(contents);
});

test("a bucket with Object Lock takes snapshots and segments, with SSE-KMS and a storage class", async () => {
  const [{ etcd, relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns, { objectLock: true })]);
  for (let index = 0; index < 10; index++) await etcd.client.put(`bulk/${index}`).value("x".repeat(1_000_000));
  const undigested = [];
  const store = await storeRelay(bucket.endpoint, ({ method, headers, url }) => {
    if (method === "PUT" && !headers["content-md5"]) undigested.push(url);
    return "pass";
  });
  const storage = bucket.storage("etcd", {
    endpoint: store.endpoint,
    kmsKeyID: "lab-key",
    storageClass: "REDUCED_REDUNDANCY",
  });
  const backup = await applyBackup(ns, "locked", {
    ...relay.source,
    ...storage,
    continuous: {},
    backupPolicy: { maxBackups: 1 },
  });
  await backup.reached(11);
  await writeSome(etcd.client, "more");

  const status = await backup.reached(16);

  expect(undigested).toEqual([]);
  expect(await bucket.head(keyOf(status))).toMatchObject({
    ObjectLockMode: "COMPLIANCE",
    ServerSideEncryption: "aws:kms",
    StorageClass: "REDUCED_REDUNDANCY",
  });
  await expectToHold(await (await download(bucket)).replay(keyOf(status)), await etcd.contents());
  await expect(backup.patch({ s3: { storageClass: "GLACIER" } })).rejects.toThrow("cannot read an archived snapshot");
});

test("a connection string, and a caSecret that is an indented intermediate, are enough for Azure", async () => {
  const [{ relay }, bucket, issuer] = await Promise.all([outsideEtcd(), azureBucket(ns), newCA("issuing", "root")]);
  const { endpoint } = await storeRelay(bucket.endpoint, undefined, await issuer.issue("store", [controlAddress]));
  await ns.applySecret("portal", {
    "connection-string": `BlobEndpoint=${endpoint}/;SharedAccessSignature=${(await bucket.sas("rwdl")).slice(1)}\r\n`,
    "ca.crt": issuer.cert.replace(/^/gm, "    "),
  });
  const storage = bucket.storage("etcd.db", {
    absSecret: "portal",
    caSecret: "portal",
    endpoint: undefined,
    accessTier: "Cool",
  });

  await (await applyBackup(ns, "portal", { ...relay.source, ...storage })).succeeded();

  expect(await bucket.keys()).toEqual(["etcd.db"]);
});

test("backups to a store that never answers do not delay backups to another store", async () => {
  const [{ relay }, bucket] = await Promise.all([outsideEtcd(), s3Bucket(ns)]);
  const silent = await storeRelay(bucket.endpoint, () => "hold");
  for (let index = 0; index < 8; index++) {
    const spec = {
      ...relay.source,
      ...bucket.storage(`hung-${index}`, { endpoint: silent.endpoint }),
      backupPolicy: { timeoutInSecond: 3600 },
    };
    await applyBackup(ns, `hung-${index}`, spec);
  }
  await eventually(() => silent.intercepted >= 8);

  await (await applyBackup(ns, "prompt", { ...relay.source, ...bucket.storage("prompt") })).succeeded();

  expect((await ns.get("etcdbackups", "hung-0")).status.failures).toBeUndefined();
});
