/** One pass over one cluster: observe, plan, take at most one step, and report. It never waits for anything. */
import { isDeepStrictEqual } from "node:util";
import { type ClusterStatus, readClusterStatus, recordFields } from "../../api/cluster-status.ts";
import { messageOf } from "../../framework/index.ts";
import { clusters, type EtcdCluster, specOf } from "../../resources/kinds.ts";
import type { Clients } from "./execute/clients.ts";
import { execute } from "./execute/execute.ts";
import { isImporting, mayAnswer } from "./model/members.ts";
import type { Objects } from "./model/observation.ts";
import type { ClusterState, Pass } from "./model/state.ts";
import { type Decision, soon, type Step, blocked } from "./model/steps.ts";
import { cacheAuthState } from "./observe/auth.ts";
import { readUncached } from "./observe/caches.ts";
import { ranUnderOldOperator } from "./observe/identity.ts";
import { observe, type ObserveContext } from "./observe.ts";
import { assess } from "./assess.ts";
import { isSettled } from "./rules/common/progress.ts";
import { plan } from "./plan.ts";
import { certificatesDueIn } from "./rules/tls/certificates.ts";
import { afterEtcdFailure } from "./status/lasting-faults.ts";
import { statusOf, statusOfUnobserved } from "./status/status.ts";
import { writeStatus } from "../../runtime/kube/status.ts";

export interface Context
  extends Omit<ObserveContext, "maintenanceJobs" | "transfers">, Omit<Clients, "record" | "namespace"> {
  /** Called after each step that was taken, to log it and post its Events. */
  announce: (cluster: EtcdCluster, step: Step) => void;
}

/** Writes by compare-and-swap, so a pass that began from an outdated object gets no further. */
function statusWriter({ client, remember }: Context, start: EtcdCluster, storedAtStart: ClusterStatus) {
  let [cluster, stored] = [start, storedAtStart];
  return async (change: ClusterStatus): Promise<ClusterStatus> => {
    const status = JSON.parse(JSON.stringify({ ...stored, ...change })) as ClusterStatus;
    if (isDeepStrictEqual(status, stored)) return status;
    cluster = await writeStatus(client, clusters, cluster, status);
    stored = status;
    remember(clusters, cluster);
    return status;
  };
}

async function reportInvalid(context: Context, cluster: EtcdCluster, message: string): Promise<Pass> {
  const stored = readClusterStatus(cluster.status);
  const report = statusOfUnobserved(
    stored,
    { reason: "InvalidSpec", message },
    cluster.metadata.generation,
    context.now(),
  );
  // Once observedGeneration is written, the status no longer looks like the CoreOS operator's, so record that now.
  const adopted = stored.adopted ?? (ranUnderOldOperator(stored) || undefined);
  const save = statusWriter(context, cluster, stored);
  return { status: await save({ ...report, adopted }) };
}

/**
 * Changes in etcd cause no watch events, so a changing cluster is polled: quickly at first, and slowly once it is
 * stuck.
 */
function nextDelay(state: ClusterState, decisions: Decision[]): number | undefined {
  const asked = decisions.flatMap((decision) => (decision.kind === "wait" && decision.after) || []);
  asked.push(...certificatesDueIn(state));
  if (isSettled(state) && !state.accessProblem) return asked.length > 0 ? Math.min(...asked) : undefined;
  const starting = state.members.some(({ pod, healthy }) => pod && !healthy && !pod.trouble && mayAnswer(pod));
  const faulty = state.accessProblem ?? state.members.some(({ pod }) => pod?.trouble);
  return Math.max(faulty ? 1000 : 0, Math.min(starting ? soon : 3000, ...asked));
}

/**
 * Whether to skip the status update after a step. Patching the EtcdCluster changes its resourceVersion, and adding a
 * voter can suspend quorum.
 */
const outdatesReport = (step: Step) =>
  step.kind === "patch"
    ? step.edits.some(({ resource }) => resource === clusters)
    : step.kind === "addMember" && step.role === "voter";

async function carryOut(context: Context, state: ClusterState, planned: Decision[]): Promise<Pass> {
  const { cluster, record, stored } = state;
  const save = statusWriter(context, cluster, stored);
  await save(Object.fromEntries(recordFields.map((field) => [field, record[field]])));

  const clients: Clients = { ...context, namespace: state.namespace, record: save };
  const report = (outcome: Decision[]) => save(statusOf(state, outcome));
  const decisions: Decision[] = [];
  for (const decision of planned) {
    if (decision.kind === "wait") {
      decisions.push(decision);
      continue;
    }
    const result = await execute(clients, decision).catch(async (error: unknown) => {
      // Report the failure, or a step that fails every time would leave an outdated status in place.
      await report([blocked("StepFailed", `could not ${decision.message}: ${messageOf(error)}`), ...decisions]);
      throw error;
    });
    if (result.outcome === "refused" || result.outcome === "failed") {
      const wait = result.outcome === "refused" ? result.wait : afterEtcdFailure(state, decision, result.error);
      const instead = wait.blocked && decision.ifRefused?.(wait);
      if (instead) return { after: 0, state, status: await save(instead) };
      if (result.outcome === "failed") return { after: wait.after, state, status: await report([wait, ...decisions]) };
      if (!decision.optional) decisions.push(wait);
      continue;
    }
    const taken = result.outcome === "taken";
    if (taken) context.announce(cluster, decision);
    const status = outdatesReport(decision) ? undefined : await report([decision, ...decisions]);
    return { after: taken ? 0 : soon / 2, state, status };
  }
  return { after: nextDelay(state, decisions), state, status: await report(decisions) };
}

export async function reconcile(context: Context, objects: Objects, uncached = false): Promise<Pass> {
  const { cluster } = objects;
  if (cluster.metadata.deletionTimestamp && !isImporting(objects)) return {};
  const spec = specOf(cluster);
  if (!spec.ok) return reportInvalid(context, cluster, spec.problem);

  const state = assess(await observe(context, objects, spec.value));
  cacheAuthState(context.authCache, state);
  const { rebuild } = state.stored;
  context.transfers.stopUnlessFor(cluster.metadata, rebuild?.phase === "Seeding" ? rebuild.seed?.name : undefined);
  const decisions = plan(state);
  const routine = decisions.every(
    (decision) => decision.kind === "wait" || (decision.routine && !changesOwner(decision)),
  );
  if (uncached || routine) return carryOut(context, state, decisions);

  const fresh = await readUncached(context.client, objects);
  if (!fresh || fresh.cluster.metadata.uid !== cluster.metadata.uid) return { after: soon };
  // If the caches were up to date, the decisions still hold and etcd need not be queried again.
  return sameVersions(fresh, objects) ? carryOut(context, state, decisions) : reconcile(context, fresh, true);
}

/** The cached EtcdCluster may have been deleted, and the garbage collector would then delete whatever it is given. */
const changesOwner = (step: Step) =>
  step.kind === "patch" &&
  step.edits.some(({ patch }) => "ownerReferences" in ((patch as { metadata?: object }).metadata ?? {}));

const versionsOf = ({ cluster, pods, claims, sentinels, shutDownNodes = [] }: Objects) =>
  [cluster, ...pods, ...claims, ...sentinels]
    .map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`)
    .concat(shutDownNodes)
    .sort();

const sameVersions = (a: Objects, b: Objects) => isDeepStrictEqual(versionsOf(a), versionsOf(b));
