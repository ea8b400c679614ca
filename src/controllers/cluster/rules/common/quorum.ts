/** The checks that keep a step from costing quorum. A member counts as healthy only if it was observed to be. */
import { minorOf } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { Peer } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";

export const majorityOf = (voters: number) => Math.floor(voters / 2) + 1;

/** Every member that counts toward quorum. */
export const allVoters = ({ voters, shared }: ClusterState): Peer[] => [...voters, ...(shared?.otherVoters ?? [])];

const healthyBesides = (state: ClusterState, member: Peer) =>
  allVoters(state).filter((voter) => voter !== member && voter.healthy).length;

/**
 * Whether the kubelet has yet to restart this member with an older minor version. If the last member of that version
 * were removed meanwhile, this one would convert its data back to a format that the older version cannot read.
 */
const awaitsDowngrade = ({ pod, answer }: Member) =>
  pod?.restarting &&
  answer &&
  minorOf({ version: annotationOf(pod.object, "version") ?? answer.version }) < minorOf(answer);

/** Whether the other voters are a majority while `member` is stopped. */
export const canSpare = (state: ClusterState, member: Peer) =>
  healthyBesides(state, member) >= majorityOf(allVoters(state).length);

/** Whether the other voters would be a working majority if `member` were no longer one. */
export function mayRemove(state: ClusterState, member: Peer): boolean {
  if (state.voters.some((voter) => voter !== member && awaitsDowngrade(voter))) return false;
  const remaining = allVoters(state).filter((voter) => voter !== member).length;
  return state.quorum !== undefined && healthyBesides(state, member) >= majorityOf(remaining);
}

/**
 * In a cluster of two, neither member is healthy while the other is down, so check whether it is restarting instead.
 */
const isBetweenPods = ({ pod, needs }: Member) => !pod || pod.ending || (!pod.serving && !needs);

/** Whether `member` may stop and return on its own data. At sizes 1 and 2 the user has accepted the outage. */
export function mayRestart(state: ClusterState, member: Member): boolean {
  const { spec, voters } = state;
  if (spec.size <= 2 && voters.length <= 2) return !voters.some((voter) => voter !== member && isBetweenPods(voter));
  return healthyBesides(state, member) >= majorityOf(voters.length);
}
