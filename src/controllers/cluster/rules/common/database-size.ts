/** What the planner needs to know about members' databases, beyond their status. */
import { etcdDefaultQuota } from "../../../../resources/cluster/default-quota.ts";
import { quotaVariable } from "../../../../resources/cluster/etcd-container.ts";
import { tightestOf } from "../../../../resources/cluster/growth.ts";
import { retentionVariable } from "../../manifests/environment.ts";
import { variableOf } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";
import type { Member } from "../../model/state.ts";

/** The size of a member's database file, the part of it that is in use, and its quota, in bytes. */
export function spaceOf({ maintenance }: Observation, member: Member) {
  const scraped = maintenance?.scraped?.get(member.name);
  const quota = scraped?.quota ?? (Number(variableOf(member, quotaVariable)) || etcdDefaultQuota);
  return {
    size: member.answer?.dbSize ?? 0,
    inUse: member.answer?.dbSizeInUse ?? scraped?.inUse,
    quota: quota < 0 ? Infinity : quota,
  };
}

/** Undefined unless every healthy voter reports what it uses, and one has a quota. */
export function useOf(observation: Observation) {
  const spaces = observation.voters.flatMap((voter) => (voter.healthy ? spaceOf(observation, voter) : []));
  return spaces.every(({ inUse }) => inUse !== undefined) ? tightestOf(spaces) : undefined;
}

/** The revision that etcd has been compacted to. It is read only while the database is full or about to be. */
export const compactRevisionOf = ({ maintenance, quorum }: Observation) =>
  maintenance?.scraped?.get(quorum?.name ?? "")?.compactRevision;

export const headroomFor = (quota: number) => Math.min(quota / 10, 64 * 1024 ** 2);

/** Whether a database fits its quota with enough headroom that the NOSPACE alarm would not return at once. */
export const fits = (size: number, quota: number) => size + headroomFor(quota) <= quota;

/** Whether the member compacts automatically. Compaction cannot be undone, so an unreadable retention counts as off. */
export const compacts = (member: Member) => /^[\d.a-z]*[1-9]/.test(variableOf(member, retentionVariable) ?? "");
