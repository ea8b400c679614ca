// @module-tag long
import { expect, test } from "vitest";
import { defer, eventually, kubectl, nodeNames, ownNamespace } from "../support/index.ts";
import { atRest, durable, nameOf, nodesOf, noneOf, stepsTaken, uidsOf } from "./verbs.ts";

const soon = { maintenance: { spread: { after: "5s" } } };

async function putInZone(ns, node: string, zone: string) {
  const key = "topology.kubernetes.io/zone";
  const label = (change: string) => kubectl(["label", "--overwrite", "node", node, key + change]);
  const was = (await ns.get("nodes", node)).metadata.labels[key];
  defer(() => label(was ? `=${was}` : "-"));
  await label(`=${zone}`);
}

test("two members on one node are reported, stay while there is no room, and part when there is", async () => {
  const [ns, [closed = ""]] = [await ownNamespace("crowded"), nodeNames()];
  defer(() => kubectl(["uncordon", closed]));
  await kubectl(["cordon", closed]);
  const cluster = await ns.createCluster("db", { pod: durable, ...soon });
  const [before, writer] = [await cluster.pods(), await cluster.startWriter()];

  await cluster.condition("Colocated", "True", /^SameNode: /);
  await eventually(async () => (await cluster.status()).maintenance.move.failures > 0);
  expect(uidsOf(await cluster.pods())).toEqual(expect.arrayContaining(uidsOf(before)));
  await kubectl(["uncordon", closed]);

  await eventually(async () => expect(nodesOf(await cluster.settled())).toEqual(nodeNames().sort()), {
    timeout: 180_000,
  });
  expect((await atRest(cluster)).colocatedSince).toBeUndefined();
  expect(
    (await ns.list("events")).filter(({ type, involvedObject }) => type === "Warning" && involvedObject.name === "db"),
  ).toEqual([]);
  await writer.verify();
});

test.skipIf(nodeNames().length < 4)("with four nodes, a member leaves the zone that has a majority", async () => {
  const ns = await ownNamespace("moving", { operator: { rbac: { readNodes: true } } });
  const cluster = await ns.createCluster("db", { pod: durable, ...soon });
  const [before, writer] = [nodesOf(await cluster.pods()), await cluster.startWriter()];
  const [spare] = nodeNames().filter((node) => !before.includes(node));

  for (const node of before.slice(0, 2)) await putInZone(ns, node, "east");

  await eventually(async () => expect(nodesOf(await cluster.settled())).toContain(spare), { timeout: 240_000 });
  expect(nodesOf(await cluster.pods())).toEqual(expect.arrayContaining([before[2], spare]));
  expect((await atRest(cluster)).colocatedSince).toBeUndefined();
  expect((await stepsTaken(ns, cluster)).filter((step) => step.startsWith("look for room"))).toEqual([
    expect.stringMatching(/as a majority is in zone east$/),
  ]);
  await writer.verify();
});

test("a majority in one zone is reported, and scaling down and replacing keep the spread", async () => {
  const ns = await ownNamespace("zones", { operator: { rbac: { readNodes: true } } });
  const cluster = await ns.createCluster("db", { size: 5, ...soon });

  await cluster.patch({ size: 3 });
  let pods = await cluster.settled();
  for (let round = 0; round < 5; round++) {
    expect(nodesOf(pods)).toEqual(nodeNames().sort());
    const old = pods[round % 3];
    await ns.patch("pods", nameOf(old), { metadata: { annotations: { "etcd.database.coreos.com/replace": "" } } });
    pods = await cluster.settled({ each: noneOf([old]) });
  }
  expect(nodesOf(pods)).toEqual(nodeNames().sort());

  for (const [index, node] of nodeNames().entries()) await putInZone(ns, node, index === 0 ? "west" : "east");
  await cluster.condition("Colocated", "True", /^SameZone: .* are in zone east/);
  await cluster.condition("Progressing", "False");
  expect((await stepsTaken(ns, cluster)).filter((step) => step.startsWith("look for room"))).toEqual([]);
});
