import { expect, test } from "vitest";
import { defer, eventually, isReady, killNode, kubectl, nodeNames, ownNamespace } from "../support/index.ts";
import { partitionNode, rejoinNode, sharedNamespace, startNode } from "../support/index.ts";
import { atRest, durable, mayEvict, memberIDs, nameOf, namesOf, uidsOf } from "./verbs.ts";

const ns = sharedNamespace("nodes");

const uncordon = (node) => kubectl(["uncordon", node]);
const nodeOf = async (cluster) => (await cluster.pods())[0].spec.nodeName;

function cordon(node) {
  defer(() => uncordon(node));
  return kubectl(["cordon", node]);
}

async function drain(node) {
  await cordon(node);
  await kubectl(["drain", node, "--delete-emptydir-data", "--timeout=240s"]);
}

test("members return as they were after every node has lost power", async () => {
  const clusters = await Promise.all([ns.createCluster("claims", { pod: durable }), ns.createCluster("bare")]);
  const writers = await Promise.all(clusters.map((cluster) => cluster.startWriter()));
  const ids = await Promise.all(clusters.map(memberIDs));
  await Promise.all(clusters.map(atRest));

  await Promise.all(nodeNames().map(killNode));
  await Promise.all(nodeNames().map(startNode));

  const restarted = ({ status }) => status.containerStatuses[0].restartCount > 0;
  await Promise.all(clusters.map((cluster) => cluster.settled({ each: restarted })));
  expect(await Promise.all(clusters.map(memberIDs))).toEqual(ids);
  await Promise.all(writers.map((writer) => writer.verify()));
});

test("each node is drained in turn, and sentinels report the drain", async () => {
  const clusters = await Promise.all([
    ns.createCluster("three"),
    ns.createCluster("stored", { pod: durable }),
    ns.createCluster("two", { size: 2 }),
    ns.createCluster("one", { size: 1 }),
  ]);
  const writers = await Promise.all(clusters.map((cluster) => cluster.startWriter()));
  await Promise.all(clusters.map(atRest));
  const [, stored, , one] = clusters;
  const ids = await memberIDs(stored);
  expect(await mayEvict((await one.pods())[0])).toBe(false);

  for (const node of nodeNames()) {
    await drain(node);
    await Promise.all(writers.map((writer) => writer.progress()));
    await uncordon(node);
    await Promise.all(clusters.map((cluster) => cluster.settled()));
    await Promise.all(clusters.map(atRest));
  }
  expect(await memberIDs(stored)).toEqual(ids);

  // The lab's volumes are local to a node, so a longer drain leaves the member unschedulable.
  const [stranded] = await stored.pods();
  await cordon(stranded.spec.nodeName);
  await ns.delete("pods", nameOf(stranded));
  await stored.condition("Degraded", "True", /Unschedulable/);
  await stored.patch({ recovery: { replaceAfter: "15s" } });
  await stored.settled({ each: (pod) => nameOf(pod) !== nameOf(stranded) });
  await Promise.all(writers.map((writer) => writer.verify()));
});

test(
  "a lone member moves off a cordoned node, and the status says so when no other node fits",
  { tags: ["long"] },
  async () => {
    const seeing = await ownNamespace("cordon", { operator: { rbac: { readNodes: true } } });
    const cluster = await seeing.createCluster("lone", { size: 1 });
    const writer = await cluster.startWriter();
    await atRest(cluster);
    const [lone] = await cluster.pods();
    expect(await seeing.list("pods", "etcd.database.coreos.com/sentinel-of")).toEqual([]);

    const others = nodeNames().filter((node) => node !== lone.spec.nodeName);
    await Promise.all(others.map(cordon));
    await cordon(lone.spec.nodeName);
    await cluster.condition("Degraded", "True", new RegExp(`NoRoomToMove: ${nameOf(lone)} must move`));
    expect(await mayEvict(lone)).toBe(false);

    await uncordon(others[0]);
    await cluster.settled({ each: ({ spec }) => spec.nodeName === others[0] });
    await writer.verify();
  },
);

test("two members with PVCs on one node do not block its drain", { tags: ["long"] }, async () => {
  const [operator] = await ns.operatorPods();
  const node = nodeNames().find((name) => name !== operator.spec.nodeName);
  const pod = { ...durable, nodeSelector: { "kubernetes.io/hostname": node } };
  const cluster = await ns.createCluster("pinned", { size: 2, pod });
  const writer = await cluster.startWriter();
  const ids = await memberIDs(cluster);

  await drain(await nodeOf(cluster));
  await cluster.condition("Degraded", "True", /Unschedulable/);
  await uncordon(node);
  await cluster.settled();
  expect(await memberIDs(cluster)).toEqual(ids);
  await writer.verify();
});

test(
  "a member on an unreachable node is removed from etcd, and its Pod is never force-deleted",
  { tags: ["long"] },
  async () => {
    const cluster = await ns.createCluster("silent", { pod: durable, recovery: { replaceAfter: "20s" } });
    const writer = await cluster.startWriter();
    const [[operator], pods] = [await ns.operatorPods(), await cluster.pods()];
    const sharing = (node) => [operator, ...pods].filter(({ spec }) => spec.nodeName === node).length;
    const cutOff = pods.find(({ spec }) => sharing(spec.nodeName) === 1);

    await partitionNode(cutOff.spec.nodeName);
    await eventually(
      async () => {
        const serving = namesOf((await cluster.pods()).filter(isReady));
        expect(serving).toHaveLength(3);
        expect(serving).not.toContain(nameOf(cutOff));
      },
      { timeout: 240_000 },
    );
    expect(await memberIDs(cluster)).not.toHaveProperty(nameOf(cutOff));
    expect(uidsOf(await cluster.pods())).toContain(cutOff.metadata.uid);
    await writer.progress();

    await rejoinNode(cutOff.spec.nodeName);
    await cluster.settled();
    await atRest(cluster);
    await writer.verify();
  },
);
