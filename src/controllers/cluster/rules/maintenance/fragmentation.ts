/** Decides whose turn it is to be defragmented. */
import { pastTime } from "../../../../api/clock.ts";
import { milliseconds } from "../../../../api/duration.ts";
import { timestamp } from "../../../../api/kind.ts";
import { maintenanceDefaults, type MaintenanceRecord } from "../../../../api/maintenance.ts";
import { alarmsOf, isAlarmed, minWasteOf } from "../../model/members.ts";
import type { Member, Observation } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { spaceOf } from "../common/database-size.ts";
import { suspectsOf } from "../common/member-health.ts";
import { isSettled } from "../common/progress.ts";
import { departures, isWell } from "../members/voters-to-stop.ts";
import { isOpen } from "./window.ts";

export const reason = "Defragmenting";

/** How long to leave off after a defragmentation that failed or did not help. */
const setback = milliseconds("24h");

export const amended = ({ stored }: Observation, change: MaintenanceRecord) => ({
  maintenance: { ...stored.maintenance, ...change },
});

export function isWasteful(observation: Observation, member: Member): boolean {
  const percent = observation.spec.maintenance?.defragmentation?.thresholdPercent;
  const { size, inUse = size } = spaceOf(observation, member);
  return (
    size - inUse >= Math.max(minWasteOf(observation), (size * (percent ?? maintenanceDefaults.thresholdPercent)) / 100)
  );
}

/** Every voter is well, none is about to stop, and none is half way in. Rewriting a suspect would spoil evidence. */
export const isCalm = (observation: Observation) =>
  observation.quorum !== undefined &&
  !observation.blockers.memberChanges &&
  observation.members.every((member) => (member.role === "voter" ? isWell(observation, member) : !member.listed)) &&
  departures(observation).length === 0 &&
  suspectsOf(observation).length === 0 &&
  !isAlarmed(observation, "Corrupt");

/** The turn is stored before anything is done, so that whoever takes over knows that the member may be blocked. */
export function giveTurn(observation: Observation, due: Member[], why: string, compactTo?: number): Step | undefined {
  const member = due.find(({ leader }) => !leader) ?? due[0];
  if (!member) return undefined;
  const defragmenting = { member: member.name, since: timestamp(observation.now), compactTo };
  const message = `prepare to defragment ${member.name}: ${why}`;
  return { kind: "record", change: amended(observation, { defragmenting }), reason, message };
}

/** Where it could make clients wait, a person must ask for it. */
function isWanted({ spec, voters }: Observation): boolean {
  const { enabled, window } = spec.maintenance?.defragmentation ?? {};
  // An old Pod cannot be taken out of the client Service, and its liveness probe kills a member that is slow.
  return enabled ?? (voters.every(({ pod }) => pod?.start) && (voters.length > 2 || window !== undefined));
}

export function reduceWaste(observation: Observation): Step | undefined {
  const { spec, stored, voters, maintenance, now } = observation;
  const policy = spec.maintenance?.defragmentation;
  if (!isWanted(observation)) return undefined;
  const wasteful = voters.filter((voter) => isWasteful(observation, voter));
  if (wasteful.length === 0 || maintenance?.crowded || maintenance?.hashing) return undefined;
  if (alarmsOf(observation, "Nospace")?.length !== 0 || !isSettled(observation) || !isCalm(observation))
    return undefined;
  if (policy?.window && !isOpen(policy.window, now)) return undefined;

  const interval = milliseconds(policy?.minInterval ?? maintenanceDefaults.minInterval);
  const recent = (stored.maintenance?.defragmented ?? []).filter(
    ({ time, outcome }) => now - pastTime(time, now) < Math.max(interval, outcome === "Done" ? 0 : setback),
  );
  // What failed on one member, such as a full disk, would fail on the next.
  if (recent.some(({ outcome }) => outcome === "Failed")) return undefined;
  const due = wasteful.filter(({ name }) => !recent.some(({ member }) => member === name));
  return giveTurn(observation, due, "its waste is past the threshold");
}
