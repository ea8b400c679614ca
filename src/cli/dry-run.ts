/** `--dry-run`: prints what the operator would do if it started. It writes nothing and takes no Lease. */
import { observe } from "../controllers/backup/observe.ts";
import { oldFinalizer, plan } from "../controllers/backup/plan.ts";
import { preview } from "../controllers/cluster/dry-run.ts";
import { observe as observeRestore } from "../controllers/restore/observe.ts";
import { hasEnded, plan as planRestore } from "../controllers/restore/plan.ts";
import type { PodSettings } from "../controllers/settings.ts";
import { backups, clusters, type EtcdBackup, type EtcdRestore, restores } from "../controllers/shared/kinds.ts";
import { oldOperatorCheck } from "../controllers/shared/old-operator.ts";
import { type Scope, selection, skipReason, watchedNamespace } from "../controllers/shared/scope.ts";
import { isNotFound, keyOf, type KubeObject, messageOf, type Operator, type Resource } from "../framework/index.ts";
import type { KubeClient } from "../runtime/kube/client.ts";
import { definitionProblem } from "./definitions.ts";

function previewBackup(backup: EtcdBackup): string[] {
  const observation = observe(backup, undefined, Date.now());
  const released = observation.finalizers.includes(oldFinalizer) ? [`would remove the finalizer ${oldFinalizer}`] : [];
  if (observation.invalid) return [...released, `would take no backup: ${observation.invalid.message}`];
  const step = plan({ ...observation, finalizers: [] });
  if (step.kind === "wait") return [...released, `would take a backup at ${new Date(step.until).toISOString()}`];
  return [...released, step.kind === "startRun" ? "would take a backup at once" : "would take no further backup"];
}

async function previewRestore(client: KubeClient, scope: Scope, restore: EtcdRestore): Promise<string[]> {
  if (hasEnded(restore.status)) return ["has ended, and would not run again"];
  const step = planRestore(await observeRestore(client, scope, restore, Date.now()));
  if (step.kind === "writeKeys") return ["would go on restoring keys; delete it if that is unwanted"];
  if (step.kind === "acceptConfirmation")
    return ["is confirmed, and would replace its cluster's data; delete it if that is unwanted"];
  if (step.kind === "request") {
    const change = step.spec.keys ? "restore keys in" : "replace the data of";
    return [`would ${change} ${step.spec.etcdCluster.name}; delete it if that is unwanted`];
  }
  const later =
    step.phase === "Pending" ? "; it then replaces that cluster's data, so delete it if that is unwanted" : "";
  return [`would report ${step.phase}: ${step.message}${later}`];
}

export async function dryRun(operator: Operator, scope: Scope, settings: PodSettings): Promise<void> {
  const { client } = operator;
  const problem = await definitionProblem(operator);
  if (problem) console.log(`${problem}; installing the chart updates it`);
  const oldOperator = oldOperatorCheck(client, scope.namespace);
  const oldOperatorProblems = new Set<string>();

  async function describe<T extends KubeObject>(
    resource: Resource<T>,
    describeObject: (one: T) => string[] | Promise<string[]>,
  ) {
    const all = await client
      .list(resource, selection(scope))
      .catch((error: unknown) => (isNotFound(error) ? [] : Promise.reject(error)));
    async function linesOf(object: T) {
      const skipped = skipReason(scope, object);
      if (skipped) return [`would be skipped: ${skipped}`];
      const oldOperatorProblem = await oldOperator(object.metadata.namespace ?? "");
      if (oldOperatorProblem) oldOperatorProblems.add(oldOperatorProblem);
      return describeObject(object);
    }
    for (const object of all) {
      const lines = await linesOf(object).catch((error: unknown) => [`cannot be read: ${messageOf(error)}`]);
      console.log([`${resource.kind} ${keyOf(object.metadata)}`, ...lines].join("\n  "));
    }
    return `${all.length} ${resource.kind}`;
  }

  const found = [
    await describe(clusters, (cluster) => preview(client, cluster, settings)),
    await describe(backups, previewBackup),
    await describe(restores, (restore) => previewRestore(client, scope, restore)),
  ];
  for (const oldOperatorProblem of oldOperatorProblems) console.log(`nothing would be done yet: ${oldOperatorProblem}`);
  console.log(`found ${found.join(", ")} in ${watchedNamespace(scope) ?? "all namespaces"}; nothing was written`);
}
