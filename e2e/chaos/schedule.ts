// Generates rounds from a random seed. The same seed gives the same faults, edits, delays and choice of targets.
import { type Random, randomFrom } from "../../test/simulation/random.ts";
import { faults } from "./faults.ts";

export interface ScheduledFault {
  fault: string;
  /** The fault is injected `at` seconds into the round, and lasts for `seconds`. */
  at: number;
  seconds: number;
}

export interface Round {
  edit: { cluster: "stored" | "bare" } & ({ size: number } | { change: "version" | "TLS" });
  /** The seconds between the edit and the first fault, so that faults meet every stage of a long change. */
  lead: number;
  faults: ScheduledFault[];
  /** Picks the targets. */
  random: Random;
}

function chooseFaults(random: Random): ScheduledFault[] {
  const byGroup = new Map<string, ScheduledFault>();
  const wanted = random.pick([2, 3, 4, 4, 5]);
  while (byGroup.size < wanted) {
    const [fault, { group }] = random.pick(Object.entries(faults));
    byGroup.set(group, { fault, at: random.pick([0, 0.3, 1, 2, 4, 7]), seconds: random.pick([1, 3, 6, 12, 25]) });
  }
  return [...byGroup.values()].toSorted((a, b) => a.at - b.at);
}

/** Sizes stay at 3 or more, so that losing one member's data never loses a majority's. */
export function* schedule(seed: number, changesTls: boolean): Generator<Round, never> {
  const random = randomFrom(seed);
  for (let round = 1; ; round++) {
    const cluster = random.pick(["stored", "bare"] as const);
    const quick = random.pick([{ size: 3 }, { size: random.pick([4, 5]) }, { change: "version" as const }]);
    const isLong = changesTls && round % 6 === 0;
    yield {
      edit: { cluster, ...(isLong ? { change: "TLS" } : quick) },
      lead: isLong ? random.pick([0, 10, 20, 40]) : 0,
      faults: chooseFaults(random),
      random: randomFrom(seed * 1000 + round),
    };
  }
}
