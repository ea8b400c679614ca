/** What other rules need to know about maintenance: which members are corrupt or slow, and kept from clients. */
import { supports } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdSpecOf } from "../../../../resources/cluster/pod-status.ts";
import { isAlarmed } from "../../model/members.ts";
import { type ClusterState, type Member, underWay } from "../../model/state.ts";
import { slowCauses } from "../../model/vitals.ts";
import { majorityOf } from "./quorum.ts";

/**
 * Why a member may be corrupt. `Outvoted`: a majority has another hash. `Alarm`: etcd's CORRUPT alarm names it.
 * `Disputed`: some member is corrupt, and nothing shows which.
 */
export type Suspicion = "Outvoted" | "Alarm" | "Disputed";

export const suspicionOf = ({ claim, pod }: Member) =>
  (annotationOf(claim, "evidence") ?? annotationOf(pod?.object, "evidence")) as Suspicion | undefined;

export const suspectsOf = ({ members }: ClusterState) => members.filter(suspicionOf);

/** Identifies the healthy voters and the alarm state. A hash check's result is valid only while these stay the same. */
export const conditionsKeyOf = (state: ClusterState) =>
  [...state.voters.flatMap(({ id, healthy }) => (healthy ? id : [])), isAlarmed(state, "Corrupt")].join();

export function currentHashGroups(state: ClusterState) {
  const { conditionsKey, groups } = state.maintenance?.verdict ?? {};
  return conditionsKey === conditionsKeyOf(state) ? groups : undefined;
}

/**
 * Whether a suspect is kept from leading and serving. The stronger the evidence, the fewer sound voters this requires.
 */
export function isQuarantined({ voters }: ClusterState, member: Member): boolean {
  const suspicion = suspicionOf(member);
  if (!suspicion) return false;
  // When no majority shows which member is wrong, a person's request to replace one decides it.
  if (member.leaving)
    return voters.some((voter) => voter.healthy && !voter.leaving && suspicionOf(voter) !== "Outvoted");
  const sound = voters.filter((voter) => voter.healthy && !suspicionOf(voter));
  return sound.length >= (suspicion === "Outvoted" ? 1 : majorityOf(voters.length));
}

/** Why and since when the member has been marked as much slower than the others. */
export function slownessOf({ pod }: Member) {
  const [cause, since = ""] = annotationOf(pod?.object, "slow")?.split(" ") ?? [];
  const reason = slowCauses.find((each) => each === cause);
  return reason && { reason, since };
}

/** A slow member is better than none, so it is avoided only while another has clients. */
export const isAvoided = (state: ClusterState, member: Member) =>
  slownessOf(member) !== undefined &&
  state.voters.some((other) => other.healthy && other.pod?.serving && !slownessOf(other) && !suspicionOf(other));

export const mayLead = (state: ClusterState, member: Member) =>
  member.healthy && !isQuarantined(state, member) && !slownessOf(member);

export const isKeptFromClients = (state: ClusterState, member: Member) =>
  underWay(state, "Defragmentation")?.subject === member.name ||
  isQuarantined(state, member) ||
  isAvoided(state, member);

/** Whether the member is unready for a known cause. Waiting for it would hold up the very change that is the cure. */
export function isUnreadyForKnownCause(state: ClusterState, member: Member): boolean {
  const probedByEtcdctl = etcdSpecOf(member.pod?.object)?.readinessProbe?.exec;
  const failsWhenFull = Boolean(probedByEtcdctl) || !supports(member.version ?? "", "healthyWhenFull");
  const failsProbe = isAlarmed(state, "Corrupt") || (isAlarmed(state, "Nospace") && failsWhenFull);
  return isQuarantined(state, member) || isAvoided(state, member) || (failsProbe && Boolean(member.pod?.serving));
}
