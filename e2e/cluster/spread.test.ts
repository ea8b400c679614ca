import { expect, test } from "vitest";
import { sharedNamespace } from "../support/index.ts";
import { nameOf, nodesOf, noneOf } from "./verbs.ts";

const ns = sharedNamespace("spread");

test("members that are replaced, or all moved, stay on different nodes", { tags: ["lab"] }, async () => {
  const cluster = await ns.createCluster("apart");
  const first = await cluster.pods();

  await ns.patch("pods", nameOf(first[0]), { metadata: { annotations: { "etcd.database.coreos.com/replace": "" } } });
  const second = await cluster.settled({ each: noneOf([first[0]]) });
  await cluster.patch({ tuning: { logLevel: "warn" } });
  const third = await cluster.settled({ each: noneOf(second) });

  expect([first, second, third].map((pods) => new Set(nodesOf(pods)).size)).toEqual([3, 3, 3]);
});
