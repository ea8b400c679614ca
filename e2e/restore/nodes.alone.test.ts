import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable, nameOf, namesOf, stepsTaken, uidsOf } from "../cluster/verbs.ts";
import { eventually, killNode, nodeIs, nodeNames, ownNamespace } from "../support/index.ts";
import { partitionNode, rejoinNode, startNode } from "../support/index.ts";
import { applyRestore, backUp, destroy, rebuilt } from "./verbs.ts";

const on = (node) => ({ nodeSelector: { "kubernetes.io/hostname": node } });

test("an unreachable node does not prove that its member is lost, and a node's restart does not restore again", async () => {
  const [home, , away] = nodeNames();
  const ns = await ownNamespace("silent", { operator: on(home) });
  const bucket = await s3Bucket(ns);
  const [split, restored] = await Promise.all([
    ns.createCluster("split", { size: 3 }),
    ns.createCluster("restored", { size: 1, pod: on(away) }),
  ]);
  await split.write("fruit", "apple");
  await restored.write("fruit", "apple");
  await (await applyRestore(ns, "once", "restored", await backUp(restored, bucket, "restored"))).succeeded();
  await restored.write("fruit", "pear");
  const seed = await restored.settled();

  await killNode(away);
  await startNode(away);
  const restarted = (pod) => pod.spec.nodeName !== away || pod.status.containerStatuses[0].restartCount > 0;
  expect(uidsOf(await restored.settled({ each: restarted }))).toEqual(uidsOf(seed));
  expect(await restored.read("fruit")).toBe("pear");
  await restored.delete();

  // One member is really lost and the other is only unreachable, so it is not certain that quorum is lost.
  const pods = await split.settled({ each: restarted });
  const unreachable = pods.find(({ spec }) => spec.nodeName === away);
  const [survivor, lost] = pods.filter((pod) => pod !== unreachable);
  await partitionNode(away);
  await destroy(split, [unreachable, lost], { gracePeriodSeconds: 0 });
  await nodeIs(away, "NotReady");
  await split.condition("Degraded", "True", new RegExp(`^QuorumInDoubt: ${nameOf(unreachable)} may still run`));
  expect(await split.status()).not.toHaveProperty("rebuild");
  expect(await split.status()).not.toHaveProperty("rebuilds");
  expect(namesOf(await split.pods())).toEqual([nameOf(survivor)]);

  await rejoinNode(away);
  await rebuilt(split);
  await eventually(async () => expect(await split.read("fruit")).toBe("apple"));
  await split.settled();
});

test("a restore is not blocked by a node that was NotReady before it began", { tags: ["long"] }, async () => {
  const [home, , away] = nodeNames();
  const ns = await ownNamespace("not-ready", { operator: on(home) });
  const cluster = await ns.createCluster("db", { pod: durable });
  await cluster.write("fruit", "apple");
  const source = await backUp(cluster, await s3Bucket(ns), "db");
  await cluster.write("fruit", "pear");
  const silent = nameOf((await cluster.pods()).find(({ spec }) => spec.nodeName === away));
  await killNode(away);
  await nodeIs(away, "NotReady");

  await (await applyRestore(ns, "db", "db", source)).succeeded();

  expect(await cluster.read("fruit")).toBe("apple");
  expect(await stepsTaken(ns, cluster)).toContain(`remove member ${silent}: its node ${away} does not answer`);
});

test("verified seeds that lose power before they are opened find each other again", { tags: ["long"] }, async () => {
  const ns = await ownNamespace("power");
  const cluster = await ns.createCluster("db", { TLS: { auto: {} }, pod: durable });
  await cluster.write("fruit", "apple");
  const source = await backUp(cluster, await s3Bucket(ns), "db");
  await cluster.write("fruit", "pear");

  const restore = await applyRestore(ns, "db", "db", source);
  await eventually(async () => (await cluster.status()).rebuild?.phase === "Stopping", { interval: 20 });
  await Promise.all(nodeNames().map(killNode));
  expect((await cluster.status()).rebuild).toMatchObject({ phase: "Stopping", seed: { others: [{}, {}] } });
  await Promise.all(nodeNames().map(startNode));

  await restore.succeeded();
  await cluster.settled({ each: (pod) => pod.status.containerStatuses[0].restartCount > 0 });
  expect(await cluster.read("fruit")).toBe("apple");
  expect((await cluster.status()).rebuilds).toHaveLength(1);
});
