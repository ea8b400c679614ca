/** Warns well before the database is full. The figures are rounded, so that the status is seldom rewritten. */
import { conditionOf } from "../../../api/kind.ts";
import { cureOf, explained, type Explanation } from "../../../api/reasons.ts";
import { quantityOf } from "../../../api/units.ts";
import { growthOf } from "../../../resources/cluster/growth.ts";
import { isAlarmed } from "../model/members.ts";
import type { ClusterState } from "../model/state.ts";
import { useOf } from "../rules/common/database-size.ts";
import {
  compactionRange,
  backupFurthestBehind,
  isHistoryTooLong,
  needsCompaction,
} from "../rules/space/early-compaction.ts";
import { growthLimitOf } from "../rules/space/raise-quota.ts";

const spans: [hours: number, words: string][] = [
  [1, "an hour"],
  [6, "6 hours"],
  [24, "a day"],
  [168, "a week"],
];

function heldByBackup(state: ClusterState): Explanation | undefined {
  const [backup, { from, to }] = [backupFurthestBehind(state), compactionRange(state)];
  return backup && needsCompaction(state) && to > from && (backup.revision ?? 0) <= from
    ? explained("BackupBehind", `the database is about to fill, and its compaction waits for EtcdBackup ${backup.name}`)
    : undefined;
}

function compactedEarly(state: ClusterState, quota: number): Explanation | undefined {
  const problem = `the retention does not fit the quota of ${quantityOf(quota)}, so the history is compacted early`;
  return isHistoryTooLong(state) ? explained("RetentionTooLong", problem) : undefined;
}

export function lowSpace(state: ClusterState): Explanation | undefined {
  const { stored, record, now } = state;
  const use = useOf(state);
  if (!use || isAlarmed(state, "Nospace")) return undefined;
  const { inUse, quota } = use;
  const percent = Math.min(95, Math.floor((20 * inUse) / quota) * 5);
  const { hoursLeft = Infinity } = growthOf(record.sizeHistory, inUse, quota, now) ?? {};
  const [, left] = spans.find(([hours]) => hoursLeft <= hours) ?? [];
  const problem = `over ${percent}% of the quota of ${quantityOf(quota)} is in use${left ? `, and at this growth it is full within ${left}` : ""}`;
  const limit = growthLimitOf(state);
  const warning = (reason: "NearQuota" | "FillingUp") => {
    const cure = limit && limit.quota <= quota ? `to let it grow further, ${limit.cure}` : cureOf(reason);
    return { reason, message: `${problem}; ${cure}` };
  };
  const isNear = percent >= (conditionOf(stored, "LowSpace")?.reason === "NearQuota" ? 75 : 80);
  const near = isNear ? warning("NearQuota") : undefined;
  const filling = percent >= 50 && hoursLeft <= 24 ? warning("FillingUp") : undefined;
  return heldByBackup(state) ?? near ?? compactedEarly(state, quota) ?? filling;
}
