// @module-tag long
import { once } from "node:events";
import net from "node:net";
import { expect, test } from "vitest";
import { azureBucket, s3Bucket } from "../backup/buckets.ts";
import { applyBackup, endpointsOf, unmanagedEtcd, keyOf } from "../backup/verbs.ts";
import { etcdVersion, eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { damage, rehearsalMetric, rehearsalParts, rehearsed } from "./continuous.ts";

const ns = sharedNamespace("rehearsal");
const verify = { schedule: "@yearly" };
const uidOf = async (namespace, name) => (await namespace.get("etcdbackups", name)).metadata.uid;
const cleared = (namespace, uid) => eventually(async () => expect(await rehearsalParts(namespace, uid)).toEqual([]));

test("a plain backup of an unmanaged etcd 3.2 is rehearsed on schedule, and fails while it is damaged", async () => {
  const [etcd, bucket] = [await unmanagedEtcd(ns, "old", { version: etcdVersion("3.2") }), await azureBucket(ns)];
  const spec = { ...endpointsOf(etcd), ...bucket.storage("old"), verify: { schedule: "@every 15s" } };
  const backup = await applyBackup(ns, "old", spec);
  const status = await backup.succeeded();
  const { last, lastSuccessDate } = await rehearsed(ns, "old");
  expect(last).toMatchObject({ succeeded: true, path: status.lastBackup.path, revision: status.etcdRevision, keys: 1 });

  const repair = await damage(bucket, keyOf(status));
  const failed = await backup.until(({ verification }) => !verification.last.succeeded);
  expect(failed).toMatchObject({
    succeeded: true,
    verification: { last: { reason: expect.stringContaining("SHA-256") } },
  });
  expect(failed.verification.lastSuccessDate >= lastSuccessDate).toBe(true);
  await eventually(async () => expect(await rehearsalMetric(ns, "old", "succeeded")).toBe(0));
  await eventually(async () =>
    expect((await ns.events("old")).map(({ reason }) => reason)).toContain("RehearsalFailed"),
  );

  await repair();
  await backup.until(({ verification }) => verification.last.succeeded);
  await backup.patch({ verify: null });
  await backup.until(({ verification }) => !verification.runningSince && !verification.nextRunDate);
  await cleared(ns, await uidOf(ns, "old"));
  expect(await rehearsalMetric(ns, "old", "succeeded")).toBeNaN();
});

test("the member takes no connection from outside its Pod", { tags: ["lab"] }, async () => {
  const [etcd, bucket] = [await unmanagedEtcd(ns, "shut"), await s3Bucket(ns)];
  await applyBackup(ns, "shut", { ...endpointsOf(etcd), ...bucket.storage("shut"), verify });
  const uid = await uidOf(ns, "shut");
  const partsNow = () => rehearsalParts(ns, uid);
  const { metadata, spec } = await eventually(async () => (await partsNow()).find((part) => part.spec) ?? false);
  expect((await rehearsed(ns, "shut")).last.succeeded).toBe(true);

  // The rehearsal's Pod is deleted as soon as it has been checked, so test a copy of it that starts empty.
  const containers = spec.containers.filter(({ name }) => name === "etcd");
  const [{ command }] = containers;
  command.push("--initial-cluster=rehearsal=http://localhost:2380");
  const copy = { ...spec, initContainers: [], containers };
  await ns.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: `${metadata.name}-copy` }, spec: copy });
  await eventually(async () => expect(await ns.logs(`${metadata.name}-copy`)).toContain("serving client traffic"));
  const host = await eventually(async () => (await ns.get("pods", `${metadata.name}-copy`)).status.podIP ?? false);
  for (const port of [2379, 2380, 2381]) {
    await expect(once(net.connect(port, host), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
  }
});

test("nothing is left after a time-out, a bad image, a dead operator or a deleted backup", async () => {
  const own = await ownNamespace("leftovers", { labels: { "pod-security.kubernetes.io/enforce": "restricted" } });
  const cluster = await own.createCluster("db", { size: 1 });
  const bucket = await s3Bucket(own);
  const backup = await applyBackup(own, "db", { etcdCluster: { name: "db" }, ...bucket.storage("db") });
  await backup.succeeded();
  const uid = await uidOf(own, "db");
  const stagedPod = (other?) =>
    eventually(async () => {
      const parts = await rehearsalParts(own, uid);
      return parts.find(({ spec, metadata }) => spec && metadata.name !== other?.metadata.name) ?? false;
    });

  await backup.patch({ verify: { ...verify, image: "Not/A/Name::v3.5.0" } });
  expect((await rehearsed(own, "db")).last.reason).toContain("cannot pull");
  await cleared(own, uid);

  // The rehearsal's Pod inherits this, and so waits for a node for as long as the test needs.
  await cluster.patch({ paused: true, pod: { nodeSelector: { no: "node" } } });
  await backup.patch({ verify: { image: null, timeout: "10s" } });
  expect((await rehearsed(own, "db")).last).toMatchObject({
    succeeded: false,
    reason: expect.stringMatching(/took over 10 s.*cannot be scheduled/),
  });
  await cleared(own, uid);

  await backup.patch({ verify: { timeout: null } });
  const orphan = await stagedPod();
  await cluster.patch({ pod: null });
  await own.delete("pods", (await own.operatorPods())[0].metadata.name);
  expect((await rehearsed(own, "db")).last).toMatchObject({ succeeded: true });
  await cleared(own, uid);

  await cluster.patch({ pod: { nodeSelector: { no: "node" } } });
  await backup.patch({ verify: { schedule: "@every 1s" } });
  await stagedPod(orphan);
  await backup.delete();
  await cleared(own, uid);
});
