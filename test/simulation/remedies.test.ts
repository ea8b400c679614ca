// Mixes the ailments that the operator cures by itself with each other, and with the other faults.
import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { converge } from "./convergence.ts";
import { revisionOf } from "./etcd-keys.ts";
import { bytesOf } from "./etcd.ts";
import { changes, faults } from "./faults.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";
import { provideCertificates } from "./tls.ts";

const MiB = 1024 ** 2;
const running = ({ etcd, live }) => [...etcd.processes].filter(({ disk }) => disk.data.cluster === live);

const onMember = (flag: string) => (simulation) => {
  const process = simulation.random.pick(running(simulation));
  return process && ((process.disk[flag] = true), process.name);
};

const ailments = {
  "slow a member down": onMember("isSlow"),
  "cut a member off from its peers": onMember("isCutOff"),
  // With two, a person would have to decide.
  "change a member's data": (simulation) =>
    !simulation.hasRotted && (simulation.hasRotted = onMember("isRotten")(simulation)),
  "write much history": ({ live }) => Boolean((live.bulk = { live: 0, each: MiB / 4 })),
  "store much data": ({ live }) => Boolean((live.bulk = { live: 50 * MiB, each: 0 })),
  "heal the network": ({ nodes }) => (nodes.disks.forEach((disk) => (disk.isCutOff = false)), true),
};

const others = [
  "resize",
  "upgrade",
  "change resources",
  "pause",
  "mend",
  "restore",
  "delete a Pod",
  "kill etcd",
  "bring a node back",
  "restart the operator",
  "wait ten minutes",
];
const moves = {
  ...Object.fromEntries(others.map((name) => [name, faults[name]])),
  "move the leader": changes["move the leader"],
  "change TLS": changes["change TLS"],
};

/** The model says what the probes and the hash checks would find. */
function standIn(simulation) {
  simulation.sizes = [];
  const vitalsOf = ({ name, disk }) => [name, { delays: { SlowCPU: disk.isSlow ? 200 : 0 } }];
  simulation.vitals = { of: () => ({ sizes: simulation.sizes, members: new Map(running(simulation).map(vitalsOf)) }) };
  function progress() {
    const { etcd, live } = simulation;
    const voters = running(simulation)
      .filter((process) => etcd.isQuorate(process) && !process.disk.data.member.learner)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const groups = [...Map.groupBy(voters, ({ disk }) => Boolean(disk.isRotten)).values()];
    const conditionsKey = [...voters.map(({ disk }) => disk.data.member.id), Boolean(live?.alarms?.length)].join();
    return { verdict: { conditionsKey, groups: groups.map((group) => group.map(({ name }) => name)) } };
  }
  simulation.maintenanceJobs = { progress };
}

async function round(simulation, hasFaults, milliseconds = 1000) {
  const { steps, api } = simulation;
  const noted = steps.length;
  await simulation.reconcile(hasFaults);
  for (const { id } of steps.slice(noted).filter(({ kind }) => kind === "moveLeader")) {
    const heir = running(simulation).find(({ disk }) => disk.data.member.id === id);
    const isMarked = api.get("pods", heir?.name)?.metadata.annotations["etcd.database.coreos.com/slow"];
    assert.ok(!isMarked, "no harm: leadership was handed to a slow member");
  }
  const { live, now, cluster } = simulation;
  if (live)
    simulation.sizes = [
      ...simulation.sizes.slice(-30),
      { time: now, revision: revisionOf(live), inUse: bytesOf(live) },
    ];
  if (cluster.status?.state === "Settled" && cluster.status.observedGeneration === cluster.metadata.generation)
    simulation.goodSpec = cluster.spec;
  simulation.advance(hasFaults ? 0.8 : 1, milliseconds);
}

async function runningCluster(random, size = 3, nodes = 5) {
  const pod = { persistentVolumeClaimSpec: { resources: { requests: { storage: "1Gi" } } } };
  const maintenance = { growth: { maxQuota: "256Mi" }, spread: { after: "10s" } };
  const simulation = new Simulation(random, { size, version: "3.5.40", quota: "64Mi", pod, maintenance });
  for (const node of Object.keys(simulation.nodes.states).slice(nodes)) simulation.nodes.states[node] = "off";
  standIn(simulation);
  await provideCertificates(simulation);
  for (let rounds = 0; rounds < 20; rounds++) await round(simulation, false);
  faults["take a backup"](simulation);
  return simulation;
}

const eventsOf = ({ steps }) => steps.flatMap(({ events = [] }) => events);

async function history(seed) {
  const random = randomFrom(seed);
  const simulation = await runningCluster(random, random.pick([3, 3, 3, 5]), random.pick([2, 5, 5]));
  try {
    for (let left = 6; left > 0; left--) {
      const from = left % 2 ? moves : ailments;
      const name = random.pick(Object.keys(from));
      simulation.log.push(`${name}: ${from[name](simulation)}`);
      for (let rounds = random.pick([1, 3, 5, 8, 15]); rounds > 0; rounds--) await round(simulation, true);
    }
    // A member whose data differs is not cured: only a replacement ends that.
    simulation.nodes.disks.forEach((disk) => Object.assign(disk, { isSlow: false, isCutOff: false }));
    for (const cluster of simulation.etcd.clusters.values()) cluster.bulk = undefined;
    await converge(simulation, (milliseconds) => round(simulation, false, milliseconds));
    return eventsOf(simulation);
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}\n${simulation.log.slice(-60).join("\n")}`;
    throw error;
  }
}

const count = Number(process.env.HISTORIES ?? 40);

test("every remedy keeps the safety rules, whatever else happens", { timeout: count * 10_000 }, async () => {
  const events = new Set();
  for (let seed = 1; seed <= count; seed++) for (const event of await history(seed)) events.add(event);

  expect([...events]).toEqual(
    expect.arrayContaining([
      "Slow Member Avoided",
      "Clients Disconnected",
      "Replacing Corrupt Member",
      "Evidence Kept",
      "Compacted Early",
      "Quota Raised",
      "Moving Member",
    ]),
  );
});

test("while a slow member is being restarted, a rollout waits", async () => {
  const simulation = await runningCluster(randomFrom(1));
  ailments["slow a member down"](simulation);
  for (let rounds = 0; rounds < 20 && !eventsOf(simulation).includes("Clients Disconnected"); rounds++)
    await round(simulation, false);
  faults["change resources"](simulation);
  const noted = simulation.steps.length;

  for (let passes = 0; passes < 3; passes++) await simulation.reconcile(false);

  expect(simulation.steps.slice(noted)).toEqual([]);
  expect(simulation.cluster.status.procedures).toContainEqual(expect.objectContaining({ waitsFor: "Disconnection" }));
});

test("history never fills the database, and members that share a node part once there is another", async () => {
  const simulation = await runningCluster(randomFrom(1), 3, 2);
  ailments["write much history"](simulation);
  simulation.live.bulk.each = MiB;
  const nodesInUse = () => new Set(simulation.api.list("pods").map(({ spec }) => spec.nodeName)).size;

  for (let rounds = 0; rounds < 200; rounds++) {
    if (rounds === 60) simulation.nodes.states.n3 = "up";
    await round(simulation, false);
    expect(bytesOf(simulation.live)).toBeLessThan(simulation.cluster.status.grownQuota ?? 64 * MiB);
  }

  expect(eventsOf(simulation)).toContain("Compacted Early");
  expect([nodesInUse(), simulation.api.list("pods").length]).toEqual([3, 3]);
});
