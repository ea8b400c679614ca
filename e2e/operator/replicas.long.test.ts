// @module-tag long
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { follow, rehearsed } from "../restore/continuous.ts";
import { applyRestore, revisionOf } from "../restore/verbs.ts";
import { scrape } from "../monitoring/prometheus.ts";
import { apiVersion, eventually, ownNamespace } from "../support/index.ts";
import { holderOf, replicaOf } from "./command.ts";

test("backups, users and restores stay with their clusters while replicas come and go, and no write is missed", async () => {
  const ns = await ownNamespace("replicas");
  const bucket = await s3Bucket(ns);
  const all = await Promise.all(
    ["red", "green", "blue", "white"].map(async (name) => {
      const cluster = await ns.createCluster(name, { size: 1, TLS: { auto: {} }, auth: {} });
      return { name, cluster, backup: await follow(cluster, bucket), writer: await cluster.startWriter() };
    }),
  );

  for (const replicas of [3, 2]) {
    await ns.installOperator({ replicas, podLabels: { round: `r${replicas}` } });
    await eventually(async () => {
      expect((await holderOf(ns)).split(",")).toHaveLength(replicas);
      for (const pod of await ns.operatorPods()) {
        const metrics = await scrape(pod, 8080);
        for (const { name } of all) {
          const reports = (kind) => new RegExp(`^etcd_operator_${kind}_\\w+\\{.*"${name}"`, "m").test(metrics);
          const isOwner = (await replicaOf(ns, name)) === pod.metadata.name;
          expect([reports("cluster"), reports("backup")]).toEqual([isOwner, isOwner]);
        }
      }
    });
  }

  for (const { name, cluster, backup, writer } of all) {
    await writer.verify();
    expect((await backup.reached(await revisionOf(cluster))).continuous).toMatchObject({ gaps: [], windows: [{}] });
    await ns.apply({
      apiVersion,
      kind: "EtcdUser",
      metadata: { name },
      spec: { etcdCluster: { name }, permissions: [{ prefix: "/a/", access: "read" }] },
    });
    await ns.kubectl(["wait", "--for=condition=Ready", `etcduser/${name}`, "--timeout=2m"]);
  }
  const [{ name, cluster, backup }] = all;
  const { revision } = await backup.write("fruit", "apple");
  await backup.write("fruit", "pear");
  await (await applyRestore(ns, "undo", name, { ...backup.source, target: { revision } })).succeeded();
  expect(await cluster.read("fruit")).toBe("apple");
  await ns.patch("etcdbackups", "green", { spec: { verify: { schedule: "0 5 * * 0" } } });
  expect((await rehearsed(ns, "green")).last).toMatchObject({ succeeded: true });
});

test("of two releases that select a cluster, the second says so, and takes over when the first is uninstalled", async () => {
  const ns = await ownNamespace("first");
  const cluster = await ns.createCluster("db", { size: 1 });
  const second = await ownNamespace("second", { operator: { namespaces: [ns.name] } });

  await ns.event("db", "OtherOperator");
  await cluster.patch({ size: 2 });
  await cluster.settled();
  expect(await second.operatorLog()).not.toContain('"step"');

  await ns.uninstallOperator();
  await cluster.patch({ size: 1 });
  await eventually(async () => expect(await second.operatorLog()).toContain('"step"'), { timeout: 200_000 });
  await cluster.settled();
});
