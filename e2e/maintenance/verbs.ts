// Helpers for filling, damaging and inspecting a cluster's database.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Etcd3 } from "etcd3";
import { nameOf, stepsTaken } from "../cluster/verbs.ts";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { claimFolder, conditionOf, defer, eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";

export const MiB = 1024 ** 2;
export const quota = (mebibytes: number) => ({ name: "ETCD_QUOTA_BACKEND_BYTES", value: String(mebibytes * MiB) });

const halfMebibyte = () => randomBytes(MiB / 2);
const isFull = (error: unknown) => /database space exceeded/.test(String(error));

/** Overwrites one key and compacts, which leaves about that much of each member's file unused. */
export async function fragmentDatabase(cluster: Cluster, mebibytes: number) {
  await eventually(() =>
    cluster.etcd(async (client) => {
      for (let i = 0; i < 2 * mebibytes; i++) await client.put("scrap").value(halfMebibyte());
      const { header } = await client.put("scrap").value("");
      await client.kv.compact({ revision: header.revision, physical: true });
      // etcd counts a page as free only a commit or two later.
      for (let i = 0; i < 3; i++) {
        await sleep(150);
        await client.put("scrap").value("");
      }
    }),
  );
}

/** Writes until etcd raises NOSPACE: over one key, or to `live/` keys that all stay. */
export async function fill(cluster: Cluster, what: "history" | "live") {
  async function write(client: Etcd3) {
    try {
      for (;;) await client.put(what === "live" ? `live/${Date.now()}` : "scrap").value(randomBytes(MiB / 8));
    } catch (error) {
      if (!isFull(error)) throw error;
    }
  }
  // Under the alarm, old releases leave the client Service empty.
  const [pod] = await cluster.pods();
  await eventually(() => cluster.etcd(write, pod));
}

/**
 * Fills the database until the operator reports QuotaFull, and resolves to its message. This can take several rounds,
 * because the first defragmentation may still free some space.
 */
export const overfill = (cluster: Cluster, what: "history" | "live"): Promise<string> =>
  eventually(
    async () => {
      await fill(cluster, what);
      await triggerReconcile(cluster);
      const { reason, message } = conditionOf(await cluster.object(), "NoSpace");
      return reason === "QuotaFull" && message;
    },
    { interval: 2000, timeout: 180_000 },
  );

/** Changes an annotation, so that the test need not wait for the operator's next periodic reconcile. */
export const triggerReconcile = (cluster: Cluster) => cluster.annotate({ look: String(Date.now()) });

export const takesWrites = (cluster: Cluster) =>
  eventually(async () => {
    await cluster.etcd((client) => client.put("after").value("the cure").exec());
    assert.equal(conditionOf(await cluster.object(), "NoSpace"), undefined);
  });

export async function fileSizes(cluster: Cluster): Promise<number[]> {
  const sizeOf = (pod: Json) => cluster.etcd(async (client) => Number((await client.maintenance.status()).dbSize), pod);
  return Promise.all((await cluster.pods()).map(sizeOf));
}

/** Differs after any restart of etcd, in its Pod or in a new one. */
export const containersOf = async (cluster: Cluster) =>
  (await cluster.pods()).map(({ status }): string => status.containerStatuses[0].containerID).sort();

/** The members that the operator has defragmented, in order. */
export const defragmented = async (cluster: Cluster) =>
  (await stepsTaken(cluster.namespace as Namespace, cluster)).flatMap(
    (step) => /^(?:compact .* and )?defragment (\S+)$/.exec(step)?.[1] ?? [],
  );

export const databaseOf = (claim: Json) => `${claimFolder(claim)}/data/member/snap/db`;

/** Changes a value in one member's file, without going through etcd. */
export async function corruptValue(cluster: Cluster, pod: Json, from: string, to: string) {
  const file = databaseOf(await cluster.namespace.get("persistentvolumeclaims", nameOf(pod)));
  const bytes = await eventually(() => fs.readFileSync(file).includes(from) && fs.readFileSync(file));
  await using handle = await fs.promises.open(file, "r+");
  for (let at = bytes.indexOf(from); at >= 0; at = bytes.indexOf(from, at + 1)) await handle.write(to, at);
}

/** etcd cannot finish a defragmentation while a snapshot is being read. Resolves to a function that ends the reading. */
export async function stallDefragmentation(cluster: Cluster, pod: Json) {
  const connection = await cluster.connect(pod);
  const stream: Json = await connection.client.maintenance.snapshot();
  stream.on("error", () => undefined);
  await new Promise((begun) => stream.once("readable", begun));
  const end = () => void stream.cancel();
  defer(async () => (end(), connection[Symbol.dispose]()));
  return end;
}

/** Overwrites one key at a steady rate for that long, and resolves to the errors that the writes got. */
export function overwrite(cluster: Cluster, { size = 200_000, perSecond = 10, seconds = 60 }): Promise<string[]> {
  return cluster.etcd(async (client) => {
    const writes: Promise<string[]>[] = [];
    for (const began = Date.now(); writes.length < seconds * perSecond;) {
      const put = client.put("hot").value(randomBytes(size)).exec();
      writes.push(
        put.then(
          () => [],
          (error: unknown) => [String(error)],
        ),
      );
      await sleep(Math.max(0, began + (1000 * writes.length) / perSecond - Date.now()));
    }
    return (await Promise.all(writes)).flat();
  });
}

/** The quotas that the members' Pods have, in MiB. */
export const quotasOf = (pods: Json[]): number[] =>
  pods.map(({ spec }) => spec.containers[0].env.find(({ name }: Json) => name === quota(0).name).value / MiB);
