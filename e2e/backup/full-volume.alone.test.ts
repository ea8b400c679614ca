// @module-tag long
import fs from "node:fs";
import { expect, test } from "vitest";
import { fillDisk, smallDisk } from "../lab/disks.ts";
import { defer, ownNamespace } from "../support/index.ts";
import { theLab } from "../support/target.ts";
import { applyBackup, endpointsOf, unmanagedEtcd } from "./verbs.ts";
import { backupVolume } from "./volumes.ts";

test("a full volume is reported, keeps no part of the snapshot, and works again once it has space", async () => {
  const ns = await ownNamespace("full");
  const [cluster, volume] = await Promise.all([
    unmanagedEtcd(ns, "db", { megabytes: 3 }),
    backupVolume(ns, "backups", "small"),
  ]);
  const backUp = (name: string) => applyBackup(ns, name, { ...endpointsOf(cluster), ...volume.storage(name) });
  await (await backUp("first")).succeeded();
  const [{ spec: pod }] = await ns.list("pods", "etcd.database.coreos.com/helper=volume-server");
  const { spec: claim } = await ns.get("persistentvolumeclaims", "backups");
  const files = () => fs.readdirSync(`${smallDisk(theLab(), pod.nodeName)}/${claim.volumeName}`, { recursive: true });
  const before = files();

  const free = await fillDisk(theLab(), pod.nodeName);
  defer(free);
  const second = await backUp("second");
  expect((await second.failed("BackupVolumeFull")).Reason).toContain('PVC "backups" has no room');
  expect(files()).toEqual(before);

  free();
  await second.succeeded();
});
