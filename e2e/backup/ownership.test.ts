import { expect, test } from "vitest";
import { follow } from "../restore/continuous.ts";
import { applyRestore, objectIn, revisionOf } from "../restore/verbs.ts";
import { conditionOf, eventually, ownNamespace } from "../support/index.ts";
import { s3Bucket } from "./buckets.ts";
import { applyBackup } from "./verbs.ts";

test("a copy of production's EtcdBackup is refused its path, and a restore keeps the two apart", async () => {
  const [production, staging] = await Promise.all([ownNamespace("production"), ownNamespace("staging")]);
  const bucket = await s3Bucket(production);
  await staging.applySecret(bucket.name, bucket.secret);
  const original = await production.createCluster("db", { size: 1 });
  const backupPolicy = { maxBackups: 1 };
  const backup = await follow(original, bucket, { backupPolicy });
  await backup.write("owner", "production");
  const clone = await staging.createCluster("db", { size: 1, bootstrap: objectIn(bucket, "db") });
  await clone.write("owner", "staging");
  const { spec } = await production.get("etcdbackups", "db");
  const stored = await bucket.keys();

  const copy = await applyBackup(staging, "db", spec);
  const sibling = await applyBackup(production, "second", spec);
  const { Reason } = await copy.failed("PathInUse");
  for (const reason of [Reason, (await sibling.failed("PathInUse")).Reason]) {
    expect(reason).toContain(`belongs to EtcdBackup ${production.name}/db`);
  }
  expect(await bucket.keys()).toEqual(stored);
  await sibling.delete();

  // A GitOps tool creates production's backup again, and it continues in the same window.
  const { window } = (await backup.succeeded()).lastBackup;
  await backup.delete();
  const again = await follow(original, bucket, { backupPolicy });
  expect((await again.succeeded()).lastBackup.window).toBe(window);
  await again.write("last", "write");

  await staging.kubectl(Reason.split("run: kubectl ")[1].split(" "));
  await copy.reached(await revisionOf(clone));
  await eventually(async () =>
    expect((await staging.get("etcdbackups", "db")).metadata.annotations).not.toHaveProperty([
      "etcd.database.coreos.com/take-over",
    ]),
  );

  const byPath = await applyRestore(production, "by-path", "db", objectIn(bucket, "db"));
  expect((await byPath.failed()).reason).toContain("holds the data of 2 clusters");
  const status = await (await applyRestore(production, "by-name", "db", again.source)).succeeded();
  expect([await original.read("owner"), await original.read("last")]).toEqual(["production", "write"]);
  expect(conditionOf({ status }, "Succeeded").message).toContain(`a backup of EtcdCluster ${production.name}/db`);
  await again.failed("PathInUse");
});
