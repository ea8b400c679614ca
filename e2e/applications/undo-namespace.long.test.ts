// @module-tag long
// Follows the commands of docs/undo.md, after a real kube-apiserver and namespace controller have deleted a namespace.
import fs from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { inProject } from "../../scripts/project.ts";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { revisionOf } from "../restore/verbs.ts";
import { eventually, sharedNamespace } from "../support/index.ts";
import { startApiServer, startNamespaceController } from "./api-server.ts";
import { manifestOf } from "./programs.ts";

const ns = sharedNamespace("undo-namespace");
const etcd = pluginIn(ns);

const [history, undo] = [
  ...fs.readFileSync(inProject("docs/undo.md"), "utf8").matchAll(/^kubectl etcd (.*--pattern.*)$/gm),
].map(([, line]) => line!.replace("shop", "main").replaceAll("'", "").replaceAll("/registry", "/tenant-a"));

test("a deleted namespace comes back, and later writes stay", { tags: ["lab"] }, async () => {
  const cluster = await ns.createCluster("main", parse(manifestOf("main")).spec);
  const [k, bucket] = await Promise.all([startApiServer(ns, "tenant-a"), s3Bucket(ns)]);
  await startNamespaceController(ns, "tenant-a");
  const spec = { etcdCluster: { name: "main" }, continuous: {}, ...bucket.storage("main") };
  const backup = await applyBackup(ns, "stream", spec);
  await backup.succeeded();
  await k("create namespace team");
  await k("-n team create configmap settings --from-literal=colour=blue");
  await k("-n team create secret generic login --from-literal=password=hunter2");
  const objects = () => k("-n team get configmaps,secrets -o jsonpath={.items[*]['metadata.uid','data']}");
  const before = await objects();

  await k("delete namespace team --wait=false");
  await k("create configmap meanwhile");
  await eventually(async () => expect(await k("get namespaces -o name")).not.toContain("team"));
  const last = await revisionOf(cluster);
  await backup.until(({ continuous }) => continuous.windows[0].to.revision >= last);

  const { stdout } = await etcd.succeeds(history!);
  const changes = stdout
    .trim()
    .split("\n")
    .map((line) => line.split(/ +/).slice(1));
  const [first, ...mark] = changes[changes.findIndex(([, type]) => type === "DELETE") - 1]!;
  expect(mark).toEqual(["PUT", "/tenant-a/namespaces/team"]);
  expect(stdout).not.toContain("hunter2");
  await etcd.succeeds(`${undo!.replace("4712-4790", `${first}-${changes.at(-1)![0]}`)} --yes`);

  expect(await objects()).toBe(before);
  expect(await k("get namespace team -o jsonpath={.status.phase}")).toBe("Active");
  await k("-n team create configmap afterwards");
  await k("get configmap meanwhile");
});
