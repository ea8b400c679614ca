// @module-tag long
import { setTimeout as sleep } from "node:timers/promises";
import { generateIdentity } from "age-encryption";
import { expect, test } from "vitest";
import { azureBucket, s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { healthOf } from "../deploy/argo.ts";
import { revisionOf } from "../restore/verbs.ts";
import { eventually, sharedNamespace } from "../support/index.ts";
import { pluginIn } from "./verbs.ts";

const ns = sharedNamespace("rewind");
const etcd = pluginIn(ns);

test("restore --to takes a time or a revision of an encrypted continuous backup", async () => {
  const bucket = await s3Bucket(ns);
  await ns.applySecret("keys", { key: await generateIdentity() });
  const cluster = await ns.createCluster("db", { size: 1 });
  const packing = { compression: "zstd", encryption: { secret: "keys" } };
  const spec = { etcdCluster: { name: "db" }, continuous: {}, ...packing, ...bucket.storage("db") };
  const backup = await applyBackup(ns, "stream", spec);
  const caughtUp = async () => {
    const revision = await revisionOf(cluster);
    return (await backup.until((status) => status.continuous.windows[0].to.revision >= revision)).continuous.windows[0]
      .to;
  };
  await backup.succeeded();
  await cluster.write("fruit", "apple");
  const { revision } = await caughtUp();
  await cluster.write("fruit", "banana");
  await caughtUp();
  await sleep(1000);
  const time = new Date().toISOString();
  await sleep(1000);
  await cluster.write("fruit", "mistake");
  await caughtUp();

  await eventually(async () => expect((await etcd.succeeds("snapshots db")).stdout).toMatch(/^db +stream +\S+ +now /m));
  expect((await etcd.succeeds("status db")).stdout).toContain("EtcdBackup stream: restorable to ");
  expect(await healthOf(await ns.get("etcdbackups", "stream"))).toEqual([expect.stringMatching(/^Healthy/)]);
  const { path } = (await etcd.json("backup db")).status.lastBackup;
  expect((await bucket.read(path.replace(`${bucket.name}/`, ""))).toString("latin1")).toMatch(/^age-encryption/);

  expect(await etcd.fails("restore db --yes --to 2001-01-01T00:00:00Z")).toMatch(/the restore failed: .*revision \d+/);
  expect(await healthOf((await ns.list("etcdrestores")).find(({ spec }) => spec.target))).toEqual([
    expect.stringMatching(/^Degraded: /),
  ]);
  expect(await cluster.read("fruit")).toBe("mistake");

  await etcd.succeeds(`restore db --yes --to ${time}`);
  expect(await cluster.read("fruit")).toBe("banana");
  expect((await etcd.json(`restore db --yes --to ${revision}`)).status.restoredTo).toMatchObject({ revision });
  expect(await cluster.read("fruit")).toBe("apple");
  await etcd.succeeds(`restore db --yes --snapshot ${path}`);
  expect(await cluster.read("fruit")).toBe("mistake");
});

test("a store can be named by flags, a failed backup is not left to retry, and restore asks on a terminal", async () => {
  const container = await azureBucket(ns);
  const cluster = await ns.createCluster("flags", { size: 1 });
  await cluster.write("fruit", "apple");
  const store = `--abs ${container.name}/first --endpoint ${container.endpoint} --secret`;
  const own = async (plural) => (await ns.list(plural)).filter(({ spec }) => spec.etcdCluster.name === "flags");

  expect(await etcd.fails("backup flags")).toContain("no EtcdBackup says where");
  expect(await etcd.fails(`backup flags ${store} misspelled`)).toMatch(/the backup failed: .*misspelled/);
  expect(await own("etcdbackups")).toEqual([]);
  expect((await etcd.succeeds(`backup flags ${store} ${container.name}`)).stdout).toMatch(/^Stored revision 2 at /);
  await cluster.write("fruit", "mistake");

  for (const typed of ["no\r", "\u0003", "\u0004"])
    expect((await etcd.onTerminal("restore flags", async () => typed)).code).toBe(1);
  const overtaken = await etcd.onTerminal("restore flags", () => etcd.succeeds("backup flags").then(() => "flags\r"));
  expect(overtaken).toEqual({ code: 1, stdout: expect.stringContaining("a newer snapshot was stored meanwhile") });
  expect(await own("etcdrestores")).toEqual([]);
  const { code, stdout } = await etcd.onTerminal(
    `restore flags --snapshot ${container.name}/first`,
    async () => "flags\r",
  );
  expect(stdout).toMatch(/This replaces all data of .*\/first, a snapshot of .* taken .* at revision 2/);
  expect(code).toBe(0);
  expect(await cluster.read("fruit")).toBe("apple");

  await cluster.delete();
  expect((await etcd.json("snapshots flags")).snapshots).toMatchObject([{ revision: 3 }, { revision: 2 }]);
});

test("a cluster that came back empty is not restored from its own empty backup", async () => {
  const bucket = await s3Bucket(ns);
  const first = await ns.createCluster("reborn", { size: 1 });
  await first.write("fruit", "apple");
  const spec = {
    etcdCluster: { name: "reborn" },
    backupPolicy: { backupIntervalInSecond: 5 },
    ...bucket.storage("db"),
  };
  const backup = await applyBackup(ns, "often", spec);
  const { lineage } = (await backup.succeeded()).lastBackup;
  await first.delete();
  await eventually(async () => (await first.pods()).length === 0);
  const second = await ns.createCluster("reborn", { size: 1 });
  await backup.until((status) => status.lastBackup.lineage !== lineage);
  await backup.suspend();

  expect(await etcd.fails("restore reborn --yes")).toMatch(new RegExp(`${lineage}.*pass --lineage`));
  await etcd.succeeds(`restore reborn --yes --lineage ${lineage}`);

  expect(await second.read("fruit")).toBe("apple");
});
