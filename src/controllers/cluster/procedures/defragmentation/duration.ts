/** Estimates how long a defragmentation blocks a member, and whether its clients must therefore be moved away first. */
import { maintenanceDefaults } from "../../../../api/maintenance.ts";
import { milliseconds } from "../../../../api/units.ts";
import { MiB } from "../../../../resources/cluster/default-quota.ts";
import { isAlarmed } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { spaceOf } from "../../rules/common/database-size.ts";

/** In bytes a second. A faster measurement is not relied on, because the disk may be busier next time. */
const usualCopyRate = 50 * MiB;

/** Below this size, the time goes into opening and syncing files, and says little about the rate. */
const leastCopy = 16 * MiB;

/** etcd copies the part of the file that is in use. */
export function bytesToCopy(state: ClusterState, member: Member): number {
  const { size, inUse = size } = spaceOf(state, member);
  return inUse;
}

/** The rate of a defragmentation that has just taken this many milliseconds. */
export const copyRateOf = (state: ClusterState, member: Member, took: number) =>
  Math.ceil(Math.min((1000 * Math.max(bytesToCopy(state, member), leastCopy)) / took, usualCopyRate));

/**
 * With fewer than three voters, clients have no other member that could serve them. With a full database, their writes
 * fail already, and restarts would prolong that. A Pod of the CoreOS operator never restarts its container.
 */
export function needsRestart(state: ClusterState, member: Member): boolean {
  const { spec, stored, voters } = state;
  if (voters.length < 3 || isAlarmed(state, "Nospace") || !member.pod?.start) return false;
  const expected = (1000 * bytesToCopy(state, member)) / (stored.maintenance?.copyRate ?? usualCopyRate);
  return expected > milliseconds(spec.maintenance?.defragmentation?.maxPause ?? maintenanceDefaults.maxPause);
}
