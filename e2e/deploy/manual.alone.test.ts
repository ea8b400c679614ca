// @module-tag long
// Runs the manual's commands that change the CRDs, the admission policies or other objects of the whole cluster.
import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { defer, etcdVersion, eventually, isReady, kubectl } from "../support/index.ts";
import { containerIdentities, createOldCluster } from "../takeover/coreos.ts";
import { reader } from "./reader.ts";

test("the installation page works with Helm, and with two releases that share a fleet", async () => {
  const { ns, own, run, shell } = await reader("install-page", { operator: false });
  defer(() => shell("helm uninstall etcd-operator a rest --ignore-not-found"));
  await run("docs/install.md", /helm install etcd-operator/, /examples\/cluster/);
  const cluster = ns.cluster("example");
  await cluster.settled();

  own.set("-n payments", `-n ${ns.name}`).set("restore:etcd-operator", `restore:${ns.name}`);
  await run("docs/security.md", /rolebinding/);
  expect(await shell("kubectl auth can-i create etcdrestores --as=someone --as-group=dba")).toBe("yes\n");

  await shell("helm uninstall etcd-operator");
  await run("docs/install.md", /selector/);
  await ns.createCluster("first", { size: 1 }, { labels: { "etcd.database.coreos.com/shard": "a" } });
  await ns.createCluster("second", { size: 1 });
});

test("the pages on installation and GitOps work without Helm", async () => {
  const { ns, own, run, shell } = await reader("plain-page", { operator: false });
  defer(() => shell("kubectl delete --ignore-not-found -f deploy/manifests/shared.yaml"));
  own.set("my-namespace", ns.name).set("-n argocd", `-n ${ns.name}`);
  await run("docs/install.md", /-f crds\/ -f/, /namespaced.yaml/);
  await run("docs/gitops.md", /shared.yaml/);
  await ns.createCluster("example", { size: 1, deletionProtection: true });

  const deletion = "kubectl delete etcd example --dry-run=server";
  await eventually(() => assert.rejects(shell(deletion), /deletionProtection/));
  await run("docs/gitops.md", /validatingadmissionpolicies/);
  await eventually(() => shell(deletion));

  await shell("kubectl create configmap argocd-cm");
  await run("docs/gitops.md", /argocd-cm/);
  expect(Object.keys((await ns.get("configmaps", "argocd-cm")).data)).toHaveLength(3);
});

test("the migration page takes a cluster over, and prepares the way back", async () => {
  const { ns, run, shell } = await reader("migration-page", { operator: false });
  const section = "docs/migration.md: From the CoreOS operator";
  defer(() => kubectl(["apply", "--server-side", "--force-conflicts", `--filename=${inProject("crds")}`]));
  defer(() => shell("helm uninstall preview next --ignore-not-found"));
  await shell(`for name in etcd-operator etcd-backup-operator etcd-restore-operator; do
    kubectl create deployment $name --image=busybox:1.35 -- sleep 600
  done
  kubectl create service clusterip etcd-restore-operator --tcp=19999`);
  const cluster = await createOldCluster(ns, "example", { size: 3, version: etcdVersion("3.4") });
  const [writer, before] = [await cluster.startWriter(), containerIdentities(await cluster.pods())];

  expect(await run(section, /dryRun/)).toContain("would repair Service example");
  await run(section, /kubectl scale/, /helm install next/);
  expect(containerIdentities(await cluster.pods())).toEqual(before);
  await run(section, /restart=1/, /delete deployment/);
  await cluster.settled({ each: ({ spec }) => spec.restartPolicy === "Always", timeout: 360_000 });

  await shell("helm uninstall next --wait");
  await run(section, /poddisruptionbudgets/, /patch crd/);
  expect(await ns.list("poddisruptionbudgets")).toEqual([]);
  expect((await cluster.pods()).filter(isReady)).toHaveLength(3);
  await writer.verify();
});
