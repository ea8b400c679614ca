/** Decides what the status says when etcd fails a step: nothing alarming at first, but never nothing for long. */
import { stableMessage } from "../../../etcd/connection.ts";
import type { ClusterState } from "../model/state.ts";
import { retryRefusalAfter, soon, type Step, blocked, wait, type Wait } from "../model/steps.ts";

/** What an election, a restart or an outdated member list causes. */
const transient =
  /timed out|no answer in time|UNAVAILABLE|CANCELLED|leader changed|no leader|not leader|member not found|already exists?|ID removed|can only promote a learner|bad leader transferee|server stopped/i;

const retryQuietlyFor = 15_000;

export function afterEtcdFailure({ stored, now }: ClusterState, step: Step, error: unknown): Wait {
  const problem = stableMessage(error);
  const progress = stored.conditions?.find(({ type }) => type === "Progressing");
  const retryingFor = progress?.reason === "Retrying" ? now - Date.parse(progress.lastUpdateTime ?? "") : 0;
  const isLasting = !transient.test(problem) || retryingFor > retryQuietlyFor || progress?.reason === "EtcdRefused";
  return isLasting
    ? blocked("EtcdRefused", `etcd failed to ${step.message}: ${problem}; see the members' logs`, retryRefusalAfter)
    : wait("Retrying", `trying again to ${step.message}`, soon);
}
