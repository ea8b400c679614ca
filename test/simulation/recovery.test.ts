// A recovery takes the newest copy, and a rebuild that is interrupted leaves a cluster with its data.
import { expect, test } from "vitest";
import { createBackup, savedByHand } from "./bucket.ts";
import { backedUpCluster, onClaims, phaseIs, run } from "./directed.ts";
import { deleteWithClaim, edit, faults } from "./faults.ts";
import { lifecycleMoves } from "./lifecycle.ts";
import { missingVersion } from "./nodes.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";
import { followAdvice } from "./advice.ts";

function destroy({ api }, names) {
  for (const name of names) for (const plural of ["persistentvolumeclaims", "pods"]) api.delete(plural, name);
}

const namesOf = ({ cluster }) => cluster.status.roster.map(({ name }) => name);

test.each([
  ["answers", undefined, false],
  ["answers", { policy: "FromBackup", backupName: "stream" }, false],
  ["must be read from its file", undefined, true],
])("a stale survivor that %s loses to the backup under %j", async (_, recovery, isRestarted) => {
  const simulation = await backedUpCluster({ ...onClaims, recovery });
  createBackup(simulation, "stream", { continuous: true });
  const { api, nodes, cluster } = simulation;
  const stale = cluster.status.roster.find(({ name }) => name !== cluster.status.leader);
  const others = namesOf(simulation).filter((name) => name !== stale.name);
  edit(simulation, { paused: true });
  nodes.states[stale.node] = "cutOff";
  await run(simulation);
  destroy(simulation, others);
  await run(simulation);
  nodes.states[stale.node] = "up";
  if (isRestarted) api.delete("pods", stale.name);
  const acknowledged = [...simulation.live.writes];

  edit(simulation, { paused: null });
  for (let times = 0; times < 3; times++) await run(simulation);

  expect(simulation.served).toHaveLength(2);
  expect(simulation.live.writes.slice(0, acknowledged.length)).toEqual(acknowledged);
  expect(simulation.cluster.status.rebuilds).toMatchObject([
    { backup: "stream", sourceRevision: acknowledged.length + 1, passedOver: expect.stringContaining(stale.name) },
  ]);
});

/** Deletes the EtcdCluster as the garbage collector does, and applies its manifest again. */
function applyAgain(simulation) {
  const { api, cluster } = simulation;
  api.remove("etcdclusters", "db");
  for (const plural of ["pods", "persistentvolumeclaims", "services", "secrets", "poddisruptionbudgets"]) {
    for (const { metadata } of api.list(plural))
      if (metadata.ownerReferences?.some(({ uid }) => uid === cluster.metadata.uid))
        api.delete(plural, metadata.name, 1);
  }
  api.create("etcdclusters", { metadata: { name: "db" }, spec: cluster.spec });
}

test("with retainClaims, a cluster that is deleted after any step of a restore comes back with its data", async () => {
  const outcomes = new Set();
  for (let passes = 0, isOver = false; !isOver; passes++) {
    const simulation = await backedUpCluster({ ...onClaims, retainClaims: true });
    faults.restore(simulation);
    await run(simulation, phaseIs(simulation, "Stopping"));
    let left = passes;
    await run(simulation, () => left-- === 0);
    const phase = simulation.cluster.status.rebuild?.phase;
    isOver = !phase;

    applyAgain(simulation);
    for (let times = 0; times < 2; times++) await run(simulation);

    const { state, readyMembers } = simulation.cluster.status;
    const outcome = state === "Settled" && readyMembers === 3 ? simulation.live.origin : state;
    expect(simulation.live.writes.slice(0, simulation.backup.length)).toEqual(simulation.backup);
    outcomes.add(`${phase ?? "ended"}: ${outcome === "empty" ? "old data" : outcome}`);
  }
  expect([...outcomes]).toEqual([
    "Stopping: old data",
    "Stopping: AmbiguousClaims",
    "Stopping: snapshot",
    "Opening: snapshot",
    "ended: snapshot",
  ]);
});

test("a cluster that finds only retired PVCs does not start empty", async () => {
  const simulation = await backedUpCluster({ ...onClaims, retainClaims: true });
  faults.restore(simulation);
  await run(simulation);
  destroy(simulation, namesOf(simulation));

  applyAgain(simulation);
  await run(simulation);

  expect(simulation.cluster.status.state).toBe("WaitingForClaims");
  expect(simulation.api.list("pods")).toEqual([]);
});

test("a restore whose members are lost before they serve fails when the cluster goes back to its retired PVCs", async () => {
  const simulation = await backedUpCluster();
  const { api } = simulation;
  const { lineage } = simulation.cluster.status;
  faults.restore(simulation);
  await run(simulation, phaseIs(simulation, "Opening"));
  const [before, seeds] = [[...simulation.live.writes], namesOf(simulation)];
  for (const name of seeds.slice(1))
    simulation.nodes.stop(simulation.nodes.sandboxes.get(api.get("pods", name).metadata.uid), 137);
  destroy(simulation, seeds.slice(1));
  await run(simulation, phaseIs(simulation, undefined));
  expect(simulation.cluster.status.rebuilds).toMatchObject([{ lostQuorum: true }]);
  destroy(simulation, seeds);
  for (let times = 0; times < 6; times++) {
    await run(simulation);
    followAdvice(simulation);
  }

  expect(simulation.cluster.status).toMatchObject({ state: "Settled", lineage });
  expect(simulation.cluster.status.rebuilds[0]).toMatchObject({ rewound: true });
  expect(simulation.live.writes.slice(0, before.length)).toEqual(before);
  expect(api.list("etcdrestores")[0].status.phase).toBe("Failed");
});

const claimNames = ({ api }) => api.list("persistentvolumeclaims").map(({ metadata }) => metadata.name);

test.for([1, 3])(
  "a cluster of %i that starts from a snapshot keeps the PVCs that it was restored onto",
  async (size) => {
    const simulation = new Simulation(randomFrom(1), { ...onClaims, size, bootstrap: savedByHand });
    await run(simulation, () => simulation.cluster.status?.rebuild?.phase === "Stopping");
    const restoredOnto = claimNames(simulation);
    await run(simulation);

    expect(simulation.cluster.status.state).toBe("Settled");
    expect(claimNames(simulation).slice(0, restoredOnto.length)).toEqual(restoredOnto);
  },
);

test.for([{}, onClaims])(
  "a recovery goes on if the status is lost once the survivor has stopped (%j)",
  async (spec) => {
    const simulation = await backedUpCluster({ size: 3, version: "3.5.40", pod: {}, ...spec });
    for (const { metadata } of simulation.api.list("pods").slice(1)) deleteWithClaim(simulation, metadata.name);
    await run(simulation, () => simulation.steps.some(({ message }) => message.startsWith("stop the old members")));
    const written = simulation.clients.owed.at(-1);
    simulation.advance(1, 500);
    lifecycleMoves["lose the status"](simulation);
    for (let times = 0; times < 4; times++) {
      await run(simulation);
      followAdvice(simulation);
    }

    expect(simulation.cluster.status.state).toBe("Settled");
    expect(simulation.live.writes).toContain(written);
  },
);

test("a restarted learner with the only copy is offered for a recovery, and the cluster is not called empty", async () => {
  const simulation = await backedUpCluster({ ...onClaims, size: 1 });
  edit(simulation, { size: 2 });
  const learner = () => simulation.cluster.status.roster.find(({ role, version }) => role === "learner" && version);
  await run(simulation, () => simulation.etcd.processes.size === 2);
  edit(simulation, { paused: true });
  await run(simulation, learner);
  const [voter] = simulation.cluster.status.roster.filter(({ role }) => role === "voter");
  const [written] = simulation.clients.owed.slice(-1);
  deleteWithClaim(simulation, voter.name);
  simulation.api.remove("pods", learner().name);
  edit(simulation, { paused: null });
  await run(simulation);
  expect(simulation.cluster.status.reason).toContain("only the learner");

  followAdvice(simulation);
  await run(simulation);
  expect([simulation.served.length, simulation.live.writes.includes(written)]).toEqual([2, true]);
});

test("an only member that cannot be scheduled gets the corrected spec before it moves to an emptyDir", async () => {
  const simulation = await backedUpCluster({ ...onClaims, size: 1 });
  faults["select no node"](simulation);
  await run(simulation);
  edit(simulation, { pod: { nodeSelector: null, persistentVolumeClaimSpec: null, emptyDir: {} } });
  await run(simulation);
  await run(simulation);

  expect([simulation.cluster.status.state, claimNames(simulation), simulation.served.length]).toEqual([
    "Settled",
    [],
    1,
  ]);
});

test.for([3, 1])(
  "a recovery with %i seeds that fails after its survivor is lost keeps the last copy",
  async (count) => {
    const version = count === 1 ? "3.4.40" : "3.5.40";
    const simulation = await backedUpCluster({ ...onClaims, version });
    const { nodes } = simulation;
    const [survivor, ...others] = namesOf(simulation);
    const acknowledged = [...simulation.live.writes];
    destroy(simulation, others);
    edit(simulation, { version: version.replace("40", missingVersion) });
    const restored = () => [...nodes.sandboxes.values()].filter((sandbox) => sandbox.restored);
    await run(simulation, () => restored().length === count);
    destroy(simulation, [survivor]);
    simulation.now += 11 * 60_000;
    await run(simulation);
    edit(simulation, { version });
    for (let times = 0; times < 8; times++) {
      await run(simulation);
      followAdvice(simulation);
    }

    expect(simulation.cluster.status.rebuilds.some(({ failure }) => failure)).toBe(true);
    expect(simulation.cluster.status.state).toBe("Settled");
    expect(simulation.live.writes.slice(0, acknowledged.length)).toEqual(acknowledged);
  },
);

test("a recovery without PVCs that fails after its survivor is lost keeps a seed until a person deletes it", async () => {
  const simulation = await backedUpCluster({ size: 3, version: "3.5.40" });
  const [survivor, ...others] = namesOf(simulation);
  destroy(simulation, others);
  edit(simulation, { version: `3.5.${missingVersion}` });
  const restored = () => [...simulation.nodes.sandboxes.values()].filter((sandbox) => sandbox.restored);
  await run(simulation, () => restored().length === 3);
  destroy(simulation, [survivor]);
  simulation.now += 11 * 60_000;
  await run(simulation);

  expect(simulation.cluster.status.reason).toMatch(/has the last copy of the data in \/var\/etcd\/data/);
  expect(restored()).toHaveLength(3);
  for (let left = 3; left > 0; left--) {
    expect(followAdvice(simulation)).toBe("rescue the last copy");
    await run(simulation);
  }
  expect(simulation.cluster.status.reason).not.toMatch(/last copy/);
});
