/** The rules for a cluster that shares its etcd cluster with members that are not its own. */
import { canAbandon } from "../../../../api/rebuild.ts";
import { isImporting } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision } from "../../model/steps.ts";
import { isCuttingOver } from "../common/source.ts";
import { replaceLost } from "../members/replace.ts";
import { deleteStrays } from "../members/strays.ts";
import { reconcileDisruptionBudget } from "../objects/disruption-budget.ts";
import { applyPodMetadata } from "../objects/metadata.ts";
import { abandon } from "../rebuild/phase.ts";
import { rebuildStep } from "../rebuild/rebuild.ts";
import { isRecoveryConfirmed, removeRecoverAnnotation } from "../rebuild/stop-proof.ts";
import { backOut } from "./back-out.ts";
import { reportRefusedJoin } from "./connections.ts";
import { cutOver, finishImport } from "./cutover.ts";
import { recordSuccessor, reportHandover, withSuccessorNames } from "./handover.ts";
import {
  awaitCutover,
  joinProblem,
  mayHaveNoMember,
  reconcileGateway,
  reportMixedTokens,
  yieldMajority,
} from "./join.ts";
import { rebuildWithoutSource, recoverWithoutSource, reportLostSource } from "./lost-source.ts";
import { recordImport } from "./record.ts";

type Rule = (state: ClusterState) => Decision | Decision[] | undefined;

/** The lists that every cluster runs. */
type OrdinaryRules = Record<"supportingObjects" | "running" | "grow", Rule[]>;

function refuseRebuild(state: ClusterState): Decision | undefined {
  const { successor, stored } = state;
  const { rebuild } = stored;
  if (!rebuild || rebuild.phase === "Abandoning") return rebuild && rebuildStep(state, rebuild);
  const why = successor
    ? `EtcdCluster ${successor} has joined this cluster; restore that one once its import has finished, or delete it first`
    : "the cluster is still part of the etcd that it imports; cut over first";
  return abandon(rebuild, why);
}

function refuseHibernation({ spec }: ClusterState): Decision | undefined {
  const message = "another cluster's members share this one's quorum; finish the import, or unset spec.hibernated";
  return spec.hibernated ? blocked("HibernationRefused", message) : undefined;
}

/** Members may still be planned and dropped while a problem keeps them from joining. */
const unlessUnfit =
  (rule: Rule): Rule =>
  (state) => {
    if (mayHaveNoMember(state)) return undefined;
    const decisions = [rule(state) ?? []].flat();
    const problem = joinProblem(state);
    return problem ? [problem, ...decisions.filter(({ kind }) => kind === "record")] : decisions;
  };

/** Nothing here compacts or defragments, changes users, or restarts a member for a change to the spec. */
const importing = ({ supportingObjects, running, grow }: OrdinaryRules): Rule[] => [
  (state) => finishImport(state) ?? recoverWithoutSource(state) ?? recordImport(state),
  ...supportingObjects,
  refuseRebuild,
  removeRecoverAnnotation,
  (state) => (isCuttingOver(state) ? reconcileDisruptionBudget(state) : undefined),
  yieldMajority,
  ...running,
  reconcileGateway,
  reportRefusedJoin,
  replaceLost,
  deleteStrays,
  ...grow.map(unlessUnfit),
  cutOver,
  applyPodMetadata,
  awaitCutover,
  reportMixedTokens,
  reportLostSource,
  refuseHibernation,
];

/** The successor decides who the members are, so the source only keeps its Pods running, as a StatefulSet would. */
const handingOver = ({ supportingObjects, running }: OrdinaryRules): Rule[] => [
  ...supportingObjects.map(
    (rule): Rule =>
      (state) =>
        rule(withSuccessorNames(state)),
  ),
  refuseRebuild,
  removeRecoverAnnotation,
  reportHandover,
  ...running,
  refuseHibernation,
];

/** Returns undefined if no import concerns the cluster. The records are kept even while it is paused. */
export function importRules(state: ClusterState, ordinary: OrdinaryRules): Rule[] | undefined {
  const { cluster, spec, stored, blockers, successor, quorum } = state;
  const { rebuild } = stored;
  if (cluster.metadata.deletionTimestamp) return [backOut];
  if (isImporting(state)) {
    if (spec.paused) return [recordImport];
    if (blockers.forbidden) return [recordImport, ...ordinary.supportingObjects];
    if (rebuild?.cause !== "LostQuorum") return importing(ordinary);
    return [...ordinary.supportingObjects, () => rebuildWithoutSource(state, rebuild)];
  }
  if (successor !== stored.import?.successor) return [recordSuccessor];
  const isRebuilding = (rebuild && !canAbandon(rebuild)) || (!quorum && isRecoveryConfirmed(state));
  return successor && !isRebuilding && !spec.paused && !blockers.forbidden ? handingOver(ordinary) : undefined;
}
