/** Takes the steps that only a rebuild has. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { Reason } from "../../../api/reasons.ts";
import type { Rebuild } from "../../../api/rebuild.ts";
import { isDenial } from "../../../etcd/admin.ts";
import { messageOf } from "../../../framework/index.ts";
import { describeSource, hasKnownWriter } from "../../../snapshots/catalog/ownership.ts";
import { mostBytesForSeveralSeeds, tooLargeForSeveralSeeds } from "../../../snapshots/transfer/pod-transfer.ts";
import { type FoundSnapshot, StorageError } from "../../shared/storage/index.ts";
import { type RebuildAction, type Result, blocked } from "../model/steps.ts";
import type { Clients } from "./clients.ts";

const retryAfter = 10_000;

export const requestFor = ({ location, path, size, record, replay }: FoundSnapshot) =>
  ({
    phase: "Requested",
    source: path,
    origin: hasKnownWriter(record)
      ? `${describeSource(record)}, taken at ${record.startDate}${record.hasAuth ? ", with that cluster's etcd users and passwords" : ""}`
      : undefined,
    snapshot: location,
    singleSeed: size > mostBytesForSeveralSeeds ? tooLargeForSeveralSeeds : undefined,
    replay,
    restoredTo: replay && { revision: replay.to.revision, time: new Date(replay.to.time).toISOString() },
    snapshotRevision: (replay?.to ?? record)?.revision,
    lineage: record?.lineage || undefined,
  }) satisfies Partial<Rebuild>;

async function request(clients: Clients, step: RebuildAction & { kind: "requestRebuild" }): Promise<Result> {
  const { id, cause, source, target, lineage, skip } = step;
  const refused = (reason: Reason, message: string): Result => ({
    outcome: "refused",
    wait: blocked(reason, message, retryAfter),
  });
  let found;
  try {
    const salvage = cause === "LostQuorum" ? { skip } : undefined;
    found = await clients.transfers.find(clients.namespace, source, { ...target, lineage, salvage });
  } catch (error) {
    const reason = error instanceof StorageError ? error.reason : "StoreUnreachable";
    return reason === "CorruptSnapshot"
      ? refused("NoDataLeft", `no member's data is left, and ${messageOf(error)}`)
      : refused(reason, `no snapshot to start from: ${messageOf(error)}`);
  }
  const rebuild = requestFor(found);
  await clients.record({ rebuild: { ...rebuild, id, cause, lineage: rebuild.lineage ?? lineage } });
  return { outcome: "taken" };
}

/**
 * A snapshot brings its own users and roles. Only a call that needs root shows whether the operator still has that
 * role.
 */
async function asRoot(
  clients: Clients,
  ifDenied: ClusterStatus | undefined,
  call: () => Promise<void>,
): Promise<Result> {
  try {
    await call();
    return { outcome: "taken" };
  } catch (error) {
    if (!ifDenied || !isDenial(error)) return { outcome: "failed", error };
    await clients.record(ifDenied);
    return { outcome: "outdated" };
  }
}

export async function executeRebuildStep(clients: Clients, step: RebuildAction): Promise<Result> {
  switch (step.kind) {
    case "requestRebuild":
      return request(clients, step);
    case "sendSnapshot":
      clients.transfers.startTransfer(step.cluster, step.transferRequest);
      return { outcome: "taken" };
    case "disarm":
      return asRoot(clients, step.ifDenied, async () => {
        for (const alarm of step.alarms) await clients.etcd.disarm(step.at, alarm);
      });
    case "setPeerURLs":
      return asRoot(clients, step.ifDenied, async () => {
        for (const { id, peerURLs } of step.members) await clients.etcd.setPeerURLs(step.at, id, peerURLs);
      });
  }
}
