/** Puts the status together from its conditions and the members' state. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import { type Condition, conditionOf, datedConditions, shortened } from "../../../api/kind.ts";
import type { Explanation } from "../../../api/reasons.ts";
import { clientServiceName, ports } from "../../../resources/cluster/addresses.ts";
import { selectorOf } from "../../../resources/cluster/annotations.ts";
import { controllerOf } from "../../../resources/cluster/ownership.ts";
import { condition } from "../model/procedure.ts";
import { isFormed } from "../model/members.ts";
import type { ClusterState } from "../model/state.ts";
import type { Decision } from "../model/steps.ts";
import { versionUnderWay } from "../rules/common/progress.ts";
import { oldestVersion } from "../rules/edits/version.ts";
import { conditionsOf, outage } from "./conditions.ts";

function dated(
  stored: ClusterStatus,
  conditions: Condition[],
  generation: number | undefined,
  now: number,
): ClusterStatus {
  const degraded = conditions.find(({ type, status }) => type === "Degraded" && status === "True");
  return {
    reason: degraded?.message && shortened(degraded.message),
    state: conditionOf({ conditions }, "Progressing")?.reason,
    observedGeneration: generation,
    conditions: datedConditions(
      stored.conditions,
      conditions.map((fresh) => ({ ...fresh, observedGeneration: generation })),
      now,
    ),
  };
}

export function statusOf(state: ClusterState, decisions: Decision[]): ClusterStatus {
  const { cluster, name, spec, stored, record, members, voters, now } = state;
  const unreachable = outage(state)?.certain === false;
  const ready = members
    .filter(({ pod, healthy }) => pod?.ready && (healthy || unreachable))
    .map((member) => member.name);
  const unready = members.map((member) => member.name).filter((member) => !ready.includes(member));
  return {
    phase: isFormed(state) ? "Running" : "Creating",
    controlPaused: spec.paused ?? false,
    size: isFormed(state) ? voters.length : 0,
    readyMembers: ready.length,
    selector: selectorOf(name),
    serviceName: clientServiceName(name),
    clientPort: ports.client,
    leftOut: state.dropped?.length ? state.dropped : undefined,
    ownsClaims: members.some(({ claim }) => claim && controllerOf(claim)) || undefined,
    members: { ready: ready.length > 0 ? ready : undefined, unready: unready.length > 0 ? unready : undefined },
    leader: voters.find(({ leader }) => leader)?.name,
    currentVersion: oldestVersion(record),
    targetVersion: versionUnderWay(state),
    ...dated(stored, conditionsOf(state, decisions), cluster.metadata.generation, now),
  };
}

/** The status of a cluster that the operator does not observe, so that its availability is unknown. */
export function statusOfUnobserved(
  stored: ClusterStatus,
  why: Explanation,
  generation: number | undefined,
  now: number,
) {
  const conditions = [
    condition("Available", undefined, why),
    condition("Progressing", false, why),
    condition("Degraded", true, why),
  ];
  return dated(stored, conditions, generation, now);
}
