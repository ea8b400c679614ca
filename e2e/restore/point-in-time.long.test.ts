// @module-tag long
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { azureBucket, s3Bucket, stores } from "../backup/buckets.ts";
import { keyOf } from "../backup/verbs.ts";
import { uidsOf } from "../cluster/verbs.ts";
import { etcdVersion, eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { contentsOf, damage, follow, rehearsed, encryptedWith } from "./continuous.ts";
import { restoreToPointInTime } from "./point-in-time.ts";
import { applyRestore, backUp, destroy, objectIn, rebuilt } from "./verbs.ts";

const ns = sharedNamespace("moments");

test("an encrypted backup in Azure is rehearsed, refuses what it cannot restore, and undoes a mistake", async () =>
  restoreToPointInTime(ns, "azure", await azureBucket(ns)));

describe.for(stores)("in $store", ({ store, newBucket }) => {
  test("a single snapshot is restored by its path with its key, and not without, nor with a changed byte", async () => {
    const [name, bucket] = [`${store.toLowerCase()}-single`, await newBucket(ns)];
    const cluster = await ns.createCluster(name, { size: 1 });
    await cluster.write("fruit", "apple");
    const { encryption, ...packing } = await encryptedWith(ns, name);
    const source = await backUp(cluster, bucket, name, { encryption, ...packing });
    await cluster.write("fruit", "pear");
    const pods = await cluster.pods();
    const refusal = async (what, spec) =>
      (await (await applyRestore(ns, `${name}-${what}`, name, { ...source, ...spec })).failed()).reason;

    expect(await refusal("keyless", {})).toContain("is encrypted; name the Secret");
    expect(await refusal("target", { encryption, target: { revision: 2 } })).toContain("is a single snapshot");
    const repair = await damage(bucket, name);
    expect(await refusal("changed", { encryption })).toMatch(/is damaged/);
    expect(uidsOf(await cluster.settled())).toEqual(uidsOf(pods));

    await repair();
    await (await applyRestore(ns, name, name, { ...source, encryption })).succeeded();
    expect(await cluster.read("fruit")).toBe("apple");
  });
});

test("a path means its continuous backup though an older object has that name, and a time during an interruption is refused", async () => {
  const bucket = await s3Bucket(ns);
  const cluster = await ns.createCluster("paused", { size: 1 });
  const source = await backUp(cluster, bucket, "paused");
  const backup = await follow(cluster, bucket);
  await backup.until(({ continuous }) => continuous?.lagSeconds === 0 && continuous.windows?.length);
  const before = await backup.write("fruit", "apple");
  await backup.suspend();
  await cluster.write("fruit", "pear");
  const time = new Date(Date.now() + 1000).toISOString();
  await sleep(7000);
  await backup.patch({ backupPolicy: { suspend: false } });
  const latest = await backup.stored();

  const { reason } = await (await applyRestore(ns, "unseen", "paused", { ...source, target: { time } })).failed();
  expect(reason).toMatch(new RegExp(`was interrupted .* restored is revision ${before.revision} `));
  expect(await contentsOf(await ns.createCluster("resumed", { size: 1, bootstrap: source }))).toEqual(latest.contents);
});

test("a target that can never be met is refused when it is applied", async () => {
  const apply = (target) => applyRestore(ns, "never", "none", { etcdBackup: { name: "none" }, target });
  await expect(apply({ revision: 5, time: "2026-03-01T14:30:00Z" })).rejects.toThrow("not both");
  await expect(apply({ time: "2026-03-01 14:30" })).rejects.toThrow("date-time");
  await expect(apply({ revision: 0 })).rejects.toThrow("greater than or equal to 1");
});

test("timelines are never mixed, though etcd 3.4 gives them the same revisions, and a clone starts from either", async () => {
  const [bucket, version] = [await s3Bucket(ns), etcdVersion("3.4")];
  const cluster = await ns.createCluster("lines", { size: 1, version });
  const backup = await follow(cluster, bucket);
  const fork = await backup.write("shared", "yes");
  await backup.write("old", "1");
  await backup.write("old", "2");
  const old = await backup.write("old", "3");

  // Nothing has been stored since, so only the running cluster shows that this time is covered.
  const idle = await applyRestore(ns, "idle", "lines", {
    ...backup.source,
    target: { time: new Date().toISOString() },
  });
  expect((await idle.succeeded()).restoredTo.revision).toBe(old.revision);
  await backup.until(({ continuous }) => continuous.windows.length === 2);
  const back = { ...backup.source, target: { revision: fork.revision } };
  await (await applyRestore(ns, "back", "lines", back)).succeeded();
  await backup.until(({ continuous }) => continuous.windows.length === 3);
  await cluster.write("new", "1");
  const { continuous } = await backup.until((status) => status.continuous.windows[0].to.revision === fork.revision + 1);
  const renewed = await contentsOf(cluster);
  expect(renewed.map(({ key }) => String(key))).toEqual(["new", "shared"]);

  const clone = async (name, more) => {
    const bootstrap = { ...objectIn(bucket, "lines"), ...more };
    return contentsOf(await ns.createCluster(name, { size: 1, version, bootstrap }));
  };
  expect(await clone("latest", {})).toEqual(renewed);
  const { date } = continuous.windows[1].to;
  expect(await clone("earlier", { target: { time: date } })).toEqual(old.contents);
});

test("recovery reaches the latest write despite a damaged snapshot, and stops short of a damaged segment", async () => {
  const bucket = await s3Bucket(ns);
  const recovery = { policy: "FromBackup", backupName: "lost" };
  const cluster = await ns.createCluster("lost", { size: 1, recovery });
  const backup = await follow(cluster, bucket, await encryptedWith(ns, "lost"));
  await backup.write("fruit", "apple");
  const first = await backup.succeeded();
  await backup.patch({ backupPolicy: { backupIntervalInSecond: 1 } });
  await backup.until(({ etcdRevision }) => etcdRevision > first.etcdRevision);
  await backup.patch({ backupPolicy: { backupIntervalInSecond: 3600 } });
  const second = await backup.until(({ nextRunDate }) => Date.parse(nextRunDate) > Date.now() + 60_000);
  const latest = await backup.write("fruit", "pear");
  const spoiled = (await bucket.keys("lost_v")).filter((key) => key !== keyOf(first));
  expect(spoiled).toContain(keyOf(second));
  for (const key of spoiled) await (key === keyOf(second) ? damage(bucket, key) : bucket.remove(key));

  await destroy(cluster, await cluster.pods());
  expect(await rebuilt(cluster)).toMatchObject({
    source: first.lastBackup.path,
    restoredTo: { revision: latest.revision },
  });
  expect(await contentsOf(cluster)).toEqual(latest.contents);

  await backup.until(({ continuous }) => continuous.windows.length === 2);
  const lastGood = await backup.write("fruit", "plum");
  await damage(bucket, (await backup.write("fruit", "quince")).segment);
  await backup.write("fruit", "sloe");
  await destroy(cluster, await cluster.pods());
  await eventually(async () => expect((await rebuilt(cluster)).restoredTo.revision).toBe(lastGood.revision));
  expect(await contentsOf(cluster)).toEqual(lastGood.contents);
});

test("the target is fixed once: neither later writes nor an operator restart move it, with TLS and auth on", async () => {
  const own = await ownNamespace("fixed");
  const cluster = await own.createCluster("fixed", { size: 1, TLS: { auto: {} }, auth: { enabled: true } });
  await eventually(() => cluster.etcd((client) => client.auth.userGet({ name: "root" })));
  const backup = await follow(cluster, await s3Bucket(own), { verify: { schedule: "@yearly" } });
  expect((await rehearsed(own, "fixed")).last).toMatchObject({ succeeded: true });
  const wanted = await backup.write("fruit", "apple");

  const hard = { pods: "0" };
  await own.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "hold" }, spec: { hard } });
  await eventually(async () => Boolean((await own.get("resourcequotas", "hold")).status?.used));
  const restore = await applyRestore(own, "fixed", "fixed", backup.source);
  await restore.reaches("Seeding");
  await backup.write("fruit", "pear");
  await own.delete("pods", (await own.operatorPods())[0].metadata.name);
  await own.delete("resourcequotas", "hold");

  expect((await restore.succeeded()).restoredTo.revision).toBe(wanted.revision);
  expect(await contentsOf(cluster)).toEqual(wanted.contents);
});
