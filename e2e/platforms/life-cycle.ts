import { expect } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { followers } from "../cluster/verbs.ts";
import { applyRestore, destroy, rebuilt } from "../restore/verbs.ts";
import { eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";

/** Takes a TLS cluster through everything that makes the operator start a Pod of some kind. */
export async function liveThroughEverything(ns: Namespace, pod: object = {}) {
  const cluster = await ns.createCluster("db", { TLS: { auto: {} }, pod });
  await cluster.write("fruit", "apple");

  const storage = (await s3Bucket(ns)).storage("db");
  await applyBackup(ns, "db", { etcdCluster: { name: "db" }, ...storage, verify: { schedule: "@daily" } });
  const rehearsal = await eventually(
    async () => (await ns.get("etcdbackups", "db")).status?.verification?.last ?? false,
  );
  expect(rehearsal).toMatchObject({ succeeded: true });

  await cluster.write("fruit", "pear");
  await (await applyRestore(ns, "db", "db", { etcdBackup: { name: "db" } })).succeeded();
  await cluster.settled();
  expect(await cluster.read("fruit")).toBe("apple");

  await cluster.write("fruit", "plum");
  await destroy(cluster, await followers(cluster), { gracePeriodSeconds: 0 });
  await eventually(async () => (await rebuilt(cluster)).cause === "LostQuorum", { timeout: 240_000 });
  await cluster.settled();
  expect(await cluster.read("fruit")).toBe("plum");
  return cluster;
}
