// @module-tag long
// @module-tag lab
// Runs the manual's commands as they are printed, in the order in which a reader meets them.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { awsFiles, blocksOf } from "../disaster/page.ts";
import { applyBackup } from "../backup/verbs.ts";
import { statefulSet } from "../import/sources.ts";
import { defer, ownNamespace } from "../support/index.ts";
import { userShell } from "../support/shell.ts";

/** A reader with a namespace that has the operator, AWS credentials in their home folder, and a bucket. */
async function reader(name) {
  const ns = await ownNamespace(name);
  const [shell, bucket] = [await userShell(ns), await s3Bucket(ns)];
  defer(() => shell[Symbol.dispose]());
  fs.mkdirSync(`${shell.folder}/.aws`);
  for (const [file, text] of Object.entries(awsFiles(bucket))) fs.writeFileSync(`${shell.folder}/.aws/${file}`, text);
  const write = (file, text) => fs.writeFileSync(`${shell.folder}/${file}`, text);

  const find = (page, language, patterns) =>
    patterns.map(
      (pattern) =>
        blocksOf(page, language, bucket).find((block) => pattern.test(block)) ??
        expect.fail(`${page} has no ${pattern}`),
    );
  /** The reader's own values, by the examples that they stand for. */
  const own = new Map();
  const adapted = (script) => [...own].reduce((text, [example, value]) => text.replaceAll(example, value), script);
  return {
    ns,
    bucket,
    own,
    write,
    /** Runs the first block of the page that matches each pattern. */
    run: (page, ...patterns) => shell.run(adapted(["export HOME=$PWD", ...find(page, "sh", patterns)].join("\n"))),
    apply: (page, pattern) => (
      write("shown.yaml", find(page, "yaml", [pattern])[0]),
      shell.run("kubectl apply -f shown.yaml")
    ),
  };
}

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
  await run("docs/runbook.md", /etcd status/, /alarm disarm/);
});

test("the import page takes over a StatefulSet", async () => {
  const { ns, run } = await reader("import-page");
  await statefulSet(ns, "old");
  await run("docs/import.md", /etcd import/, /AwaitingCutover/, /cutover/);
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
