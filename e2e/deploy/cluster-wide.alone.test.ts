// This runs alone, because a cluster-wide operator sees the objects of every other scenario.
import { expect, test } from "vitest";
import { eventually, ownNamespace } from "../support/index.ts";

const clusterwide = { annotations: { "etcd.database.coreos.com/scope": "clusterwide" } };

test("a cluster-wide release keeps equal names apart, and says once why it skips a cluster", async () => {
  const [home, east, west] = await Promise.all([
    ownNamespace("home", { operator: { clusterWide: true } }),
    ownNamespace("east", { operator: false }),
    ownNamespace("west", { operator: false }),
  ]);
  const unmarked = await east.applyCluster("unmarked", { size: 1 });
  const [eastern, western] = await Promise.all(
    [east, west].map((ns) => ns.createCluster("twin", { size: 1 }, clusterwide)),
  );

  await eastern.write("side", "east");
  await western.write("side", "west");
  await eventually(async () => expect(await east.events("unmarked")).toHaveLength(1));
  await unmarked.patch({ size: 3 });
  await western.delete();
  await eventually(async () => (await western.pods()).length === 0);

  await eastern.settled();
  expect(await eastern.read("side")).toBe("east");
  expect(await unmarked.pods()).toEqual([]);
  const [event, ...moreEvents] = await east.events("unmarked");
  expect(event.message).toContain("add the annotation etcd.database.coreos.com/scope: clusterwide");
  expect(moreEvents).toEqual([]);
  const logged = (await home.operatorLog()).split("\n").filter((line) => line.includes("unmarked"));
  expect(logged).toEqual([expect.stringContaining("this operator is cluster-wide")]);
});
