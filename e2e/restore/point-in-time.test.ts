import { expect, test } from "vitest";
import { azureBucket, s3Bucket } from "../backup/buckets.ts";
import { eventually, sharedNamespace } from "../support/index.ts";
import { contentsOf, follow } from "./continuous.ts";
import { restoreToPointInTime } from "./point-in-time.ts";
import { applyRestore, revisionOf } from "./verbs.ts";

const ns = sharedNamespace("moments");

test("an encrypted backup in S3 is rehearsed, refuses what it cannot restore, and undoes a mistake", async () =>
  restoreToPointInTime(ns, "s3", await s3Bucket(ns)));

test("a backup in Azure is restored to a time, and a leased key still expires", { tags: ["long"] }, async () => {
  const cluster = await ns.createCluster("azure", { size: 1 });
  const backup = await follow(cluster, await azureBucket(ns));
  await cluster.members();
  const lease = await cluster.etcd(async ({ kv, leaseClient }) => {
    const { ID } = await leaseClient.leaseGrant({ TTL: 30 });
    await kv.put({ key: Buffer.from("session"), lease: ID });
    return ID;
  });
  const then = await backup.write("fruit", "apple");
  await backup.write("fruit", "pear");

  const restore = await applyRestore(ns, "to-time", "azure", { ...backup.source, target: { time: then.time } });
  expect((await restore.succeeded()).restoredTo.revision).toBe(then.revision);
  await eventually(async () =>
    expect(await contentsOf(cluster)).toEqual(then.contents.filter((kv) => kv.lease !== lease)),
  );
  // The expiry adds a revision only if the key was restored, so this shows that it was.
  const [{ revision }] = (await cluster.status()).rebuilds;
  expect(await revisionOf(cluster)).toBe(revision + 1);
});
