/** Decides what to do next. Pure: the same observation always gives the same decisions. */
import { canAbandon } from "../../api/rebuild.ts";
import { keepFence } from "./access/network.ts";
import { anyoneServes } from "./access/observe.ts";
import { awaitAuthentication, keepAccess } from "./access/rule.ts";
import { keepCertificates } from "./authority/rule.ts";
import { guardEvidence } from "./maintenance/evidence.ts";
import { reclaim } from "./maintenance/reclaim.ts";
import { takeTurn, turnOf } from "./maintenance/turn.ts";
import { reduceWaste } from "./maintenance/waste.ts";
import type { Observation } from "./observation/observation.ts";
import { deleteHelperPods, deleteOutdatedWitnesses } from "./rebuild/node-checks.ts";
import { forgetVouching } from "./rebuild/proof.ts";
import { rebuildStep } from "./rebuild/rebuild.ts";
import { bootstrap, recover } from "./rebuild/request.ts";
import { expireRetiredClaims } from "./rebuild/switchover.ts";
import { keepBudget } from "./rules/budget.ts";
import { correctFounders, found, startFounders } from "./rules/found.ts";
import { openGates, remindKubelets } from "./rules/gates.ts";
import { admit, correctJoiner, planJoiners } from "./rules/grow.ts";
import { hibernate, hibernates } from "./rules/hibernate.ts";
import { clearEndedPods, createClaims, createPods } from "./rules/provide.ts";
import { replaceLost } from "./rules/replace.ts";
import { retire } from "./rules/retire.ts";
import { postSentinels } from "./rules/sentinels.ts";
import { serve } from "./rules/serve.ts";
import { keepServices } from "./rules/services.ts";
import { applyPodMetadata, stampIdentity } from "./rules/stamp.ts";
import { resizeClaims } from "./rules/storage.ts";
import { clearTheWay, deleteStrays } from "./rules/strays.ts";
import type { Decision } from "./steps.ts";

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
