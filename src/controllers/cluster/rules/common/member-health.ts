/** What the other rules must know of maintenance: alarms, members under suspicion, and who is kept from clients. */
import { supports } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../model/annotations.ts";
import { isAlarmed } from "../../model/members.ts";
import { etcdSpecOf } from "../../model/pod-status.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { majorityOf } from "./quorum.ts";

/** A majority has another hash, etcd's alarm names the member, or something is wrong and nothing says with whom. */
export type Suspicion = "Outvoted" | "Alarm" | "Disputed";

export const suspicionOf = ({ claim, pod }: Member) =>
  (annotationOf(claim, "evidence") ?? annotationOf(pod?.object, "evidence")) as Suspicion | undefined;

export const suspectsOf = ({ members }: ClusterState) => members.filter(suspicionOf);

/** A suspect neither leads nor serves. The surer the case against it, the fewer others it takes to do without it. */
export function isQuarantined({ voters }: ClusterState, member: Member): boolean {
  const suspicion = suspicionOf(member);
  if (!suspicion) return false;
  // In a dispute, a person's choice of whom to replace is the verdict.
  if (member.leaving)
    return voters.some((voter) => voter.healthy && !voter.leaving && suspicionOf(voter) !== "Outvoted");
  const sound = voters.filter((voter) => voter.healthy && !suspicionOf(voter));
  return sound.length >= (suspicion === "Outvoted" ? 1 : majorityOf(voters.length));
}

export const isKeptFromClients = (state: ClusterState, member: Member) =>
  state.stored.maintenance?.defragmenting?.member === member.name || isQuarantined(state, member);

/** Whether the member is unready for a known cause. Waiting for it would hold up the very change that is the cure. */
export function isUnreadyForKnownCause(state: ClusterState, member: Member): boolean {
  const probedByEtcdctl = etcdSpecOf(member.pod?.object)?.readinessProbe?.exec;
  const failsWhenFull = Boolean(probedByEtcdctl) || !supports(member.version ?? "", "healthyWhenFull");
  const failsProbe = isAlarmed(state, "Corrupt") || (isAlarmed(state, "Nospace") && failsWhenFull);
  return isQuarantined(state, member) || (failsProbe && Boolean(member.pod?.serving));
}
