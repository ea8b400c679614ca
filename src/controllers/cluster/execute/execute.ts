/** Takes one step. Every write of the controller starts here. */
import type { Explanation, Reason } from "../../../api/reasons.ts";
import { changeAuth } from "../../../etcd/auth.ts";
import { isDenial, stableMessage, transientCause } from "../../../etcd/errors.ts";
import { ApiError, isAlreadyExists, isConflict, isNotFound, type KubeObject, pods } from "../../../framework/index.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import { createFirstAdmitted } from "../../../resources/helper-pods/build.ts";
import {
  type AccessAction,
  blocked,
  type MaintenanceAction,
  type Result,
  retryRefusalAfter,
  type Step,
  type Subject,
  type Wait,
  wait,
} from "../model/steps.ts";
import { issue } from "./certificates.ts";
import type { Clients } from "./clients.ts";
import { changeMembership } from "./membership.ts";
import { executeRebuildStep } from "./rebuild.ts";
import { executeSiteStep } from "./site.ts";

class Refusal extends Error {
  readonly wait: Wait;

  constructor(refusal: Wait) {
    super(refusal.message);
    this.wait = refusal;
  }
}

function refusalOf(error: unknown, { resource, object }: Subject): Refusal | undefined {
  if (!(error instanceof ApiError)) return undefined;
  const subject = `${resource.kind} ${object.metadata.name}`;
  const refuse = (reason: Reason, message: string) => new Refusal(blocked(reason, message, retryRefusalAfter));
  if (isAlreadyExists(error)) {
    return refuse("NameTaken", `${subject} exists and is not this cluster's; delete it or rename the cluster`);
  }
  const unadmitted = /failed calling webhook/.test(error.message);
  // A patch's UID that no longer matches is reported as an invalid field.
  if (!(unadmitted || [400, 403, 422].includes(error.code)) || /metadata\.uid/.test(error.message)) return undefined;
  const reason = /(exceeded|failed) quota: /.test(error.message) ? "QuotaExceeded" : "Refused";
  return refuse(reason, `the API server refused ${subject}: ${error.message}`);
}

/** Tries every subject, so that one refusal does not hold up its neighbours. */
async function writeEach<S extends Subject>(subjects: S[], write: (subject: S) => Promise<unknown>) {
  const results = await Promise.allSettled(
    subjects.map((subject) =>
      write(subject).catch((error: unknown) => Promise.reject(refusalOf(error, subject) ?? error)),
    ),
  );
  const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason as unknown] : []));
  if (failures.length > 0) throw failures.find((failure) => !(failure instanceof Refusal)) ?? failures[0];
}

/** The operator may not read a namespace's LimitRange, so a dry run shows whether that gives a Pod any requests. */
async function candidatesFor({ client }: Clients, subject: Subject): Promise<[KubeObject, ...KubeObject[]]> {
  const { object, alternatives = [], withRequests } = subject;
  if (!withRequests) return [object, ...alternatives];
  const admitted = await client.create(pods, object, { dryRun: true }).catch(() => undefined);
  if (!admitted) return [object, withRequests];
  return etcdSpecOf(admitted)?.resources?.requests ? [object] : [withRequests, object];
}

/**
 * Dry-runs a Pod's replacement, so that a running Pod is not deleted for one that the API server would refuse. Name and
 * quota conflicts are ignored, because the deletion frees both.
 */
async function dryRunCreate(clients: Clients, { resource, object, withRequests }: Subject) {
  await clients.client.create(resource, object, { dryRun: true }).catch(async (error: unknown) => {
    if (isAlreadyExists(error) || /exceeded quota/.test(String(error))) return;
    if (!withRequests) throw error;
    await dryRunCreate(clients, { resource, object: withRequests });
  });
}

async function perform(clients: Clients, step: Step): Promise<Result> {
  const { client, remember } = clients;
  if ("successor" in step && step.successor)
    await writeEach([step.successor], (successor) => dryRunCreate(clients, successor));
  switch (step.kind) {
    case "record":
      await clients.record(step.change);
      break;
    case "create":
      await writeEach(step.subjects, async (subject) => {
        const { resource } = subject;
        remember(resource, await createFirstAdmitted(client, resource, await candidatesFor(clients, subject)));
      });
      break;
    case "patch":
      await writeEach(step.edits, async ({ resource, object, patch, type, subresource }) =>
        remember(resource, await client.patch(resource, object.metadata, patch, { type, subresource })),
      );
      break;
    case "delete":
      await writeEach(step.subjects, ({ resource, object }) =>
        client.delete(resource, object, { gracePeriodSeconds: step.gracePeriodSeconds }),
      );
      break;
    case "newAuthority":
    case "issue":
      return perform(clients, { ...step, ...(await issue(step, clients.now())) });
    case "changeAccess": {
      const refused = await changeAccess(step);
      if (refused) return refused;
      if (step.afterwards) return perform(clients, { ...step, ...step.afterwards });
      break;
    }
    case "appendSiteRecord":
    case "fence":
    case "storeLeases":
      return executeSiteStep(clients, step);
    case "addMember":
    case "promote":
    case "removeMember":
    case "moveLeader":
    case "enableDowngrade":
    case "cancelDowngrade":
      return changeMembership(clients.etcd, step);
    case "defragment":
    case "endDefragmentation":
    case "compact":
    case "disarmAlarms":
      return executeMaintenanceStep(clients, step);
    default:
      return executeRebuildStep(clients, step);
  }
  return { outcome: "taken" };
}

export async function execute(clients: Clients, step: Step): Promise<Result> {
  try {
    return await perform(clients, step);
  } catch (error) {
    if (error instanceof Refusal) return { outcome: "refused", wait: error.wait };
    if (isConflict(error) || isNotFound(error)) return { outcome: "outdated" };
    throw error;
  }
}

/** Returns a result only if etcd refuses. Other rules then go on, and the auth store is read again before a retry. */
async function changeAccess(step: AccessAction & Explanation): Promise<Result | undefined> {
  try {
    await changeAuth(step.at, step.changes, step.rootPassword);
    return undefined;
  } catch (error) {
    const refusal = transientCause(error)
      ? wait(step.reason, `waiting for etcd, to ${step.message}`, 1000)
      : (step.refusal ?? blocked("EtcdRefused", `etcd refused to ${step.message}: ${stableMessage(error)}`, 5000));
    return { outcome: "refused", wait: refusal };
  }
}

async function executeMaintenanceStep(
  { etcd, maintenanceJobs, record }: Clients,
  step: MaintenanceAction & Explanation,
): Promise<Result> {
  if (step.kind === "defragment") {
    const { name, namespace } = step.cluster;
    maintenanceJobs?.defragment({ name, namespace }, step.order);
    return { outcome: "taken" };
  }
  try {
    if (step.kind === "compact") await etcd.compact(step.at, step.revision, { physical: false });
    if (step.kind === "disarmAlarms") for (const alarm of step.alarms) await etcd.disarm(step.at, alarm);
  } catch (error) {
    const denied = `etcd refused to ${step.message}; give the operator's certificate the root role`;
    return isDenial(error)
      ? { outcome: "refused", wait: blocked("EtcdRefused", denied) }
      : { outcome: "failed", error };
  }
  await record(step.change);
  if (step.kind === "endDefragmentation") maintenanceJobs?.dismiss(step.cluster);
  return { outcome: "taken" };
}
