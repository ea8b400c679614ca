/** A restore's writes: its request on the cluster, its receipt and its status. */
import { isDeepStrictEqual } from "node:util";
import { readClusterStatus } from "../../api/cluster-status.ts";
import { timestamp } from "../../api/kind.ts";
import { canAbandon, type Rebuild } from "../../api/rebuild.ts";
import { configMaps, type KubeClient, messageOf } from "../../framework/index.ts";
import { failedWith } from "../../stores/error.ts";
import { requestFor } from "../cluster/execute/rebuild.ts";
import { clusters, type EtcdCluster, restores } from "../shared/kinds.ts";
import { StorageError } from "../shared/storage/index.ts";
import type { Locate } from "../shared/storage/locate.ts";
import { ageOf, type Observation, patience, type Report, type Step } from "./plan.ts";
import { confirmAnnotation, ranAnnotation, receiptFor } from "./receipt.ts";
import { statusOf } from "./status.ts";

const findWithin = 120_000;

/** A target that was written a moment ago may still be on its way to the store. */
const storedWithin = 5000;

export const rebuildOf = (cluster: EtcdCluster) => readClusterStatus(cluster.status).rebuild;

/** By compare-and-swap, so that of two requests only one is filed. */
async function file(client: KubeClient, cluster: EtcdCluster, rebuild: Rebuild) {
  const status = { ...readClusterStatus(cluster.status), rebuild };
  await client.replace(clusters, { ...cluster, status }, { subresource: "status" });
}

export async function leaveReceipt(client: KubeClient, { restore, spec, receipt }: Observation) {
  if (spec.ok && !receipt) await client.create(configMaps, receiptFor(restore, spec.value));
}

/** The annotation gives way to a time in status, so that a confirmation grows stale just as the request does. */
export async function acceptConfirmation(client: KubeClient, { restore, now }: Observation) {
  const status = { ...restore.status, confirmedAt: timestamp(now) };
  await client.replace(restores, { ...restore, status }, { subresource: "status" });
  await client.patch(restores, restore.metadata, {
    metadata: { uid: restore.metadata.uid, annotations: { [confirmAnnotation]: null } },
  });
}

export async function request(
  { client, locate }: { client: KubeClient; locate: Locate },
  observation: Observation,
  { spec, cluster }: Step & { kind: "request" },
  signal: AbortSignal,
): Promise<Report> {
  const { name, namespace = "", uid = "" } = observation.restore.metadata;
  let found;
  try {
    found = await locate(namespace, spec, {
      cluster: spec.etcdCluster.name,
      clusterID: cluster.status.clusterID,
      signal: AbortSignal.any([signal, AbortSignal.timeout(findWithin)]),
    });
  } catch (error) {
    signal.throwIfAborted();
    const early = failedWith(error, "OutsideWindow") && ageOf(observation) < storedWithin;
    const final = (error instanceof StorageError && error.permanent && !early) || ageOf(observation) > patience;
    if (final) return { phase: "Failed", message: messageOf(error) };
    return { phase: "Pending", message: `will try again: ${messageOf(error)}`, after: early ? 1000 : 5000 };
  }
  await leaveReceipt(client, observation);
  const confirmed = observation.restore.status?.confirmedAt ? true : undefined;
  await file(client, cluster.object, { ...requestFor(found), id: uid, cause: "Restore", restore: name, confirmed });
  return { phase: "Seeding", message: `restoring ${found.path}` };
}

/** Deleting a restore calls it off, if the old members have not been touched yet. */
export async function callOff(client: KubeClient, cluster: EtcdCluster) {
  const rebuild = rebuildOf(cluster);
  if (!rebuild || !canAbandon(rebuild)) return;
  await file(client, cluster, { ...rebuild, phase: "Abandoning", failure: "the EtcdRestore was deleted" });
}

/** A restore that changed nothing may be tried again under its name; one that did may not. */
async function settleReceipt(client: KubeClient, { restore, receipt, cluster }: Observation, { phase }: Report) {
  const { uid = "", annotations } = restore.metadata;
  const untouched =
    cluster?.status.rebuilds?.some(({ id, failure }) => id === uid && failure) || !restore.status?.cluster;
  if (phase === "Failed" && untouched && receipt?.data?.["uid"] === uid) await client.delete(configMaps, receipt);
  if (phase !== "Succeeded" || annotations?.[ranAnnotation] === uid) return restore;
  return client.patch(restores, restore.metadata, { metadata: { uid, annotations: { [ranAnnotation]: uid } } });
}

export async function publish(client: KubeClient, observation: Observation, report: Report) {
  const { restore, cluster, now } = observation;
  const filed = ["Seeding", "Stopping", "Opening"].includes(report.phase);
  const filedOn = restore.status?.cluster ?? (filed ? cluster?.object.metadata.name : undefined);
  const { rebuild, rebuilds = [] } = cluster?.status ?? {};
  const own = [rebuild, ...rebuilds].find((each) => each?.id === restore.metadata.uid);
  const restoredTo = report.phase === "Failed" ? undefined : own?.restoredTo;
  const status = {
    ...statusOf(restore.status, report, now),
    ...(filedOn && { cluster: filedOn }),
    ...(restoredTo && { restoredTo }),
    ...(restore.status?.confirmedAt && { confirmedAt: restore.status.confirmedAt }),
  };
  if (isDeepStrictEqual(status, restore.status)) return;
  const settled = await settleReceipt(client, observation, report);
  await client.replace(restores, { ...settled, status }, { subresource: "status" });
}
