/** Finds the EtcdBackups that may hold a cluster's data, for a recovery to compare with the surviving members. */
import { backupSpec } from "../../../api/backup.ts";
import { parseSpec } from "../../../api/kind.ts";
import { backups } from "../../../resources/kinds.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { KnownBackup } from "../model/backups.ts";
import type { Observation } from "../model/observation.ts";

export async function readBackups(client: KubeClient, observation: Observation): Promise<KnownBackup[]> {
  const { name: cluster, namespace, spec, record, quorum, stored } = observation;
  const isRestoring = stored.rebuild && stored.rebuild.cause !== "LostQuorum";
  if (quorum || isRestoring || !(record.clusterID ?? record.adopted) || spec.hibernated) return [];

  return (await client.list(backups, { namespace })).flatMap(({ metadata: { name }, spec: written, status = {} }) => {
    const parsed = parseSpec(backupSpec, written);
    const { etcdCluster, continuous } = parsed.ok ? parsed.value : {};
    const { lastBackup } = status;
    const lineage = [record.lineage, record.clusterID].find((id) => id && id === lastBackup?.lineage);
    // A lineage alone proves nothing, because the cluster that this one was bootstrapped from has it too.
    const isOfCluster = etcdCluster ? etcdCluster.name === cluster : lineage && lineage === record.clusterID;
    if (!isOfCluster && name !== spec.recovery?.backupName) return [];
    const reached = Math.max(status.etcdRevision ?? 0, status.continuous?.windows?.[0]?.to.revision ?? 0);
    // The status may be about an earlier EtcdCluster of the same name.
    const revision = reached > 0 && (lineage || !lastBackup) ? reached : undefined;
    return { name, continuous: Boolean(continuous), revision, lineage };
  });
}
