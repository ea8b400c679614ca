// This runs alone, because any other cluster-wide operator would take these backups too.
import { expect, test } from "vitest";
import { ownNamespace } from "../support/index.ts";
import { s3Bucket } from "./buckets.ts";
import { applyBackup, endpointsOf, unmanagedEtcd } from "./verbs.ts";

test("a cluster-wide operator keeps each backup to its own namespace's etcd and Secrets", async () => {
  const values = { clusterWide: true, controllers: ["backup"] };
  const [home, tenant] = await Promise.all([
    ownNamespace("backup-home", { operator: values }),
    ownNamespace("backup-tenant", { operator: false }),
  ]);
  const [theirs, ours] = await Promise.all([unmanagedEtcd(home, "etcd"), unmanagedEtcd(tenant, "etcd")]);
  await ours.write("owner", "the tenant");
  const [bucket, homeBucket] = await Promise.all([s3Bucket(tenant), s3Bucket(home)]);
  const annotations = { "etcd.database.coreos.com/scope": "clusterwide" };
  const backUp = (name, spec) => applyBackup(tenant, name, { ...bucket.storage(name), ...spec }, { annotations });
  const addressOf = async (cluster) => ({ etcdEndpoints: [(await cluster.pods())[0].status.podIP] });

  await applyBackup(tenant, "unannotated", { ...endpointsOf(ours), ...bucket.storage("unannotated") });
  await (await backUp("bare", { etcdEndpoints: ["etcd-client:2379"] })).succeeded();
  expect((await bucket.read("bare")).includes("the tenant")).toBe(true);
  await (await backUp("address", await addressOf(ours))).succeeded();
  await (await backUp("secret", { ...endpointsOf(ours), ...homeBucket.storage("secret") })).failed("SecretMissing");
  const foreign = [
    await backUp("foreign-name", endpointsOf(theirs)),
    await backUp("foreign-address", await addressOf(theirs)),
  ];
  for (const backup of foreign) await backup.failed("ForeignEndpoint");
  expect(await bucket.keys()).toEqual(["address", "bare"]);

  await home.installOperator({ ...values, allowForeignEndpoints: true });
  for (const backup of foreign) await backup.succeeded();
  const mixed = { etcdEndpoints: [ours, theirs].flatMap((cluster) => endpointsOf(cluster).etcdEndpoints) };
  await (await backUp("mixed", mixed)).failed("MixedClusters");
  expect((await tenant.get("etcdbackups", "unannotated")).status).toBeUndefined();
});
