// One seeded history: faults at random, then none, and then the cluster must converge.
import assert from "node:assert/strict";
import { faults, followAdvice, mend } from "./faults.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";

const conditionOf = ({ cluster }, type) => cluster.status?.conditions?.find((condition) => condition.type === type);

function hasSettled(simulation) {
  const { api, cluster, live, etcd } = simulation;
  const current = cluster.status?.observedGeneration === cluster.metadata.generation;
  const isRestoring = api
    .list("etcdrestores")
    .some(({ status }) => !["Succeeded", "Failed", "Refused"].includes(status?.phase));
  if (
    !current ||
    isRestoring ||
    cluster.status.rebuild ||
    conditionOf(simulation, "Progressing").reason !== "Settled" ||
    !live
  )
    return false;
  const running = etcd
    .connected(live)
    .filter(({ version, stopping }) => version === cluster.spec.version && !stopping());
  const counts = [etcd.voters(live), live.members, running, api.list("pods")].map(({ length }) => length);
  return counts.every((count) => count === cluster.spec.size);
}

/** Damage to the first member of a rollout looks like a bad change, and the operator stops there on purpose. */
function stoppedAtDamage(simulation) {
  const { reason, message } = conditionOf(simulation, "Degraded");
  return (
    reason === "EtcdCrashed" && /(bbolt|crc mismatch|cannot fetch cluster info).*the rollout has stopped/.test(message)
  );
}

/** The scheduler may bind two members' volumes on one node, and then required anti-affinity keeps one out. */
function volumesCollide({ api, cluster }) {
  const nodes = (cluster.status.roster ?? []).flatMap(
    ({ name }) => api.get("persistentvolumeclaims", name)?.status?.node ?? [],
  );
  return (
    cluster.spec.pod.antiAffinity && new Set(nodes).size < nodes.length && /anti-affinity/.test(cluster.status.reason)
  );
}

/** Otherwise, only once a majority's data is gone may the operator leave the cluster to a person. */
function needsPerson(simulation) {
  if (!simulation.live && conditionOf(simulation, "Degraded").reason === "FoundersLost") return true;
  const cluster = simulation.live ?? [...simulation.etcd.clusters.values()].at(-1);
  const lost = cluster && simulation.soundVoters(cluster) <= simulation.etcd.voters(cluster).length / 2;
  return (
    lost &&
    conditionOf(simulation, "Available").status === "False" &&
    conditionOf(simulation, "Degraded").status === "True"
  );
}

function injectFault(simulation, name) {
  const subject = faults[name](simulation);
  if (subject) simulation.log.push(`${name}${subject === true ? "" : `: ${subject}`}`);
}

/** Chance alone would seldom put a fault into the short phases of a restore. */
async function restoreUntil(simulation, phase) {
  injectFault(simulation, "restore");
  for (let rounds = 0; rounds < 40 && simulation.cluster.status?.rebuild?.phase !== phase; rounds++) {
    await simulation.reconcile(true);
    simulation.advance(0.6, 500);
  }
}

/** Nor would chance often put one into a change of version. */
async function changeVersion(simulation) {
  injectFault(simulation, simulation.random.pick(["upgrade", "downgrade"]));
  for (let rounds = simulation.random.pick([1, 3, 6, 12, 20]); rounds > 0; rounds--) {
    await simulation.reconcile(true);
    simulation.advance(0.6, 500);
  }
}

async function play(simulation) {
  const { random } = simulation;
  for (let left = random.pick([1, 2, 4, 8]); left > 0; left--) {
    for (let rounds = random.pick([0, 1, 3, 8, 25]); rounds > 0; rounds--) {
      await simulation.reconcile(true);
      simulation.advance(0.6, 500);
    }
    if (random.chance(0.1)) await restoreUntil(simulation, random.pick(["Seeding", "Stopping", "Opening"]));
    if (random.chance(0.15)) await changeVersion(simulation);
    for (let atOnce = random.pick([1, 1, 1, 2]); atOnce > 0; atOnce--)
      injectFault(simulation, random.pick(Object.keys(faults)));
    if (simulation.cluster.status?.rebuild && random.chance(0.3))
      injectFault(simulation, "delete the EtcdRestores and the seed");
  }
  for (let rounds = random.pick([0, 5, 25]); rounds > 0; rounds--) {
    await simulation.reconcile(true);
    simulation.advance(0.6, 500);
  }

  simulation.log.push(`mend ${mend(simulation)}`);
  for (let round = 0, idle = 0; round < 400 && idle < 12; round++) {
    const version = simulation.api.version;
    await simulation.reconcile(false);
    simulation.advance(1, idle > 2 ? 120_000 : 500);
    if (hasSettled(simulation)) return "settled";
    if (idle > 2) followAdvice(simulation);
    idle = simulation.log.length === simulation.noted && simulation.api.version - version <= 9 ? idle + 1 : 0;
    simulation.noted = simulation.log.length;
  }
  assert.ok(
    needsPerson(simulation) || stoppedAtDamage(simulation) || volumesCollide(simulation),
    "convergence: the cluster did not settle",
  );
  return "left to a person";
}

/** Resolves to how the history ended. A failure carries the whole story. */
export async function history(seed) {
  const random = randomFrom(seed);
  const pod = {
    persistentVolumeClaimSpec: random.pick([undefined, { resources: {} }]),
    antiAffinity: random.chance(0.2),
  };
  const spec = {
    size: random.pick([1, 2, 3, 3, 3, 5]),
    version: random.pick(["3.3.40", "3.4.40", "3.5.40", "3.6.40", "3.7.40"]),
    pod,
  };
  const simulation = new Simulation(random, spec);
  try {
    return await play(simulation);
  } catch (error) {
    const { conditions, roster, rebuild } = simulation.cluster.status ?? {};
    const story = [
      JSON.stringify(spec),
      ...simulation.log.slice(-150),
      JSON.stringify({ conditions, roster, rebuild }),
    ];
    error.message = `seed ${seed}: ${error.message}\n${story.join("\n")}`;
    throw error;
  }
}
