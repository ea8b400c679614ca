/** Helpers for when there are too few nodes to schedule every Pod. */
import { controllerOf } from "../../model/ownership.ts";
import type { Member, ClusterState } from "../../model/state.ts";

/** Whether the voter has a PVC and no scheduled Pod. Such a voter gets a node before any new member does. */
export const awaitsNode = ({ claim, pod }: Member) => claim !== undefined && (!pod?.node || pod.ending);

/** Whether other Pods keep this one from being scheduled, so that removing one might let it in. */
export const lacksCapacity = ({ pod }: Member) => pod?.blockedByOtherPods ?? false;

export const isShortOfNodes = ({ voters }: ClusterState) =>
  voters.some((voter) => awaitsNode(voter) && lacksCapacity(voter));

/** A new member that cannot be scheduled is not a fault while an old member is about to free a node for it. */
export function waitsForCapacity({ spec, members, voters, unlisted, now }: ClusterState, member: Member): boolean {
  if (member.role !== "joiner" || !lacksCapacity(member)) return false;
  const anotherJoins = members.some(({ role, pod }) => role !== "voter" && pod?.node);
  const swapping =
    spec.size >= 3 && voters.some(({ needs }) => needs === "replace") && (voters.length >= spec.size || anotherJoins);
  // A Pod on an unreachable node stays past its deletion deadline, and frees no capacity.
  const vacating = unlisted.pods.some(({ object }) => {
    const deadline = object.metadata.deletionTimestamp;
    return deadline ? now < Date.parse(deadline) + 30_000 : controllerOf(object);
  });
  return swapping || vacating;
}
