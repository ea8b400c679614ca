/** Takes the steps that only a rebuild has. */
import type { Explanation } from "../../../api/reasons.ts";
import { isDenial } from "../../../etcd/errors.ts";
import { messageOf } from "../../../framework/index.ts";
import { StorageError } from "../../../stores/error.ts";
import {
  blocked,
  type Finding,
  type RebuildAction,
  type Result,
  retryRefusalAfter,
  type SnapshotSearch,
} from "../model/steps.ts";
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

async function asRoot({ message }: Explanation, call: () => Promise<void>): Promise<Result> {
  try {
    await call();
    return { outcome: "taken" };
  } catch (error) {
    if (!isDenial(error)) return { outcome: "failed", error };
    const refusal = blocked("AccessDenied", `etcd does not allow the operator to ${message}`, retryRefusalAfter);
    return { outcome: "refused", wait: refusal };
  }
}

export async function executeRebuildStep(clients: Clients, step: RebuildAction & Explanation): Promise<Result> {
  switch (step.kind) {
    case "requestRebuild":
      return request(clients, step);
    case "sendSnapshot":
      clients.transfers.startTransfer(step.cluster, step.transferRequest);
      return { outcome: "taken" };
    case "disarm":
      return asRoot(step, async () => {
        for (const alarm of step.alarms) await clients.etcd.disarm(step.at, alarm);
      });
    case "setPeerURLs":
      return asRoot(step, async () => {
        for (const { id, peerURLs } of step.members) await clients.etcd.setPeerURLs(step.at, id, peerURLs);
      });
  }
}
