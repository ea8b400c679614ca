import { expect, test } from "vitest";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";
import { sourceEndpoints, startSource } from "../simulation/source.ts";

async function joined(size, version = "3.5.40", spec = {}) {
  const simulation = new Simulation(randomFrom(1), { size: 3, import: { endpoints: sourceEndpoints(size) }, ...spec });
  simulation.source = startSource(simulation, size, version);
  await run(simulation);
  return simulation;
}

async function run(simulation) {
  for (let round = 0; round < 80; round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
  }
}

const newVoters = ({ etcd, live }) => etcd.voters(live).filter(({ name }) => name.startsWith("db-")).length;

test.for([
  [1, 0],
  [2, 1],
  [3, 2],
  [5, 3],
])("a source of %i gets %i new voters before the cutover", async ([size, voters]) => {
  const simulation = await joined(size);
  expect([simulation.cluster.status.state, newVoters(simulation)]).toEqual(["AwaitingCutover", voters]);
});

test("when the source shrinks, a new member leaves to keep the old ones a majority", async () => {
  const simulation = await joined(3);
  simulation.live.members.splice(2, 1);
  await run(simulation);
  expect(newVoters(simulation)).toBe(1);
});

test.for([
  ["3.3.40", {}, "has no learners"],
  ["3.4.40", { version: "3.5.40" }, "set spec.version to 3.4.40"],
])("a source on %s with %j is refused before anything changes", async ([version, spec, cure]) => {
  const { cluster, live, api } = await joined(3, version, spec);
  expect(cluster.status.reason).toContain(cure);
  expect([live.members.length, api.list("pods"), cluster.metadata.finalizers]).toEqual([3, [], undefined]);
});

test("an old member that is removed out of turn is not named while scaling down to it would stop voters", async () => {
  const simulation = await joined(3);
  simulation.etcd.processes.delete(simulation.source[0]);
  simulation.api.patch("etcdclusters", "db", { spec: { import: { cutover: true } } });
  const namedAmongVoters = new Set();
  for (let round = 0; round < 80; round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
    const isNamed = JSON.stringify(simulation.cluster.status.conditions).match(/stop the old members[^"]*old-0/);
    if (isNamed) namedAmongVoters.add(simulation.live.members.some(({ name }) => name.startsWith("old-")));
  }
  expect([...namedAmongVoters]).toEqual([false]);
});

test("a source with a CORRUPT alarm is not copied", async () => {
  const simulation = new Simulation(randomFrom(1), {
    size: 1,
    import: { endpoints: sourceEndpoints(1), method: "Copy" },
  });
  startSource(simulation, 1, "3.5.40");
  simulation.live.alarms = [{ type: "Corrupt" }];
  await run(simulation);
  expect(simulation.cluster.status.reason).toContain("has the alarm CORRUPT");
});
