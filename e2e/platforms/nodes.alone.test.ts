// @module-tag long
import { expect, test } from "vitest";
import { rebuilt } from "../restore/verbs.ts";
import { defer, eventually, killNode, kubectl, nodeIs, nodeNames, ownNamespace } from "../support/index.ts";

async function taint(node, key, effect) {
  defer(() => kubectl(["taint", "node", node, `${key}-`]));
  await kubectl(["taint", "node", node, `${key}=true:${effect}`]);
}

test("a lone member without a PVC leaves a node that an autoscaler has tainted", async () => {
  const ns = await ownNamespace("autoscaler", { operator: { rbac: { readNodes: true } } });
  const cluster = await ns.createCluster("db", { size: 1 });
  const writer = await cluster.startWriter();

  for (const key of ["karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"]) {
    const [{ spec }] = await cluster.pods();
    await taint(spec.nodeName, key, "NoSchedule");
    await cluster.settled({ each: (pod) => pod.spec.nodeName !== spec.nodeName });
  }

  await writer.verify();
});

test.for([
  ["declared out of service", true, (node) => taint(node, "node.kubernetes.io/out-of-service", "NoExecute")],
  ["deleted", false, (node) => kubectl(["delete", "node", node])],
])("quorum is recovered once two dead nodes are %s", async ([, readNodes, declare]) => {
  const [first, ...others] = nodeNames();
  const nodeSelector = { "kubernetes.io/hostname": first };
  const ns = await ownNamespace("gone", { operator: { rbac: { readNodes }, nodeSelector } });
  const cluster = await ns.createCluster("db", { pod: { antiAffinity: true } });
  await cluster.write("fruit", "apple");

  await Promise.all(others.map(killNode));
  await cluster.condition("Available", "False");
  await Promise.all(others.map((node) => nodeIs(node, "NotReady")));
  expect((await cluster.status()).rebuild).toBeUndefined();
  await Promise.all(others.map(declare));

  await eventually(() => rebuilt(cluster), { timeout: 300_000 });
  expect(await cluster.read("fruit")).toBe("apple");
});
