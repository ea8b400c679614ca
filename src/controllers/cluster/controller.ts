/** Wires the cluster controller to its caches, its queue and its Lease. */
import { readClusterStatus } from "../../api/cluster-status.ts";
import { EtcdSession } from "../../etcd/admin.ts";
import {
  ApiError,
  type Controller,
  isConflict,
  isNotFound,
  keyOf,
  type KubeObject,
  type Operator,
} from "../../framework/index.ts";
import { MemoryBudget } from "../../snapshots/memory-budget.ts";
import { withFailureEvents } from "../failure-events.ts";
import type { EtcdCluster } from "../kinds.ts";
import { type OldOperatorCheck, recheckOldOperatorAfter } from "../old-operator.ts";
import { leaseName, type Scope, skipReason } from "../scope.ts";
import type { IdentityGrant } from "../storage/index.ts";
import { census } from "./census.ts";
import type { ImageDefaults } from "./manifests/images.ts";
import { clusterOf, watchObjects } from "./objects.ts";
import type { Objects } from "./observation/observation.ts";
import { pacing } from "./pacing.ts";
import { couriers } from "./rebuild/courier.ts";
import { lastReports } from "./rebuild/proof.ts";
import { type Pass, reconcile } from "./reconcile.ts";
import type { Step } from "./steps.ts";

export interface ClusterControllerOptions {
  scope: Scope;
  workers: number;
  /** Whether RBAC lets the operator watch nodes. */
  readsNodes: boolean;
  oldOperator: OldOperatorCheck;
  identityGrants: IdentityGrant[];
  memory: MemoryBudget;
  /** Seeds run it to receive their snapshot. */
  operatorImage?: string;
  images?: ImageDefaults;
}

export function clusterController(operator: Operator, options: ClusterControllerOptions): Controller {
  const { scope, workers, readsNodes, oldOperator, identityGrants, memory, operatorImage } = options;
  const caches = watchObjects(operator, scope, readsNodes);
  const { metrics, ...known } = census(operator, (ref, afterMs) => controller.enqueue(ref, afterMs));
  const courierFor = couriers({ client: operator.client, identityGrants, memory }, (ref) => controller.enqueue(ref));
  const pace = pacing();
  const reportedStopped = lastReports(caches.parts.pods);

  function announce(cluster: EtcdCluster, { kind, message, events = [] }: Step) {
    operator.log.info({ cluster: keyOf(cluster.metadata), step: kind }, message);
    for (const reason of events)
      operator.record(cluster, { type: reason.endsWith("Failed") ? "Warning" : "Normal", reason, message });
  }

  /** Each new fault becomes one Event. A member that is merely restarting does not. */
  function warn(cluster: EtcdCluster, { status }: Pass) {
    const degraded = (of: typeof status) => of?.conditions?.find((c) => c.type === "Degraded" && c.status === "True");
    const { reason, message = "" } = degraded(status) ?? {};
    if (!reason || reason === "MemberDown" || reason === degraded(readClusterStatus(cluster.status))?.reason) return;
    operator.log.warn({ cluster: keyOf(cluster.metadata), reason }, message);
    operator.record(cluster, { type: "Warning", reason, message });
  }

  async function pass(objects: Objects, signal: AbortSignal) {
    using etcd = new EtcdSession(signal);
    const context = {
      client: operator.client.withSignal(signal),
      etcd,
      now: Date.now,
      remember: caches.remember,
      announce,
      courier: courierFor(signal),
      chores: known.choresFor(signal),
      reportedStopped,
      operatorImage,
      images: options.images,
    };
    const stopTimer = metrics.duration.startTimer({ ClusterName: objects.cluster.metadata.name });
    try {
      const result = await reconcile(context, objects);
      warn(objects.cluster, result);
      known.passed(objects.cluster, result);
      const after = pace.nextLook(keyOf(objects.cluster.metadata), result.after);
      return after === undefined ? undefined : { after };
    } catch (error) {
      // The cluster was edited or deleted during the pass.
      if (isConflict(error) || isNotFound(error)) return { after: 50 };
      metrics.reconcileFailed.inc({ Reason: error instanceof ApiError ? error.reason : "Other" });
      throw error;
    } finally {
      // A standby exports nothing about clusters.
      if (!signal.aborted) stopTimer();
    }
  }

  const controller: Controller = operator.controller({
    name: "cluster",
    lease: leaseName(scope, "etcd-operator"),
    cache: caches.clusters,
    workers,
    resync: pace.resync,
    reconcile: withFailureEvents(operator, caches.clusters, async (ref, signal) => {
      const cluster = caches.clusters.get(ref);
      if (!cluster) {
        known.forget(ref);
        pace.forget(keyOf(ref));
        courierFor(signal).progress(ref, undefined);
        return undefined;
      }
      const outOfScope = skipReason(scope, cluster);
      if (outOfScope) {
        known.skip(cluster, "Unmanaged", outOfScope);
        return undefined;
      }
      const rival = await oldOperator(ref.namespace ?? "");
      if (rival) {
        known.skip(cluster, "OldOperatorRunning", rival, true);
        return { after: recheckOldOperatorAfter };
      }
      known.manage(cluster, signal);
      const objects = caches.cached(ref);
      return objects && pass(objects, signal);
    }),
  });

  const { pods, claims, services, slices, budgets, sentinels } = caches.parts;
  for (const cache of [pods, claims, services, slices, budgets, sentinels])
    controller.follow<KubeObject>(cache, clusterOf);
  caches.nodes?.onChange((now, before) => {
    if (now?.spec?.unschedulable === before?.spec?.unschedulable) return;
    const hosted = pods.list().filter(({ spec }) => spec?.nodeName === (now ?? before)?.metadata.name);
    for (const ref of hosted.flatMap(clusterOf)) controller.enqueue(ref);
  });
  return controller;
}
