/** Decides what to do next. Pure: the same observation always gives the same decisions. */
import { canAbandon } from "../../../api/rebuild.ts";
import { anyoneServes } from "../model/members.ts";
import type { ClusterState } from "../model/state.ts";
import type { Decision } from "../model/steps.ts";
import { awaitAuthentication, reconcileAuth } from "./auth/auth.ts";
import { hibernates } from "./common/progress.ts";
import { handleCorruption } from "./maintenance/corruption.ts";
import { continueDefragmentation, defragmentationInProgress } from "./maintenance/defragmentation.ts";
import { defragmentWhenDue } from "./maintenance/fragmentation.ts";
import { recoverFromNoSpace } from "./maintenance/no-space.ts";
import { addNextMember, correctJoiner, planJoiners } from "./members/add.ts";
import { correctInitialMembers, bootstrapIfNew, startInitialMembers } from "./members/bootstrap.ts";
import { serve } from "./members/client-service.ts";
import { clearEndedPods, createClaims, createPods } from "./members/create-pods.ts";
import { hibernate } from "./members/hibernate.ts";
import { replaceLost } from "./members/replace.ts";
import { openGates, remindKubelets } from "./members/start-pods.ts";
import { stopNextVoter } from "./members/stop-voter.ts";
import { freeNodeForVoter, deleteStrays } from "./members/strays.ts";
import { resizeClaims } from "./objects/claims.ts";
import { reconcileDisruptionBudget } from "./objects/disruption-budget.ts";
import { applyPodMetadata, annotateIdentity } from "./objects/metadata.ts";
import { reconcileNetworkPolicy } from "./objects/network-policy.ts";
import { reconcileSentinels } from "./objects/sentinels.ts";
import { reconcileServices } from "./objects/services.ts";
import { deleteHelperPods, deleteOutdatedWitnesses } from "./rebuild/node-checks.ts";
import { rebuildStep } from "./rebuild/rebuild.ts";
import { bootstrap, recover } from "./rebuild/request.ts";
import { abandonIfStale } from "./rebuild/seeding.ts";
import { removeRecoverAnnotation } from "./rebuild/stop-proof.ts";
import { expireRetiredClaims } from "./rebuild/switchover.ts";
import { reconcileCertificates } from "./tls/certificates.ts";

type Rule = (state: ClusterState) => Decision | Decision[] | undefined;

const unlessBlocked =
  (rule: Rule): Rule =>
  (state) =>
    state.blockers.memberChanges ? undefined : rule(state);

const grow = [planJoiners, addNextMember].map(unlessBlocked);

/** A cluster that would be founded empty starts from its snapshot instead, if it names one. */
const begin: Rule = (state) => {
  const decision = bootstrapIfNew(state);
  const source = state.spec.bootstrap;
  return source && decision?.kind === "record" ? bootstrap(state, source) : decision;
};

const upkeep: Rule[] = [
  reconcileCertificates,
  reconcileServices,
  reconcileNetworkPolicy,
  annotateIdentity,
  remindKubelets,
];
const always: Rule[] = [...upkeep, hibernate];

/** None of these stops a voter or changes who the members are. */
const running: Rule[] = [
  deleteOutdatedWitnesses,
  clearEndedPods,
  correctJoiner,
  freeNodeForVoter,
  createClaims,
  createPods,
  openGates,
  reconcileAuth,
  (state) => awaitAuthentication(state) ?? serve(state),
];

const awake: Rule[] = [
  // Bootstrap the cluster.
  unlessBlocked(begin),
  correctInitialMembers,
  reconcileDisruptionBudget,
  startInitialMembers,
  // Keep the members that it has running.
  handleCorruption,
  ...running,
  unlessBlocked(recover),
  removeRecoverAnnotation,
  // Change who the members are, and how they run.
  replaceLost,
  deleteStrays,
  ...grow,
  stopNextVoter,
  // Keep the rest in step with the spec.
  applyPodMetadata,
  resizeClaims,
  reconcileSentinels,
  deleteHelperPods,
  expireRetiredClaims,
  // Give space back, when nothing else is to be done.
  recoverFromNoSpace,
  defragmentWhenDue,
];

/** While a restore only prepares its seed, which can take long, the cluster that serves is kept healthy. */
const healing: Rule[] = [
  reconcileDisruptionBudget,
  ...running.filter((rule) => rule !== reconcileAuth),
  replaceLost,
  deleteStrays,
  ...grow,
];

function rulesFor(state: ClusterState): Rule[] {
  const { spec, stored } = state;
  const { rebuild } = stored;
  if (spec.paused) return [];
  // Defragmenting blocks a member, so whatever would stop another, or take this one for dead, waits.
  const defragmentation = defragmentationInProgress(state);
  if (defragmentation) return [...upkeep, () => continueDefragmentation(state, defragmentation), ...running];
  if (!rebuild) return hibernates(state) ? always : [...always, ...awake];
  const held = spec.hibernated && canAbandon(rebuild);
  const rebuilding: Rule = () => awaitAuthentication(state) ?? rebuildStep(state, rebuild);
  // The auth store is not read meanwhile, so a cluster that has never served is not opened to clients now.
  const heals = rebuild.cause === "Restore" && canAbandon(rebuild) && anyoneServes(state);
  return held
    ? always
    : [() => abandonIfStale(state, rebuild), ...upkeep, reconcileAuth, rebuilding, ...(heals ? healing : [])];
}

/**
 * Every rule's decision, most urgent first. The first step that is not refused is taken, and then the cluster is
 * observed anew. So each rule must be safe by itself, and one that waits holds up only its own concern.
 */
export function plan(state: ClusterState): Decision[] {
  return rulesFor(state).flatMap((rule) => rule(state) ?? []);
}
