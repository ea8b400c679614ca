/** Judges from the last minute's writes how soon the database would fill. */
import type { Observation } from "../../model/observation.ts";
import type { SizeSample } from "../../model/vitals.ts";
import { compacts, headroomFor, useOf } from "../common/database-size.ts";

/** Time enough to compact twice, and for a continuous backup to report what it has stored. */
const horizon = 30_000;
/** In bytes a millisecond: writes of 3 MiB a second may begin at any moment, and must still be noticed in time. */
const suddenRate = (3 * 1024 ** 2) / 1000;

export function sizeSampleOf(observation: Observation): SizeSample | undefined {
  const [use, revision] = [useOf(observation), observation.quorum?.answer?.revision];
  return use && revision !== undefined ? { time: observation.now, revision, inUse: use.inUse } : undefined;
}

/** The bytes a millisecond that writes add. What compactions free meanwhile is not subtracted. */
function writeRateOf(observation: Observation): number {
  const present = sizeSampleOf(observation);
  const earlier = observation.vitals?.sizes.filter(({ time }) => observation.now - time >= 1000) ?? [];
  if (!present) return 0;
  let [added, fastest, next] = [0, 0, present];
  for (const sample of earlier.toReversed()) {
    added += Math.max(0, next.inUse - sample.inUse);
    fastest = Math.max(fastest, added / (present.time - sample.time));
    next = sample;
  }
  return fastest;
}

export const compactsEarly = ({ spec, voters }: Observation) =>
  spec.maintenance?.earlyCompaction?.enabled !== false && voters.every(compacts);

function roomOf(observation: Observation): number {
  const { inUse = 0, quota = Infinity } = useOf(observation) ?? {};
  return quota - headroomFor(quota) - inUse;
}

/** A burst into a database that is still mostly empty may well end in time. */
export function isAboutToFill(observation: Observation): boolean {
  const [use, rate] = [useOf(observation), writeRateOf(observation)];
  return use !== undefined && use.inUse > use.quota / 3 && rate > 0 && roomOf(observation) < rate * horizon;
}

/** How soon to look at the database again, if there is anything that the operator could do about its filling up. */
export function nextLookAtSize(observation: Observation): number | undefined {
  if (!useOf(observation) || !(compactsEarly(observation) || observation.spec.maintenance?.growth)) return undefined;
  const rate = writeRateOf(observation);
  return Math.max(roomOf(observation) / Math.max(4 * rate, suddenRate), rate > 0 ? 1000 : 10_000);
}
