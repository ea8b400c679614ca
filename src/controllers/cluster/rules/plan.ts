/** Decides what to do next by running an ordered list of rules. The same state always gives the same decisions. */
import { canAbandon } from "../../../api/rebuild.ts";
import { anyoneServes } from "../model/members.ts";
import type { ClusterState } from "../model/state.ts";
import type { Decision } from "../model/steps.ts";
import { awaitPostponed } from "./assess/rollout-window.ts";
import { awaitAuthentication, reconcileAuth } from "./auth/auth.ts";
import { reconcileTokenKey } from "./auth/token-key.ts";
import { hibernates } from "./common/progress.ts";
import { beginImport } from "./import/join.ts";
import { keepRootPassword } from "./import/root-password.ts";
import { importRules } from "./import/rules.ts";
import { handleCorruption } from "./maintenance/corruption.ts";
import { continueDefragmentation, defragmentationInProgress } from "./maintenance/defragmentation.ts";
import { defragmentWhenDue } from "./maintenance/fragmentation.ts";
import { recoverFromNoSpace } from "./maintenance/no-space.ts";
import { addNextMember, correctJoiner, planJoiners } from "./members/add.ts";
import { correctInitialMembers, bootstrapIfNew, startInitialMembers } from "./members/bootstrap.ts";
import { serve } from "./members/client-service.ts";
import { clearEndedPods, createClaims, createPods } from "./members/create-pods.ts";
import { hibernate } from "./members/hibernate.ts";
import { reconcileImageChecks } from "./members/image-check.ts";
import { moveLeaderOnRequest } from "./members/move-leader.ts";
import { dropTemporaryPeerURLs } from "./members/peer-urls.ts";
import { prepareVersionChange } from "./members/prepare-version.ts";
import { replaceLost } from "./members/replace.ts";
import { openGates, remindKubelets } from "./members/start-pods.ts";
import { stopNextVoter } from "./members/stop-voter.ts";
import { freeNodeForVoter, deleteStrays } from "./members/strays.ts";
import { reconcileWalClaims, resizeClaims } from "./objects/claims.ts";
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
import { awaitTlsStage } from "./tls/change.ts";

type Rule = (state: ClusterState) => Decision | Decision[] | undefined;

const unlessBlocked =
  (rule: Rule): Rule =>
  (state) =>
    state.blockers.memberChanges ? undefined : rule(state);

const grow = [planJoiners, addNextMember].map(unlessBlocked);

/** A new cluster starts from `spec.import` or `spec.bootstrap` if there is one, and empty otherwise. */
const bootstrapCluster: Rule = (state) => {
  if (state.blockers.updates) return undefined;
  const decision = bootstrapIfNew(state);
  if (state.spec.import && decision?.kind === "record") return beginImport(state);
  const source = state.spec.bootstrap;
  return source && decision?.kind === "record" ? bootstrap(state, source) : decision;
};

const supportingObjects: Rule[] = [
  reconcileCertificates,
  reconcileTokenKey,
  keepRootPassword,
  reconcileServices,
  reconcileNetworkPolicy,
  reconcileWalClaims,
  annotateIdentity,
  remindKubelets,
];
const always: Rule[] = [...supportingObjects, hibernate];

/** None of these stops a voter or changes who the members are. */
const running: Rule[] = [
  dropTemporaryPeerURLs,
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

const unlessHibernated: Rule[] = [
  // Bootstrap the cluster.
  unlessBlocked(bootstrapCluster),
  correctInitialMembers,
  reconcileDisruptionBudget,
  startInitialMembers,
  // Keep the existing members running.
  handleCorruption,
  ...running,
  unlessBlocked(recover),
  removeRecoverAnnotation,
  // Change who the members are, and how they run.
  replaceLost,
  deleteStrays,
  ...grow,
  reconcileImageChecks,
  moveLeaderOnRequest,
  stopNextVoter,
  prepareVersionChange,
  awaitPostponed,
  awaitTlsStage,
  // Keep the rest in step with the spec.
  applyPodMetadata,
  resizeClaims,
  reconcileSentinels,
  deleteHelperPods,
  expireRetiredClaims,
  // Reclaim database space when there is nothing else to do.
  recoverFromNoSpace,
  defragmentWhenDue,
];

/** Preparing a restore's seed can take long, so these rules keep the old cluster healthy meanwhile. */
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
  const ofImport = importRules(state, { supportingObjects, running, grow });
  if (ofImport) return ofImport;
  if (spec.paused) return [];
  if (state.blockers.forbidden) return always;
  // Defragmenting blocks a member, so skip the rules that would stop another member or replace this one as dead.
  const defragmentation = defragmentationInProgress(state);
  if (defragmentation) return [...supportingObjects, () => continueDefragmentation(state, defragmentation), ...running];
  if (!rebuild) return hibernates(state) ? always : [...always, ...unlessHibernated];
  const held = spec.hibernated && canAbandon(rebuild);
  const rebuilding: Rule = () => awaitAuthentication(state) ?? rebuildStep(state, rebuild);
  // The auth store is not read during a rebuild, so a cluster that has never served must not be opened to clients now.
  const heals = rebuild.cause === "Restore" && canAbandon(rebuild) && anyoneServes(state);
  return held
    ? always
    : [
        () => abandonIfStale(state, rebuild),
        ...supportingObjects,
        reconcileAuth,
        rebuilding,
        ...(heals ? healing : []),
      ];
}

/**
 * Every rule's decision, most urgent first. The first step that is not refused is taken, and then the cluster is
 * observed anew. So each rule must be safe by itself, and one that waits holds up only its own concern.
 */
export function plan(state: ClusterState): Decision[] {
  return rulesFor(state).flatMap((rule) => rule(state) ?? []);
}
