import { hash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { createClient, loadKubeConfig } from "../../src/framework/index.ts";
import { locateSnapshot } from "../../src/resources/storage/locate.ts";
import { readSnapshot } from "../../src/resources/storage/read.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";
import { controlAddress } from "../lab/layout.ts";
import { conditionOf, etcdVersion, eventually, newCA, sharedNamespace } from "../support/index.ts";
import { azureBucket, s3Bucket, stores } from "./buckets.ts";
import { corruptingRelay, isCommit, isPart, storeRelay } from "./relays.ts";
import { applyBackup, endpointsOf, unmanagedEtcd, keyOf, restoreWithEtcdutl } from "./verbs.ts";

const namespace = sharedNamespace("backup-stores", { operator: { controllers: ["backup"] } });
const lab = { tags: ["lab"] };
let etcd, source;

// 17 MB makes two full parts of an upload and a partial one.
beforeAll(async () => {
  etcd = await unmanagedEtcd(namespace, "source", { megabytes: 17 });
  source = endpointsOf(etcd);
});

describe.each(stores)("in $store", ({ store, newBucket }) => {
  const backUp = (name, spec) => applyBackup(namespace, `${store.toLowerCase()}-${name}`, { ...source, ...spec });

  test("a one-shot backup is a plain snapshot at exactly its path, which etcdutl restores", lab, async () => {
    const bucket = await newBucket(namespace);
    const key = "dir/100%d é+?#.db";
    const status = await (await backUp("plain", bucket.storage(key))).succeeded();

    expect(await bucket.keys()).toEqual([key]);
    const snapshot = await bucket.read(key);
    const { revision, database } = await restoreWithEtcdutl(snapshot);
    expect(database.includes("hello")).toBe(true);
    const { header } = await etcd.etcd((client) => client.maintenance.status());
    const lineage = BigInt(header.cluster_id).toString(16);
    expect(status).toMatchObject({
      etcdVersion: etcdVersion(),
      etcdRevision: revision,
      lastBackup: { path: `${bucket.name}/${key}`, size: snapshot.length, sha256: hash("sha256", snapshot), lineage },
    });
    expect(await bucket.metadata(key)).toMatchObject({
      etcdlineage: lineage,
      etcdversion: etcdVersion(),
      etcdrevision: String(revision),
    });
  });

  test("a re-created one-shot backup keeps the earlier object until overwrite is set", lab, async () => {
    const bucket = await newBucket(namespace);
    const first = await backUp("again", bucket.storage("etcd.db"));
    await first.succeeded();
    await first.delete();
    const earlier = await bucket.metadata("etcd.db");

    const second = await backUp("again", bucket.storage("etcd.db"));
    expect((await second.failed("ObjectExists")).Reason).toContain("backupPolicy.overwrite");
    expect(await bucket.metadata("etcd.db")).toEqual(earlier);
    await second.patch({ backupPolicy: { overwrite: true } });
    await second.succeeded();
    expect((await bucket.metadata("etcd.db")).backupuid).not.toBe(earlier.backupuid);
  });

  test("an object that appears during the upload is not replaced", lab, async () => {
    const bucket = await newBucket(namespace);
    let written;
    const relay = await storeRelay(bucket.endpoint, (request) => {
      if (isPart(request)) written ??= bucket.write("etcd.db", "theirs").then(() => (relay.handling = () => "pass"));
      return isCommit(request) ? "refuse" : "pass";
    });
    await (await backUp("raced", bucket.storage("etcd.db", { endpoint: relay.endpoint }))).failed("ObjectExists");
    expect(String(await bucket.read("etcd.db"))).toBe("theirs");
  });

  test("a snapshot that is damaged on its way, or times out, replaces nothing and leaves nothing", lab, async () => {
    const bucket = await newBucket(namespace);
    await bucket.write("etcd.db", "good");
    const [pod] = await etcd.pods();
    const backup = await backUp("damaged", {
      etcdEndpoints: [await corruptingRelay(pod.status.podIP, "fillerfiller")],
      ...bucket.storage("etcd.db"),
      backupPolicy: { overwrite: true },
    });
    expect((await backup.failed("CorruptSnapshot")).Reason).toContain("SHA-256 does not match");

    const relay = await storeRelay(bucket.endpoint, (request) => (isPart(request) ? "hold" : "pass"));
    await backup.patch({
      ...source,
      ...bucket.storage("etcd.db", { endpoint: relay.endpoint }),
      backupPolicy: { timeoutInSecond: 2 },
    });
    expect((await backup.failed("TimedOut")).Reason).toContain("raise backupPolicy.timeoutInSecond");
    await backup.suspend();
    expect(await bucket.keys()).toEqual(["etcd.db"]);
    expect(String(await bucket.read("etcd.db"))).toBe("good");
  });

  test("a temporary failure is retried, and a commit whose answer is lost still counts", lab, async () => {
    const bucket = await newBucket(namespace);
    const relay = await storeRelay(bucket.endpoint, () => "refuse");
    const backup = await backUp("retried", bucket.storage("etcd.db", { endpoint: relay.endpoint }));
    expect(await backup.failed("StoreFailed")).toMatchObject({ succeeded: false });

    let commits = 0;
    relay.handling = (request) => (isCommit(request) && commits++ === 0 ? "cut" : "pass");
    const status = await backup.succeeded();
    expect(commits).toBeGreaterThan(1);
    expect(status).not.toHaveProperty("Reason");
    expect(status.lastBackup.sha256).toBe(hash("sha256", await bucket.read("etcd.db")));
  });

  test(
    "a wrong endpoint, key or bucket is named, and a private CA is trusted once it is given",
    { tags: ["lab", "long"] },
    async () => {
      const bucket = await newBucket(namespace);
      const backup = await backUp("wrong", bucket.storage("etcd.db", { endpoint: `http://${controlAddress}:1/lab` }));
      const point = (block) => backup.patch(bucket.storage("etcd.db", block));
      expect((await backup.failed("StoreUnreachable")).Reason).toContain(`${controlAddress}:1`);

      await point({ path: "absent/etcd.db" });
      expect((await backup.failed("BucketNotFound")).Reason).toContain('"absent" does not exist');

      const issuer = await newCA();
      const { endpoint } = await storeRelay(bucket.endpoint, undefined, await issuer.issue("store", [controlAddress]));
      await point({ endpoint });
      expect((await backup.failed("UntrustedCertificate")).Reason).toContain("caSecret");

      const wrong = {
        credentials: "[default]\naws_access_key_id = a\naws_secret_access_key = aHVudGVyMg==",
        "storage-key": "aHVudGVyMg==",
      };
      await namespace.applySecret(bucket.name, { ...bucket.secret, ...wrong, "ca.crt": issuer.cert });
      await point({ endpoint, caSecret: bucket.name });
      const { Reason } = await backup.failed(store === "S3" ? "WrongCredentials" : "AccessDenied");
      expect(Reason).toContain(`Secret "${bucket.name}"`);
      expect(Reason + (await namespace.operatorLog())).not.toContain("aHVudGVyMg");

      await namespace.applySecret(bucket.name, { ...bucket.secret, "ca.crt": issuer.cert });
      await backup.succeeded();
      expect(await bucket.keys()).toEqual(["etcd.db"]);
    },
  );

  test(
    "retention pages through a long listing, goes by time, and touches only its own names",
    { tags: ["lab", "long"] },
    async () => {
      const bucket = await newBucket(namespace);
      // These sort before every name of the backup's own, and fill the first page.
      const unrelated = Array.from({ length: 1001 }, (_, index) => `etcd-${index}`);
      unrelated.push("etcd", "etcd2_v1_2020-01-01-00:00:00", "etcd_v1_2020-01-01-00:00:00.keep");
      const old = ["etcd_v99_2020-01-01-00:00:00", "etcd_v9_2020-01-02-00:00:00", "etcd_v10_2020-01-03-00:00:00"];
      const unwritten = [...unrelated, ...old].values();
      await Promise.all(
        Array.from({ length: 8 }, async () => {
          for (const key of unwritten) await bucket.write(key, "x");
        }),
      );

      const backupPolicy = { backupIntervalInSecond: 3600, maxBackups: 2 };
      const status = await (await backUp("paged", { ...bucket.storage("etcd"), backupPolicy })).succeeded();
      expect(keyOf(status)).toBe(
        `etcd_v${status.etcdRevision}_${status.lastSuccessDate.replace("T", "-").replace("Z", "")}`,
      );
      expect((await bucket.keys()).sort()).toEqual([...unrelated, old[2], keyOf(status)].sort());
      expect(conditionOf({ status }, "Pruned").status).toBe("True");
    },
  );

  test("a restore finds the newest object, and its stream fails on one that is cut short or changed", lab, async () => {
    const bucket = await newBucket(namespace);
    const access = { client: createClient(await loadKubeConfig()), identityGrants: [], memory: new MemoryBudget() };
    const read = (location) => buffer(readSnapshot(access, namespace.name, location, AbortSignal.timeout(120_000)));
    const status = await (
      await backUp("read", { ...bucket.storage("etcd"), backupPolicy: { schedule: "@yearly" } })
    ).succeeded();
    const snapshot = await bucket.read(keyOf(status));
    await bucket.write("etcd_v2_2020-01-02-00:00:00", snapshot.subarray(0, 4096));
    await bucket.write("etcd_v1_2020-01-01-00:00:00", snapshot.subarray(0, 4096 + 32));

    const etcdBackup = { name: `${store.toLowerCase()}-read` };
    const newestBut = (...skip) => locateSnapshot(access, namespace.name, { etcdBackup }, { salvage: { skip } });
    const newest = await newestBut();
    const truncated = await newestBut(newest.path);
    const changed = await newestBut(newest.path, truncated.path);
    const { path, size, sha256, lineage } = status.lastBackup;
    expect(newest).toMatchObject({ path, size, record: { lineage, etcdVersion: etcdVersion() } });
    expect(await locateSnapshot(access, namespace.name, newest.location)).toEqual(newest);
    expect(hash("sha256", await read(newest.location))).toBe(sha256);
    await expect(read(truncated.location)).rejects.toThrow("is truncated");
    await expect(read(changed.location)).rejects.toThrow("is corrupt");

    const { storageType: backupStorageType, ...block } = bucket.storage("absent");
    const missing = { reason: "ObjectNotFound", permanent: true };
    await expect(locateSnapshot(access, namespace.name, { backupStorageType, ...block })).rejects.toMatchObject(
      missing,
    );
    await expect(read({ backupStorageType, ...block })).rejects.toMatchObject(missing);
  });
});

test("S3 keys are read from a file saved on Windows, with no region, and a Secret may arrive late", lab, async () => {
  const bucket = await s3Bucket(namespace);
  const block = {
    awsSecret: "windows",
    path: `s3://${bucket.name}/etcd.db`,
    forcePathStyle: undefined,
    ForcePathStyle: true,
  };
  const backup = await applyBackup(namespace, "windows", { ...source, ...bucket.storage("", block) });
  await backup.failed("SecretMissing");
  await namespace.applySecret("windows", {
    credentials: `\uFEFF# ours\n${bucket.secret.credentials}`.replaceAll("\n", "\r\n"),
  });
  await backup.succeeded();
  expect(await bucket.keys()).toEqual(["etcd.db"]);
});

test("a stopped upload to S3 is aborted, so its parts are not left to be billed", lab, async () => {
  const bucket = await s3Bucket(namespace);
  const relay = await storeRelay(bucket.endpoint, (request) => (isPart(request) ? "hold" : "pass"));
  const backup = await applyBackup(namespace, "stopped", {
    ...source,
    ...bucket.storage("etcd.db", { endpoint: relay.endpoint }),
  });
  await eventually(() => relay.intercepted > 0);
  expect(await bucket.unfinished("etcd.db")).toBe(1);
  await backup.delete();
  await eventually(async () => (await bucket.unfinished("etcd.db")) === 0);
  expect(await bucket.keys()).toEqual([]);
});

test(
  "a SAS is enough for Azure, and one that may not delete fails only the pruning",
  { tags: ["lab", "long"] },
  async () => {
    const bucket = await azureBucket(namespace);
    const grant = async (permissions) =>
      namespace.applySecret("sas", { "storage-account": "lab", "sas-token": await bucket.sas(permissions) });
    await bucket.write("etcd_v1_2020-01-01-00:00:00", "old");
    await grant("rwl");
    const backupPolicy = { backupIntervalInSecond: 3600, maxAge: "30d" };
    const backup = await applyBackup(namespace, "sas", {
      ...source,
      ...bucket.storage("etcd", { absSecret: "sas" }),
      backupPolicy,
    });
    const first = await backup.succeeded();
    expect(conditionOf({ status: first }, "Pruned")).toMatchObject({ status: "False", reason: "AccessDenied" });

    await grant("rwdl");
    await backup.patch({ backupPolicy: { backupIntervalInSecond: 3 } });
    await backup.succeededAfter(first);
    expect(await bucket.keys()).toContain(keyOf(first));
    expect(await bucket.keys("etcd_v1_")).toEqual([]);
  },
);
