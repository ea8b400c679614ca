/** Takes the steps that only a site has. */
import type { Explanation } from "../../../api/reasons.ts";
import { stableMessage } from "../../../etcd/errors.ts";
import { blocked, type Result, type SiteAction, soon, type Wait, wait } from "../model/steps.ts";
import type { Clients } from "./clients.ts";

/** Each lease takes a call to etcd, while writes are stopped. */
const mostLeases = 50_000;

async function attempt({ etcd, sites }: Clients, step: SiteAction & Explanation): Promise<Wait | undefined> {
  if (step.kind === "appendSiteRecord") sites?.append(step.cluster, step.record);
  else if (step.kind === "fence") {
    for (const alarm of step.alarms) await (step.raise ? etcd.raise(step.at, alarm) : etcd.disarm(step.at, alarm));
  } else {
    const leases = await etcd.leases(step.at, mostLeases);
    if (!leases) return blocked(step.reason, `etcd has over ${mostLeases} leases`);
    await sites?.storeLeases(step.cluster, { backupName: step.backupName, name: step.name, leases });
  }
  return undefined;
}

/** A failure counts as a refusal, so that a site which must stop goes on to do that by other means. */
export async function executeSiteStep(clients: Clients, step: SiteAction & Explanation): Promise<Result> {
  const refusal = await attempt(clients, step).catch((error: unknown) =>
    wait(step.reason, `trying again to ${step.message}: ${stableMessage(error)}`, soon),
  );
  if (refusal) return { outcome: "refused", wait: refusal };
  if (step.kind === "storeLeases") await clients.record(step.change);
  return { outcome: "taken" };
}
