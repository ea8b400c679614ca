/** The backup controller: observe, write status, plan one step, act. */
import { type Controller, type ObjectRef, type Operator, removeFinalizer } from "../../framework/index.ts";
import { MemoryBudget } from "../../snapshots/memory-budget.ts";
import { withFailureEvents } from "../failure-events.ts";
import { oldOperatorCheck, recheckOldOperatorAfter } from "../old-operator.ts";
import { leaseName, type Scope, selection, skipReason } from "../scope.ts";
import type { IdentityGrant } from "../storage/index.ts";
import { isRefusedPath, keyOfLast } from "./due.ts";
import { Followers } from "./followers.ts";
import type { Job } from "./job.ts";
import { registerBackupMetrics } from "./metrics.ts";
import { type Observation, observe, type Outcome } from "./observe.ts";
import { mayTakeOver, takeOverAnnotation } from "./path-owner.ts";
import { oldFinalizer, plan } from "./plan.ts";
import { report } from "./report.ts";
import { backups, type EtcdBackup } from "./resource.ts";
import { type Attempt, type Run, runBackup } from "./run.ts";
import { Runs } from "./runs.ts";
import { statusOf } from "./status.ts";
import type { Assignment } from "./store.ts";
import { Superseded, writeAttempt, writeStatus } from "./writes.ts";

export interface BackupOptions {
  scope: Scope;
  identityGrants?: IdentityGrant[];
  /** Lets a cluster-wide operator dial `etcdEndpoints` outside a backup's namespace. */
  allowForeignEndpoints?: boolean;
  workers?: number;
  memory: MemoryBudget;
  kubernetesID: string;
}

const resync = 600_000;

export function backupController(operator: Operator, options: BackupOptions): Controller {
  const { scope, identityGrants = [], allowForeignEndpoints = false, workers, memory, kubernetesID } = options;
  const cache = operator.cache(backups, selection(scope));
  const oldOperator = oldOperatorCheck(operator.client, scope.namespace);
  const runs = new Runs((ref) => controller.enqueue(ref));
  const followers = new Followers((ref) => controller.enqueue(ref));
  function assignmentOf(
    { metadata: { namespace = "", name, uid = "" } }: EtcdBackup,
    job: Job,
    signal: AbortSignal,
  ): Assignment {
    const access = { client: operator.client.withSignal(signal), scope, identityGrants, allowForeignEndpoints, memory };
    return { job, namespace, name, uid, kubernetesID, access };
  }
  const controller = operator.controller({
    name: "backup",
    lease: leaseName(scope, "etcd-backup-operator"),
    cache,
    workers,
    resync,
    reconcile: withFailureEvents(operator, cache, reconcile),
  });
  operator.onCleanup(() => runs.close());
  const served = () => (controller.leading ? cache.list().filter((backup) => !skipReason(scope, backup)) : []);
  registerBackupMetrics(operator.registry, served, (ref) => followers.lag(ref));
  return controller;

  async function reconcile(ref: ObjectRef, signal: AbortSignal) {
    const rival = await oldOperator(ref.namespace ?? "");
    const cached = cache.get(ref);
    const skipped = cached && skipReason(scope, cached);
    if (!cached || skipped) {
      if (skipped) operator.log.info({ backup: ref }, `Skipped: ${skipped}`);
      runs.stop(ref);
      runs.forget(ref);
      followers.stop(ref);
      return undefined;
    }
    if (rival) {
      followers.stop(ref);
      operator.record(cached, { type: "Warning", reason: "OldOperatorRunning", message: rival });
      return { after: recheckOldOperatorAfter };
    }

    const observation = observe(cached, runs.get(ref), Date.now(), followers.report(ref, identityOf(cached)));
    const step = plan(observation);
    const client = operator.client.withSignal(signal);
    const backup = await writeStatus(client, cache, cached, statusOf(observation));
    if (!backup) return { after: 100 };
    if (!observation.run) runs.forget(ref);
    report(operator, cached, observation);
    tendFollower(ref, backup, observation, signal);

    switch (step.kind) {
      case "releaseFinalizer":
        await removeFinalizer(client, backups, backup, oldFinalizer);
        return undefined;
      case "endTakeOver":
        await client.patch(backups, ref, {
          metadata: { uid: backup.metadata.uid, annotations: { [takeOverAnnotation]: null } },
        });
        return undefined;
      case "stopRun":
        runs.stop(ref);
        return undefined;
      case "startRun":
        runs.start(
          ref,
          { uid: backup.metadata.uid, generation: observation.generation },
          signal,
          (stopped, setQueued) => run(backup, step.job, { broken: observation.flow?.want?.broken, setQueued }, stopped),
        );
        return undefined;
      case "wait":
        return { after: Math.min(step.until - Date.now(), resync) };
      case "rest":
        return undefined;
    }
  }

  function tendFollower(ref: ObjectRef, backup: EtcdBackup, observation: Observation, lease: AbortSignal) {
    const { job, history, deleting } = observation;
    if (!job?.continuous || job.suspended || deleting || isRefusedPath(history)) return followers.stop(ref);
    const order = {
      identity: identityOf(backup),
      assignment: assignmentOf(backup, job, lease),
      basis: { key: keyOfLast(job, history), window: history.lastBackup?.window },
      lagSeconds: history.continuous?.lagSeconds ?? 0,
    };
    followers.keep(ref, order, lease);
  }

  async function run(
    backup: EtcdBackup,
    job: Job,
    more: Pick<Run, "broken" | "setQueued">,
    signal: AbortSignal,
  ): Promise<Outcome | undefined> {
    const assignment = assignmentOf(backup, job, signal);
    const announce = (attempt: Attempt) => writeAttempt(assignment.access.client, cache, backup, attempt);
    try {
      const history = backup.status ?? {};
      return {
        success: await runBackup({ ...assignment, ...more, history, takeOver: mayTakeOver(backup), announce }, signal),
      };
    } catch (error) {
      if (error instanceof Superseded) return undefined;
      throw error;
    }
  }
}

const identityOf = ({ metadata }: EtcdBackup) => `${metadata.uid}/${metadata.generation}`;
