// The steps of an import, as its user takes them.
import { expect } from "vitest";
import type { Cluster } from "../support/cluster.ts";
import { Writer } from "../support/writer.ts";
import { type Source, use } from "./sources.ts";

const patiently = { timeout: 240_000 };

export const awaitingCutover = (cluster: Cluster) =>
  cluster.condition("Importing", "True", /^AwaitingCutover/, patiently);

export const membersOf = async (source: Source) =>
  (await use(source, (client) => client.cluster.memberList({}))).members;

export const clusterIDOf = async (source: Source) =>
  BigInt((await use(source, (client) => client.maintenance.status())).header.cluster_id).toString(16);

export async function cutOver(cluster: Cluster) {
  await cluster.patch({ import: { cutover: true } });
  await cluster.condition("Importing", "False", /^Imported/, patiently);
  await cluster.settled();
}

/** Imports under writes to both sides, and checks that the data, the cluster ID and every write carry over. */
export async function finishImport(source: Source, cluster: Cluster) {
  const [clusterID, early] = [await clusterIDOf(source), await Writer.start(source.connect)];
  await awaitingCutover(cluster);
  const late = await cluster.startWriter();
  await early.stop();
  await cutOver(cluster);
  await late.verify();
  const stored = await cluster.etcd((client) => client.getAll().keys());
  expect(stored).toEqual(expect.arrayContaining(["greeting", ...early.acknowledged]));
  expect((await cluster.status()).clusterID).toBe(clusterID);
}
