/** The backup controller. Each pass observes an EtcdBackup, writes its status, and takes one planned step. */
import { isDeepStrictEqual } from "node:util";
import type { BackupSpec } from "../../api/backup.ts";
import {
  type Cache,
  type Controller,
  isConflict,
  type KubeClient,
  type ObjectRef,
  type Operator,
  removeFinalizer,
} from "../../framework/index.ts";
import { backups, clusters, type EtcdBackup } from "../../resources/kinds.ts";
import { selection, watchedNamespaces } from "../../resources/scope.ts";
import { type BackgroundJob, BackgroundJobs } from "../../runtime/background-jobs.ts";
import { writeStatus } from "../../runtime/kube/status.ts";
import type { ResumePoint } from "../../snapshots/continuous/continuity.ts";
import { type ControllerSettings, whileManaged } from "../shared/managed.ts";
import { managedHere } from "../shared/replicas.ts";
import { mayTakeOver, takeOverAnnotation } from "./access/path-owner.ts";
import type { BackupContext } from "./access/store.ts";
import { Checks } from "./check/checks.ts";
import { Followers } from "./continuous/followers.ts";
import { type Stream, streamNewWindow } from "./continuous/stream.ts";
import { report } from "./events.ts";
import { registerBackupMetrics } from "./metrics.ts";
import type { BackupConfig } from "./model/config.ts";
import { type Attempt, faultOf, type RunState, type Success } from "./model/reports.ts";
import { type SiteRole, siteRoleOf, trimmedToSite } from "./model/site-role.ts";
import { hasBackedUp, isRefusedPath, keyOfLast, type Observation, observe } from "./observe.ts";
import { oldFinalizer, plan } from "./plan.ts";
import { runBackup } from "./run/run.ts";
import { Standbys } from "./standby/standbys.ts";
import { statusOf } from "./status.ts";

export interface BackupOptions extends ControllerSettings {
  /** Lets a cluster-wide operator dial `etcdEndpoints` outside a backup's namespace. */
  allowForeignEndpoints?: boolean;
}

const resync = 600_000;

export function backupController(operator: Operator, options: BackupOptions): Controller {
  const { scope, storage, allowForeignEndpoints = false, workers } = options;
  const cache = operator.cache(backups, selection(scope));
  const sites = operator.cache(clusters, { ...watchedNamespaces(scope), trim: trimmedToSite });
  const standbys = new Standbys((ref) => controller.enqueue(ref));
  const runs = new BackgroundJobs<RunData, Success | undefined>((ref) => controller.enqueue(ref));
  const followers = new Followers((ref) => controller.enqueue(ref));
  const checks = new Checks((ref) => controller.enqueue(ref));
  function contextOf(
    { metadata: { namespace = "", name, uid = "" } }: EtcdBackup,
    config: BackupConfig,
    signal: AbortSignal,
  ): BackupContext {
    const access = { client: operator.client.withSignal(signal), scope, allowForeignEndpoints, ...storage };
    return { config, namespace, name, uid, access };
  }
  const controller = operator.controller({
    name: "backup",
    cache,
    workers,
    resync,
    ...whileManaged(operator, options, backups, cache, { reconcile, release }),
  });
  sites.onChange((now, before) => {
    const cluster = now ?? before;
    if (!cluster || !(now?.status ?? before?.status)) return;
    for (const { metadata } of cache.list().filter((backup) => isBackupOf(backup, cluster.metadata))) {
      if (!isDeepStrictEqual(siteRoleOf(now, metadata.name), siteRoleOf(before, metadata.name)))
        controller.enqueue(metadata);
    }
  });
  operator.onCleanup(() => runs.close());
  const served = () => managedHere(operator, scope, backups, cache);
  registerBackupMetrics(operator.registry, served, (ref) => followers.lag(ref));
  return controller;

  function release(ref: ObjectRef) {
    forgetRun(ref);
    followers.stop(ref);
    checks.stop(ref);
    standbys.stop(ref);
  }

  function statusAtRest(ref: ObjectRef) {
    return runs.get(ref) ? undefined : cache.get(ref)?.status;
  }

  function forgetRun(ref: ObjectRef) {
    runs.get(ref)?.data.stream?.stop();
    runs.forget(ref);
  }

  /** Takes the stream away from a run that has succeeded for this very spec, so that it outlives the run. */
  function takeStream(ref: ObjectRef, { outcome, generation }: Observation): Stream | undefined {
    const run = runs.get(ref)?.data;
    if (!outcome?.success || run?.generation !== generation) return undefined;
    const { stream } = run;
    run.stream = undefined;
    return stream;
  }

  async function reconcile(cached: EtcdBackup, signal: AbortSignal) {
    const ref = cached.metadata;
    const site = siteRoleOf(sites.get({ namespace: ref.namespace, name: clusterNameOf(cached) }), ref.name);
    const observation = observe(
      cached,
      runStateOf(runs.get(ref)),
      Date.now(),
      followers.report(ref, identityOf(cached)),
      checks.take(ref, identityOf(cached), statusAtRest(ref)),
      { site, path: site?.isStandby ? standbys.report(ref, identityOf(cached)) : undefined },
    );
    const step = plan(observation);
    const client = operator.client.withSignal(signal);
    const backup = await writeStatus(client, backups, cached, {
      ...statusOf(observation),
      operatorImage: options.operatorImage,
    });
    cache.remember(backup);
    reconcileFollower(ref, backup, observation, signal);
    reconcileChecks(ref, backup, observation, signal);
    if (site?.isStandby && site.isShared && observation.config && !observation.deleting)
      standbys.ensureRunning(ref, identityOf(backup), contextOf(backup, observation.config, signal), signal);
    else standbys.stop(ref);
    if (!observation.run) forgetRun(ref);
    report(operator, cached, observation);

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
        startRun(backup, step.config, { broken: observation.streamState?.snapshotRequest?.broken, site }, signal);
        return undefined;
      case "wait":
        return { after: Math.min(step.until - Date.now(), resync) };
      case "rest":
        return undefined;
    }
  }

  function reconcileFollower(ref: ObjectRef, backup: EtcdBackup, observation: Observation, lease: AbortSignal) {
    const { config, history, deleting, site } = observation;
    if (!config?.continuous || config.suspended || deleting || site?.isStandby || isRefusedPath(history))
      return followers.stop(ref);
    const followerOptions = {
      identity: identityOf(backup),
      context: contextOf(backup, config, lease),
      lastSnapshot: { key: keyOfLast(config, history), window: history.lastBackup?.window },
      lagSeconds: history.continuous?.lagSeconds ?? 0,
      opened: takeStream(ref, observation),
      isAwaited: site?.isAwaited,
    };
    followers.ensureRunning(ref, followerOptions, lease);
  }

  function reconcileChecks(ref: ObjectRef, backup: EtcdBackup, observation: Observation, lease: AbortSignal) {
    const { config, history, deleting, site } = observation;
    if (
      !config?.schedule ||
      config.suspended ||
      deleting ||
      site?.isStandby ||
      isRefusedPath(history) ||
      !hasBackedUp(config, history)
    )
      return checks.stop(ref);
    const context = contextOf(backup, config, lease);
    checks.ensureRunning(ref, { identity: identityOf(backup), context, status: () => statusAtRest(ref) }, lease);
  }

  function startRun(
    backup: EtcdBackup,
    config: BackupConfig,
    terms: { broken?: string; site?: SiteRole },
    lease: AbortSignal,
  ) {
    const { uid, generation = 0 } = backup.metadata;
    const data: RunData = { uid, generation, queued: false };
    const setQueued = (queued: boolean) => {
      data.queued = queued;
      controller.enqueue(backup.metadata);
    };
    runs.start(backup.metadata, data, lease, async (signal) => {
      const context = contextOf(backup, config, signal);
      const recordAttempt = (attempt: Attempt) => writeAttempt(context.access.client, cache, backup, attempt);
      const run = {
        ...context,
        history: backup.status ?? {},
        takeOver: mayTakeOver(backup),
        ...terms,
        recordAttempt,
        setQueued,
        onNewWindow(start: ResumePoint) {
          signal.throwIfAborted();
          data.stream = streamNewWindow(contextOf(backup, config, lease), start, lease);
        },
      };
      const success = await runBackup(run, signal).catch((error: unknown) =>
        error instanceof Superseded ? undefined : Promise.reject(error),
      );
      // Whoever sees the success may write and compact at once, so the watch must be open by then.
      if (success) await data.stream?.started(signal);
      return success;
    });
    controller.enqueue(backup.metadata);
  }
}

/** The backup is no longer the one that a run was planned for. */
class Superseded extends Error {}

/** Reads the backup from the API server, so that a stale cache never starts an upload. */
async function writeAttempt(client: KubeClient, cache: Cache<EtcdBackup>, planned: EtcdBackup, attempt: Attempt) {
  const plannedFrom = (backup: EtcdBackup) => [
    identityOf(backup),
    backup.status?.lastSuccessDate,
    backup.status?.attempt,
  ];
  for (;;) {
    const current = await client.get(backups, planned.metadata);
    if (current) cache.remember(current);
    if (!current || !isDeepStrictEqual(plannedFrom(current), plannedFrom(planned))) throw new Superseded();
    try {
      return cache.remember(await writeStatus(client, backups, current, { ...current.status, attempt }));
    } catch (error) {
      if (!isConflict(error)) throw error;
    }
  }
}

type RunData = Pick<RunState, "uid" | "generation"> & { queued: boolean; stream?: Stream };

function runStateOf(job: BackgroundJob<RunData, Success | undefined> | undefined): RunState | undefined {
  if (!job) return undefined;
  const { uid, generation, queued } = job.data;
  if (!job.ended) return { uid, generation, phase: queued ? "queued" : "running" };
  const { result: success, error } = job.ended;
  return {
    uid,
    generation,
    phase: "ended",
    outcome: success ? { success } : error ? { fault: faultOf(error) } : undefined,
  };
}

const identityOf = ({ metadata }: EtcdBackup) => `${metadata.uid}/${metadata.generation}`;

const clusterNameOf = ({ spec }: EtcdBackup) => (spec as Partial<BackupSpec> | undefined)?.etcdCluster?.name ?? "";

const isBackupOf = (backup: EtcdBackup, { namespace, name }: ObjectRef) =>
  backup.metadata.namespace === namespace && clusterNameOf(backup) === name;
