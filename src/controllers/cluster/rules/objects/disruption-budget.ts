/** Keeps the cluster's PodDisruptionBudget. */
import { podDisruptionBudgets } from "../../../../framework/index.ts";
import { clusterLabels } from "../../../../resources/cluster/annotations.ts";
import { controllerOf } from "../../../../resources/cluster/ownership.ts";
import { ownedMetadata } from "../../manifests/metadata.ts";
import { joinsAsLearner } from "../../manifests/pod.ts";
import { responds } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/patches.ts";
import { majorityOf } from "../common/quorum.ts";

/** Only voters are ever Ready, so only they count toward the budget. */
function limitsOf(state: ClusterState) {
  const { spec, members, voters } = state;
  // Raise the budget before a new member votes, so that it is never too low.
  const aboutToVote = members.some((member) =>
    member.role === "learner"
      ? responds(state, member)
      : member.role === "joiner" && member.pod?.published && !joinsAsLearner(state),
  );
  const count = voters.length + Number(aboutToVote);
  const returnsOnItsData = spec.size <= 2 && count <= 2 && voters.every(({ claim }) => claim);
  // In a cluster of two, neither member is Ready without the other, so an unready one would block a drain for ever.
  if (returnsOnItsData) return { minAvailable: count - 1, unhealthyPodEvictionPolicy: "AlwaysAllow" };
  return { minAvailable: majorityOf(count), unhealthyPodEvictionPolicy: "IfHealthyBudget" };
}

/** Keeps evictions from costing quorum, or the only copy of the data. */
export function reconcileDisruptionBudget(state: ClusterState): Step | undefined {
  const { name, budget, voters } = state;
  if (voters.length === 0) return undefined;
  const spec = { ...limitsOf(state), selector: { matchLabels: clusterLabels(name) } };
  const metadata = ownedMetadata(state, name);
  const message = `have PodDisruptionBudget ${name} keep ${spec.minAvailable} available`;
  const why = { reason: "Preparing" as const, message, routine: true };
  if (!budget) {
    const object = { metadata, spec };
    return { kind: "create", subjects: [{ resource: podDisruptionBudgets, object }], ...why };
  }
  const limits = ["minAvailable", "unhealthyPodEvictionPolicy"] as const;
  if (limits.every((limit) => budget.spec?.[limit] === spec[limit]) && controllerOf(budget)) return undefined;
  const patch = { metadata: { ownerReferences: metadata.ownerReferences }, spec: { ...spec, maxUnavailable: null } };
  return { kind: "patch", edits: [mergeEdit(podDisruptionBudgets, budget, patch)], ...why };
}
