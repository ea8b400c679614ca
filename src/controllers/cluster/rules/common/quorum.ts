/** The arithmetic that keeps a step from costing quorum. Missing evidence means no. */
import type { Member, ClusterState } from "../../model/state.ts";

export const majorityOf = (voters: number) => Math.floor(voters / 2) + 1;

const healthyBesides = ({ voters }: ClusterState, member: Member) =>
  voters.filter((voter) => voter !== member && voter.healthy).length;

/** Whether the other voters would be a working majority if `member` were no longer one. */
export function mayRemove(state: ClusterState, member: Member): boolean {
  const remaining = state.voters.filter((voter) => voter !== member).length;
  return state.quorum !== undefined && healthyBesides(state, member) >= majorityOf(remaining);
}

/** One of two is never healthy while the other is away, so ask instead whether it is in the midst of its own restart. */
const isBetweenPods = ({ pod, needs }: Member) => !pod || pod.ending || (!pod.serving && !needs);

/** Whether `member` may stop and return on its own data. At sizes 1 and 2 the pause is the user's choice. */
export function mayRestart(state: ClusterState, member: Member): boolean {
  const { spec, voters } = state;
  if (spec.size <= 2 && voters.length <= 2) return !voters.some((voter) => voter !== member && isBetweenPods(voter));
  return healthyBesides(state, member) >= majorityOf(voters.length);
}
