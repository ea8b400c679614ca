/** Warns before the members outgrow their memory limit. */
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import { etcdSpecOf } from "../../../../resources/cluster/pod-status.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";

/** The rest of the limit goes to garbage, stacks, and the pages of the database that are being read. */
const heapPercent = 55;

/** The Pod's own limit, which may be its namespace's default. */
export const memoryLimitOf = ({ pod }: Member) =>
  bytesOf(etcdSpecOf(pod?.object)?.resources?.limits?.["memory"]) || Infinity;

export const heapLimitOf = (member: Member) => (memoryLimitOf(member) * heapPercent) / 100;

export function lowMemory({ voters, vitals }: ClusterState): Explanation | undefined {
  const short = voters.filter((voter) => (vitals?.members.get(voter.name)?.heap ?? 0) > heapLimitOf(voter));
  if (!short[0]) return undefined;
  const limit = quantityOf(memoryLimitOf(short[0]));
  return explained(
    "NearMemoryLimit",
    `the heap of ${namesOf(short)} takes over ${heapPercent}% of the limit of ${limit}`,
  );
}
