/** Takes the steps that only maintenance has. */
import { isDenial } from "../../../etcd/admin.ts";
import { type MaintenanceAction, type Result, stuck } from "../model/steps.ts";
import type { Hands } from "./clients.ts";

export async function maintain({ etcd, chores, record }: Hands, step: MaintenanceAction): Promise<Result> {
  if (step.kind === "defragment") {
    const { name, namespace } = step.cluster;
    chores?.defragment({ name, namespace }, step.order);
    return { outcome: "taken" };
  }
  if (step.kind === "lift") {
    try {
      for (const alarm of step.alarms) await etcd.disarm(step.at, alarm);
    } catch (error) {
      const denied = "etcd refused to disarm the NOSPACE alarm; give the operator's certificate the root role";
      return isDenial(error)
        ? { outcome: "refused", wait: stuck("EtcdRefused", denied) }
        : { outcome: "failed", error };
    }
  }
  await record(step.change);
  if (step.kind === "endTurn") chores?.dismiss(step.cluster);
  return { outcome: "taken" };
}
