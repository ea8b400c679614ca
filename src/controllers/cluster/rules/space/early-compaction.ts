/** Compacts before the retention has passed, because a shorter history is better than refused writes. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { alarmsOf } from "../../model/members.ts";
import type { KnownBackup, Observation } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { compactRevisionOf, useOf } from "../common/database-size.ts";
import { maintenanceChange } from "../common/patches.ts";
import { compactsEarly, isAboutToFill } from "./filling.ts";

const reason = "Compacting";

/** etcd takes a moment to count the space as free. */
const betweenCompactions = 5000;
/** Each compaction scans the whole database, and they queue up. Once two have freed nothing, the data is live. */
const afterFruitless = 60_000;
/** Early compactions come and go with the load, so they count as recent for this long. */
const recentFor = 3_600_000;
/** Watchers that reconnect, and lists that come in pages, need the last few seconds. */
const leastHistory = 5000;
/** A compaction that is followed by another this soon has freed too little. */
const tooSoon = 15_000;

const sinceLast = ({ stored, now }: Observation) => {
  const time = stored.maintenance?.compactedEarly?.time;
  return time ? now - pastTime(time, now) : Infinity;
};

const fruitlessOf = (state: ClusterState) =>
  sinceLast(state) < 2 * afterFruitless ? (state.stored.maintenance?.compactedEarly?.fruitless ?? 0) : 0;

/** Whether history has lately been what was about to fill the database. */
export function isHistoryTooLong({ stored, now }: Observation): boolean {
  const freedAt = stored.maintenance?.compactedEarly?.freedAt;
  return freedAt !== undefined && now - pastTime(freedAt, now) < recentFor;
}

export function noteFreedSpace(state: ClusterState): Step | undefined {
  const [last, use] = [state.stored.maintenance?.compactedEarly, useOf(state)];
  if (!last || !use || fruitlessOf(state) === 0 || use.inUse > last.inUse - use.quota / 20) return undefined;
  // What the recovery from an alarm frees may be keys that were deleted.
  const { reclaiming, defragmented = [] } = state.stored.maintenance ?? {};
  if (reclaiming || defragmented.some(({ time }) => time >= last.time)) return undefined;
  const change = maintenanceChange(state, { compactedEarly: { ...last, fruitless: 0, freedAt: timestamp(state.now) } });
  return { kind: "record", change, reason, message: "note that compacting has freed space", unreported: true };
}

/** Under the alarm, the recovery from it takes over. */
export const needsCompaction = (observation: Observation) =>
  compactsEarly(observation) && alarmsOf(observation, "Nospace")?.length === 0 && isAboutToFill(observation);

/** The continuous backup that has stored the least. */
export const backupFurthestBehind = ({ backups = [] }: Observation): KnownBackup | undefined =>
  backups
    .filter(({ continuous, suspended, revision }) => continuous && !suspended && revision !== undefined)
    .sort((a, b) => (a.revision ?? 0) - (b.revision ?? 0))[0];

/** The revision that is compacted already, and the one to compact to if no backup were behind. */
export function compactionRange(state: ClusterState): { from: number; to: number } {
  const { quorum, stored, vitals, now } = state;
  const present = quorum?.answer?.revision ?? 0;
  const own = stored.maintenance?.compactedEarly?.revision ?? 0;
  // A restore can take the revision back.
  const from = compactRevisionOf(state) ?? (own <= present ? own : 0);
  const furthest = Math.min(vitals?.sizes.findLast(({ time }) => now - time >= leastHistory)?.revision ?? 0, present);
  return { from, to: sinceLast(state) < tooSoon ? furthest : Math.min(furthest, Math.floor((from + present) / 2)) };
}

/** Drops half of the history, and nearly all of it if that was not enough. */
export function compactEarly(state: ClusterState): Step | undefined {
  const at = state.quorum?.answer?.endpoint;
  const [fruitless, inUse] = [fruitlessOf(state), useOf(state)?.inUse ?? 0];
  const pause = fruitless < 2 ? betweenCompactions : afterFruitless;
  if (!at || !needsCompaction(state) || sinceLast(state) < pause) return undefined;
  const { from, to } = compactionRange(state);
  const revision = Math.min(to, backupFurthestBehind(state)?.revision ?? Infinity);
  if (revision <= from) return undefined;
  const { freedAt } = state.stored.maintenance?.compactedEarly ?? {};
  const compactedEarly = { revision, time: timestamp(state.now), inUse, fruitless: fruitless + 1, freedAt };
  return {
    kind: "compact",
    at,
    revision,
    change: maintenanceChange(state, { compactedEarly }),
    reason,
    message: "compact before the retention has passed, as the database is about to fill",
    events: ["Compacted Early"],
    unreported: true,
  };
}
