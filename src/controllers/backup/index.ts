/** What the command line may use of this controller. */
import type { EtcdBackup } from "../../resources/kinds.ts";
import { observe } from "./observe.ts";
import { oldFinalizer, plan } from "./plan.ts";

export { backupController } from "./controller.ts";
export { finishedPodController } from "./finished-pods.ts";

/** Says what the controller would do, for `--dry-run`. */
export function previewBackup(backup: EtcdBackup): string[] {
  const observation = observe(backup, undefined, Date.now());
  const released = observation.finalizers.includes(oldFinalizer) ? [`would remove the finalizer ${oldFinalizer}`] : [];
  if (observation.invalid) return [...released, `would take no backup: ${observation.invalid.message}`];
  const step = plan({ ...observation, finalizers: [] });
  if (step.kind === "wait") return [...released, `would take a backup at ${new Date(step.until).toISOString()}`];
  return [...released, step.kind === "startRun" ? "would take a backup at once" : "would take no further backup"];
}
