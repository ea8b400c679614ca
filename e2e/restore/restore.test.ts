import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { azureBucket, s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { durable, namesOf, uidsOf } from "../cluster/verbs.ts";
import { conditionOf, etcdVersion, eventually, ownNamespace, sharedNamespace, staticTls } from "../support/index.ts";
import { applyRestore, backUp, destroy, objectIn, revisionOf } from "./verbs.ts";

const ns = sharedNamespace("restore");
const qualified = (name) => `etcd.database.coreos.com/${name}`;

test("restores a healthy cluster with TLS, PVCs and no spare node, once", async () => {
  const bucket = await s3Bucket(ns);
  const TLS = await staticTls(ns, "main");
  const cluster = await ns.createCluster("main", { TLS, pod: { ...durable, antiAffinity: true } });
  await cluster.write("fruit", "apple");
  const source = await backUp(cluster, bucket, "main");
  await cluster.write("fruit", "pear");
  const [before, oldPods] = [await cluster.object(), await cluster.pods()];

  const good = await bucket.read("main");
  await bucket.write("truncated", good.subarray(0, -4096));
  await bucket.write("corrupt", Buffer.from(good).fill(7, 9000, 9004));
  const writer = await cluster.startWriter();
  const faults = { missing: /does not exist/, truncated: /truncated|corrupt/, corrupt: /SHA-256 does not match/ };
  for (const [key, reason] of Object.entries(faults)) {
    expect((await (await applyRestore(ns, key, "main", objectIn(bucket, key))).failed()).reason).toMatch(reason);
  }
  await writer.verify();
  expect(uidsOf(await cluster.settled())).toEqual(uidsOf(oldPods));
  const seen = await revisionOf(cluster);

  await (await applyRestore(ns, "any-name", "main", source)).succeeded();
  expect(await cluster.etcd((client) => client.get("fruit").string())).toBe("apple");
  expect(await revisionOf(cluster)).toBeGreaterThan(seen);
  await expect(cluster.etcd((client) => client.get("fruit").revision(seen).string())).rejects.toThrow(/compacted/);

  const newPods = await cluster.settled();
  const { metadata, status } = await cluster.object();
  expect(metadata.uid).toBe(before.metadata.uid);
  expect(status.clusterID).not.toBe(before.status.clusterID);
  expect(status.lineage).toBe(before.status.lineage);
  expect(status.rebuilds[0]).not.toHaveProperty("singleSeed");
  expect(new Set(newPods.map(({ spec }) => spec.nodeName)).size).toBe(3);
  const retired = (await cluster.claims()).filter((claim) => claim.metadata.annotations[qualified("retired")]);
  expect(namesOf(retired)).toEqual(namesOf(oldPods));
  await eventually(async () => expect(await ns.list("secrets", qualified("seed-of") + "=main")).toEqual([]));

  const yesterday = new Date(Date.now() - 24.1 * 3_600_000).toISOString();
  await ns.patch("persistentvolumeclaims", namesOf(retired)[0], {
    metadata: { annotations: { [qualified("retired")]: yesterday } },
  });
  const kept = namesOf([...newPods, ...retired]).filter((name) => name !== namesOf(retired)[0]);
  await eventually(async () => expect(namesOf(await cluster.claims())).toEqual(kept));

  await ns.patch("etcdrestores", "any-name", { spec: objectIn(bucket, "renamed") });
  const sources = async () => (await ns.list("configmaps")).map(({ data }) => data.source);
  await eventually(async () => expect(await sources()).toContain(`${bucket.name}/renamed`));

  await cluster.write("fruit", "plum");
  await ns.delete("etcdrestores", "any-name");
  const again = await applyRestore(ns, "any-name", "main", source);
  expect((await again.reaches("Refused")).reason).toContain(`${qualified("confirm")}=${again.uid}`);
  expect(await cluster.read("fruit")).toBe("plum");
});

test(
  "restores on etcd 3.2, 3.3 and 3.4, into a dead cluster and a new one, but nothing from a newer etcd",
  { tags: ["long"] },
  async () => {
    const bucket = await s3Bucket(ns);
    const old = await ns.createCluster("v32", { size: 1, version: etcdVersion("3.2") });
    await old.write("fruit", "apple");
    const from32 = await backUp(old, bucket, "v32");
    await destroy(old, await old.pods());
    await old.condition("Degraded", "True", /NoDataLeft/);
    const status = await (await applyRestore(ns, "dead", "v32", from32)).succeeded();
    expect(conditionOf({ status }, "Succeeded").message).toMatch(/cannot bump the revision/);
    expect(await old.read("fruit")).toBe("apple");

    const newer = await Promise.all(
      ["3.3", "3.4"].map(async (line) => {
        const name = `v${line.replace(".", "")}`;
        const cluster = await ns.applyCluster(name, { size: line === "3.3" ? 2 : 1, version: etcdVersion(line) });
        await (await applyRestore(ns, name, name, from32)).succeeded();
        expect(await cluster.read("fruit")).toBe("apple");
        await cluster.settled();
        return cluster;
      }),
    );

    // Copied without its record, as the CoreOS operator's objects are, so only the database itself can tell.
    await backUp(newer[1], bucket, "v34");
    await bucket.write("unrecorded", await bucket.read("v34"));
    const pods = await old.pods();
    const refused = await (await applyRestore(ns, "too-new", "v32", objectIn(bucket, "unrecorded"))).failed();
    expect(refused.reason).toMatch(/from etcd 3\.4, which is newer/);
    expect(uidsOf(await old.settled())).toEqual(uidsOf(pods));
  },
);

test(
  "a drill in a fresh namespace never serves empty, inherits no alarm, and survives operator restarts",
  { tags: ["long"] },
  async () => {
    const etcdEnv = [{ name: "ETCD_QUOTA_BACKEND_BYTES", value: "1500000" }];
    const full = await ns.createCluster("full", { size: 1, pod: { etcdEnv } });
    await full.write("fruit", "apple");
    await eventually(() =>
      assert.rejects(
        full.etcd((client) => client.put("big").value("x".repeat(500_000)).exec()),
        /space/,
      ),
    );
    const bucket = await azureBucket(ns);
    const source = await backUp(full, bucket, "full");
    const { lineage } = await full.status();
    await full.delete();

    const drill = await ownNamespace("drill");
    const cluster = await drill.applyCluster("drill", { size: 1, bootstrap: source });
    await cluster.condition("Degraded", "True", new RegExp(`Secret "${bucket.name}" does not exist`));
    expect(await cluster.pods()).toEqual([]);
    await drill.applySecret(bucket.name, bucket.secret);
    const firstRead = eventually(() => cluster.etcd((client) => client.get("fruit").string()), { timeout: 240_000 });
    expect(await firstRead).toBe("apple");
    await cluster.write("fruit", "pear");
    expect(await cluster.status()).toMatchObject({ lineage });

    const quota = {
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "full" },
      spec: { hard: { secrets: "0" } },
    };
    await drill.apply(quota);
    await applyRestore(drill, "called-off", "drill", source);
    await cluster.condition("Degraded", "True", /QuotaExceeded/);
    await drill.delete("etcdrestores", "called-off");
    await cluster.condition("Recovering", "False", /the EtcdRestore was deleted/);
    await drill.delete("resourcequotas", "full");
    expect(await cluster.read("fruit")).toBe("pear");

    const restore = await applyRestore(drill, "interrupted", "drill", source);
    for (const phases of [["Seeding"], ["Stopping", "Opening", "Succeeded"]]) {
      await restore.reaches(...phases);
      const [operator] = (await drill.operatorPods()).filter(({ metadata }) => !metadata.deletionTimestamp);
      await drill.delete("pods", operator.metadata.name);
    }
    await restore.succeeded();
    expect(await cluster.read("fruit")).toBe("apple");
    expect((await cluster.status()).rebuilds.map(({ cause }) => cause)).toEqual(["Restore", "Restore", "Bootstrap"]);
  },
);

test(
  "restores run one at a time, ask which lineage is meant, repeat only when confirmed, and leave old ones alone",
  { tags: ["long"] },
  async () => {
    const bucket = await s3Bucket(ns);
    const [first, second] = await Promise.all(["first", "second"].map((name) => ns.createCluster(name, { size: 1 })));
    const backupPolicy = { backupIntervalInSecond: 3600 };
    for (const cluster of [first, second]) {
      await cluster.write("owner", cluster.name);
      const spec = { etcdCluster: { name: cluster.name }, backupPolicy, ...bucket.storage("shared") };
      const backup = await applyBackup(ns, cluster.name, spec);
      if (cluster === second)
        await ns.kubectl((await backup.failed("PathInUse")).Reason.split("run: kubectl ")[1].split(" "));
      await backup.succeeded();
    }
    const lineages = [(await first.status()).lineage, (await second.status()).lineage];
    await second.delete();
    const vague = await (await applyRestore(ns, "vague", "first", { etcdBackup: { name: "first" } })).failed();
    for (const lineage of lineages) expect(vague.reason).toContain(lineage);

    await first.patch({ paused: true });
    const sources = lineages.map((lineage) => ({ etcdBackup: { name: "first", lineage } }));
    const old = await applyRestore(ns, "old", "first", sources[0]);
    await old.reaches("Pending");
    await ns.patch("etcdrestores", "old/status", [{ op: "replace", path: "/status", value: { succeeded: true } }]);
    const rivals = await Promise.all(
      sources.map((source, index) => applyRestore(ns, `rival-${index}`, "first", source)),
    );
    await first.patch({ paused: false });
    await Promise.all(rivals.map((restore) => restore.succeeded()));
    const { rebuilds } = await first.status();
    expect(rebuilds.map(({ restore }) => restore).sort()).toEqual(["rival-0", "rival-1"]);
    expect(await first.read("owner")).toBe(rebuilds[0].restore === "rival-0" ? "first" : "second");
    expect(await old.status()).toEqual({ succeeded: true });

    await first.write("owner", "nobody");
    await ns.delete("etcdrestores", "old");
    const again = await applyRestore(ns, "old", "first", sources[0]);
    await again.reaches("Refused");
    await ns.patch("etcdrestores", "old", { metadata: { annotations: { [qualified("confirm")]: again.uid } } });
    await again.succeeded();
    expect(await first.read("owner")).toBe("first");
  },
);
