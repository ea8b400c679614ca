// @module-tag long
// An EtcdCluster moves to another name or namespace.
import { expect, test } from "vitest";
import { durable } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import type { Cluster } from "../support/cluster.ts";
import { eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { awaitingCutover, cutOver } from "./verbs.ts";

const ns = sharedNamespace("move");
const plugin = pluginIn(ns);

/** Moves under writes to both sides, deletes the source, and checks that every write is there. */
async function move(source: Cluster, cluster: Cluster, manifest: object) {
  const [{ clusterID }, early] = [await source.status(), await source.startWriter()];
  await cluster.namespace.apply(manifest);
  await awaitingCutover(cluster);
  await source.condition("Progressing", "True", /^HandingOver/);
  const late = await cluster.startWriter();
  await early.stop();

  await cutOver(cluster);
  await source.condition("Degraded", "True", /^HandedOver/);
  await source.delete();
  await eventually(async () => (await source.pods()).length === 0);
  await cluster.patch({ import: null });

  // The members restart once more, and seem settled between two restarts.
  await cluster.condition("Progressing", "False", /^Settled/);
  await cluster.settled();
  await late.verify();
  expect(await cluster.etcd((client) => client.getAll().keys())).toEqual(expect.arrayContaining(early.acknowledged));
  expect((await cluster.status()).clusterID).toBe(clusterID);
  await cluster.condition("Degraded", "False");
}

const passwordOf = async ({ namespace, name }: Cluster) =>
  atob((await namespace.get("secrets", `${name}-root`)).data.password);

test("a cluster with a password is renamed, after a first attempt that is backed out of", async () => {
  await ns.applySecret("login", { password: "s3cret" });
  const source = await ns.applyCluster("before", { size: 2, auth: { rootPasswordSecret: "login" }, pod: durable });
  const cluster = ns.cluster("after");
  source.rootPassword = cluster.rootPassword = "s3cret";
  await source.settled();
  const manifest = await plugin.json("import etcdcluster/before --name after");

  await ns.apply(manifest);
  await awaitingCutover(cluster);
  await cluster.delete();
  await eventually(async () => !(await cluster.object()));
  await source.condition("Progressing", "False", /^Settled/);

  await move(source, cluster, manifest);
});

test.for([1, 3])("a cluster of %i with TLS.auto and auth moves to another namespace", async (size) => {
  const [name, target] = [`secure${size}`, await ownNamespace("moved")];
  const source = await ns.createCluster(name, { size, TLS: { auto: {} }, auth: {}, pod: durable });
  const password = await passwordOf(source);
  const manifest = await plugin.json(`import etcdcluster/${name} --to-namespace ${target.name}`);
  const { caSecret, credentialsSecret } = manifest.spec.import;
  for (const [secret, copy] of [
    [`${name}-ca`, caSecret],
    [`${name}-root`, credentialsSecret],
  ]) {
    const { apiVersion, kind, data } = await ns.get("secrets", secret);
    await target.apply({ apiVersion, kind, metadata: { name: copy }, data });
  }

  const cluster = target.cluster(name);
  await move(source, cluster, manifest);

  expect(await passwordOf(cluster)).toBe(password);
});
