// @module-tag long
// @module-tag lab
import { once } from "node:events";
import fs from "node:fs";
import { Etcd3 } from "etcd3";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { s3Bucket } from "../backup/buckets.ts";
import { durable } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { encryptedWith, follow } from "../restore/continuous.ts";
import { scratch, startEtcd } from "../restore/loopback.ts";
import { rebuilt, revisionOf } from "../restore/verbs.ts";
import { defer, etcdVersion, eventually, outsideLab, ownNamespace, run, sharedNamespace } from "../support/index.ts";
import { userShell } from "../support/shell.ts";
import { mayDo } from "../tls/verbs.ts";
import { blocksOf, comeBack, loseEverything, prepare } from "./page.ts";

const ns = sharedNamespace("clone");
const etcd = pluginIn(ns);

test("the manual's page brings a cluster back in a second, empty lab", { timeout: 900_000 }, async () => {
  const lost = await ownNamespace("lost");
  const bucket = await s3Bucket(lost);
  const kept = await prepare(lost, bucket);
  await lost.remove();
  const objects = await Array.fromAsync(await bucket.keys(), async (key) => ({
    key,
    bytes: (await bucket.read(key)).toString("base64"),
    metadata: await bucket.metadata(key),
  }));
  expect(objects.filter(({ bytes }) => atob(bytes).includes(btoa(kept.password)))).toEqual([]);
  using folder = scratch();
  fs.writeFileSync(`${folder.path}/kept.json`, JSON.stringify({ namespace: lost.name, kept, objects }));

  const command = outsideLab([process.execPath, `${import.meta.dirname}/second-lab.ts`, `${folder.path}/kept.json`]);
  const output = await run(command, { env: { LAB_NAME: `second-${process.pid}`, E2E_IMAGE: undefined } });

  expect(output).toContain("The old application read its data");
});

test("with authentication on, keys are previewed and restored, and the manual's scratch cluster works", async () => {
  const bucket = await s3Bucket(ns);
  const { password } = await prepare(ns, bucket);
  const shop = ns.cluster("shop");
  const before = await revisionOf(shop);

  const drill = blocksOf("docs/restore.md", "yaml", bucket)
    .map((text) => parse(text))
    .find(({ metadata }) => metadata?.name === "drill");
  const s3 = { ...drill.spec.bootstrap.s3, path: `${bucket.name}/shop/stream` };
  const bootstrap = { ...drill.spec.bootstrap, s3, encryption: { secret: "backup-key" } };
  const clone = await ns.createCluster("drill", { ...drill.spec, size: 1, bootstrap });
  expect((await rebuilt(clone)).origin).toContain("users and passwords");
  expect((await etcd.succeeds("ctl drill -- get /orders/1")).stdout).toBe("/orders/1\napp\n");
  await mayDo(clone, "app", password, { "/orders/9": "rw" });

  await shop.etcd((client) => client.delete().key("/orders/1").exec());
  const restore = `restore shop --to ${before} --key /orders/1`;
  expect((await etcd.succeeds(`${restore} --dry-run`)).stdout).toBe("+ /orders/1  app\n");
  await etcd.succeeds(`${restore} --yes`);
  expect(await shop.read("/orders/1")).toBe("app");
  expect(await etcd.fails("recreate shop --yes")).toContain("exists");
});

test("with passwords and no TLS, keys are previewed and restored, and the cluster comes back", async () => {
  const own = await ownNamespace("passwords");
  const bucket = await s3Bucket(own);
  const kept = await prepare(own, bucket, { tls: false });
  using shell = await userShell(own);
  const { revision } = JSON.parse(await shell.run("kubectl etcd history shop -o json 2>/dev/null"));
  await shell.run("kubectl etcd ctl shop -- del /orders/1");

  const restore = `kubectl etcd restore shop --to ${revision} --prefix /orders/`;
  expect(await shell.run(`${restore} --dry-run`)).toContain("+ /orders/1  app\n");
  expect(await shell.run(`${restore} --yes`)).toContain("1 created");
  await eventually(async () => (await bucket.keys()).some((key) => key.includes(`-${revision + 2}_`)));

  await loseEverything(own);
  await comeBack(own, bucket, kept);
});

test("recreate resumes from retained PVCs, never rewinds over them, and keeps the old defaults", async () => {
  const own = await ownNamespace("retained");
  const bucket = await s3Bucket(own);
  using shell = await userShell(own);
  const cluster = await own.createCluster("shop", { size: 1, version: undefined, retainClaims: true, pod: durable });
  // An import takes the default quota from its source, and so does not follow from the spec.
  const status = JSON.stringify({ status: { defaultQuota: 100 * 1024 ** 2 } });
  await own.kubectl(["patch", "etcdcluster", "shop", "--subresource=status", "--type=merge", "-p", status]);
  const backup = await follow(cluster, bucket, { ...(await encryptedWith(own, "key")), includeCluster: true });
  await cluster.write("fruit", "apple");
  await cluster.write("fruit", "pear");
  await backup.reached(3);
  async function lose() {
    await cluster.delete();
    for (const kind of ["services", "pods"])
      await eventually(async () => (await own.list(kind, "etcd_cluster=shop")).length === 0);
    await eventually(async () => !(await own.list("secrets")).some(({ metadata }) => metadata.ownerReferences));
  }

  await lose();
  const [claim] = await cluster.claims();
  expect(await shell.run("! kubectl etcd recreate shop --to 2 --yes")).toContain(claim.metadata.name);
  expect(await cluster.object()).toBeUndefined();
  await shell.run("kubectl etcd recreate shop --yes");
  expect(await cluster.read("fruit")).toBe("pear");

  const { currentVersion: version } = await cluster.status();
  await lose();
  await own.delete("persistentvolumeclaims", claim.metadata.name);
  await shell.run("kubectl etcd recreate shop --to 2 --yes");
  expect(await cluster.read("fruit")).toBe("apple");
  expect((await cluster.object()).spec).toMatchObject({ version, quota: 100 * 1024 ** 2 });
});

test("an etcd3 watcher ends for good after a restore, as the manual says", async () => {
  using folder = scratch();
  const [snapshot, old] = [`${folder.path}/snapshot`, await startEtcd(etcdVersion())];
  const client = new Etcd3({ hosts: old.address });
  defer(() => client.close());
  const watcher = await client.watch().prefix("/").create();
  const [seen, errors] = [[] as string[], [] as string[]];
  watcher.on("put", ({ key }) => seen.push(String(key))).on("error", (error) => errors.push(String(error)));
  await Promise.all([once(watcher, "put"), old.client.put("/before").exec()]);
  await old.save(snapshot);
  await old[Symbol.asyncDispose]();

  await using restored = await startEtcd(etcdVersion(), { snapshot, bump: 1e9, host: old.address.split(":")[0] });
  await eventually(() => expect(errors).toHaveLength(1));
  const fresh = await client.watch().prefix("/").create();
  await Promise.all([once(fresh, "put"), restored.client.put("/after").exec()]);

  expect(seen).toEqual(["/before"]);
});
