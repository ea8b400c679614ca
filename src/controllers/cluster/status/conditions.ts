/** Computes the cluster's status conditions from its state and the planner's decisions. */
import type { Condition } from "../../../api/kind.ts";
import { explained, type Explanation } from "../../../api/reasons.ts";
import { ports } from "../../../resources/cluster/addresses.ts";
import { etcdContainer } from "../../../resources/cluster/pod-status.ts";
import { procedures } from "../holds.ts";
import { heldBy } from "../model/effects.ts";
import { isFormed, isGatewayReady } from "../model/members.ts";
import { condition, type Outage } from "../model/procedure.ts";
import { type ClusterState, refusedEdit, underWay } from "../model/state.ts";
import { type Decision, namesOf } from "../model/steps.ts";
import { isAvoided, slownessOf } from "../rules/common/member-health.ts";
import { closureOf, isSettled, progressReason, rolloutFailure, troubleWith } from "../rules/common/progress.ts";
import { majorityOf } from "../rules/common/quorum.ts";
import { slowMembers } from "../rules/health/slow.ts";
import { corruption, noSpace } from "../rules/maintenance/problems.ts";
import { exposedService } from "../rules/objects/services.ts";
import { tlsFault } from "../rules/tls/certificates.ts";
import { briefDoubt, failingProbes, plannedOutage } from "./lasting-faults.ts";
import { notices, openPeerPort } from "./notices.ts";

/** Finds the most serious fault that only a person can fix. */
export function faultOf(state: ClusterState, decisions: Decision[]): Explanation | undefined {
  const { members } = state;
  const [trouble] = members
    .toSorted((a, b) => Number(a.role === "joiner") - Number(b.role === "joiner"))
    .flatMap((member) => troubleWith(state, member) ?? []);
  const advice = rolloutFailure(state) ? "; the rollout has stopped here, and reverting the spec heals it" : "";
  return (
    state.forbidden ??
    // A site gets its certificates only once it knows whose CA to use.
    (underWay(state, "Site") && heldBy(state, "supportingObjects") ? undefined : tlsFault(state, decisions)) ??
    decisions.find((decision) => decision.kind === "wait" && decision.blocked) ??
    refusedEdit(state) ??
    (trouble && { ...trouble, message: trouble.message + advice })
  );
}

const faulty = (fault: Explanation, certain: boolean): Outage => ({ ...fault, fault, certain });

/** Explains why there is no quorum. */
export function outage(state: ClusterState): Outage | undefined {
  const { quorum, members, voters, etcdReport } = state;
  if (quorum) return undefined;
  const [ofProcedure] = procedures.flatMap((procedure) => procedure.outage?.(state) ?? []);
  if (ofProcedure) return ofProcedure;
  const planned = plannedOutage(state);
  if (planned) return { ...planned, certain: true };
  const needed = majorityOf(voters.length);
  const [failure] = [...etcdReport.failures].sort(([a], [b]) => (a < b ? -1 : 1));
  const working = voters.filter(({ pod }) => pod?.running && etcdContainer(pod.object)?.ready);
  if (etcdReport.answers.size === 0 && working.length >= needed) {
    const message = `the operator cannot reach the members on port ${ports.client}${failure ? `: ${failure[1]}` : ""}`;
    return faulty({ reason: "Unreachable", message }, false);
  }
  if (!isFormed(state)) return { reason: "Creating", message: "the cluster has not formed yet", certain: true };
  const silent = voters.filter(({ answer }) => !answer);
  const joining = members.find(({ role, listed }) => role === "joiner" && listed);
  if (joining && silent.length === 0) {
    const message = `before etcd 3.4 a new member votes at once, so there is no quorum until ${joining.name} starts`;
    return { reason: "Joining", message, certain: true };
  }
  const unconfirmed = briefDoubt(state);
  if (unconfirmed) return { ...unconfirmed, certain: false };
  const absence = `there is no answer from ${namesOf(silent)}`;
  const cause =
    voters.length - silent.length < needed
      ? absence
      : `${silent.length > 0 ? `${absence}, while the others` : "they"} do not agree on a leader`;
  const message = `quorum takes ${needed} of ${voters.length} voters, and ${cause}`;
  return faulty({ reason: "NoQuorum", message }, true);
}

function availability(state: ClusterState, fault: Explanation | undefined): Condition {
  const lost = outage(state);
  const serves = state.voters.some(({ healthy, pod, answer }) => healthy && pod?.inService && !answer?.fences?.length);
  if (!lost && (serves || isGatewayReady(state))) return condition("Available", true, { reason: "Cluster available" });
  const closure = closureOf(state);
  if (closure) return condition("Available", false, closure);
  if (!lost)
    return condition("Available", false, { reason: "NotServing", message: "no member is in the client Service yet" });
  const why = lost.reason === "NoQuorum" && state.voters.length > 0 ? lost : (fault ?? lost);
  return condition("Available", lost.certain ? false : undefined, why);
}

function degradation(state: ClusterState, fault: Explanation | undefined): Explanation | undefined {
  const { voters } = state;
  if (fault || closureOf(state)) return fault;
  const lost = outage(state);
  if (lost) return lost.fault;
  const dataProblem = corruption(state) ?? noSpace(state);
  if (dataProblem) return dataProblem;
  // Quorum can outlast the first member that a restore stops, and that member is not a fault.
  const down = state.stored.rebuild?.phase === "Stopping" ? [] : voters.filter(({ healthy }) => !healthy);
  // A slow member misses a check now and then, and is restarted.
  const slow = down.every(slownessOf) ? slowMembers(state) : undefined;
  if (slow) return slow;
  return down.length > 0 ? { reason: "MemberDown", message: `${namesOf(down)} is not healthy` } : failingProbes(state);
}

const failedJoin = ({ record: { failedJoin: name } }: ClusterState) =>
  name
    ? explained("JoinFailing", `the new member ${name} did not catch up in time, and none has joined since`)
    : undefined;

function progress(state: ClusterState, decisions: Decision[], fault: Explanation | undefined): Condition {
  if (state.spec.paused) return condition("Progressing", false, { reason: "Paused", message: "spec.paused is set" });
  if (fault) return condition("Progressing", false, fault);
  const next = decisions.find((decision) => decision.kind === "wait" || !decision.unreported);
  // A member that stays down says more than the change that is waiting for it.
  const down = state.voters.filter(({ downSince }) => state.now - Date.parse(downSince ?? "") > 30_000);
  if (
    down.length > 0 &&
    (!next || next.kind === "wait") &&
    !underWay(state, "Rebuild") &&
    !underWay(state, "Defragmentation")
  ) {
    return condition("Progressing", true, {
      reason: "MemberDown",
      message: next?.message ?? `${namesOf(down)} is not healthy`,
    });
  }
  // A routine step in the middle of a change is reported as part of that change.
  const change = next?.reason === "Preparing" && state.procedures.find(({ reason }) => reason)?.reason;
  if (next) return condition("Progressing", true, change ? { ...next, reason: change } : next);
  if (isSettled(state)) return condition("Progressing", false, { reason: closureOf(state)?.reason ?? "Settled" });
  const awaited = state.members.filter(({ healthy, pod }) => !healthy || !pod?.inService);
  const slow = awaited.length > 0 && awaited.every((member) => isAvoided(state, member)) && slowMembers(state);
  if (slow) return condition("Progressing", false, slow);
  const message =
    awaited.length > 0 ? `waiting for ${namesOf(awaited)} to serve` : "waiting for removed members' Pods to go";
  return condition("Progressing", true, { reason: progressReason(state), message });
}

export function conditionsOf(state: ClusterState, decisions: Decision[]): Condition[] {
  const fault = faultOf(state, decisions);
  const degraded = degradation(state, fault) ?? failedJoin(state) ?? exposedService(state) ?? openPeerPort(state);
  return [
    availability(state, fault),
    progress(state, decisions, fault),
    condition("Degraded", degraded !== undefined, degraded ?? { reason: "Healthy" }),
    ...notices(state),
    ...procedures.flatMap((procedure) => procedure.conditions?.(state, decisions, fault) ?? []),
  ];
}
