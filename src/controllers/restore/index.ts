/** What the command line may use of this controller. */
import type { KubeClient } from "../../framework/index.ts";
import type { EtcdRestore } from "../../resources/kinds.ts";
import type { Scope } from "../../resources/scope.ts";
import { observe } from "./observe.ts";
import { hasEnded, plan } from "./plan.ts";

export { restoreController } from "./controller.ts";

/** Says what the controller would do, for `--dry-run`. */
export async function previewRestore(client: KubeClient, scope: Scope, restore: EtcdRestore): Promise<string[]> {
  if (hasEnded(restore.status)) return ["has ended, and would not run again"];
  const step = plan(await observe(client, scope, restore, Date.now()));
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
