/** What the planner needs to know about members' databases, beyond their status. */
import { bytesOf } from "../../../api/quantity.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Space } from "../../../etcd/metrics.ts";
import { maintenanceDefaults } from "../../../api/maintenance.ts";
import { etcdDefaultQuota, quotaVariable } from "../manifests/sizing.ts";
import type { Member, Observation, Observed, ObservedMember } from "../observation/observation.ts";
import type { Progress } from "./chores.ts";
import { variableOf } from "./compaction.ts";
import { isAlarmed } from "./standing.ts";

export interface MaintenanceFacts extends Progress {
  /** By member, from its metrics. */
  scraped?: Map<string, Space>;
}

export const minWasteOf = ({ spec }: Observed) =>
  bytesOf(spec.maintenance?.defragmentation?.minWaste ?? maintenanceDefaults.minWaste);

const hasHiddenQuota = ({ pod }: ObservedMember) =>
  pod?.object.spec?.containers.some(({ env }) => env?.some((set) => set.name === quotaVariable && set.valueFrom));

/** A member's file, the part of it that is in use, and its limit, in bytes. */
export function spaceOf({ maintenance }: Observation, member: Member) {
  const scraped = maintenance?.scraped?.get(member.name);
  const quota = scraped?.quota ?? (Number(variableOf(member, quotaVariable)) || etcdDefaultQuota);
  return {
    size: member.answer?.dbSize ?? 0,
    inUse: member.answer?.dbSizeInUse ?? scraped?.inUse,
    quota: quota < 0 ? Infinity : quota,
  };
}

/** A scrape is large, so it is made only for what nothing else tells and a decision may depend on. */
export async function scrapeSizes(etcd: EtcdAdmin, observation: Observed): Promise<Map<string, Space>> {
  const scraped = new Map<string, Space>();
  const reads = observation.voters.map(async (member) => {
    const { name, healthy, answer } = member;
    if (!healthy || !answer) return;
    const sizeMatters = answer.dbSize >= minWasteOf(observation) || isAlarmed(observation, "Nospace");
    if (!hasHiddenQuota(member) && !(sizeMatters && answer.dbSizeInUse === undefined)) return;
    scraped.set(name, await etcd.space(answer.endpoint).catch(() => ({})));
  });
  await Promise.all(reads);
  return scraped;
}

/** With less room than this, the alarm would be back at once. */
export const fits = (size: number, quota: number) => size + Math.min(quota / 10, 64 * 1024 ** 2) <= quota;
