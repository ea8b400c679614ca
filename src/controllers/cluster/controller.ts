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
import type { LoginCache } from "../../resources/cluster/login.ts";
import { clusters, type EtcdCluster } from "../../resources/kinds.ts";
import { spansNamespaces } from "../../resources/scope.ts";
import type { UserLink } from "../../resources/users/offer.ts";
import type { ObjectRef } from "../../runtime/kube/objects.ts";
import { type ControllerSettings, whileManaged } from "../shared/managed.ts";
import { maintenanceJobsByTerm } from "./execute/maintenance-jobs.ts";
import { snapshotTransfers } from "./execute/snapshot-transfers.ts";
import { managedClusters } from "./metrics/managed-clusters.ts";
import type { Objects } from "./model/observation.ts";
import type { Pass } from "./model/state.ts";
import { eventTypes, type Step } from "./model/steps.ts";
import type { AuthCache } from "./observe/auth.ts";
import { clusterOf, watchObjects } from "./observe/caches.ts";
import { isDraining, isShutDown } from "./observe/nodes.ts";
import { stoppedPodTracker } from "./observe/stopped-pods.ts";
import { offerOf } from "./offer.ts";
import { pollIntervals } from "./poll-interval.ts";
import { orderOf } from "./procedures/site/report.ts";
import { reconcile } from "./reconcile.ts";
import { hashCheckOf } from "./rules/maintenance/corruption.ts";
import { nextLookAtSize } from "./rules/space/filling.ts";
import { siteLinks } from "./sites/links.ts";
import { sizeWatch } from "./size-watch.ts";
import { vitalsWatch } from "./vitals/watch.ts";

interface ClusterControllerOptions extends ControllerSettings {
  /** Whether RBAC lets the operator watch nodes. */
  readsNodes: boolean;
  /** Whether a cluster-wide operator may import from an etcd outside the cluster's namespace. */
  allowForeignEndpoints: boolean;
  /** Absent where RBAC does not let the operator watch EtcdUsers. */
  users?: UserLink;
}

export function clusterController(operator: Operator, options: ClusterControllerOptions): Controller {
  const { scope, workers, readsNodes, storage, operatorImage, users } = options;
  const caches = watchObjects(operator, scope, readsNodes);
  const enqueue = (ref: ObjectRef) => controller.enqueue(ref);
  const { metrics, ...known } = managedClusters(operator);
  const transfersFor = snapshotTransfers({ client: operator.client, ...storage }, enqueue);
  const maintenanceJobsFor = maintenanceJobsByTerm({
    connect: (signal) => new EtcdSession(signal),
    wake: enqueue,
    warn: (ref, message) => operator.log.warn({ cluster: keyOf(ref) }, message),
  });
  const authCache: AuthCache = new WeakMap();
  const logins: LoginCache = new Map();
  const polling = pollIntervals();
  const sizes = sizeWatch(enqueue);
  const vitals = vitalsWatch(enqueue);
  const sites = siteLinks({ client: operator.client, ...storage }, enqueue);
  const reportedStopped = stoppedPodTracker(caches.parts.pods, caches.parts.sentinels);

  function announce(cluster: EtcdCluster, { kind, message, events = [] }: Step) {
    operator.log.info({ cluster: keyOf(cluster.metadata), step: kind }, message);
    for (const reason of events) operator.record(cluster, { type: eventTypes[reason], reason, message });
  }

  /** Posts one Warning Event for each new fault. MemberDown gets none, because every restart causes it. */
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
      transfers: transfersFor(signal),
      maintenanceJobs: maintenanceJobsFor(signal),
      vitals,
      sites,
      authCache,
      reportedStopped,
      logins,
      confinesEndpoints: spansNamespaces(scope) && !options.allowForeignEndpoints,
      operatorImage,
      images: options.images,
      tenantLimits: options.tenantLimits,
      assignedIDs: options.assignedIDs,
    };
    const stopTimer = metrics.duration.startTimer({ ClusterName: objects.cluster.metadata.name });
    try {
      const result = await reconcile(context, objects);
      warn(objects.cluster, result);
      known.passed(objects.cluster, result);
      if (result.state) {
        users?.publish(objects.cluster.metadata, objects.users?.length ? offerOf(result.state) : undefined, signal);
        sizes.update(result.state, signal);
        vitals.update(result.state, signal);
        sites.update(objects.cluster.metadata, orderOf(result.state), signal);
        const nextLook = nextLookAtSize(result.state);
        if (nextLook) controller.enqueue(objects.cluster.metadata, nextLook);
      }
      // The status, unlike the observation, has any defragmentation that this very pass began.
      const check = result.state && result.status && hashCheckOf({ ...result.state, stored: result.status });
      if (check) {
        context.maintenanceJobs.check(objects.cluster.metadata, check);
        controller.enqueue(objects.cluster.metadata, check.nextIn);
      }
      const after = polling.nextDelay(keyOf(objects.cluster.metadata), result.after);
      return after === undefined ? undefined : { after };
    } catch (error) {
      // The cluster was edited or deleted during the pass.
      if (isConflict(error) || isNotFound(error)) return { after: 50 };
      metrics.reconcileFailed.inc({ Reason: error instanceof ApiError ? error.reason : "Other" });
      throw error;
    } finally {
      // A replica that has lost the Lease exports no metrics about clusters.
      if (!signal.aborted) stopTimer();
    }
  }

  const controller: Controller = operator.controller({
    name: "cluster",
    cache: caches.clusters,
    workers,
    resync: polling.resync,
    ...whileManaged(operator, options, clusters, caches.clusters, {
      async reconcile(cluster, signal) {
        if (known.manage(cluster, signal) === "new") maintenanceJobsFor(signal).forget(cluster.metadata);
        if (cluster.metadata.deletionTimestamp) sites.forget(cluster.metadata);
        const objects = caches.cached(cluster.metadata);
        return objects && pass({ ...objects, users: users?.usersOf(cluster.metadata) }, signal);
      },
      release(ref, signal) {
        known.release(ref);
        users?.publish(ref, undefined, signal);
        logins.delete(keyOf(ref));
        polling.forget(keyOf(ref));
        sizes.forget(ref);
        vitals.forget(ref);
        sites.forget(ref);
        maintenanceJobsFor(signal).forget(ref);
        transfersFor(signal).stopUnlessFor(ref, undefined);
      },
    }),
  });

  for (const cache of Object.values(caches.parts)) controller.follow<KubeObject>(cache, clusterOf);
  users?.onChange(enqueue);
  caches.nodes?.onChange((now, before) => {
    if (isDraining(now) === isDraining(before) && isShutDown(now) === isShutDown(before)) return;
    const hosted = caches.parts.pods.list().filter(({ spec }) => spec?.nodeName === (now ?? before)?.metadata.name);
    for (const ref of hosted.flatMap(clusterOf)) controller.enqueue(ref);
  });
  return controller;
}
