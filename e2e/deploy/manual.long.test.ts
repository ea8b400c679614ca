// @module-tag long
// @module-tag lab
// Runs the manual's commands as they are printed, in the order in which a reader meets them.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { applyBackup } from "../backup/verbs.ts";
import { machines, statefulSet } from "../import/sources.ts";
import { etcdVersion, eventually } from "../support/index.ts";
import { filesIn } from "../tls/verbs.ts";
import { reader } from "./reader.ts";

const importing = "docs/migration.md: Import a running etcd";
const bitnami = "docs/migration.md: From Bitnami's chart";

test("the quick start brings a deleted key back", async () => {
  const { run } = await reader("quickstart");
  const steps = [
    /kind: EtcdCluster/,
    /put greeting/,
    /secret generic aws/,
    /kind: EtcdBackup/,
    /del greeting/,
    /kind: EtcdRestore/,
  ];
  expect(await run("docs/quickstart.md", ...steps)).toMatch(/undo-deletion condition met\ngreeting\nhello/);
});

test("the README's cluster can be looked after as the other pages say", async () => {
  const { ns, run, apply } = await reader("readme");
  await run("README.md", /kind: EtcdCluster/, /kind: EtcdBackup/);
  await ns.kubectl(["wait", "--for=condition=Ready", "etcdbackup/example", "--timeout=2m"]);
  await ns.delete("etcdbackups", "example");

  await apply("docs/backup.md", /kind: EtcdBackup/);
  await run("docs/backup.md", /kubectl wait/, /take-over/);
  await apply("docs/restore.md", /kind: EtcdRestore/);
  expect(await run("docs/restore.md", /kubectl wait/)).toContain("condition met");
  await run("docs/clusters.md", /condition=Available/, /kubectl scale/);
  expect(await ns.cluster("example").settled()).toHaveLength(5);
  await run("docs/clusters.md", /Progressing=false/);
  await run("docs/maintenance.md", /kubectl/);
  await run("docs/troubleshooting.md", /kubectl events/, /alarm disarm/);
});

test("the steps of an import take over a StatefulSet", async () => {
  const { ns, run } = await reader("import-page");
  await statefulSet(ns, "old");
  await run(importing, /etcd import/, /AwaitingCutover/, /cutover/);
  await ns.cluster("shop").condition("Importing", "False", /^Imported/, { timeout: 240_000 });
  expect(await ns.cluster("shop").read("greeting")).toBe("hello");
});

test("the plugin's page backs up, reads the past and restores", async () => {
  const { ns, bucket, own, run, write } = await reader("plugin-page");
  const cluster = await ns.createCluster("example", { size: 1 });
  await run("docs/stores.md", /generic aws/);
  const stream = await applyBackup(ns, "stream", {
    etcdCluster: { name: "example" },
    ...bucket.storage("example"),
    continuous: {},
  });
  const { lastBackup } = await stream.succeeded();
  const put = async (value) =>
    Number((await cluster.etcd((client) => client.put("/orders/17").value(value).exec())).header.revision);
  const [revision, time] = [await put("tea"), await sleep(1500).then(() => new Date().toISOString())];
  await sleep(1500);
  await stream.reached(await put("coffee"));

  write("greeting.txt", "hello");
  own.set("backups/example_v4711_2026-03-01-03:00:00", lastBackup.path).set("backups/before", `${bucket.name}/before`);
  own
    .set("2026-03-01T14:30:00Z", time)
    .set("4711", revision)
    .set("--since 2h --until 1h", "--since 2h")
    .set("nightly", "stream");
  own.set("example-c5prnlcr8v", (await cluster.pods())[0].metadata.name).set(" --user app", "");
  own.set(/etcd restore \w+/g, "$& --yes");

  expect(await run("docs/plugin.md", /etcd history/)).toMatch(/PUT +\/orders\/17 +coffee\n[^]*^tea/m);
  await run("docs/plugin.md", /etcd ctl/, /etcd backup/);
  expect(await cluster.read("greeting")).toBe("hello");

  const drill = await ns.createCluster("drill", { size: 1 });
  await run("docs/plugin.md", /etcd restore/);
  expect([await cluster.read("/orders/17"), await drill.read("/orders/17")]).toEqual(["tea", "tea"]);
});

test("the pages on authentication and TLS let a client in", async () => {
  const { ns, own, run, apply, write } = await reader("auth-page");
  const cluster = ns.cluster("example");
  write("password.txt", "s3cret\n");
  await run("docs/auth.md", /create secret/);
  await apply("docs/auth.md", /kind: EtcdCluster/);
  await cluster.condition("Progressing", "False", /^Settled/);
  for (const [name, text] of Object.entries(await filesIn(cluster, "client-tls"))) write(name, text);
  own.set(".default.svc", `.${ns.name}.svc`).set("--user=shop", "--user=shop:s3cret");

  expect(await eventually(() => run("docs/tls.md", /endpoint health/))).toContain("is healthy");
  expect(await run("docs/auth.md", /etcdctl/)).toBe("");

  const containers = async () => (await cluster.pods()).map(({ status }) => status.containerStatuses?.[0].containerID);
  const before = await containers();
  await run("docs/tls.md", /restart=/);
  await eventually(async () => (await containers()).every((id) => !before.includes(id)), { timeout: 240_000 });
  await run("docs/tls.md", /rotate-ca/);
  await cluster.condition("RotatingCA", "True", /^TrustingBoth/);
});

test("a snapshot from the reader's disk fills a cluster", async () => {
  const { ns, own, run } = await reader("snapshot-page");
  const [{ endpoints }, cluster] = await Promise.all([machines(), ns.createCluster("example", { size: 1 })]);
  own.set("etcdctl", `etcdctl --endpoints=${endpoints[0]}`).set("etcd restore example", "$& --yes");

  await run("docs/migration.md: From a copy or a snapshot", /snapshot save/, /--file/);

  expect(await cluster.read("greeting")).toBe("hello");
  // The doctor's exit status says that it has found problems, and a reader goes on to the next command.
  own.set("kubectl etcd doctor", "! $&");
  expect(await run("docs/troubleshooting.md", /etcd doctor/)).toMatch(/it has no backup[^]*^Name: +example$/m);
});

test("the steps for Bitnami's chart take over its stand-in", async () => {
  const { ns, run } = await reader("bitnami-page");
  await statefulSet(ns, "etcd", { bitnami: true, version: etcdVersion("3.4"), password: "s3cret" });
  const cluster = Object.assign(ns.cluster("shop"), { rootPassword: "s3cret" });

  await run(bitnami, /etcd import/);
  await run(importing, /AwaitingCutover/);
  await cluster.patch({ import: { cutover: true } });
  await eventually(async () => (await cluster.status()).import.removed?.length === 3, { timeout: 240_000 });
  expect(await run(bitnami, /scale/)).toMatch(/etcd-\d/);

  await cluster.condition("Importing", "False", /^Imported/, { timeout: 240_000 });
  expect(await cluster.read("greeting")).toBe("hello");
});
