// Undoes mistakes with `kubectl etcd`, in a namespace that enforces the restricted Pod Security level.

import { expect, test } from "vitest";
import { applyBackup } from "../backup/verbs.ts";
import { backupVolume } from "../backup/volumes.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { defer, etcdVersion, eventually, run, sharedNamespace } from "../support/index.ts";
import { scratch, startEtcd } from "./loopback.ts";
import { revisionOf } from "./verbs.ts";

const ns = sharedNamespace("undo", { labels: { "pod-security.kubernetes.io/enforce": "restricted" } });
const etcd = pluginIn(ns);

test("a deleted prefix is found in a backup on a volume, and comes back while the cluster serves", async () => {
  const [cluster, volume] = await Promise.all([ns.createCluster("shop", { size: 1 }), backupVolume(ns, "backups")]);
  await cluster.write("/orders/1", "tea");
  const spec = { etcdCluster: { name: "shop" }, continuous: {}, ...volume.storage("shop") };
  const backup = await applyBackup(ns, "stream", spec);
  await backup.succeeded();
  await cluster.write("/orders/2", "milk");
  await cluster.write("/orders/3", "\x1b[2J");
  await cluster.etcd((client) => client.delete().prefix("/orders/").exec());
  await cluster.write("/orders/2", "newer");
  await cluster.write("/stock", "9");
  const [last, pods] = [await revisionOf(cluster), await cluster.pods()];
  await cluster.etcd(({ kv }) => kv.compact({ revision: last }));
  await backup.reached(last);

  const { stdout } = await etcd.succeeds("history shop /orders/ --prefix --since 2h");
  const changes = stdout
    .trim()
    .split("\n")
    .map((line) => line.split(/ +/).slice(1).join(" "));
  const deleted = last - 2;
  expect(changes).toEqual([
    `${deleted - 2} PUT /orders/2 milk`,
    `${deleted - 1} PUT /orders/3 "\\u001b[2J"`,
    ...[1, 2, 3].map((order) => `${deleted} DELETE /orders/${order}`),
    `${deleted + 1} PUT /orders/2 newer`,
  ]);

  using watching = await cluster.connect();
  const seen: string[] = [];
  (await watching.client.watch().prefix("/").create()).on("put", ({ key }) => seen.push(String(key)));
  const { status } = await etcd.json(`restore shop --to ${deleted - 1} --prefix /orders/ --yes`);

  expect(status.keys).toMatchObject({ created: 2, kept: 1, updated: 0, deleted: 0 });
  expect(await cluster.etcd((client) => client.getAll().strings())).toEqual({
    "/orders/1": "tea",
    "/orders/2": "newer",
    "/orders/3": "\x1b[2J",
    "/stock": "9",
  });
  await eventually(() => expect(seen).toEqual(["/orders/1", "/orders/3"]));
  expect((await cluster.pods()).map(({ status }) => status.containerStatuses)).toEqual([
    pods[0].status.containerStatuses,
  ]);
  const readers = "etcd.database.coreos.com/helper in (backup-reader,key-restore)";
  await eventually(async () => expect(await ns.list("pods", readers)).toEqual([]));
});

test("a snapshot in a tar.gz on the user's disk replaces a cluster's data", { tags: ["lab"] }, async () => {
  const [folder, cluster] = [scratch(), await ns.createCluster("target", { size: 1 })];
  defer(() => folder.remove());
  {
    await using old = await startEtcd(etcdVersion());
    await old.client.put("from").value("disk");
    await old.save(`${folder.path}/snapshot`);
  }
  await run(["tar", "-czf", "snapshot.tar.gz", "snapshot"], { cwd: folder.path });

  const { spec } = await etcd.json(`restore target --file ${folder.path}/snapshot.tar.gz --yes`);

  expect(await cluster.read("from")).toBe("disk");
  await eventually(async () => !(await ns.get("persistentvolumeclaims", spec.volume.path.split("/")[0])));
});

test("undo puts back what a revision changed, and spares a key that was written again", async () => {
  const [cluster, volume] = await Promise.all([ns.createCluster("k8s", { size: 1 }), backupVolume(ns, "history")]);
  const spec = { etcdCluster: { name: "k8s" }, continuous: {}, ...volume.storage("k8s") };
  const backup = await applyBackup(ns, "k8s", spec);
  await backup.succeeded();
  for (const key of ["pods/shop/a", "pods/other/a", "secrets/shop/a"]) await cluster.write(`/r/${key}`, "k8s\0hunter2");
  await cluster.etcd((client) => client.delete().prefix("/r/").exec());
  const revision = await revisionOf(cluster);
  await cluster.write("/r/pods/shop/a", "newer");
  await backup.reached(revision + 1);

  const preview = await etcd.succeeds(`undo k8s --revision ${revision} --pattern /r/*/shop/* --dry-run`);
  await etcd.succeeds(`undo k8s --revision ${revision} --pattern /r/*/shop/* --yes`);

  expect(preview.stdout).toBe(
    "! /r/pods/shop/a  (left alone: written again later)\n+ /r/secrets/shop/a  <binary, 11 B>\n",
  );
  expect(await cluster.etcd((client) => client.getAll().strings())).toEqual({
    "/r/pods/shop/a": "newer",
    "/r/secrets/shop/a": "k8s\0hunter2",
  });
});
