/** One pass over one EtcdRestore: observe, plan, take at most one step, and report. */
import type { KubeClient } from "../../framework/index.ts";
import type { EtcdCluster, EtcdRestore } from "../../resources/kinds.ts";
import { type Scope, skipReason } from "../../resources/scope.ts";
import type { Locate } from "../../resources/storage/locate.ts";
import { acceptConfirmation, cancelRebuild, createReceipt, publish, rebuildOf, request } from "./execute.ts";
import type { KeyJobs } from "./keys/jobs.ts";
import { deleteKeyPod } from "./keys/run.ts";
import { observe } from "./observe.ts";
import { hasEnded, plan, type Report } from "./plan.ts";

export interface Context {
  client: KubeClient;
  scope: Scope;
  locate: Locate;
  now: () => number;
  keys: KeyJobs;
}

/** Cancels each rebuild that was requested by a deleted EtcdRestore of this name. */
export async function cancelOrphanedRebuilds(
  { client, scope }: Context,
  restore: EtcdRestore | undefined,
  targets: EtcdCluster[],
): Promise<void> {
  for (const cluster of targets) {
    if (rebuildOf(cluster)?.id !== restore?.metadata.uid && !skipReason(scope, cluster))
      await cancelRebuild(client, cluster);
  }
}

/** Resolves to what was written into the status, if anything was. */
export async function reconcile(
  context: Context,
  restore: EtcdRestore,
  signal: AbortSignal,
): Promise<Report | undefined> {
  const { client, scope } = context;
  const observation = await observe(client, scope, restore, context.now());
  // A finished restore whose spec is edited would otherwise count as new when it is created again.
  if (hasEnded(restore.status)) {
    await createReceipt(client, observation);
    return undefined;
  }

  const step = plan(observation);
  if (step.kind === "acceptConfirmation") {
    await acceptConfirmation(client, observation);
    return undefined;
  }
  const report =
    step.kind === "writeKeys"
      ? context.keys.advance(client, restore, step.cluster, step.progress, signal)
      : step.kind === "request"
        ? await request(context, observation, step, signal)
        : step;
  const writesKeys = Boolean(restore.status?.progress);
  if (writesKeys && step.kind !== "writeKeys") context.keys.stop(restore.metadata);
  if (writesKeys && hasEnded(report)) await deleteKeyPod(client, restore);
  await publish(client, observation, report);
  return report;
}
