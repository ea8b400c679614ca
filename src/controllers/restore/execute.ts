/** The restore controller's writes: the rebuild request on the cluster, the receipt, and the restore's status. */
import { isDeepStrictEqual } from "node:util";
import { readClusterStatus } from "../../api/cluster-status.ts";
import { datedConditions, shortened, timestamp } from "../../api/kind.ts";
import { canAbandon, type Rebuild } from "../../api/rebuild.ts";
import {
  confirmAnnotation,
  type KeyPolicy,
  type KeyProgress,
  ranAnnotation,
  type RestoreStatus,
} from "../../api/restore.ts";
import { connect } from "../../etcd/connection.ts";
import { memberWithQuorum } from "../../etcd/revisions.ts";
import { configMaps, type KubeClient, messageOf } from "../../framework/index.ts";
import { clusterEndpoints } from "../../resources/cluster/endpoints.ts";
import { clusters, type EtcdCluster, restores } from "../../resources/kinds.ts";
import type { FoundSnapshot, Locate } from "../../resources/storage/locate.ts";
import { writeStatus } from "../../runtime/kube/status.ts";
import { startOfUndo } from "../../snapshots/keys/undo/chain.ts";
import { failedWith, StorageError } from "../../stores/error.ts";
import { requestFor } from "../cluster/procedures/rebuild/newest-copy.ts";
import { receiptFor } from "./observe.ts";
import { ageOf, type Observation, type Report, retryLimit, type Step, type Target } from "./plan.ts";

const findWithin = 120_000;

/** How long to retry a very recent target, which the continuous backup may not have stored yet. */
const storedWithin = 5000;

export const rebuildOf = (cluster: EtcdCluster) => readClusterStatus(cluster.status).rebuild;

/** Writes by compare-and-swap, so that only one of two concurrent requests succeeds. */
async function writeRebuild(client: KubeClient, cluster: EtcdCluster, rebuild: Rebuild) {
  await writeStatus(client, clusters, cluster, { ...readClusterStatus(cluster.status), rebuild });
}

export async function createReceipt(client: KubeClient, { restore, spec, receipt }: Observation) {
  if (spec.ok && !receipt) await client.create(configMaps, receiptFor(restore, spec.value));
}

/** Replaces the annotation with a time in status, so that a confirmation can become stale just as the restore can. */
export async function acceptConfirmation(client: KubeClient, { restore, now }: Observation) {
  await writeStatus(client, restores, restore, { ...restore.status, confirmedAt: timestamp(now) });
  await client.patch(restores, restore.metadata, {
    metadata: { uid: restore.metadata.uid, annotations: { [confirmAnnotation]: null } },
  });
}

/** Fixes the cluster's revision before the backup is searched, and returns a function that completes the progress. */
async function beginKeys(client: KubeClient, { object, status: { clusterID = "" } }: Target, policy: KeyPolicy) {
  const { endpoint, revision } = await memberWithQuorum(await clusterEndpoints(client, object), clusterID);
  return async ({ path: source, location: snapshot, replay }: FoundSnapshot): Promise<KeyProgress> => {
    const progress = { policy, source, snapshot, replay, clusterID, startRevision: revision, position: 0 };
    if (!policy.undo || !replay) return progress;
    using etcd = connect(endpoint);
    // The backup shows which keys were deleted up to its end, and a watch takes over from there.
    return { ...progress, startRevision: await startOfUndo(etcd, policy.undo, replay), watchedTo: replay.to.revision };
  };
}

/** Finds the backup, and begins the restore: it asks for a rebuild, or fixes what a restore of keys will write. */
export async function request(
  { client, locate }: { client: KubeClient; locate: Locate },
  observation: Observation,
  { spec, cluster }: Step & { kind: "request" },
  signal: AbortSignal,
): Promise<Report> {
  const { name, namespace = "", uid = "" } = observation.restore.metadata;
  let found, progress;
  try {
    const progressFor = spec.keys && (await beginKeys(client, cluster, spec.keys));
    found = await locate(namespace, spec, {
      cluster: spec.etcdCluster.name,
      clusterID: cluster.status.clusterID,
      undo: spec.keys?.undo,
      signal: AbortSignal.any([signal, AbortSignal.timeout(findWithin)]),
    });
    progress = await progressFor?.(found);
  } catch (error) {
    signal.throwIfAborted();
    const early = failedWith(error, "OutsideWindow") && ageOf(observation) < storedWithin;
    const final = (error instanceof StorageError && error.permanent && !early) || ageOf(observation) > retryLimit;
    if (final) return { phase: "Failed", message: messageOf(error) };
    return { phase: "Pending", message: `will try again: ${messageOf(error)}`, after: early ? 1000 : 5000 };
  }
  await createReceipt(client, observation);
  if (progress) return { phase: "Writing", message: `reading ${found.path}`, progress, after: 0 };
  const confirmed = observation.restore.status?.confirmedAt ? true : undefined;
  await writeRebuild(client, cluster.object, {
    ...requestFor(found),
    id: uid,
    cause: "Restore",
    restore: name,
    requestedAt: timestamp(observation.now),
    confirmed,
  });
  return { phase: "Seeding", message: `restoring ${found.path}` };
}

/** Cancels the rebuild of a deleted restore, if the old members have not been stopped yet. */
export async function cancelRebuild(client: KubeClient, cluster: EtcdCluster) {
  const rebuild = rebuildOf(cluster);
  if (!rebuild || !canAbandon(rebuild)) return;
  await writeRebuild(client, cluster, { ...rebuild, phase: "Abandoning", failure: "the EtcdRestore was deleted" });
}

/**
 * Deletes the receipt of a restore that failed without changing anything, so that it can be retried under the same
 * name. Annotates a restore that succeeded as having run.
 */
async function recordOutcome(client: KubeClient, { restore, receipt, cluster }: Observation, { phase }: Report) {
  const { uid = "", annotations } = restore.metadata;
  const untouched =
    cluster?.status.rebuilds?.some(({ id, failure }) => id === uid && failure) || !restore.status?.cluster;
  if (phase === "Failed" && untouched && receipt?.data?.["uid"] === uid) await client.delete(configMaps, receipt);
  if (phase !== "Succeeded" || annotations?.[ranAnnotation] === uid) return restore;
  return client.patch(restores, restore.metadata, { metadata: { uid, annotations: { [ranAnnotation]: uid } } });
}

export async function publish(client: KubeClient, observation: Observation, report: Report) {
  const { restore, cluster, now } = observation;
  const requested = ["Seeding", "Stopping", "Opening", "Writing"].includes(report.phase);
  const requestedOn = restore.status?.cluster ?? (requested ? cluster?.object.metadata.name : undefined);
  const { rebuild, rebuilds = [] } = cluster?.status ?? {};
  const own = [rebuild, ...rebuilds].find((each) => each?.id === restore.metadata.uid);
  const { keys = restore.status?.keys, progress = restore.status?.progress } = report;
  const to = progress?.policy.undo ? undefined : progress?.replay?.to;
  const point = to ? { revision: to.revision, time: new Date(to.time).toISOString() } : own?.restoredTo;
  const restoredTo = report.phase === "Failed" ? undefined : point;
  const status = {
    ...statusOf(restore.status, report, now),
    ...(requestedOn && { cluster: requestedOn }),
    ...(restoredTo && { restoredTo }),
    ...(keys && { keys }),
    ...(progress && { progress }),
    ...(restore.status?.confirmedAt && { confirmedAt: restore.status.confirmedAt }),
  };
  if (isDeepStrictEqual(status, restore.status)) return;
  const settled = await recordOutcome(client, observation, report);
  await writeStatus(client, restores, settled, status);
}

/** Computes an EtcdRestore's status. `reason` is set only on failure, as the CoreOS operator's clients expect. */
export function statusOf(stored: RestoreStatus | undefined, { phase, message }: Report, now: number): RestoreStatus {
  const failed = phase === "Failed" || phase === "Refused";
  const holds = { Succeeded: phase === "Succeeded", Failed: failed, Progressing: !failed && phase !== "Succeeded" };
  const conditions = Object.entries(holds).map(([type, status]) => ({
    type,
    status: status ? "True" : "False",
    reason: phase,
    ...(status && { message }),
  }));
  return {
    succeeded: holds.Succeeded,
    phase,
    ...(failed && { reason: shortened(message) }),
    conditions: datedConditions(stored?.conditions, conditions, now),
  };
}
