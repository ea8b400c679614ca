/** Recovers from etcd's NOSPACE alarm by compacting and defragmenting. A round is repeated only if that could help. */
import { pastTime } from "../../../../api/kind.ts";
import type { MaintenanceRecord } from "../../../../api/maintenance.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { alarmsOf } from "../../model/members.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { type Decision, blocked, wait } from "../../model/steps.ts";
import { compactRevisionOf, compacts, fits, spaceOf } from "../../rules/common/database-size.ts";
import { maintenanceChange } from "../../rules/common/patches.ts";
import { isServingOrReturning, isStable, startDefragmentation } from "./fragmentation.ts";
import { isCureRollingOut, noSpaceTrouble } from "../../rules/maintenance/problems.ts";

type Round = NonNullable<MaintenanceRecord["reclaiming"]>;

const reason = "Reclaiming";
const firstPause = 15_000;
const longestPause = 600_000;

/** The revision to compact to, if every voter has compaction on. During the alarm, only deletions create revisions. */
const compactableTo = ({ voters, quorum }: ClusterState) =>
  voters.every(compacts) ? quorum?.answer?.revision : undefined;

function couldShrinkToFit(state: ClusterState, member: Member): boolean {
  const { size, inUse = size, quota } = spaceOf(state, member);
  // Even a freshly defragmented file has a few free pages, which must not trigger another round.
  return fits(size, quota) || (fits(inUse, quota) && inUse < 0.95 * size);
}

/** etcd counts what a person's compaction has freed only after further writes, and the alarm allows none. */
const mayHelpAgain = (state: ClusterState, { compactTo = 0, compacted = 0 }: Round, { reason: trouble }: Explanation) =>
  trouble === "DefragmentationFailed" ||
  (compactRevisionOf(state) ?? 0) > Math.max(compactTo, compacted) ||
  (compactableTo(state) ?? 0) > compactTo ||
  state.voters.every((voter) => couldShrinkToFit(state, voter));

/** Rounds back off, so that expiring leases or a client that refills the database cannot keep members blocked. */
function pauseLeft({ stored, now }: ClusterState): number {
  const { defragmented = [], reclaiming } = stored.maintenance ?? {};
  const last = Math.max(0, ...defragmented.map(({ time }) => pastTime(time, now)));
  return last + Math.min(firstPause * 2 ** (reclaiming?.round ?? 0), longestPause) - now;
}

function nextRound(state: ClusterState, last: Round | undefined, trouble: Explanation | undefined): Decision {
  const pause = pauseLeft(state);
  if (trouble && last && (pause > 0 || !mayHelpAgain(state, last, trouble))) {
    return blocked(trouble.reason, trouble.message, pause > 0 ? pause : undefined);
  }
  if (pause > 0) return wait(reason, "waiting a moment since the last defragmentation", pause);
  const reclaiming = {
    round: (last?.round ?? 0) + 1,
    pending: state.voters.map(({ name }) => name),
    compactTo: compactableTo(state),
    compacted: compactRevisionOf(state),
  };
  const message = "reclaim space, as etcd has raised the NOSPACE alarm";
  return {
    kind: "record",
    change: maintenanceChange(state, { reclaiming }),
    reason,
    message,
    events: ["Reclaiming Space"],
  };
}

export function recoverFromNoSpace(state: ClusterState): Decision | undefined {
  const { stored, quorum, voters } = state;
  const round = stored.maintenance?.reclaiming;
  const alarms = alarmsOf(state, "Nospace");
  const change = maintenanceChange(state, { reclaiming: undefined });
  if (!alarms || !quorum?.answer) return undefined;
  if (alarms.length === 0) return round && { kind: "record", change, reason, message: "note that the alarm is gone" };

  const trouble = noSpaceTrouble(state);
  if (trouble && isCureRollingOut(state)) return wait(reason, "space is reclaimed once the members are updated", 1000);
  if (trouble?.reason === "RecoveryOff") return blocked(trouble.reason, trouble.message);
  const pending = voters.filter(({ name }) => round?.pending.includes(name));
  if (!isStable(state, isServingOrReturning))
    return wait(reason, "space is reclaimed once every member is healthy", 1000);
  const defragmentation = startDefragmentation(state, pending, "the database is full", round?.compactTo);
  if (defragmentation) return defragmentation;
  if (!round || trouble) return nextRound(state, round, trouble);
  const message = "disarm the NOSPACE alarm";
  return {
    kind: "disarmAlarms",
    at: quorum.answer.endpoint,
    alarms,
    change,
    reason,
    message,
    events: ["Alarm Disarmed"],
  };
}
