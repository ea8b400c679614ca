/** Helpers for when the nodes or a ResourceQuota have no room for every Pod. */
import { bytesOf } from "../../../../api/units.ts";
import { controllerOf } from "../../../../resources/cluster/ownership.ts";
import { isSpreading } from "../../model/spread.ts";
import type { ClusterState, Member } from "../../model/state.ts";

/** Whether the voter has a PVC and no scheduled Pod. Such a voter gets a node before any new member does. */
export const awaitsNode = ({ claim, pod }: Member) => claim !== undefined && (!pod?.node || pod.ending);

/** Whether other Pods keep this one from being scheduled, so that removing one might let it in. */
export const lacksCapacity = ({ pod, awaitsQuota }: Member) => pod?.blockedByOtherPods ?? awaitsQuota ?? false;

/** Whether a former member's Pod is about to go. One on an unreachable node stays past its deadline, and frees nothing. */
export const isVacating = ({ unlisted, now }: ClusterState) =>
  unlisted.pods.some(({ object }) => {
    const deadline = object.metadata.deletionTimestamp;
    return deadline ? now < Date.parse(deadline) + 30_000 : controllerOf(object);
  });

export const isShortOfNodes = ({ voters }: ClusterState) =>
  voters.some((voter) => awaitsNode(voter) && lacksCapacity(voter));

/** A new member that cannot be scheduled is not a fault while an old member is about to free a node for it. */
export function waitsForCapacity(state: ClusterState, member: Member): boolean {
  const { spec, members, voters } = state;
  if (member.role === "joiner" && !member.pod?.node && isSpreading(state)) return true;
  if (member.role !== "joiner" || !lacksCapacity(member)) return false;
  const anotherJoins = members.some(({ role, pod }) => role !== "voter" && pod?.node);
  const swapping =
    spec.size >= 3 && voters.some(({ needs }) => needs === "replace") && (voters.length >= spec.size || anotherJoins);
  return swapping || isVacating(state);
}

const amountsIn = (list: string) => new Map(list.split(",").map((pair) => pair.split("=") as [string, string]));

const isCount = (resource: string) => /(^|\/)(pods|persistentvolumeclaims)$/.test(resource);

/**
 * Whether the object would be admitted once a member's Pod and PVC are gone. Unless the two ask for the same resources,
 * only a limit on the number of objects is sure to be met. The API server's refusal lists only what is exceeded.
 */
export function fitsAfterSwap(refusal: string, sameResources: boolean): boolean {
  const [, used, limited] = /exceeded quota: .*, used: (\S+), limited: (\S+)/.exec(refusal) ?? [];
  if (!used || !limited) return false;
  const limits = amountsIn(limited);
  return [...amountsIn(used)].every(
    ([resource, amount]) => (sameResources || isCount(resource)) && bytesOf(amount) <= bytesOf(limits.get(resource)),
  );
}
