/**
 * Runs the rehearsals that EtcdBackups ask for, beside the queue. Status says that one is running before its Pod is
 * created, and until that is deleted, so a successor knows what to clear away.
 */
import { isDeepStrictEqual } from "node:util";
import type { RehearsalResult } from "../../api/rehearsal.ts";
import { type Controller, keyOf, type ObjectRef, type Operator } from "../../framework/index.ts";
import { MemoryBudget } from "../../snapshots/memory-budget.ts";
import { backups, type EtcdBackup } from "../backup/resource.ts";
import { writeStatus } from "../backup/writes.ts";
import type { ImageDefaults } from "../cluster/manifests/images.ts";
import { withFailureEvents } from "../failure-events.ts";
import { type OldOperatorCheck, recheckOldOperatorAfter } from "../old-operator.ts";
import { leaseName, type Scope, selection, skipReason } from "../scope.ts";
import type { IdentityGrant } from "../storage/index.ts";
import { rehearsalMetrics } from "./metrics.ts";
import { plan, type Policy } from "./plan.ts";
import { clearStage, rehearse } from "./run.ts";

export interface RehearsalOptions {
  scope: Scope;
  identityGrants: IdentityGrant[];
  memory: MemoryBudget;
  oldOperator: OldOperatorCheck;
  operatorImage?: string;
  images?: ImageDefaults;
}

interface Run {
  backup: EtcdBackup;
  stop: AbortController;
  lease: AbortSignal;
  ended?: { result?: RehearsalResult };
}

const mostAtOnce = 2;
const resync = 600_000;

const asksForRehearsals = ({ spec }: EtcdBackup) => Boolean((spec as { verify?: unknown } | undefined)?.verify);
const isSameSpec = (a: EtcdBackup, b?: EtcdBackup) =>
  a.metadata.uid === b?.metadata.uid && a.metadata.generation === b?.metadata.generation;

export function rehearsalController(operator: Operator, options: RehearsalOptions): Controller {
  const { scope, identityGrants, memory, oldOperator, operatorImage, images } = options;
  const cache = operator.cache(backups, selection(scope));
  const runs = new Map<string, Run>();
  const controller = operator.controller({
    name: "rehearsal",
    lease: leaseName(scope, "etcd-backup-operator"),
    cache,
    resync,
    reconcile: withFailureEvents(operator, cache, reconcile),
  });
  rehearsalMetrics(operator.registry, () =>
    controller.leading ? cache.list().filter((backup) => asksForRehearsals(backup) && !skipReason(scope, backup)) : [],
  );
  return controller;

  function start(backup: EtcdBackup, policy: Policy, lease: AbortSignal) {
    const run: Run = { backup, lease, stop: new AbortController() };
    runs.set(keyOf(backup.metadata), run);
    const rehearsal = {
      backup,
      policy,
      operatorImage,
      images,
      access: { client: operator.client, identityGrants, memory },
    };
    void rehearse(rehearsal, AbortSignal.any([lease, run.stop.signal])).then((result) => {
      run.ended = { result };
      controller.enqueue(backup.metadata);
    });
  }

  async function reconcile(ref: ObjectRef, signal: AbortSignal) {
    const client = operator.client.withSignal(signal);
    const run = runs.get(keyOf(ref));
    const cached = cache.get(ref);
    const backup = cached && !skipReason(scope, cached) ? cached : undefined;
    if (run && !run.ended) {
      if (!isSameSpec(run.backup, backup)) run.stop.abort();
      return undefined;
    }
    if (run) await clearStage(client, run.backup);
    if (!backup || !(asksForRehearsals(backup) || backup.status?.verification)) return void runs.delete(keyOf(ref));
    if (await oldOperator(ref.namespace ?? "")) return { after: recheckOldOperatorAfter };

    // Once the Lease has been lost, another leader may have moved the status on.
    const result =
      run?.backup.metadata.uid === backup.metadata.uid && !run?.lease.aborted ? run?.ended?.result : undefined;
    const next = plan(backup, result, Date.now());
    const queued = next.start && [...runs.values()].filter(({ ended }) => !ended).length >= mostAtOnce;
    const verification = queued ? { ...next.verification, runningSince: undefined } : next.verification;
    if (backup.status?.verification?.runningSince || (next.start && !queued)) await clearStage(client, backup);
    const written = await writeStatus(client, cache, backup, { ...backup.status, verification });
    if (!written) return { after: 100 };
    runs.delete(keyOf(ref));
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
  operator.record(backup, {
    type: succeeded ? "Normal" : "Warning",
    reason: succeeded ? "Rehearsed" : "RehearsalFailed",
    message,
  });
}
