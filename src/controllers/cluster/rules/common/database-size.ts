/** What the planner needs to know about members' databases, beyond their status. */
import { retentionVariable } from "../../manifests/environment.ts";
import { etcdDefaultQuota } from "../../manifests/sizing.ts";
import { quotaVariable, variableOf } from "../../model/members.ts";
import type { Member, ClusterState } from "../../model/state.ts";

/** A member's file, the part of it that is in use, and its limit, in bytes. */
export function spaceOf({ maintenance }: ClusterState, member: Member) {
  const scraped = maintenance?.scraped?.get(member.name);
  const quota = scraped?.quota ?? (Number(variableOf(member, quotaVariable)) || etcdDefaultQuota);
  return {
    size: member.answer?.dbSize ?? 0,
    inUse: member.answer?.dbSizeInUse ?? scraped?.inUse,
    quota: quota < 0 ? Infinity : quota,
  };
}

/** With less room than this, the alarm would be back at once. */
export const fits = (size: number, quota: number) => size + Math.min(quota / 10, 64 * 1024 ** 2) <= quota;

/** Compaction cannot be undone, so a retention that cannot be read counts as none. */
export const compacts = (member: Member) => /^[\d.a-z]*[1-9]/.test(variableOf(member, retentionVariable) ?? "");
