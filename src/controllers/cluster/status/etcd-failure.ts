/** Decides what the status says when etcd fails a step. A transient error is reported as a fault only if it lasts. */
import { stableMessage, transientCause } from "../../../etcd/errors.ts";
import type { ClusterState } from "../model/state.ts";
import { storedCondition } from "./stored-condition.ts";
import { retryRefusalAfter, soon, type Step, blocked, wait, type Wait } from "../model/steps.ts";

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
