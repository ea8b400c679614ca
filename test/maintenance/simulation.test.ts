// Mixes the simulation's faults with fragmentation and alarms. The etcd model, not the operator, says which member is
// blocked.
import assert from "node:assert/strict";
import { setImmediate as turn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { maintenanceJobsByTerm } from "../../src/controllers/cluster/execute/maintenance-jobs.ts";
import { freeSpaceOf } from "../../src/controllers/cluster/procedures/defragmentation/free-space.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { edit, faults, mend } from "../simulation/faults.ts";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";

const isDisruptive = ({ kind, reason, change, events = [] }) =>
  ["removeMember", "addMember", "promote", "defragment"].includes(kind) ||
  events.some((event) => ["Member Upgraded", "Member Restarted"].includes(event)) ||
  (kind === "delete" && ["Hibernating", "Restoring", "Recovering"].includes(reason)) ||
  change?.rebuild?.phase === "Seeding";
const faultNames = [
  "resize",
  "upgrade",
  "change resources",
  "hibernate",
  "pause",
  "mend",
  "restore",
  "delete a Pod",
  "kill etcd",
];

function restartOperator(simulation) {
  simulation.term?.abort();
  simulation.term = new AbortController();
  const connect = () => ({ ...simulation.etcd.admin((apply) => apply()), [Symbol.dispose]() {} });
  simulation.maintenanceJobs = maintenanceJobsByTerm({ connect, wake() {}, warn() {} })(simulation.term.signal);
}

function fragment(simulation) {
  for (const { disk } of simulation.etcd.processes) {
    disk.data.fragmentation = 2 ** 30;
    disk.freeSpace ??= simulation.random.chance(0.05) ? 0 : 2 ** 40;
  }
  if (simulation.live && simulation.random.chance(0.3)) simulation.live.alarms = [{ memberID: "a00", type: "Nospace" }];
}

async function round(simulation, withFaults, milliseconds = 1000) {
  const { etcd, steps, random } = simulation;
  const blocked = () => [...etcd.processes].filter(({ unblock }) => unblock);
  const [before, noted] = [blocked(), steps.length];
  await simulation.reconcile(withFaults);
  await turn();
  const step = steps.slice(noted).find(isDisruptive);
  assert.ok(
    !step || before.every(({ stopping }) => stopping()),
    `${step?.message} while ${before[0]?.name} is blocked`,
  );
  const isRestart = ({ reason, events }) => reason === "Defragmenting" && events?.includes("Member Restarted");
  if (steps.slice(noted).some(isRestart)) {
    const up = etcd.connected(simulation.live).filter(({ stopping }) => !stopping());
    assert.ok(up.length > 2 && up.length === simulation.live.members.length, "a member restarts while another is away");
    simulation.restarts++;
  }
  for (const process of blocked().filter((each) => !before.includes(each))) {
    const { cluster, member } = process.disk.data;
    const up = etcd.connected(cluster).filter(({ stopping, disk }) => !stopping() && !disk.data.member.learner);
    assert.equal(up.length, cluster.members.length, "a member is defragmented while another is away");
    assert.ok(up.length === 1 || cluster.leader !== member, "the leader is defragmented");
    assert.ok(!process.overfilled, "no harm: a member is defragmented on a full volume");
    simulation.called.push(process);
  }
  // A member that has died ends its call too.
  for (const process of simulation.called) if (!etcd.processes.has(process) || random.chance(0.15)) process.unblock?.();
  await turn();
  simulation.advance(withFaults ? 0.8 : 1, milliseconds);
}

async function history(seed, { version = "3.4.1", maxPause = "1s", sizes = [1, 2, 3, 3, 5] } = {}) {
  const random = randomFrom(seed);
  const maintenance = { defragmentation: { enabled: true, minInterval: "1s", maxPause } };
  const simulation = new Simulation(random, {
    size: random.pick(sizes),
    version,
    pod: { persistentVolumeClaimSpec: { resources: {} } },
    recovery: { replaceAfter: "1m" },
    maintenance,
  });
  simulation.called = [];
  simulation.restarts = 0;
  restartOperator(simulation);
  try {
    for (let rounds = 0; rounds < 25; rounds++) await round(simulation, false);
    for (let left = 4; left > 0; left--) {
      fragment(simulation);
      // Half of the faults wait for a member to be blocked or stopping.
      const aimed = random.chance(0.5);
      for (let rounds = aimed ? 30 : random.pick([1, 2, 3, 5, 12]); rounds > 0; rounds--) {
        await round(simulation, true);
        if (aimed && [...simulation.etcd.processes].some(({ unblock, stopping }) => unblock ?? stopping())) break;
      }
      if (random.chance(0.5)) restartOperator(simulation);
      const fault = random.pick(faultNames);
      simulation.log.push(`${fault}: ${faults[fault](simulation)}`);
      // Mending removes these settings.
      if (fault === "mend") edit(simulation, { maintenance });
      for (let rounds = 0; rounds < 3; rounds++) await round(simulation, true);
    }
    mend(simulation);
    edit(simulation, { maintenance });
    for (const disk of simulation.nodes.disks.values()) disk.freeSpace = 2 ** 40;
    const isDone = ({ status }) =>
      status.conditions.some(({ reason }) => reason === "Settled") && !simulation.live.alarms?.length;
    for (let rounds = 0; rounds < 2 || !isDone(simulation.cluster); rounds++) {
      assert.ok(rounds < 400, "the cluster did not settle");
      await round(simulation, false, 3000);
    }
    const annotated = simulation.api
      .list("pods")
      .filter(({ metadata }) => metadata.annotations?.[annotationKeys.defragment]);
    assert.equal(annotated.length, 0, "a member would defragment at its next start");
    return { online: simulation.called.length, restarts: simulation.restarts };
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}\n${simulation.log.slice(-40).join("\n")}`;
    throw error;
  }
}

vi.mock("../../src/controllers/cluster/procedures/defragmentation/free-space.ts", { spy: true });

test("the simulation notices when safety rule 12 is broken on purpose", { timeout: 300_000 }, async () => {
  vi.mocked(freeSpaceOf).mockReturnValue(undefined);
  onTestFinished(() => vi.mocked(freeSpaceOf).mockRestore());
  const play = async () => {
    for (let seed = 1; seed <= 100; seed++) await history(seed);
  };

  await expect(play()).rejects.toThrow(/^seed \d+: no harm:/);
});

test("a defragmentation overlaps no other change, whenever the operator dies", { timeout: 300_000 }, async () => {
  let defragmentations = 0;
  const count = Number(process.env.HISTORIES ?? 25);
  for (let seed = 1; seed <= count; seed++) defragmentations += (await history(seed)).online;
  expect(defragmentations).toBeGreaterThan(2 * count);
});

test.each(["3.4.1", "3.5.41"])(
  "a restart to defragment etcd %s overlaps no other change",
  { timeout: 300_000 },
  async (version) => {
    let restarts = 0;
    const count = Number(process.env.HISTORIES ?? 10);
    for (let seed = 1; seed <= count; seed++)
      restarts += (await history(seed, { version, maxPause: "0s", sizes: [3, 3, 5] })).restarts;
    expect(restarts).toBeGreaterThan(count / 2);
  },
);
