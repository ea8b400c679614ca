// @module-tag long
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { expect, test } from "vitest";
import { sleep } from "../../src/runtime/time.ts";
import { fillDisk, smallDisk } from "../lab/disks.ts";
import { claimSpec, conditionOf, defer, eventually, nodeNames, ownNamespace } from "../support/index.ts";
import { theLab } from "../support/target.ts";
import { containersOf, MiB, fragmentDatabase } from "./verbs.ts";

const small = { persistentVolumeClaimSpec: claimSpec("1Gi", "small") };

/** Overwrites 200 keys with values of 100 KB until that many are acknowledged, and resolves to the errors on the way. */
async function churn(cluster, count, isDone = async () => false) {
  const errors = new Set();
  for (let written = 0; written < count && !(await isDone());) {
    await cluster
      .etcd(async (client) => {
        for (const end = written + 100; written < end; written++)
          await client.put(`key/${written % 200}`).value(randomBytes(100_000));
      })
      .catch((error) => (errors.add(String(error)), sleep(500)));
  }
  return [...errors].join("\n");
}

test(
  "with its default quota, a cluster on volumes of 1 GiB takes 600 MB of writes and never fills them",
  { timeout: 900_000 },
  async ({ annotate }) => {
    const ns = await ownNamespace("volumes");
    const cluster = await ns.createCluster("db", { pod: small, maintenance: { earlyCompaction: { enabled: false } } });
    const containers = await containersOf(cluster);
    let fullest = 0;
    const usage = (node) =>
      (({ blocks, bfree, bsize }) => ((blocks - bfree) * bsize) / MiB)(fs.statfsSync(smallDisk(theLab(), node)));
    using _ = setInterval(() => (fullest = Math.max(fullest, ...nodeNames().map(usage))), 100);

    expect(await churn(cluster, 6000)).toContain("database space exceeded");

    await annotate(`the fullest volume held ${Math.round(fullest)} MiB`);
    expect(await containersOf(cluster)).toEqual(containers);
    expect(conditionOf(await cluster.object(), "VolumeTooSmall")).toBeUndefined();
  },
);

test("with its defaults, a member with 1 GiB of memory takes 1.2 GB of writes", { timeout: 900_000 }, async () => {
  const ns = await ownNamespace("memory");
  const resources = { requests: { memory: "64Mi" }, limits: { memory: "1Gi" } };
  // Not on the small disks, which are in memory and would count against the limit.
  const cluster = await ns.createCluster("db", { size: 1, pod: { resources } });
  const containers = await containersOf(cluster);

  await churn(cluster, 12_000);

  expect(await containersOf(cluster)).toEqual(containers);
});

test("a quota that is too large is reported, defragmentation checks for space, and a full volume is named", async () => {
  const ns = await ownNamespace("full");
  const maintenance = { defragmentation: { enabled: false, minWaste: "10Mi" } };
  const cluster = await ns.createCluster("db", { size: 1, quota: "2Gi", maintenance, pod: small });
  await cluster.condition("VolumeTooSmall", "True", /set spec.quota to 213Mi or less/);
  await expect(cluster.patch({ quota: "lots" })).rejects.toThrow("must be a size");
  await fragmentDatabase(cluster, 20);
  const [{ spec }] = await cluster.pods();
  const containers = await containersOf(cluster);

  const free = await fillDisk(theLab(), spec.nodeName);
  defer(free);
  await cluster.patch({ maintenance: { defragmentation: { enabled: true } } });
  const { message } = await eventually(async () => (await cluster.status()).maintenance.defragmented[0]);
  expect(message).toMatch(/its volume has \w+ free, and defragmenting needs/);
  expect(await containersOf(cluster)).toEqual(containers);

  await churn(cluster, 2000, async () => conditionOf(await cluster.object(), "Degraded").reason === "VolumeFull");
  await cluster.condition("Degraded", "True", /^VolumeFull/);
  free();
  await cluster.settled();
});
