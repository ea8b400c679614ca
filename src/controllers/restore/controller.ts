/** Wires the restore controller to its caches, its queue and its Lease. */
import { type Controller, keyOf, type ObjectRef, type Operator } from "../../framework/index.ts";
import { clusters, type EtcdCluster, type EtcdRestore, restores } from "../../resources/kinds.ts";
import { selection, skipReason, watchedNamespaces } from "../../resources/scope.ts";
import { type Locate, locateSnapshot } from "../../resources/storage/locate.ts";
import { type ControllerSettings, whileManaged } from "../shared/managed.ts";
import { rebuildOf } from "./execute.ts";
import { keyJobs } from "./keys/jobs.ts";
import { hasEnded } from "./plan.ts";
import { cancelOrphanedRebuilds, type Context, reconcile } from "./reconcile.ts";

function requesterOf(cluster: EtcdCluster): ObjectRef[] {
  const name = rebuildOf(cluster)?.restore;
  return name ? [{ namespace: cluster.metadata.namespace, name }] : [];
}

export function restoreController(operator: Operator, options: ControllerSettings): Controller {
  const { scope, workers, storage } = options;
  const keys = keyJobs(options, (ref) => controller.enqueue(ref));
  const cache = operator.cache(restores, {
    ...selection(scope),
    indexes: { openIn: ({ metadata, status }) => (hasEnded(status) ? [] : [metadata.namespace ?? ""]) },
  });
  const targets = operator.cache(clusters, {
    ...watchedNamespaces(scope),
    indexes: { requester: (cluster) => requesterOf(cluster).map(keyOf) },
  });

  async function reconcileAndReport(context: Context, restore: EtcdRestore, signal: AbortSignal) {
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

  /** Reads the restore from the API server, because a stale cache could make it run twice. */
  async function readAndCancelOrphans(ref: ObjectRef, signal: AbortSignal) {
    const client = operator.client.withSignal(signal);
    const restore = await client.get(restores, ref);
    const locate: Locate = (...request) => locateSnapshot({ client, ...storage }, ...request);
    const context = { client, scope, locate, now: Date.now, keys };
    if (restore?.status?.phase !== "Writing") keys.stop(ref);
    await cancelOrphanedRebuilds(context, restore, targets.byIndex("requester", keyOf(ref)));
    return { context, restore };
  }

  const controller: Controller = operator.controller({
    name: "restore",
    cache,
    workers,
    resync: 600_000,
    ...whileManaged(operator, options, restores, cache, {
      async reconcile({ metadata }, signal) {
        const { context, restore } = await readAndCancelOrphans(metadata, signal);
        const isOpen = restore && restore.status?.phase !== "Failed" && !skipReason(scope, restore);
        return isOpen ? reconcileAndReport(context, restore, signal) : undefined;
      },
      async release(ref, signal) {
        keys.stop(ref);
        await readAndCancelOrphans(ref, signal);
      },
    }),
  });
  controller.follow(targets, (cluster) => [
    ...requesterOf(cluster),
    ...cache.byIndex("openIn", cluster.metadata.namespace ?? "").map(({ metadata }) => metadata),
  ]);
  return controller;
}
