/** Who waits for a node, where there are too few for every Pod. */
import { controllerOf } from "../../model/ownership.ts";
import type { Member, Observation } from "../../model/state.ts";

/** A voter whose data is waiting for it has the first call on a node. */
export const awaitsNode = ({ claim, pod }: Member) => claim !== undefined && (!pod?.node || pod.ending);

/** Whether other Pods keep this one from being scheduled, so that removing one might let it in. */
export const lacksRoom = ({ pod }: Member) => pod?.blockedByOtherPods ?? false;

export const isCrowded = ({ voters }: Observation) => voters.some((voter) => awaitsNode(voter) && lacksRoom(voter));

/** A joiner that finds no room is no fault while a member is making room for it. */
export function awaitsItsTurn({ spec, members, voters, unlisted, now }: Observation, member: Member): boolean {
  if (member.role !== "joiner" || !lacksRoom(member)) return false;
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
