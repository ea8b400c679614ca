// One seeded history: moves at random, then none, and then the cluster must converge.
import { accessMoves } from "./access.ts";
import { followAdvice } from "./advice.ts";
import { createBackup } from "./bucket.ts";
import { converge } from "./convergence.ts";
import { changes, faults } from "./faults.ts";
import { followDeletions, lifecycleMoves } from "./lifecycle.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";
import { importFaults, sourceEndpoints, startSource, stopRemovedMembers, withPassword } from "./source.ts";
import { provideCertificates, tlsPolicies } from "./tls.ts";
import { moveTenants } from "./users.ts";

const moves = {
  ...faults,
  ...changes,
  ...accessMoves,
  ...importFaults,
  ...lifecycleMoves,
  "follow the advice": (simulation) => {
    const { status, metadata } = simulation.cluster;
    return status?.observedGeneration === metadata.generation && Boolean(followAdvice(simulation));
  },
};

/** Moves that begin something long, in the middle of which the other moves are to fall. */
const procedures = [
  "restore",
  "restore keys",
  "lose a majority",
  "upgrade",
  "downgrade",
  "resize",
  "change TLS",
  "hibernate",
  "cut over",
];

/** Some moves do their worst harm only after another: once it has ended, or within a few of its phases. */
const preludes = {
  "lose a majority": ["cut a node off", Infinity],
  "change root's password": ["turn authentication on", Infinity],
  "change the kind of token": ["turn authentication on", Infinity],
  "clean up after the import": ["cut over", Infinity],
  "delete the EtcdCluster": ["restore", 3],
  "lose the status": ["restore", 3],
};

function firstSpec(random, tokens) {
  const sometimes = (odds, value) => (random.chance(odds) ? value : undefined);
  const persistentVolumeClaimSpec = sometimes(0.65, { resources: {} });
  const policy = random.pick([undefined, undefined, "FromBackup", "Manual"]);
  return {
    size: random.pick([1, 1, 2, 3, 3, 3, 3, 5]),
    version: random.pick(["3.3.40", "3.4.40", "3.5.40", "3.5.40", "3.6.40", "3.6.40", "3.7.40"]),
    pod: { persistentVolumeClaimSpec, antiAffinity: random.chance(0.2) },
    retainClaims: persistentVolumeClaimSpec && sometimes(0.5, true),
    recovery: policy && { policy, backupName: policy === "FromBackup" ? "first" : undefined },
    TLS: sometimes(0.15, random.pick(Object.values(tlsPolicies))),
    auth: sometimes(0.2, { tokens }),
  };
}

async function begin(random, aside) {
  const spec = firstSpec(random, aside.chance(0.7) ? "JWT" : undefined);
  const sourceSize = random.chance(0.2) && random.pick([1, 2, 3, 3, 5]);
  const tokens =
    sourceSize && random.chance(0.3) && random.pick(spec.version === "3.3.40" ? ["Simple"] : ["Simple", "JWT"]);
  if (sourceSize) {
    const method = random.chance(0.3) ? "Copy" : undefined;
    spec.import = { endpoints: sourceEndpoints(sourceSize), method, credentialsSecret: tokens ? "old" : undefined };
  }
  if (spec.auth && (sourceSize || spec.version === "3.3.40")) spec.auth = {};
  if (aside.chance(0.1)) spec.service = { perMember: true };
  const simulation = new Simulation(random, spec);
  simulation.tenants = aside.chance(0.6) ? aside : undefined;
  simulation.log.push(JSON.stringify(simulation.cluster.spec));
  await provideCertificates(simulation);
  if (sourceSize) {
    simulation.source = startSource(simulation, sourceSize, spec.version);
    simulation.clients.useSource = true;
    if (tokens) withPassword(tokens)(simulation);
  }
  const backUp = (name) =>
    createBackup(simulation, name, { maxBackups: random.pick([2, 3]), continuous: random.chance(0.6) });
  if (spec.recovery?.backupName || random.chance(0.4)) backUp("first");
  if (random.chance(0.1)) backUp("second");
  return simulation;
}

async function round(simulation, hasFaults, milliseconds = 500) {
  followDeletions(simulation);
  if (hasFaults) moveTenants(simulation);
  await simulation.reconcile(hasFaults);
  const { spec, status, metadata } = simulation.cluster;
  if (status?.state === "Settled" && status.observedGeneration === metadata.generation) simulation.goodSpec = spec;
  stopRemovedMembers(simulation);
  simulation.advance(hasFaults ? 0.7 : 1, milliseconds);
}

const phaseOf = ({ api, cluster: { status } }) =>
  [status?.state, status?.rebuild?.phase, ...api.list("etcdrestores").map((restore) => restore.status?.phase)].join();

/** Counts phases and not rounds, so that a short phase is hit as often as a long one. It ends early at rest. */
async function runForPhases(simulation, phases) {
  const { random, steps } = simulation;
  for (let rounds = 0, idle = 0; phases > 0 && rounds < 60 && idle < 6; rounds++) {
    const [phase, taken] = [phaseOf(simulation), steps.length];
    await round(simulation, true);
    if (phaseOf(simulation) !== phase) phases--;
    idle = steps.length > taken ? 0 : idle + 1;
  }
  for (let rounds = random.pick([0, 0, 1, 2, 4]); rounds > 0; rounds--) await round(simulation, true);
}

/** Makes one of these moves that applies at the moment. */
async function move(simulation, names) {
  for (let tries = 0; tries < 5; tries++) {
    const name = simulation.random.pick(names);
    const [prelude, phases] = preludes[name] ?? [];
    if (prelude && simulation.random.chance(0.5) && (await move(simulation, [prelude])))
      await runForPhases(simulation, phases);
    const subject = moves[name](simulation);
    if (subject) return simulation.log.push(`${name}${subject === true ? "" : `: ${subject}`}`);
  }
  return undefined;
}

async function play(simulation) {
  const { random } = simulation;
  // Any moves can meet. But each history favours a few, because most faults take the same few moves more than once.
  const some = (count, names) => Array.from({ length: count }, () => random.pick(names));
  const favourites = [
    ...some(3, Object.keys(moves)),
    ...some(2, Object.keys(lifecycleMoves)),
    ...some(1, Object.keys(faults)),
  ];
  await runForPhases(simulation, random.pick([1, 3, Infinity, Infinity, Infinity, Infinity]));
  for (let left = random.pick([1, 2, 3, 5]); left > 0; left--) {
    if (random.chance(0.6)) {
      await move(simulation, procedures);
      await runForPhases(simulation, random.pick([0, 1, 2, 3, 4, 5, 6]));
    }
    for (let atOnce = random.pick([1, 1, 2, 3]); atOnce > 0; atOnce--)
      await move(simulation, random.chance(0.6) ? favourites : Object.keys(moves));
    await runForPhases(simulation, random.pick([0, 1, 2, 4, Infinity]));
  }
  return converge(simulation, (milliseconds) => round(simulation, false, milliseconds));
}

/** Resolves to the advice that a person had to follow. A failure carries the whole story. */
export async function history(seed) {
  const simulation = await begin(randomFrom(seed), randomFrom(-seed));
  try {
    return await play(simulation);
  } catch (error) {
    const { conditions, roster, rebuild, rebuilds } = simulation.cluster.status ?? {};
    const [pods, claims] = ["pods", "persistentvolumeclaims"].map((plural) =>
      simulation.api.list(plural).map(({ metadata }) => metadata.name),
    );
    const end = JSON.stringify({ spec: simulation.cluster.spec, conditions, roster, rebuild, rebuilds, pods, claims });
    error.message = [`seed ${seed}: ${error.message.split("\n")[0]}`, ...simulation.log, end].join("\n");
    throw error;
  }
}
