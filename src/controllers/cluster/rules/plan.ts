/** Decides what to do next. Pure: the same observation always gives the same decisions. */
import { canAbandon } from "../../../api/rebuild.ts";
import { anyoneServes } from "../model/members.ts";
import type { Observation } from "../model/state.ts";
import type { Decision } from "../model/steps.ts";
import { awaitAuthentication, keepAccess } from "./auth/auth.ts";
import { hibernates } from "./common/progress.ts";
import { guardEvidence } from "./maintenance/corruption.ts";
import { takeTurn, turnOf } from "./maintenance/defragmentation.ts";
import { reduceWaste } from "./maintenance/fragmentation.ts";
import { reclaim } from "./maintenance/no-space.ts";
import { admit, correctJoiner, planJoiners } from "./members/add.ts";
import { correctFounders, found, startFounders } from "./members/bootstrap.ts";
import { serve } from "./members/client-service.ts";
import { clearEndedPods, createClaims, createPods } from "./members/create-pods.ts";
import { hibernate } from "./members/hibernate.ts";
import { replaceLost } from "./members/replace.ts";
import { openGates, remindKubelets } from "./members/start-pods.ts";
import { retire } from "./members/stop-voter.ts";
import { clearTheWay, deleteStrays } from "./members/strays.ts";
import { resizeClaims } from "./objects/claims.ts";
import { keepBudget } from "./objects/disruption-budget.ts";
import { applyPodMetadata, stampIdentity } from "./objects/metadata.ts";
import { keepFence } from "./objects/network-policy.ts";
import { postSentinels } from "./objects/sentinels.ts";
import { keepServices } from "./objects/services.ts";
import { deleteHelperPods, deleteOutdatedWitnesses } from "./rebuild/node-checks.ts";
import { rebuildStep } from "./rebuild/rebuild.ts";
import { bootstrap, recover } from "./rebuild/request.ts";
import { forgetVouching } from "./rebuild/stop-proof.ts";
import { expireRetiredClaims } from "./rebuild/switchover.ts";
import { keepCertificates } from "./tls/certificates.ts";

type Rule = (observation: Observation) => Decision | Decision[] | undefined;

const unlessBlocked =
  (rule: Rule): Rule =>
  (observation) =>
    observation.blockers.memberChanges ? undefined : rule(observation);

const grow = [planJoiners, admit].map(unlessBlocked);

/** A cluster that would be founded empty starts from its snapshot instead, if it names one. */
const begin: Rule = (observation) => {
  const decision = found(observation);
  const source = observation.spec.bootstrap;
  return source && decision?.kind === "record" ? bootstrap(observation, source) : decision;
};

const upkeep: Rule[] = [keepCertificates, keepServices, keepFence, stampIdentity, remindKubelets];
const always: Rule[] = [...upkeep, hibernate];

/** None of these stops a voter or changes who the members are. */
const running: Rule[] = [
  deleteOutdatedWitnesses,
  clearEndedPods,
  correctJoiner,
  clearTheWay,
  createClaims,
  createPods,
  openGates,
  keepAccess,
  (observation) => awaitAuthentication(observation) ?? serve(observation),
];

const awake: Rule[] = [
  // Bootstrap the cluster.
  unlessBlocked(begin),
  correctFounders,
  keepBudget,
  startFounders,
  // Keep the members that it has running.
  guardEvidence,
  ...running,
  unlessBlocked(recover),
  forgetVouching,
  // Change who the members are, and how they run.
  replaceLost,
  deleteStrays,
  ...grow,
  retire,
  // Keep the rest in step with the spec.
  applyPodMetadata,
  resizeClaims,
  postSentinels,
  deleteHelperPods,
  expireRetiredClaims,
  // Give space back, when nothing else is to be done.
  reclaim,
  reduceWaste,
];

/** While a restore only prepares its seed, which can take long, the cluster that serves is kept healthy. */
const healing: Rule[] = [
  keepBudget,
  ...running.filter((rule) => rule !== keepAccess),
  replaceLost,
  deleteStrays,
  ...grow,
];

function rulesFor(observation: Observation): Rule[] {
  const { spec, stored } = observation;
  const { rebuild } = stored;
  if (spec.paused) return [];
  // Defragmenting blocks a member, so whatever would stop another, or take this one for dead, waits.
  const turn = turnOf(observation);
  if (turn) return [...upkeep, () => takeTurn(observation, turn), ...running];
  if (!rebuild) return hibernates(observation) ? always : [...always, ...awake];
  const held = spec.hibernated && canAbandon(rebuild);
  const rebuilding: Rule = () => awaitAuthentication(observation) ?? rebuildStep(observation, rebuild);
  // The auth store is not read meanwhile, so a cluster that has never served is not opened to clients now.
  const heals = rebuild.cause === "Restore" && canAbandon(rebuild) && anyoneServes(observation);
  return held ? always : [...upkeep, keepAccess, rebuilding, ...(heals ? healing : [])];
}

/**
 * Every rule's decision, most urgent first. The first step that is not refused is taken, and then the cluster is
 * observed anew. So each rule must be safe by itself, and one that waits holds up only its own concern.
 */
export function plan(observation: Observation): Decision[] {
  return rulesFor(observation).flatMap((rule) => rule(observation) ?? []);
}
