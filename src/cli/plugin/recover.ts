/** `kubectl etcd recover`: confirms to the cluster controller that the missing members will not return. */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { outcomeOf } from "../../api/rebuild.ts";
import { recoverAnnotation } from "../../resources/cluster/annotations.ts";
import { clusters } from "../../resources/kinds.ts";
import { plain, print } from "../output.ts";
import { annotation } from "./restart-replace-move-leader.ts";
import { confirm } from "./shared/confirm.ts";
import { type Cluster, findCluster, requireActive, reread } from "./shared/find-clusters.ts";
import { openSession } from "./shared/session.ts";
import { follow, onInterrupt, type WaitFlags, type Progress, progressOf, withWaitFlags } from "./shared/wait.ts";

/** Says why a rebuild would be harmful or useless. That the operator cannot reach the members does not prove a loss. */
export function reasonNotToRecover({ name, spec, status }: Cluster): string | undefined {
  const available = conditionOf(status, "Available");
  if (status.rebuild) {
    // In the phase Stopping, the rebuild may be waiting for this confirmation.
    return status.rebuild.phase === "Stopping" ? undefined : `"${name}" is being rebuilt from ${status.rebuild.source}`;
  }
  if (available?.status === "True") return `"${name}" has quorum, so there is nothing to recover`;
  if (status.import?.successor) {
    return `"${name}" has handed its data to EtcdCluster ${status.import.successor}; recover that one instead`;
  }
  if (conditionOf(status, "Degraded")?.reason === "NoDataLeft" && !spec?.recovery?.backupName) {
    return `no member's data is left to recover from; run kubectl etcd restore ${name}`;
  }
  if (available?.reason === "NoQuorum") return undefined;
  // An import cannot tell a source that is lost from one that it cannot reach, so the person decides.
  if (conditionOf(status, "Importing")?.status === "True" && status.clusterID) return undefined;
  return `"${name}" is not known to have lost quorum: ${available?.message ?? "no operator has looked at it"}`;
}

function outcome(before: Cluster, now: Cluster): Progress<{ cluster: Cluster; description: string; failed?: boolean }> {
  const { rebuild, rebuilds: [last] = [] } = now.status;
  const available = conditionOf(now.status, "Available")?.status === "True";
  const fresh = last && last.id !== before.status.rebuilds?.[0]?.id ? last : undefined;
  if (fresh?.failure && !fresh.badSnapshot)
    return { ended: { cluster: now, description: outcomeOf(fresh), failed: true } };
  if (rebuild || !available) return progressOf(now);
  const description = fresh && !fresh.failure ? outcomeOf(fresh) : "quorum returned by itself, and nothing was rebuilt";
  return { ended: { cluster: now, description } };
}

async function recover(name: string, flags: WaitFlags & { yes?: boolean }, command: Command) {
  const session = await openSession(command);
  const check = (cluster: Cluster) => {
    requireActive(cluster);
    const reason = reasonNotToRecover(cluster);
    if (reason) throw new Error(reason);
    return cluster;
  };
  const cluster = check(await findCluster(session, name));
  const { clusterID = "unknown", reason } = cluster.status;
  const consequence = [
    `${cluster.namespace}/${name} (context ${session.kubeConfig.getCurrentContext()}): ${reason ?? "there is no quorum"}.`,
    "This rebuilds it from the newest member or backup that can be read. Writes that only the others had are lost.",
    "Go ahead only if those members are stopped for good: if they still run, clients can see two histories.",
  ];
  await confirm(name, consequence, flags.yes);
  // Check again, because the prompt may have been open for a long time.
  const { object } = check(await reread(session, cluster));
  const asked = await session.client.patch(clusters, object.metadata, annotation(object, recoverAnnotation, clusterID));
  if (!flags.wait) return print(session, asked, [`${name}: recovery requested`]);

  onInterrupt("The recovery continues in the cluster.");
  const ended = await follow(flags, async () => outcome(cluster, await reread(session, cluster)));
  if (ended.failed) throw new Error(`${ended.description}. The operator will try again`);
  return print(session, ended.cluster.object, [plain(`${name}: ${ended.description}.`)]);
}

export const recoverCommand = () =>
  withWaitFlags(new Command("recover"))
    .description("rebuild a cluster that has lost quorum for good, from its survivors")
    .argument("<cluster>")
    .option("-y, --yes", "do not ask")
    .action(recover);
