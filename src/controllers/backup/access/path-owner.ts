/** Finds out who has written to a backup's path, and refuses a second writer. */
import { qualified } from "../../../api/kind.ts";
import { backups, type EtcdBackup } from "../../../resources/kinds.ts";
import { type Entry, listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import {
  describeSource,
  conflictingRecord,
  conflictingRecordOfOneShot,
  type Writer,
} from "../../../snapshots/catalog/ownership.ts";
import type { SnapshotRecord } from "../../../snapshots/formats/record.ts";
import { ignoring, StorageError } from "../../../stores/error.ts";
import { formatPath } from "../../../stores/path.ts";
import type { Store } from "../../../stores/store.ts";
import { type BackupConfig, parseConfig } from "../model/config.ts";
import type { Origin } from "./etcd-members.ts";
import type { BackupContext } from "./store.ts";

/** Its value must be the EtcdBackup's UID, so that a copy of the manifest takes nothing over. */
export const takeOverAnnotation = qualified("take-over");

export const mayTakeOver = ({ metadata }: EtcdBackup) =>
  Boolean(metadata.uid) && metadata.annotations?.[takeOverAnnotation] === metadata.uid;

const pathOf = ({ destination }: BackupConfig) => `${destination.type} ${formatPath(destination)}`;

export async function writerOf(
  { config, namespace, name, uid, access }: BackupContext,
  { clusterID, cluster, site, lineage }: Pick<Origin, "clusterID" | "cluster"> & { site?: unknown; lineage?: string },
): Promise<Writer> {
  const siblings = (await access.client.list(backups, { namespace })).filter(({ metadata, spec }) => {
    const other = parseConfig(spec).config;
    return metadata.uid !== uid && other?.schedule && pathOf(other) === pathOf(config);
  });
  const owner = { kubernetes: access.kubernetesID, namespace, name, cluster };
  return {
    owner,
    uid,
    clusterID,
    sharedLineage: site ? lineage : undefined,
    siblings: siblings.map(({ metadata }) => metadata),
  };
}

/** Reads a sample of the path's snapshots with their records. Undefined if the credentials may only write. */
export async function readSnapshots(
  store: Store,
  { destination: { key: base } }: BackupConfig,
): Promise<Entry[] | undefined> {
  const read = async () => sampleRecords(store, base, await listPeriodic(store, base));
  return read().catch(ignoring("AccessDenied"));
}

function describeOwner(writer: Writer, otherRecord: SnapshotRecord): string {
  const sibling = writer.siblings.find(({ uid }) => uid === otherRecord.backupUID);
  const owner = otherRecord.owner ?? (sibling && { ...writer.owner, name: sibling.name });
  if (!owner) return `the EtcdBackup with UID ${otherRecord.backupUID}`;
  const elsewhere = owner.kubernetes === writer.owner.kubernetes ? "" : " in another Kubernetes cluster";
  return `EtcdBackup ${owner.namespace}/${owner.name}${elsewhere}`;
}

/** Throws if another backup owns the path. `existing` is the object that a one-shot backup is about to replace. */
export function requireOwnership(
  { config, namespace, name, uid }: BackupContext,
  writer: Writer,
  entries: Entry[],
  existing?: Entry,
): void {
  const otherRecord = config.schedule
    ? conflictingRecord(writer, entries)
    : (conflictingRecordOfOneShot(writer, entries) ?? (existing && conflictingRecordOfOneShot(writer, [existing])));
  if (!otherRecord) return;
  const problem = `"${formatPath(config.destination)}" belongs to ${describeOwner(writer, otherRecord)}, which backs up ${describeSource(otherRecord)}`;
  const takeOver = `kubectl annotate --overwrite -n ${namespace} etcdbackup ${name} ${takeOverAnnotation}=${uid}`;
  throw new StorageError(
    "PathInUse",
    `${problem}; give this backup a path of its own or, if that one has stopped for good, run: ${takeOver}`,
  );
}
