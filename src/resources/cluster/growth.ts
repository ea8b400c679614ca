/** How full a database is, how fast it grows, and what the spec amounts to once `maintenance.growth` has raised its quota. */
import type { ClusterSpec } from "../../api/cluster.ts";
import { timestamp } from "../../api/kind.ts";
import type { SizeHistory } from "../../api/remedies.ts";
import { bytesOf, quantityOf } from "../../api/units.ts";
import { requestOf, volumeNeededFor } from "./default-quota.ts";

/** The first member to fill stops all writes, so this is the most that any uses, and the lowest quota among them. */
export function tightestOf(
  members: { inUse?: number; quota?: number }[],
): { inUse: number; quota: number } | undefined {
  const inUse = Math.max(...members.flatMap((member) => member.inUse ?? []));
  const quota = Math.min(...members.flatMap(({ quota: bytes = 0 }) => (bytes > 0 ? bytes : [])));
  return Number.isFinite(inUse) && Number.isFinite(quota) ? { inUse, quota } : undefined;
}

const longestHistory = 5;

/**
 * Notes a size only if it differs much from the last, so that the status is seldom written. A fall drops the larger
 * sizes, so history that comes and goes with each compaction does not count as growth.
 */
export function withSize(history: SizeHistory | undefined, bytes: number, quota: number, now: number) {
  const step = quota / 20;
  if (!(Math.abs(bytes - (history?.at(-1)?.bytes ?? 0)) >= step)) return history;
  const smaller = history?.filter((past) => past.bytes <= bytes - step) ?? [];
  return [...smaller, { bytes, time: timestamp(now) }].slice(-longestHistory);
}

export interface Growth {
  bytesPerHour: number;
  hoursLeft: number;
}

/** Takes the slowest rate since any earlier size, so that a burst which has ended soon stops counting. */
export function growthOf(history: SizeHistory = [], bytes: number, quota: number, now: number): Growth | undefined {
  const rates = history.slice(0, -1).map((past) => (bytes - past.bytes) / Math.max(now - Date.parse(past.time), 1000));
  const bytesPerHour = Math.min(...rates) * 3_600_000;
  if (!Number.isFinite(bytesPerHour) || bytesPerHour <= 0) return undefined;
  return { bytesPerHour, hoursLeft: Math.max(0, quota - bytes) / bytesPerHour };
}

/**
 * The spec with a grown quota and a storage request that fits it, unless it asks for more by itself. Leaving `growth`
 * out shrinks nothing. Only a lower `maxQuota` does, and that can be reverted.
 */
export function withGrowth(spec: ClusterSpec, grownQuota: number | undefined, defaultQuota = 0): ClusterSpec {
  if (!grownQuota) return spec;
  const quota = Math.min(grownQuota, Math.floor(bytesOf(spec.maintenance?.growth?.maxQuota)) || Infinity);
  const grown = quota > (bytesOf(spec.quota) || defaultQuota) ? { ...spec, quota } : spec;
  const claim = spec.pod?.persistentVolumeClaimSpec;
  if (!(bytesOf(requestOf(claim)) < volumeNeededFor(quota))) return grown;
  const requests = { ...claim?.resources?.requests, storage: quantityOf(volumeNeededFor(quota)) };
  const persistentVolumeClaimSpec = { ...claim, resources: { limits: claim?.resources?.limits, requests } };
  return { ...grown, pod: { ...spec.pod, persistentVolumeClaimSpec } };
}
