/** Decides when a member is fragmented enough to defragment, and which member goes next. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { isOpen, maintenanceDefaults } from "../../../../api/maintenance.ts";
import { milliseconds } from "../../../../api/units.ts";
import { heldBy } from "../../model/effects.ts";
import { alarmsOf, isAlarmed, minFragmentationOf } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { spaceOf } from "../../rules/common/database-size.ts";
import { suspectsOf } from "../../rules/common/member-health.ts";
import { maintenanceChange } from "../../rules/common/patches.ts";
import { isSettled } from "../../rules/common/progress.ts";
import { isWindowClosed } from "../../rules/edits/postpone.ts";
import { isServing, votersToStop } from "../../rules/members/voters-to-stop.ts";
import { isHistoryTooLong } from "../../rules/space/early-compaction.ts";
import { needsRestart } from "./duration.ts";

export const reason = "Defragmenting";

/** How long to wait after a defragmentation that failed or did not help. */
const pauseAfterFailure = milliseconds("24h");

export function isFragmented(state: ClusterState, member: Member): boolean {
  const percent = state.spec.maintenance?.defragmentation?.thresholdPercent;
  const { size, inUse = size } = spaceOf(state, member);
  return (
    size - inUse >=
    Math.max(minFragmentationOf(state), (size * (percent ?? maintenanceDefaults.thresholdPercent)) / 100)
  );
}

const returnsWithin = 5000;

/** A member that has just been defragmented is back in the client Service once its kubelet has seen the readiness gate. */
export function isServingOrReturning(state: ClusterState, member: Member): boolean {
  const last = state.stored.maintenance?.defragmented?.at(-1);
  const isRecent = last?.member === member.name && state.now - pastTime(last.time, state.now) < returnsWithin;
  return isServing(state, member) || Boolean(isRecent && member.healthy && member.pod?.serving);
}

/**
 * Every voter serves, none is about to stop, and no member is joining. None may be suspected of corruption either,
 * because defragmenting would overwrite the evidence.
 */
export const isStable = (state: ClusterState, serves = isServing) =>
  state.quorum !== undefined &&
  !heldBy(state, "stopVoters") &&
  state.members.every((member) => (member.role === "voter" ? serves(state, member) : !member.listed)) &&
  votersToStop(state).length === 0 &&
  suspectsOf(state).length === 0 &&
  !isAlarmed(state, "Corrupt");

/**
 * The choice is stored in the status first, so that an operator which takes over knows that the member may be blocked.
 */
export function startDefragmentation(
  state: ClusterState,
  due: Member[],
  why: string,
  compactTo?: number,
): Step | undefined {
  const member = due.find(({ leader }) => !leader) ?? due[0];
  if (!member) return undefined;
  const defragmenting = { member: member.name, since: timestamp(state.now), compactTo };
  const message = `prepare to defragment ${member.name}: ${why}`;
  return { kind: "record", change: maintenanceChange(state, { defragmenting }), reason, message };
}

/** Where defragmenting could make clients wait, it is off unless the spec asks for it. */
function isWanted({ spec, voters }: ClusterState): boolean {
  const { enabled, window } = spec.maintenance?.defragmentation ?? {};
  // A Pod of the CoreOS operator cannot be taken out of the client Service, and its liveness probe kills a slow member.
  return enabled ?? (voters.every(({ pod }) => pod?.start) && (voters.length > 2 || window !== undefined));
}

export function defragmentWhenDue(state: ClusterState): Step | undefined {
  const { spec, stored, voters, maintenance, now } = state;
  const policy = spec.maintenance?.defragmentation;
  // The space that an early compaction frees is about to be used again.
  if (!isWanted(state) || isHistoryTooLong(state)) return undefined;
  const fragmented = voters.filter((voter) => isFragmented(state, voter));
  if (fragmented.length === 0 || maintenance?.atCapacity || maintenance?.hashing) return undefined;
  if (alarmsOf(state, "Nospace")?.length !== 0 || !isSettled(state) || !isStable(state)) return undefined;
  if (policy?.window && !isOpen(policy.window, now)) return undefined;

  const interval = milliseconds(policy?.minInterval ?? maintenanceDefaults.minInterval);
  const recent = (stored.maintenance?.defragmented ?? []).filter(
    ({ time, outcome }) => now - pastTime(time, now) < Math.max(interval, outcome === "Done" ? 0 : pauseAfterFailure),
  );
  // What failed on one member, such as a full disk, would fail on the next.
  if (recent.some(({ outcome }) => outcome === "Failed")) return undefined;
  // A window for defragmentation takes the place of the one for restarts, as the two might never be open together.
  const mayRestart = policy?.window !== undefined || !isWindowClosed(state);
  const due = fragmented.filter(
    (voter) => !recent.some(({ member }) => member === voter.name) && (mayRestart || !needsRestart(state, voter)),
  );
  return startDefragmentation(state, due, "its fragmentation is above the threshold");
}
