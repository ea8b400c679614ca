/** Takes the steps that only maintenance has. */
import { isDenial } from "../../../etcd/errors.ts";
import { type MaintenanceAction, type Result, blocked } from "../model/steps.ts";
import type { Clients } from "./clients.ts";

export async function executeMaintenanceStep(
  { etcd, maintenanceJobs, record }: Clients,
  step: MaintenanceAction,
): Promise<Result> {
  if (step.kind === "defragment") {
    const { name, namespace } = step.cluster;
    maintenanceJobs?.defragment({ name, namespace }, step.order);
    return { outcome: "taken" };
  }
  if (step.kind === "disarmNoSpace") {
    try {
      for (const alarm of step.alarms) await etcd.disarm(step.at, alarm);
    } catch (error) {
      const denied = "etcd refused to disarm the NOSPACE alarm; give the operator's certificate the root role";
      return isDenial(error)
        ? { outcome: "refused", wait: blocked("EtcdRefused", denied) }
        : { outcome: "failed", error };
    }
  }
  await record(step.change);
  if (step.kind === "endDefragmentation") maintenanceJobs?.dismiss(step.cluster);
  return { outcome: "taken" };
}
