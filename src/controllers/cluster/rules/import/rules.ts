/** The rules for a cluster that shares its etcd cluster with members that are not its own. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import { isImporting } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { isCuttingOver } from "../common/source.ts";
import { replaceLost } from "../members/replace.ts";
import { deleteStrays } from "../members/strays.ts";
import { reconcileDisruptionBudget } from "../objects/disruption-budget.ts";
import { applyPodMetadata } from "../objects/metadata.ts";
import { abandon } from "../rebuild/phase.ts";
import { rebuildStep } from "../rebuild/rebuild.ts";
import { backOut, cutOver, giveUpSource } from "./cutover.ts";
import { awaitCutover, reconcileGateway, releaseProblem, yieldMajority } from "./join.ts";

type Rule = (state: ClusterState) => Decision | Decision[] | undefined;

/** The lists that every cluster runs. */
type OrdinaryRules = Record<"supportingObjects" | "running" | "grow", Rule[]>;

const refuseRebuild = (state: ClusterState, rebuild: Rebuild) =>
  rebuild.phase === "Abandoning"
    ? rebuildStep(state, rebuild)
    : abandon(rebuild, "the cluster is still part of the etcd that it imports; cut over first");

/** Nothing here rebuilds, compacts or defragments, changes users, or restarts a member for a change to the spec. */
const importing = ({ supportingObjects, running, grow }: OrdinaryRules): Rule[] => [
  ...supportingObjects,
  giveUpSource,
  (state) => state.stored.rebuild && refuseRebuild(state, state.stored.rebuild),
  (state) => (isCuttingOver(state) ? reconcileDisruptionBudget(state) : undefined),
  ...running,
  reconcileGateway,
  yieldMajority,
  replaceLost,
  deleteStrays,
  ...grow.map(
    (rule): Rule =>
      (state) =>
        releaseProblem(state) ?? rule(state),
  ),
  (state) => (state.blockers.memberChanges ? undefined : cutOver(state)),
  applyPodMetadata,
  awaitCutover,
];

/** Returns undefined if no import concerns the cluster. */
export function importRules(state: ClusterState, ordinary: OrdinaryRules): Rule[] | undefined {
  if (state.cluster.metadata.deletionTimestamp) return [backOut];
  if (!isImporting(state)) return undefined;
  if (state.spec.paused) return [];
  return state.blockers.forbidden ? ordinary.supportingObjects : importing(ordinary);
}
