/** Who waits for a node, where there are too few for every Pod. */
import { controllerOf } from "../../model/ownership.ts";
import type { Member, ClusterState } from "../../model/state.ts";

/** A voter whose data is waiting for it has the first call on a node. */
export const awaitsNode = ({ claim, pod }: Member) => claim !== undefined && (!pod?.node || pod.ending);

/** Whether other Pods keep this one from being scheduled, so that removing one might let it in. */
export const lacksCapacity = ({ pod }: Member) => pod?.blockedByOtherPods ?? false;

export const isShortOfNodes = ({ voters }: ClusterState) =>
  voters.some((voter) => awaitsNode(voter) && lacksCapacity(voter));

/** A joiner that finds no room is no fault while a member is making room for it. */
export function waitsForCapacity({ spec, members, voters, unlisted, now }: ClusterState, member: Member): boolean {
  if (member.role !== "joiner" || !lacksCapacity(member)) return false;
  const anotherJoins = members.some(({ role, pod }) => role !== "voter" && pod?.node);
  const swapping =
    spec.size >= 3 && voters.some(({ needs }) => needs === "replace") && (voters.length >= spec.size || anotherJoins);
  // A Pod on a silent node stays past its deadline, and frees nothing.
  const vacating = unlisted.pods.some(({ object }) => {
    const deadline = object.metadata.deletionTimestamp;
    return deadline ? now < Date.parse(deadline) + 30_000 : controllerOf(object);
  });
  return swapping || vacating;
}
