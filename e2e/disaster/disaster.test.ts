import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { eventually, sharedNamespace } from "../support/index.ts";
import { comeBack, prepare } from "./page.ts";

const ns = sharedNamespace("disaster");

test("a cluster that is deleted with its Secrets comes back from the bucket, and its clients trust it", async () => {
  const bucket = await s3Bucket(ns);
  const kept = await prepare(ns, bucket);

  await ns.kubectl(["delete", "etcdbackups,etcdclusters", "--all"]);
  await ns.kubectl(["delete", "secrets", "--field-selector=type!=helm.sh/release.v1"]);
  await eventually(async () => expect(await ns.list("services", "etcd_cluster=shop")).toEqual([]));
  await eventually(async () => expect(await ns.cluster("shop").pods()).toEqual([]));

  await comeBack(ns, bucket, kept);
});
