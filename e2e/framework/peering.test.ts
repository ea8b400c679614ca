import { expect, test } from "vitest";
import { defer } from "../support/index.ts";
import { copies } from "./copies.ts";
import { soon } from "./verbs.ts";

test("only the Lease holder announces itself, and a dev copy works once that holder has paused", async () => {
  const { copy, atWork, applyPeering, peers, overlaps, namespace } = await copies();
  await applyPeering("default");
  const holder = await copy("holder", { lease: "work", peering: {} });
  await atWork("holder");
  const standby = await copy("standby", { lease: "work", peering: {} });

  const laptop = await copy("laptop", { lease: "work", peering: { dev: true } });
  await atWork("laptop");
  expect(Object.keys(await peers())).toEqual(["holder", "laptop"]);
  expect(await peers()).toMatchObject({
    holder: { priority: 0, paused: true },
    laptop: { priority: 666, lifetime: 60 },
  });
  expect((await namespace.get("leases", "work")).spec.holderIdentity).toBe("holder");
  expect([await holder.metric("paused"), await laptop.metric("paused")]).toEqual([1, 0]);

  await laptop.stop();
  await atWork("holder");
  expect([await holder.metric("paused"), await standby.metric("paused")]).toEqual([0, 0]);
  await holder.stop();
  await atWork("standby");
  expect(Object.keys(await peers())).toEqual(["standby"]);
  expect(overlaps).toEqual([]);
});

test("a dev copy never works beside a holder that does not peer", async () => {
  const { copy, atWork, applyPeering, peers, overlaps } = await copies();
  await applyPeering("default");
  const holder = await copy("holder", { lease: "work" });
  await atWork("holder");
  const laptop = await copy("laptop", { lease: "work", peering: { dev: true } });
  await soon(async () => "laptop" in (await peers()) && laptop.said(/holder holds the Lease/));
  await holder.stop();
  await atWork("laptop");
  expect(overlaps).toEqual([]);
});

test("the object default is used when it appears, and equal priorities pause both with a warning", async () => {
  const { copy, atWork, applyPeering } = await copies();
  const [a, b] = [await copy("a", { peering: {} }), await copy("b", { peering: {} })];
  await atWork("a", "b");
  await applyPeering("default");
  await soon(() => a.said(/paused: b has the same priority/) && b.said(/paused: a has the same priority/));
  await atWork();
  expect(a.lines.find(({ msg }) => /same priority/.test(msg)).level).toBe(40);
  await b.stop();
  await atWork("a");
});

test("a named ClusterKopfPeering must exist, and a higher priority takes over in it", async () => {
  const { copy, atWork, applyPeering, namespace, overlaps } = await copies();
  const { name } = namespace;
  defer(() => namespace.delete("clusterkopfpeerings", name));
  const low = await copy("low", { clusterWide: true, peering: { name } });
  await soon(() => low.said(/paused: the ClusterKopfPeering .* does not exist/));
  expect(await low.metric("paused")).toBe(1);
  await applyPeering(name, undefined, "ClusterKopfPeering");
  await atWork("low");
  await copy("high", { clusterWide: true, peering: { name, priority: 1 } });
  await atWork("high");
  expect(overlaps).toEqual([]);
});

test("a record as Kopf writes it pauses us until it expires, and is then removed", async () => {
  const { copy, atWork, applyPeering, peers, namespace } = await copies();
  const lastseen = new Date().toISOString().replace("Z", "123");
  await applyPeering("default", { freeze: { priority: 100, lifetime: 3600, lastseen } });
  const ours = await copy("ours", { peering: {} });
  await soon(async () => (await peers()).ours?.paused === true);
  expect(await ours.metric("paused")).toBe(1);
  await namespace.patch("kopfpeerings", "default", { status: { freeze: { lifetime: 2 } } });
  await atWork("ours");
  expect(Object.keys(await peers())).toEqual(["ours"]);
});

test("the record of a killed holder does not pause the replica that succeeds it", async () => {
  const { copy, atWork, applyPeering, namespace } = await copies();
  const killed = { priority: 0, lifetime: 3600, lastseen: new Date().toISOString(), paused: false };
  await applyPeering("default", { killed: { ...killed, deployment: `${namespace.name}/tester` } });
  const spec = { holderIdentity: "killed", leaseDurationSeconds: 1 };
  await namespace.apply({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "work" }, spec });
  await copy("next", { lease: "work", peering: {} });
  await atWork("next");
  expect((await namespace.get("leases", "work")).spec).toMatchObject({ holderIdentity: "next", leaseTransitions: 1 });
});

test("with the chart's peering.enabled, a dev copy pauses the etcd operator, which resumes after it", async () => {
  const { copy, atWork, applyPeering, peers, namespace } = await copies();
  await applyPeering("default");
  await namespace.installOperator({ peering: { enabled: true } });
  const [{ metadata }] = await namespace.operatorPods();
  await soon(async () => (await peers())[metadata.name]?.paused === false);

  const laptop = await copy("laptop", { lease: "etcd-operator", peering: { dev: true } });
  await atWork("laptop");
  expect((await peers())[metadata.name].paused).toBe(true);
  await namespace.applyCluster("later", { size: 1, paused: true });
  await laptop.stop();
  await soon(async () => Boolean((await namespace.get("etcdclusters", "later")).status));
});
