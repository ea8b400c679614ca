/** Wires the restore controller to its caches, its queue and its Lease. */
import { type Controller, keyOf, type ObjectRef, type Operator } from "../../framework/index.ts";
import { MemoryBudget } from "../../snapshots/memory-budget.ts";
import { withFailureEvents } from "../failure-events.ts";
import { clusters, type EtcdCluster } from "../kinds.ts";
import { type OldOperatorCheck, recheckOldOperatorAfter } from "../old-operator.ts";
import { leaseName, type Scope, selection, skipReason, watchedNamespace } from "../scope.ts";
import type { IdentityGrant } from "../storage/index.ts";
import { type Locate, locateSnapshot } from "../storage/snapshots.ts";
import { rebuildOf } from "./act.ts";
import { hasEnded } from "./plan.ts";
import { callOffOrphans, type Context, reconcile } from "./reconcile.ts";
import { type EtcdRestore, restores } from "./resource.ts";

export interface RestoreOptions {
  scope: Scope;
  workers: number;
  identityGrants: IdentityGrant[];
  memory: MemoryBudget;
  oldOperator: OldOperatorCheck;
}

function requesterOf(cluster: EtcdCluster): ObjectRef[] {
  const name = rebuildOf(cluster)?.restore;
  return name ? [{ namespace: cluster.metadata.namespace, name }] : [];
}

export function restoreController(operator: Operator, options: RestoreOptions): Controller {
  const { scope, workers, identityGrants, memory, oldOperator } = options;
  const cache = operator.cache(restores, {
    ...selection(scope),
    indexes: { openIn: ({ metadata, status }) => (hasEnded(status) ? [] : [metadata.namespace ?? ""]) },
  });
  const targets = operator.cache(clusters, {
    namespace: watchedNamespace(scope),
    indexes: { requester: (cluster) => requesterOf(cluster).map(keyOf) },
  });

  async function carryOn(context: Context, restore: EtcdRestore, signal: AbortSignal) {
    const report = await reconcile(context, restore, signal);
    if (!report) return undefined;
    const { phase, message, after } = report;
    if (phase !== restore.status?.phase) {
      operator.log.info({ restore: keyOf(restore.metadata), phase }, message);
      operator.record(restore, {
        type: ["Failed", "Refused"].includes(phase) ? "Warning" : "Normal",
        reason: phase,
        message,
      });
    }
    return after === undefined ? undefined : { after };
  }

  async function handle(ref: ObjectRef, signal: AbortSignal) {
    const client = operator.client.withSignal(signal);
    const restore = await client.get(restores, ref);
    const locate: Locate = (...request) => locateSnapshot({ client, identityGrants, memory }, ...request);
    const context = { client, scope, locate, now: Date.now };
    await callOffOrphans(context, restore, targets.byIndex("requester", keyOf(ref)));
    if (!restore || !cache.get(ref) || restore.status?.phase === "Failed") return undefined;
    const outOfScope = skipReason(scope, restore);
    if (outOfScope) {
      if (!restore.status) operator.record(restore, { type: "Warning", reason: "Unmanaged", message: outOfScope });
      return undefined;
    }
    const rival = await oldOperator(ref.namespace ?? "");
    if (!rival) return carryOn(context, restore, signal);
    operator.record(restore, { type: "Warning", reason: "OldOperatorRunning", message: rival });
    return { after: recheckOldOperatorAfter };
  }

  const controller = operator.controller({
    name: "restore",
    lease: leaseName(scope, "etcd-restore-operator"),
    cache,
    workers,
    resync: 600_000,
    reconcile: withFailureEvents(operator, cache, handle),
  });
  controller.follow(targets, (cluster) => [
    ...requesterOf(cluster),
    ...cache.byIndex("openIn", cluster.metadata.namespace ?? "").map(({ metadata }) => metadata),
  ]);
  return controller;
}
