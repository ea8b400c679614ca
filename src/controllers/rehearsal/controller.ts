/**
 * Runs the rehearsals that EtcdBackups ask for, as background jobs. Status records a rehearsal from before its Pod is
 * created until that is deleted, so that the next leader knows what to clean up.
 */
import { isDeepStrictEqual } from "node:util";
import type { Reason } from "../../api/reasons.ts";
import type { RehearsalResult } from "../../api/rehearsal.ts";
import { type Controller, keyOf, type ObjectRef, type Operator } from "../../framework/index.ts";
import { backups, type EtcdBackup } from "../../resources/kinds.ts";
import { selection } from "../../resources/scope.ts";
import { BackgroundJobs } from "../../runtime/background-jobs.ts";
import { writeStatus } from "../../runtime/kube/status.ts";
import { registerRehearsalMetrics } from "../backup/metrics.ts";
import { type ControllerSettings, whileManaged } from "../shared/managed.ts";
import { managedHere } from "../shared/replicas.ts";
import { isRehearsed, plan, type Policy } from "./plan.ts";
import { deleteRehearsalObjects, rehearse } from "./run.ts";

const maxConcurrent = 2;
const resync = 600_000;

const isSameSpec = (a: EtcdBackup, b?: EtcdBackup) =>
  a.metadata.uid === b?.metadata.uid && a.metadata.generation === b?.metadata.generation;

export function rehearsalController(operator: Operator, options: ControllerSettings): Controller {
  const { scope, storage } = options;
  const cache = operator.cache(backups, selection(scope));
  const runs = new BackgroundJobs<EtcdBackup, RehearsalResult | undefined>((ref) => controller.enqueue(ref));
  const controller = operator.controller({
    name: "rehearsal",
    cache,
    resync,
    ...whileManaged(operator, options, backups, cache, { reconcile, release, quiet: true }),
  });
  registerRehearsalMetrics(operator.registry, () => managedHere(operator, scope, backups, cache).filter(isRehearsed));
  return controller;

  function start(backup: EtcdBackup, policy: Policy, lease: AbortSignal) {
    const rehearsal = { ...options, backup, policy, access: { client: operator.client, ...storage } };
    runs.start(backup.metadata, backup, lease, (signal) => rehearse(rehearsal, signal));
  }

  async function release(ref: ObjectRef, signal: AbortSignal) {
    const run = runs.get(ref);
    // Wait for the run to end first, or it could create its Pod after the cleanup had looked for it.
    if (!run?.ended) return runs.stop(ref);
    await deleteRehearsalObjects(operator.client.withSignal(signal), run.data);
    runs.forget(ref);
  }

  async function reconcile(backup: EtcdBackup, signal: AbortSignal) {
    const [client, ref] = [operator.client.withSignal(signal), backup.metadata];
    const run = runs.get(ref);
    if (run && !run.ended) {
      if (!isSameSpec(run.data, backup)) runs.stop(ref);
      return undefined;
    }
    if (run) await deleteRehearsalObjects(client, run.data);
    if (!isRehearsed(backup) && !backup.status?.verification) {
      runs.forget(ref);
      return undefined;
    }

    const next = plan(backup, run?.data.metadata.uid === ref.uid ? run?.ended?.result : undefined, Date.now());
    const queued = next.start && runs.running >= maxConcurrent;
    const verification = queued ? { ...next.verification, runningSince: undefined } : next.verification;
    if (backup.status?.verification?.runningSince || (next.start && !queued))
      await deleteRehearsalObjects(client, backup);
    const written = await writeStatus(client, backups, backup, { ...backup.status, verification });
    cache.remember(written);
    runs.forget(ref);
    report(operator, written, backup.status?.verification?.last);

    if (queued) return { after: 2000 };
    if (next.start) start(written, next.start, signal);
    return next.until ? { after: Math.min(next.until - Date.now(), resync) } : undefined;
  }
}

function report(operator: Operator, backup: EtcdBackup, before: RehearsalResult | undefined) {
  const last = backup.status?.verification?.last;
  if (!last || isDeepStrictEqual(last, before)) return;
  const { succeeded, path, revision, duration, reason } = last;
  const message = succeeded
    ? `Restored ${path} to revision ${revision} in ${duration}`
    : `The rehearsal failed: ${reason}`;
  operator.log[succeeded ? "info" : "warn"]({ backup: keyOf(backup.metadata) }, message);
  const eventReason: Reason = succeeded ? "Rehearsed" : "RehearsalFailed";
  operator.record(backup, { type: succeeded ? "Normal" : "Warning", reason: eventReason, message });
}
