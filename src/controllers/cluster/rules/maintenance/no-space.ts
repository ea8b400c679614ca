/** Cures a NOSPACE alarm: one round of compacting and defragmenting, and another only if it could end differently. */
import { pastTime } from "../../../../api/clock.ts";
import type { MaintenanceRecord } from "../../../../api/maintenance.ts";
import type { Why } from "../../../../api/reasons.ts";
import { alarmsOf } from "../../model/members.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, stuck, wait } from "../../model/steps.ts";
import { compacts, fits, spaceOf } from "../common/database-size.ts";
import { amended, giveTurn, isCalm } from "./fragmentation.ts";
import { noSpaceTrouble } from "./problems.ts";

type Round = NonNullable<MaintenanceRecord["reclaiming"]>;

const reason = "Reclaiming";
const firstPause = 15_000;
const longestPause = 600_000;

/** Under the alarm only deletions make new revisions. */
const compactableTo = ({ voters, quorum }: Observation) =>
  voters.every(compacts) ? quorum?.answer?.revision : undefined;

function couldShrinkToFit(observation: Observation, member: Member): boolean {
  const { size, inUse = size, quota } = spaceOf(observation, member);
  // Even a fresh file has a few free pages, and they must not start round after round.
  return fits(size, quota) || (fits(inUse, quota) && inUse < 0.95 * size);
}

const mayHelpAgain = (observation: Observation, { compactTo = 0 }: Round, { reason: trouble }: Why) =>
  trouble === "DefragmentationFailed" ||
  (compactableTo(observation) ?? 0) > compactTo ||
  observation.voters.every((voter) => couldShrinkToFit(observation, voter));

/** Leases that expire one by one, or a client that fills the space at once, must not keep members blocked. */
function pauseLeft({ stored, now }: Observation): number {
  const { defragmented = [], reclaiming } = stored.maintenance ?? {};
  const last = Math.max(0, ...defragmented.map(({ time }) => pastTime(time, now)));
  return last + Math.min(firstPause * 2 ** (reclaiming?.round ?? 0), longestPause) - now;
}

function nextRound(observation: Observation, last: Round | undefined, trouble: Why | undefined): Decision {
  const pause = pauseLeft(observation);
  if (trouble && last && (pause > 0 || !mayHelpAgain(observation, last, trouble))) {
    return stuck(trouble.reason, trouble.message, pause > 0 ? pause : undefined);
  }
  if (pause > 0) return wait(reason, "waiting a moment since the last defragmentation", pause);
  const reclaiming = {
    round: (last?.round ?? 0) + 1,
    pending: observation.voters.map(({ name }) => name),
    compactTo: compactableTo(observation),
  };
  const message = "reclaim space, as etcd has raised the NOSPACE alarm";
  return {
    kind: "record",
    change: amended(observation, { reclaiming }),
    reason,
    message,
    events: ["Reclaiming Space"],
  };
}

export function reclaim(observation: Observation): Decision | undefined {
  const { stored, quorum, voters } = observation;
  const round = stored.maintenance?.reclaiming;
  const alarms = alarmsOf(observation, "Nospace");
  const change = amended(observation, { reclaiming: undefined });
  if (!alarms || !quorum?.answer) return undefined;
  if (alarms.length === 0) return round && { kind: "record", change, reason, message: "note that the alarm is gone" };

  const trouble = noSpaceTrouble(observation);
  if (trouble?.reason === "RecoveryOff") return stuck(trouble.reason, trouble.message);
  if (!isCalm(observation)) return wait(reason, "space is reclaimed once every member is well", 1000);
  const pending = voters.filter(({ name }) => round?.pending.includes(name));
  const turn = giveTurn(observation, pending, "the database is full", round?.compactTo);
  if (turn) return turn;
  if (!round || trouble) return nextRound(observation, round, trouble);
  const message = "disarm the NOSPACE alarm";
  return { kind: "lift", at: quorum.answer.endpoint, alarms, change, reason, message, events: ["Alarm Disarmed"] };
}
