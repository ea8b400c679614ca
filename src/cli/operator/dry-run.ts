/** `--dry-run`: prints what the operator would do if it started. It writes nothing and takes no Lease. */
import { previewBackup } from "../../controllers/backup/index.ts";
import { preview } from "../../controllers/cluster/index.ts";
import { previewRestore } from "../../controllers/restore/index.ts";
import { isNotFound, keyOf, type KubeObject, messageOf, type Operator, type Resource } from "../../framework/index.ts";
import { backups, clusters, restores } from "../../resources/kinds.ts";
import { oldOperatorCheck } from "../../resources/old-operator.ts";
import type { PodSettings } from "../../resources/pod-settings.ts";
import { type Scope, selection, skipReason } from "../../resources/scope.ts";
import { definitionProblem } from "./crds.ts";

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
  const where = scope.clusterWide ? "all namespaces" : (scope.namespaces?.join(", ") ?? scope.namespace);
  console.log(`found ${found.join(", ")} in ${where}; nothing was written`);
}
