/** What the other rules must know of maintenance: alarms, members under suspicion, and who is kept from clients. */
import { supports } from "../../../../etcd/versions.ts";
import { markOf } from "../../model/annotations.ts";
import { isAlarmed } from "../../model/members.ts";
import { etcdSpecOf } from "../../model/pod-status.ts";
import type { Member, Observation } from "../../model/state.ts";
import { majorityOf } from "./quorum.ts";

/** A majority has another hash, etcd's alarm names the member, or something is wrong and nothing says with whom. */
export type Suspicion = "Outvoted" | "Alarm" | "Disputed";

export const suspicionOf = ({ claim, pod }: Member) =>
  (markOf(claim, "evidence") ?? markOf(pod?.object, "evidence")) as Suspicion | undefined;

export const suspectsOf = ({ members }: Observation) => members.filter(suspicionOf);

/** A suspect neither leads nor serves. The surer the case against it, the fewer others it takes to do without it. */
export function isShunned({ voters }: Observation, member: Member): boolean {
  const suspicion = suspicionOf(member);
  if (!suspicion) return false;
  // In a dispute, a person's choice of whom to replace is the verdict.
  if (member.leaving)
    return voters.some((voter) => voter.healthy && !voter.leaving && suspicionOf(voter) !== "Outvoted");
  const sound = voters.filter((voter) => voter.healthy && !suspicionOf(voter));
  return sound.length >= (suspicion === "Outvoted" ? 1 : majorityOf(voters.length));
}

export const isKeptFromClients = (observation: Observation, member: Member) =>
  observation.stored.maintenance?.defragmenting?.member === member.name || isShunned(observation, member);

/** Whether the member is unready for a known cause. Waiting for it would hold up the very change that is the cure. */
export function isExcused(observation: Observation, member: Member): boolean {
  const probedByEtcdctl = etcdSpecOf(member.pod?.object)?.readinessProbe?.exec;
  const failsWhenFull = Boolean(probedByEtcdctl) || !supports(member.version ?? "", "healthyWhenFull");
  const failsProbe = isAlarmed(observation, "Corrupt") || (isAlarmed(observation, "Nospace") && failsWhenFull);
  return isShunned(observation, member) || (failsProbe && Boolean(member.pod?.serving));
}
