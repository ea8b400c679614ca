/** Computes the cluster's status conditions from its state and the planner's decisions. */
import type { Condition } from "../../../api/kind.ts";
import { explained, type Explanation } from "../../../api/reasons.ts";
import { outcomeOf } from "../../../api/rebuild.ts";
import { ports } from "../../../resources/cluster/addresses.ts";
import { servingCondition } from "../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../resources/cluster/pod-status.ts";
import { isImporting } from "../model/members.ts";
import type { ClusterState } from "../model/state.ts";
import { type Decision, namesOf } from "../model/steps.ts";
import { storedCondition } from "../model/stored-condition.ts";
import { isUnreadyForKnownCause } from "../rules/common/member-health.ts";
import { hibernates, isSettled, progressReason, rolloutFailure, troubleWith } from "../rules/common/progress.ts";
import { majorityOf } from "../rules/common/quorum.ts";
import { isGatewayReady } from "../rules/common/source.ts";
import { oldMembersToStop } from "../rules/import/cutover.ts";
import { defragmentationInProgress } from "../rules/maintenance/defragmentation.ts";
import { corruption, noSpace } from "../rules/maintenance/problems.ts";
import { exposedService } from "../rules/objects/services.ts";
import { bootstrapFailure } from "../rules/rebuild/attempts.ts";
import { tlsFault } from "../rules/tls/certificates.ts";
import { condition, isFormed } from "./condition.ts";
import { openPeerPort } from "./exposure.ts";
import { notices } from "./notices.ts";

/** Finds the most serious fault that only a person can fix. */
function faultOf(state: ClusterState, decisions: Decision[]): Explanation | undefined {
  const { target, members } = state;
  const [trouble] = members
    .toSorted((a, b) => Number(a.role === "joiner") - Number(b.role === "joiner"))
    .flatMap((member) => troubleWith(state, member) ?? []);
  const advice = rolloutFailure(state) ? "; the rollout has stopped here, and reverting the spec heals it" : "";
  return (
    state.blockers.forbidden ??
    tlsFault(state, decisions) ??
    decisions.find((decision) => decision.kind === "wait" && decision.blocked) ??
    state.blockers.updates ??
    (trouble && { ...trouble, message: trouble.message + advice }) ??
    // A restore may downgrade etcd, so a refused version is not a fault while one runs.
    (target.refusal && !state.stored.rebuild?.snapshot
      ? { reason: "VersionRefused", message: target.refusal }
      : undefined)
  );
}

const restartTakes = 120_000;

/** Members that were stopped on purpose are no fault, until they take too long to return. */
function plannedOutage({ stored, voters, now }: ClusterState): Explanation | undefined {
  const { rebuild } = stored;
  if (rebuild?.cause === "Restore" && (rebuild.phase === "Stopping" || rebuild.phase === "Opening")) {
    return { reason: "Restoring", message: "the members are stopped while the restored data takes their place" };
  }
  const [available, progress] = [storedCondition(stored, "Available"), storedCondition(stored, "Progressing")];
  const isRestarting =
    available?.reason === "Restarting"
      ? now - Date.parse(available.lastUpdateTime ?? "") < restartTakes
      : available?.reason === "Hibernated" ||
        (available?.reason !== "NoQuorum" &&
          voters.length <= 2 &&
          (progress?.reason === "Updating" || progress?.reason === "Defragmenting"));
  return isRestarting && voters.length > 0
    ? { reason: "Restarting", message: "waiting for the members to start again" }
    : undefined;
}

/**
 * Explains why there is no quorum. It is not `certain` if the kubelets see healthy members that the operator cannot
 * reach.
 */
export function outage(state: ClusterState): (Explanation & { certain: boolean }) | undefined {
  const { quorum, members, voters, etcdReport } = state;
  if (quorum) return undefined;
  if (isImporting(state)) {
    const why = state.source?.problem ?? { reason: "SourceUnhealthy", message: "the source has no quorum" };
    return { ...why, certain: why.reason === "SourceUnhealthy" || voters.length > 0 };
  }
  const planned = plannedOutage(state);
  if (planned) return { ...planned, certain: true };
  const needed = majorityOf(voters.length);
  const [failure] = [...etcdReport.failures].sort(([a], [b]) => (a < b ? -1 : 1));
  const working = voters.filter(({ pod }) => pod?.running && etcdContainer(pod.object)?.ready);
  if (etcdReport.answers.size === 0 && working.length >= needed) {
    const message = `the operator cannot reach the members on port ${ports.client}${failure ? `: ${failure[1]}` : ""}`;
    return { reason: "Unreachable", message, certain: false };
  }
  if (!isFormed(state)) return { reason: "Creating", message: "the cluster has not formed yet", certain: true };
  const silent = voters.filter(({ answer }) => !answer);
  const joining = members.find(({ role, listed }) => role === "joiner" && listed);
  if (joining && silent.length === 0) {
    const message = `before etcd 3.4 a new member votes at once, so there is no quorum until ${joining.name} starts`;
    return { reason: "Joining", message, certain: true };
  }
  const cause = silent.length > 0 ? `there is no answer from ${namesOf(silent)}` : "they do not agree on a leader";
  const message = `quorum takes ${needed} of ${voters.length} voters, and ${cause}`;
  return { reason: "NoQuorum", message, certain: true };
}

function availability(state: ClusterState, fault: Explanation | undefined): Condition {
  const lost = outage(state);
  if (!lost && (state.voters.some(({ healthy, pod }) => healthy && pod?.inService) || isGatewayReady(state))) {
    return condition("Available", true, { reason: "Cluster available" });
  }
  if (hibernates(state))
    return condition("Available", false, { reason: "Hibernated", message: "spec.hibernated is set" });
  if (!lost)
    return condition("Available", false, { reason: "NotServing", message: "no member is in the client Service yet" });
  const why = lost.reason === "NoQuorum" && state.voters.length > 0 ? lost : (fault ?? lost);
  return condition("Available", lost.certain ? false : undefined, why);
}

function degradation(state: ClusterState, fault: Explanation | undefined): Explanation | undefined {
  const { voters } = state;
  if (fault || hibernates(state)) return fault;
  const lost = outage(state);
  if (lost)
    return lost.reason === "NoQuorum" || lost.reason === "Unreachable" || isImporting(state)
      ? lost
      : bootstrapFailure(state);
  const dataProblem = corruption(state) ?? noSpace(state);
  if (dataProblem) return dataProblem;
  // Quorum can outlast the first member that a restore stops, and that member is not a fault.
  const down = state.stored.rebuild?.phase === "Stopping" ? [] : voters.filter(({ healthy }) => !healthy);
  return down.length > 0 ? { reason: "MemberDown", message: `${namesOf(down)} is not healthy` } : failingProbes(state);
}

const failedJoin = ({ record: { failedJoin: name } }: ClusterState) =>
  name
    ? explained("JoinFailing", `the new member ${name} did not catch up in time, and none has joined since`)
    : undefined;

const probePassesWithin = 30_000;

/** A member that etcd counts as healthy gets no clients while its Pod is not Ready. */
function failingProbes(state: ClusterState): Explanation | undefined {
  const { voters, stored, now } = state;
  const isOld = (since?: { lastTransitionTime?: string }) =>
    now - Date.parse(since?.lastTransitionTime ?? "") > probePassesWithin;
  const failing = voters.filter((member) => {
    const { pod } = member;
    const waits = pod?.object.status?.conditions?.filter(({ type }) => type === "Ready" || type === servingCondition);
    return pod?.serving && !pod.ready && !isUnreadyForKnownCause(state, member) && waits?.every(isOld);
  });
  // Just after an outage, the probes have had no chance to pass yet.
  const before = storedCondition(stored, "Degraded");
  const wasWell = before?.reason === "ProbeFailing" || (before?.status === "False" && isOld(before));
  if (failing.length === 0 || !wasWell) return undefined;
  return (
    failing[0]?.pod?.trouble ??
    explained("ProbeFailing", `etcd is healthy in ${namesOf(failing)}, but a readiness probe fails`)
  );
}

function progress(state: ClusterState, decisions: Decision[], fault: Explanation | undefined): Condition {
  if (state.spec.paused) return condition("Progressing", false, { reason: "Paused", message: "spec.paused is set" });
  if (fault) return condition("Progressing", false, fault);
  const [next] = decisions;
  // A member that stays down says more than the change that is waiting for it.
  const down = state.voters.filter(({ downSince }) => state.now - Date.parse(downSince ?? "") > 30_000);
  if (
    down.length > 0 &&
    (!next || next.kind === "wait") &&
    !state.stored.rebuild &&
    !defragmentationInProgress(state)
  ) {
    return condition("Progressing", true, {
      reason: "MemberDown",
      message: next?.message ?? `${namesOf(down)} is not healthy`,
    });
  }
  // The stored reason is the only record that a replacement is under way, so a routine step must not overwrite it.
  if (next?.reason === "Preparing" && storedCondition(state.stored, "Progressing")?.reason === "Replacing") {
    return condition("Progressing", true, { reason: "Replacing", message: next.message });
  }
  if (next) return condition("Progressing", true, next);
  if (isSettled(state))
    return condition("Progressing", false, { reason: hibernates(state) ? "Hibernated" : "Settled" });
  if (isImporting(state) && !state.quorum)
    return condition("Progressing", true, {
      reason: progressReason(state),
      message: "waiting for the source to answer",
    });
  const awaited = state.members.filter(({ healthy, pod }) => !healthy || !pod?.inService);
  const message =
    awaited.length > 0 ? `waiting for ${namesOf(awaited)} to serve` : "waiting for removed members' Pods to go";
  return condition("Progressing", true, { reason: progressReason(state), message });
}

/** What a rebuild is doing, or what the last one did. */
function recovering({ stored: { rebuild, rebuilds: [last] = [] } }: ClusterState): Condition[] {
  if (rebuild) {
    return [
      condition("Recovering", true, {
        reason: rebuild.cause,
        message: `${rebuild.phase}: rebuilding from ${rebuild.source}`,
      }),
    ];
  }
  return last
    ? [condition("Recovering", false, { reason: last.failure ? "RebuildFailed" : "Rebuilt", message: outcomeOf(last) })]
    : [];
}

/** The step that an import is at or, afterwards, which old members to stop. */
function importing(state: ClusterState, decisions: Decision[], fault: Explanation | undefined): Condition[] {
  const toStop = oldMembersToStop(state);
  if (!isImporting(state)) {
    if (state.source) return [condition("Importing", true, fault ?? { reason: "Importing" })];
    return state.spec.import && toStop ? [condition("Importing", false, { reason: "Imported", message: toStop })] : [];
  }
  const ready = decisions.find(({ reason }) => reason === "AwaitingCutover" || reason === "BackingOut");
  return [condition("Importing", true, ready ?? fault ?? { reason: progressReason(state), message: toStop })];
}

export function conditionsOf(state: ClusterState, decisions: Decision[]): Condition[] {
  const fault = faultOf(state, decisions);
  const degraded = degradation(state, fault) ?? failedJoin(state) ?? exposedService(state) ?? openPeerPort(state);
  return [
    availability(state, fault),
    progress(state, decisions, fault),
    condition("Degraded", degraded !== undefined, degraded ?? { reason: "Healthy" }),
    ...notices(state),
    ...importing(state, decisions, fault),
    ...recovering(state),
  ];
}
