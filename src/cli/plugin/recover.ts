/** `kubectl etcd recover`: confirms to the cluster controller that the missing members will not return. */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { outcomeOf } from "../../api/rebuild.ts";
import { recoverAnnotation } from "../../resources/cluster/annotations.ts";
import { clusters } from "../../resources/kinds.ts";
import { confirm } from "../output.ts";
import { annotate, type Cluster, findCluster, RequestFailed, requireActive, rereadCluster } from "./shared/clusters.ts";
import { describePlace, openSession } from "./shared/session.ts";
import { followCluster, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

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

function outcomeSince(before: Cluster, { name, status }: Cluster): string | undefined {
  const [last] = status.rebuilds ?? [];
  const fresh = last && last.id !== before.status.rebuilds?.[0]?.id ? last : undefined;
  if (fresh?.failure && !fresh.badSnapshot) throw new RequestFailed(`${outcomeOf(fresh)}. The operator will try again`);
  if (status.rebuild || conditionOf(status, "Available")?.status !== "True") return undefined;
  return `${name}: ${fresh && !fresh.failure ? outcomeOf(fresh) : "quorum returned by itself, and nothing was rebuilt"}.`;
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
    `${describePlace(session, name)}: ${reason ?? "there is no quorum"}.`,
    "This rebuilds it from the newest member or backup that can be read. Writes that only the others had are lost.",
    "Go ahead only if those members are stopped for good: if they still run, clients can see two histories.",
  ];
  await confirm(name, consequence, flags.yes);
  // Check again, because the prompt may have been open for a long time.
  const { object } = check(await rereadCluster(session, cluster));
  await followCluster(session, flags, {
    object: await annotate(session, clusters, object, { [recoverAnnotation]: clusterID }),
    made: `${name}: recovery requested`,
    work: "recovery",
    outcomeIn: (now) => outcomeSince(cluster, now),
  });
}

export const recoverCommand = () =>
  withWaitFlags(new Command("recover"))
    .description("rebuild a cluster that has lost quorum for good, from its survivors")
    .argument("<cluster>")
    .option("-y, --yes", "do not ask")
    .action(recover);
