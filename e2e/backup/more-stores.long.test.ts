// @module-tag long
// @module-tag lab
// Backups and restores through the operator on a volume, on a stand-in for GCS, and on MinIO as OSS.
import { expect, test } from "vitest";
import { gcsServer } from "../../test/stores/gcs-server.ts";
import { controlAddress } from "../lab/layout.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { rehearsed } from "../restore/continuous.ts";
import { applyRestore, revisionOf } from "../restore/verbs.ts";
import { defer, killProcess, minio, sharedNamespace } from "../support/index.ts";
import { ossSecret } from "./buckets.ts";
import { applyBackup, endpointsOf, unmanagedEtcd } from "./verbs.ts";
import { backupVolume } from "./volumes.ts";

const ns = sharedNamespace("more-stores");
const etcd = pluginIn(ns);

const stores = {
  volume: async () => (await backupVolume(ns, "backups")).storage("db"),
  async gcs() {
    const { endpoint, token, close } = await gcsServer({ host: controlAddress });
    defer(close);
    await ns.applySecret("gcp", { "access-token": token });
    return { storageType: "GCS", gcs: { path: "backups/db", gcpSecret: "gcp", endpoint } };
  },
  // The bucket does not exist yet.
  async oss() {
    await ns.applySecret("oss", ossSecret);
    return { storageType: "OSS", oss: { path: `${ns.name}/db`, ossSecret: "oss", endpoint: (await minio()).endpoint } };
  },
};

test.for(Object.keys(stores))(
  "%s keeps periodic and continuous backups, which are rehearsed and restored",
  async (name) => {
    const [cluster, storage] = await Promise.all([ns.createCluster(name, { size: 1 }), stores[name]()]);
    const backupPolicy = { backupIntervalInSecond: 2, maxBackups: 2 };
    const backup = await applyBackup(ns, name, { etcdCluster: { name }, ...storage, backupPolicy });
    await backup.succeededAfter(await backup.succeededAfter(await backup.succeeded()));
    await cluster.write("fruit", "apple");
    const revision = await revisionOf(cluster);
    await backup.until(({ etcdRevision }) => etcdRevision === revision);
    await backup.suspend();

    const { path, endpoint, gcpSecret, ossSecret: secret = gcpSecret } = storage[name];
    const flags = `--${name} ${path}${endpoint ? ` --endpoint ${endpoint} --secret ${secret}` : ""}`;
    expect((await etcd.json(`snapshots ${flags}`)).snapshots).toHaveLength(2);
    await cluster.etcd((client) => client.delete().all().exec());
    await etcd.succeeds(`restore ${name} ${flags} --key fruit --yes`);
    expect(await cluster.read("fruit")).toBe("apple");

    await backup.patch({ continuous: {}, backupPolicy: { suspend: false, backupIntervalInSecond: 3600 } });
    await backup.until(({ continuous }) => continuous?.windows?.length);
    await cluster.write("fruit", "pear");
    const good = await revisionOf(cluster);
    await cluster.write("fruit", "mistake");
    await backup.reached(good + 1);
    await backup.patch({ verify: { schedule: "@yearly" } });
    expect((await rehearsed(ns, name)).last).toMatchObject({ succeeded: true, revision: good + 1 });
    await (await applyRestore(ns, name, name, { etcdBackup: { name }, target: { revision: good } })).succeeded();
    expect(await cluster.read("fruit")).toBe("pear");
  },
);

test("a continuous backup goes on when its volume's Pod is killed", async () => {
  const [cluster, volume] = await Promise.all([unmanagedEtcd(ns, "killed"), backupVolume(ns, "killed")]);
  const backup = await applyBackup(ns, "killed", { ...endpointsOf(cluster), continuous: {}, ...volume.storage("db") });
  await cluster.write("fruit", "apple");
  await backup.reached(await revisionOf(cluster));

  const { uid } = (await ns.get("persistentvolumeclaims", "killed")).metadata;
  await killProcess((await ns.list("pods", `etcd.database.coreos.com/helper-of=${uid}`))[0]);
  await cluster.write("fruit", "pear");

  expect((await backup.reached(await revisionOf(cluster))).continuous.windows).toHaveLength(1);
});

test("a volume that cannot be written to, or that is missing, is reported with its cure", async () => {
  const [cluster, volume] = await Promise.all([unmanagedEtcd(ns, "denied"), backupVolume(ns, "denied", "root-only")]);
  const backup = await applyBackup(ns, "denied", { ...endpointsOf(cluster), ...volume.storage("db") });
  expect((await backup.failed("AccessDenied")).Reason).toContain("give user 1000");

  await backup.patch({ volume: { path: "absent/db" } });
  expect((await backup.failed("StoreUnreachable")).Reason).toContain('PVC "absent" does not exist');
});
