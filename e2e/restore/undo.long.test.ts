// @module-tag long
import fs from "node:fs";
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { download } from "../backup/streams.ts";
import { bundledCommand } from "../framework/command.ts";
import { grant, pluginIn } from "../plugin/verbs.ts";
import {
  claimFolder,
  claimSpec,
  defer,
  eventually,
  killProcess,
  ownNamespace,
  run,
  sharedNamespace,
} from "../support/index.ts";
import { encryptedWith, follow } from "./continuous.ts";
import { scratch } from "./loopback.ts";
import { applyRestore, backUp } from "./verbs.ts";

const ns = sharedNamespace("past", { operator: { userRoles: { create: true } } });
const etcd = pluginIn(ns);
const lab = { tags: ["lab"] };

test("the past is read from an encrypted backup, also once the cluster is gone and from a download", async () => {
  const [cluster, bucket] = await Promise.all([ns.createCluster("etcd", { size: 1 }), s3Bucket(ns)]);
  await cluster.write("/a/1", "first");
  const backup = await follow(cluster, bucket, await encryptedWith(ns, "key"));
  const good = await backup.write("/a/2", "second");
  await cluster.etcd((client) => client.delete().key("/a/1").exec());
  await cluster.write("/b", "elsewhere");
  await backup.write("/a/2", "changed");
  await backup.write("/a/3", "added");
  const difference = "- /a/1  first\n- /a/2  second\n+ /a/2  changed\n+ /a/3  added\n";

  const restore = `restore etcd --to ${good.revision} --prefix /a/ --exact`;
  const preview = await etcd.succeeds(`${restore} --dry-run`);
  expect(preview.stdout).toBe("+ /a/1  first\n- /a/2  changed\n+ /a/2  second\n- /a/3  added\n");
  expect(await cluster.read("/a/1")).toBeNull();
  await grant(ns, "viewer", "view");
  expect(await etcd.fails("get etcd /a/1 --as viewer")).toMatch(/cannot create .*pods/);

  await cluster.delete();
  await grant(ns, "editor", "edit");
  expect(await etcd.json(`get etcd /a/2 --at ${good.time} --as editor`)).toMatchObject({
    key: "/a/2",
    value: "second",
  });
  await backup.delete();
  const store = `--s3 ${bucket.name}/etcd --secret ${bucket.name} --endpoint ${bucket.endpoint} --path-style`;
  const diff = `--from ${good.revision} --to now --prefix /a/`;
  expect((await etcd.succeeds(`diff etcd ${diff} ${store} --encryption-secret key`)).stdout).toBe(difference);
  expect(await etcd.fails(`history etcd ${store}`)).toContain("is encrypted");

  const [{ file }, command] = [
    await download(bucket, atob((await ns.get("secrets", "key")).data.key)),
    await bundledCommand(),
  ];
  defer(() => command.remove());
  const unpack = (verb: string, rest: string) =>
    run([
      process.execPath,
      `${command.folder}/bin/etcd-operator.js`,
      "unpack",
      verb,
      file("etcd"),
      "--key",
      file("key"),
      ...rest.split(" "),
    ]);
  expect(await unpack("diff", diff)).toBe(difference);
  expect(await unpack("get", `/a/2 --at ${good.revision} --print-value-only`)).toBe("second");
  expect(JSON.parse(await unpack("history", "/a/1 -o json"))).toMatchObject({
    type: "DELETE",
    revision: good.revision + 1,
  });
});

test("a restore of keys from a plain snapshot goes on after the operator is killed", lab, async () => {
  const own = await ownNamespace("resume");
  const [cluster, bucket] = await Promise.all([own.createCluster("db", { size: 1 }), s3Bucket(own)]);
  const total = 60_000;
  await cluster.members();
  await cluster.etcd(async ({ kv }) => {
    for (let first = 0; first < total; first += 100) {
      const put = (_: unknown, index: number) => ({
        request_put: { key: Buffer.from(`/a/${first + index}`), value: randomBytes(20) },
      });
      await kv.txn({ success: Array.from({ length: 100 }, put) });
    }
  });
  const source = await backUp(cluster, bucket, "once");
  await cluster.etcd((client) => client.delete().prefix("/a/").exec());
  const count = () => cluster.etcd((client) => client.getAll().prefix("/a/").count());
  const [operator] = await own.operatorPods();

  const restore = await applyRestore(own, "undo", "db", { ...source, keys: { prefixes: ["/a/"], mode: "Exact" } });
  await eventually(async () => (await restore.status())?.progress?.position > 0, { interval: 50 });
  await killProcess(operator);
  expect(await count()).toBeLessThan(total);
  await cluster.write("/a/9999", "a client's");

  expect((await restore.succeeded()).keys).toMatchObject({ created: total - 1, changedMeanwhile: 1 });
  expect([await count(), await cluster.read("/a/9999")]).toEqual([total, "a client's"]);
});

test("a tar.gz of a member's data directory is restored, but only with --skip-hash-check", lab, async () => {
  const cluster = await ns.createCluster("copied", { size: 1, pod: { persistentVolumeClaimSpec: claimSpec() } });
  await cluster.write("fruit", "apple");
  using folder = scratch();
  const data = `${claimFolder((await cluster.claims())[0])}/data`;
  await cluster.patch({ hibernated: true });
  await eventually(async () => (await cluster.pods()).length === 0);
  await run(["tar", "-czf", `${folder.path}/data.tar.gz`, "-C", data, "member"]);
  fs.writeFileSync(`${folder.path}/damaged`, fs.readFileSync(`${data}/member/snap/db`).fill(0xab, 8192));
  await cluster.patch({ hibernated: false });
  await cluster.settled();
  await cluster.write("fruit", "pear");

  const restore = `restore copied --yes --file ${folder.path}`;
  expect(await etcd.fails(`${restore}/data.tar.gz`)).toMatch(/has no checksum.*--skip-hash-check/);
  expect(await etcd.fails(`${restore}/damaged --skip-hash-check`)).toContain("cannot be read");
  expect(await cluster.read("fruit")).toBe("pear");
  await etcd.succeeds(`${restore}/data.tar.gz --skip-hash-check`);
  expect(await cluster.read("fruit")).toBe("apple");
});
