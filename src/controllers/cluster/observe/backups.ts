/** Reads how far the EtcdBackups of a cluster have got. */
import { backupSpec } from "../../../api/backup.ts";
import { parseSpec } from "../../../api/kind.ts";
import type { KubeClient } from "../../../framework/index.ts";
import { backups } from "../../../resources/kinds.ts";
import type { KnownBackup, Observation } from "../model/observation.ts";
import type { ProcedureContext } from "../model/procedure.ts";

export async function listBackups(client: KubeClient, observation: Observation): Promise<KnownBackup[]> {
  const { name: cluster, namespace, spec, record } = observation;
  return (await client.list(backups, { namespace })).flatMap(({ metadata: { name }, spec: written, status = {} }) => {
    const parsed = parseSpec(backupSpec, written);
    const { etcdCluster, continuous, backupPolicy } = parsed.ok ? parsed.value : {};
    const { lastBackup } = status;
    const lineage = [record.lineage, record.clusterID].find((id) => id && id === lastBackup?.lineage);
    // A lineage alone proves nothing, because the cluster that this one was bootstrapped from has it too.
    const isOfCluster = etcdCluster ? etcdCluster.name === cluster : lineage && lineage === record.clusterID;
    if (!isOfCluster && name !== spec.recovery?.backupName) return [];
    const reached = Math.max(status.etcdRevision ?? 0, status.continuous?.windows?.[0]?.to.revision ?? 0);
    // The status may be about an earlier EtcdCluster of the same name.
    const revision = reached > 0 && (lineage || !lastBackup) ? reached : undefined;
    return { name, continuous: Boolean(continuous), suspended: backupPolicy?.suspend, revision, lineage };
  });
}

/** An early compaction must know what is compacted already, and what the backups have stored. */
export async function readForCompaction(
  { client, etcd }: ProcedureContext,
  observation: Observation,
): Promise<Partial<Observation>> {
  const { quorum, maintenance, record } = observation;
  if (!quorum?.answer) return {};
  const [found, space] = await Promise.all([
    listBackups(client, observation),
    etcd.space(quorum.answer.endpoint).catch(() => undefined),
  ]);
  const scraped = new Map(maintenance?.scraped);
  if (space) scraped.set(quorum.name, space);
  // `recovery.backupName` may name the backup of another cluster.
  const own = found.filter(({ lineage }) => lineage && [record.lineage, record.clusterID].includes(lineage));
  return { backups: own, maintenance: { ...maintenance, scraped } };
}
