/** Tells a lasting fault from a brief symptom, by how long the status has shown it. No rule depends on this. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import { type Condition, conditionOf } from "../../../api/kind.ts";
import { explained, type Explanation, type Reason } from "../../../api/reasons.ts";
import { stableMessage, transientCause } from "../../../etcd/errors.ts";
import { servingCondition } from "../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../resources/cluster/pod-status.ts";
import type { ClusterState } from "../model/state.ts";
import { blocked, namesOf, retryRefusalAfter, soon, type Step, wait, type Wait } from "../model/steps.ts";
import { isUnreadyForKnownCause } from "../rules/common/member-health.ts";
import { majorityOf } from "../rules/common/quorum.ts";

const storedCondition = (stored: ClusterStatus, type: string) =>
  conditionOf(stored, type) as (Condition & { reason?: Reason }) | undefined;

const retryQuietlyFor = 15_000;

export function afterEtcdFailure({ stored, now }: ClusterState, step: Step, error: unknown): Wait {
  const problem = stableMessage(error);
  const progress = storedCondition(stored, "Progressing");
  const retryingFor = progress?.reason === "Retrying" ? now - Date.parse(progress.lastUpdateTime ?? "") : 0;
  const isLasting = !transientCause(error) || retryingFor > retryQuietlyFor || progress?.reason === "EtcdRefused";
  return isLasting
    ? blocked("EtcdRefused", `etcd failed to ${step.message}: ${problem}; see the members' logs`, retryRefusalAfter)
    : wait("Retrying", `trying again to ${step.message}`, soon);
}

const restartTakes = 120_000;

/** Members that were stopped on purpose are no fault, until they take too long to return. */
export function plannedOutage({ stored, voters, now }: ClusterState): Explanation | undefined {
  const [available, progress] = [storedCondition(stored, "Available"), storedCondition(stored, "Progressing")];
  const isRestarting =
    available?.reason === "Restarting"
      ? now - Date.parse(available.lastUpdateTime ?? "") < restartTakes
      : ["Hibernated", "SwitchingOver", "JoiningSites"].includes(available?.reason ?? "") ||
        (available?.reason !== "NoQuorum" &&
          voters.length <= 2 &&
          (progress?.reason === "Updating" || progress?.reason === "Defragmenting"));
  return isRestarting && voters.length > 0
    ? { reason: "Restarting", message: "waiting for the members to start again" }
    : undefined;
}

const electionTakes = 10_000;

/** One read can fail during an election or on a busy node, which says little while a majority is there. */
export function briefDoubt({ stored, voters, now }: ClusterState): Explanation | undefined {
  const available = storedCondition(stored, "Available");
  const isBrief =
    available?.status === "True" ||
    (available?.reason === "Unconfirmed" && now - Date.parse(available.lastTransitionTime ?? "") < electionTakes);
  const present = voters.filter(
    ({ pod, answer }) => pod && !pod.ending && (answer ?? etcdContainer(pod.object)?.ready),
  );
  return isBrief && present.length >= majorityOf(voters.length)
    ? { reason: "Unconfirmed", message: "a majority of the voters run, but they have just failed to serve a read" }
    : undefined;
}

const probePassesWithin = 30_000;

/** A member that etcd counts as healthy gets no clients while its Pod is not Ready. */
export function failingProbes(state: ClusterState): Explanation | undefined {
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
