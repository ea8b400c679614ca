// Helpers for tests that take a simulation through chosen events instead of random ones.
import { faults } from "./faults.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";

export const onClaims = { size: 3, version: "3.5.40", pod: { persistentVolumeClaimSpec: { resources: {} } } };

/** Runs for 30 simulated seconds, or until `until` holds. */
export async function run(simulation, until = () => false) {
  for (let round = 0; round < 60 && !until(); round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
  }
}

export async function backedUpCluster(spec = onClaims, prepare?) {
  const simulation = new Simulation(randomFrom(1), spec);
  prepare?.(simulation);
  await run(simulation);
  faults["take a backup"](simulation);
  await run(simulation);
  return simulation;
}

export const phaseIs = (simulation, phase) => () => simulation.cluster.status.rebuild?.phase === phase;
