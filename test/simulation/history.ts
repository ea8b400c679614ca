// One seeded history: faults at random, then none, and then the cluster must converge.
import assert from "node:assert/strict";
import { annotationOf } from "../../src/resources/cluster/annotations.ts";
import { createBackup } from "./bucket.ts";
import { changes, faults, followAdvice, mend } from "./faults.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";
import { importFaults, isMember, sharedFaults, sourceEndpoints, startSource } from "./source.ts";
import { provideCertificates } from "./tls.ts";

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

const formedCluster = ({ cluster }, all) => all.find(({ id }) => annotationOf(cluster, "formed") === `db/${id}`);

/** Otherwise, only once a majority's data is gone may the operator leave the cluster to a person. */
function needsPerson(simulation) {
  if (!simulation.live && conditionOf(simulation, "Degraded").reason === "FoundersLost") return true;
  const all = [...simulation.etcd.clusters.values()];
  // The seeds may have been lost after they became the members, and before any client reached them.
  const formed = formedCluster(simulation, all);
  const lost = [simulation.live ?? all.at(-1), !simulation.served.includes(formed) && formed].some(
    (cluster) => cluster && simulation.soundVoters(cluster) <= simulation.etcd.voters(cluster).length / 2,
  );
  // An import that has lost its own members and its status cannot tell that the source's members were removed.
  const { status, reason } = conditionOf(simulation, "Available");
  const saysSo = status === "False" || (status === "Unknown" && reason === "SourceUnreachable");
  return lost && saysSo && conditionOf(simulation, "Degraded").status === "True";
}

function injectFault(simulation, name) {
  const subject = (faults[name] ?? importFaults[name] ?? changes[name])(simulation);
  if (subject) simulation.log.push(`${name}${subject === true ? "" : `: ${subject}`}`);
}

async function runFor(simulation, choicesOfRounds) {
  for (let rounds = simulation.random.pick(choicesOfRounds); rounds > 0; rounds--) {
    await simulation.reconcile(true);
    simulation.advance(0.6, 500);
  }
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
  await runFor(simulation, [1, 3, 6, 12, 20]);
}

async function play(simulation) {
  const { random } = simulation;
  for (let left = random.pick([1, 2, 4, 8]); left > 0; left--) {
    await runFor(simulation, [0, 1, 3, 8, 25]);
    if (random.chance(0.1)) await restoreUntil(simulation, random.pick(["Seeding", "Stopping", "Opening"]));
    if (random.chance(0.15)) await changeVersion(simulation);
    for (let atOnce = random.pick([1, 1, 1, 2]); atOnce > 0; atOnce--)
      injectFault(simulation, random.pick(Object.keys(faults)));
    if (simulation.cluster.status?.rebuild && random.chance(0.3))
      injectFault(simulation, "delete the EtcdRestores and the seeds");
  }
  await runFor(simulation, [0, 5, 25]);
  return converge(simulation, hasSettled);
}

/** Changes of TLS, storage and Pod settings, which are reverted half-way or meet a fault. */
async function playChanges(simulation) {
  const { random } = simulation;
  await provideCertificates(simulation);
  for (let left = random.pick([1, 2, 4]); left > 0; left--) {
    await runFor(simulation, [3, 12, 25, 50]);
    injectFault(simulation, random.chance(0.5) ? "change TLS" : random.pick(Object.keys(changes)));
    await runFor(simulation, [1, 8, 25, 50]);
    if (random.chance(0.6)) injectFault(simulation, random.pick(Object.keys(faults)));
  }
  return converge(simulation, () => hasSettled(simulation) && !simulation.cluster.status.tlsChange);
}

const isDeleted = ({ cluster: { metadata } }) => metadata.deletionTimestamp && !metadata.finalizers?.length;

/** The import ends in the same etcd cluster, with either the new members alone or the old members alone. */
async function playImport(simulation) {
  const { random, etcd, source, live } = simulation;
  const choices = [...sharedFaults, ...Object.keys(importFaults), ...Object.keys(importFaults)];
  for (let left = random.pick([2, 4, 8, 12]); left > 0 && !isDeleted(simulation); left--) {
    await runFor(simulation, [0, 1, 3, 8, 25]);
    injectFault(simulation, random.pick(choices));
  }
  for (const member of source) if (isMember(member)) etcd.processes.add(member);
  if (simulation.cluster.metadata.deletionTimestamp) {
    const outcome = await converge(simulation, isDeleted);
    if (simulation.steps.some(({ events }) => events?.includes("BackOutFailed"))) return "left to a person";
    if (outcome === "settled")
      assert.deepEqual(
        live.members.map(({ name }) => name),
        source.map(({ name }) => name),
        "source: a new member stayed",
      );
    return outcome;
  }
  injectFault(simulation, "cut over");
  return converge(simulation, () => {
    // A person stops the old members that have been removed, or that the status names.
    const isNamed = simulation.cluster.status?.state === "MemberReturned";
    for (const member of source)
      if (!isMember(member) || (isNamed && simulation.cluster.status.reason.includes(member.name)))
        etcd.processes.delete(member);
    return hasSettled(simulation);
  });
}

async function converge(simulation, isDone) {
  simulation.log.push(`mend ${mend(simulation)}`);
  for (let round = 0, idle = 0; round < 800 && idle < 12; round++) {
    const version = simulation.api.version;
    await simulation.reconcile(false);
    simulation.advance(1, idle > 2 ? 120_000 : 500);
    if (isDone(simulation)) return "settled";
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
  const sourceSize = seed % 8 === 0 && spec.version !== "3.3.40" && random.pick([1, 2, 3, 3, 5]);
  if (sourceSize) spec.import = { endpoints: sourceEndpoints(sourceSize) };
  const simulation = new Simulation(random, spec);
  if (seed % 4 === 1) createBackup(simulation, "stream", { continuous: true });
  if (sourceSize) simulation.source = startSource(simulation, sourceSize, spec.version);
  try {
    return await (sourceSize ? playImport : seed % 32 === 4 ? playChanges : play)(simulation);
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
