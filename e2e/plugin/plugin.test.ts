import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { atRest, durable, nameOf, uidsOf } from "../cluster/verbs.ts";
import { healthOf } from "../deploy/argo.ts";
import { apiVersion, defer, etcdVersion, eventually, sharedNamespace } from "../support/index.ts";
import { grant, pluginIn } from "./verbs.ts";

const ns = sharedNamespace("plugin", { operator: { userRoles: { create: true } } });
const etcd = pluginIn(ns);

const checksOf = async (line) => {
  const { code, stdout } = await etcd.attempt(`${line} -o json`);
  const checks = JSON.parse(stdout).findings.map(({ check }) => check);
  expect(code).toBe(checks.length > 0 ? 1 : 0);
  // Whether the lab's etcd has known faults depends on the day on which the lab was installed.
  return checks.filter((check) => check !== "faultyRelease");
};

test("a day on call: look, back up, make a mistake, restore and restart, with Git seeing no difference", async () => {
  const spec = { size: 1, version: etcdVersion(), TLS: { auto: {} }, pod: durable };
  const input = JSON.stringify({ apiVersion, kind: "EtcdCluster", metadata: { name: "db" }, spec });
  await ns.kubectl(["apply", "--filename=-"], { input });
  const cluster = ns.cluster("db");
  defer(() => cluster.delete());
  const [pod] = await cluster.settled();
  await atRest(cluster);

  await etcd.succeeds("ctl -- put fruit", "apple");
  expect(await cluster.read("fruit")).toBe("apple");
  expect(await etcd.attempt("ctl db -- get")).toMatchObject({
    code: 128,
    stderr: expect.stringContaining("needs one"),
  });

  const { dbSize } = await cluster.etcd((client) => client.maintenance.status());
  const { members, warnings } = await etcd.json("status db");
  expect(warnings).toEqual([]);
  expect(members).toMatchObject([
    { name: nameOf(pod), role: "leader", ready: true, node: pod.spec.nodeName, version: etcdVersion(), lag: 0 },
  ]);
  expect(members[0].sizeBytes).toBeGreaterThanOrEqual(Number(dbSize));
  expect(await checksOf("doctor db")).toEqual(["noRecentBackup"]);
  const [usage, top] = await Promise.all([etcd.succeeds("usage"), etcd.json("top db --interval 1s")]);
  expect(usage.stdout).toMatch(/^fruit +1 +\d+ B +0 B +0 +100% █+$/m);
  expect(usage.stderr).not.toContain("API server");
  expect(top).toMatchObject({ members: [{ name: nameOf(pod), isLeader: true, watchers: 0 }], warnings: [] });

  const bucket = await s3Bucket(ns);
  const nightly = { etcdCluster: { name: "db" }, backupPolicy: { schedule: "@yearly" }, ...bucket.storage("db") };
  await (await applyBackup(ns, "nightly", nightly)).succeeded();
  await cluster.write("fruit", "banana");
  const backup = await etcd.json("backup");
  const { path } = backup.status.lastBackup;
  expect(await bucket.keys("db-manual-")).toEqual([path.replace(`${bucket.name}/`, "")]);
  expect(await checksOf("doctor db")).toEqual([]);
  const listed = (await etcd.succeeds("snapshots db")).stdout;
  expect(listed).toContain(path);
  expect(listed).toMatch(/^db +nightly .*\/db_v\d+_/m);

  await cluster.write("fruit", "mistake");
  await grant(ns, "editor", "edit");
  expect(await etcd.fails("restore db --yes --as editor")).toMatch(/cannot create .*Restoring is granted apart/);
  expect(await etcd.fails("restore db")).toMatch(/no terminal to ask on.*--yes/);
  expect(await ns.list("etcdrestores")).toEqual([]);
  await grant(ns, "editor", `etcd-operator:restore:${ns.name}`);
  const restored = await etcd.succeeds(`restore db --yes --snapshot ${path} --as editor`);
  expect(restored.stderr).toMatch(/Seeding: /);
  expect(await cluster.read("fruit")).toBe("banana");

  const before = uidsOf(await cluster.settled());
  await etcd.succeeds("restart db --as editor");
  expect(uidsOf(await cluster.pods())).not.toEqual(before);
  expect(await cluster.read("fruit")).toBe("banana");

  await grant(ns, "viewer", "view");
  const seen = await etcd.succeeds("status --as viewer");
  expect(seen.stdout).toMatch(/ leader +yes .*Available +True .*Last backup: .* ago.*Waiting for: nothing/s);
  expect(seen.stdout).not.toContain("\u001b");
  expect(seen.stderr).toContain("RBAC does not allow you to get pods/portforward");

  expect(await ns.kubectl(["diff", "--filename=-"], { input })).toBe("");
  await eventually(async () => {
    const objects = [await cluster.object(), backup, ...(await ns.list("etcdrestores"))];
    expect(await healthOf(...objects)).toEqual(Array(3).fill(expect.stringMatching(/^Healthy: /)));
  });
});
