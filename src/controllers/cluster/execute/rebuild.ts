/** Takes the steps that only a rebuild has. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import { isDenial } from "../../../etcd/errors.ts";
import { messageOf } from "../../../framework/index.ts";
import { StorageError } from "../../../stores/error.ts";
import type { Finding, RebuildAction, Result, SnapshotSearch } from "../model/steps.ts";
import type { Clients } from "./clients.ts";

async function find({ transfers, namespace }: Clients, { source, search }: SnapshotSearch): Promise<Finding> {
  try {
    return { found: await transfers.find(namespace, source, search) };
  } catch (error) {
    const reason = error instanceof StorageError ? error.reason : "StoreUnreachable";
    return { failure: { reason, message: messageOf(error) } };
  }
}

async function request(clients: Clients, step: RebuildAction & { kind: "requestRebuild" }): Promise<Result> {
  const chosen = step.choose(await Promise.all(step.searches.map((search) => find(clients, search))));
  if ("kind" in chosen) return { outcome: "refused", wait: chosen };
  await clients.record({ rebuild: chosen });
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
