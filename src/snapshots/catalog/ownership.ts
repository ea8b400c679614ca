/** Decides which snapshots under a path belong to a backup, and whether it may write there. It does no I/O. */
import type { Owner, SnapshotRecord } from "../formats/record.ts";
import type { Entry } from "./catalog.ts";

export interface Writer {
  owner: Owner;
  uid: string;
  /** The etcd cluster that it backs up now. */
  clusterID: string;
  /** Set if that cluster is one of several sites. */
  sharedLineage?: string;
  /** The other EtcdBackups of its namespace that have the same path. */
  siblings: { name: string; uid?: string }[];
}

const isSameSource = (a: Owner, b: Owner) =>
  a.namespace === b.namespace && (!a.cluster || !b.cluster || a.cluster === b.cluster);

/** `uids` are those that this backup is known to have had. */
function wrote({ owner, clusterID, siblings }: Writer, uids: Set<string>, record: SnapshotRecord): boolean {
  const hadUID = uids.has(record.backupUID);
  // Release 1.0 recorded no owner. Another UID for the same etcd cluster is this backup before it was created again.
  if (!record.owner)
    return hadUID || (record.clusterID === clusterID && !siblings.some(({ uid }) => uid === record.backupUID));
  const inSameKubernetes = hadUID || record.owner.kubernetes === owner.kubernetes;
  return inSameKubernetes && record.owner.name === owner.name && isSameSource(record.owner, owner);
}

/** The CoreOS operator recorded nothing, and a backup that continues its path inherits its snapshots. */
export const hasKnownWriter = (record: SnapshotRecord | undefined): record is SnapshotRecord =>
  Boolean(record?.lineage);

/** Returns a predicate that says whether one of `entries` belongs to the writer. */
export function ownershipOf(writer: Writer, entries: Entry[]): (entry: Pick<Entry, "record">) => boolean {
  const records = entries.map(({ record }) => record).filter(hasKnownWriter);
  const own = records.filter((record) => wrote(writer, new Set([writer.uid]), record));
  const uids = new Set([writer.uid, ...own.map(({ backupUID }) => backupUID)]);
  // The sites of one cluster write to one path in turn, with backups of the same name.
  const lineages = new Set([writer.sharedLineage, ...own.flatMap(({ site, lineage }) => (site ? lineage : []))]);
  const ofSites = records.filter(
    ({ site, lineage, owner }) => site && lineages.has(lineage) && owner?.name === writer.owner.name,
  );
  const siteUIDs = new Set(ofSites.map(({ backupUID }) => backupUID));
  return ({ record }) => !hasKnownWriter(record) || siteUIDs.has(record.backupUID) || wrote(writer, uids, record);
}

/** Whether the record is of the same EtcdCluster, in the same namespace and Kubernetes cluster. */
function isOfSameCluster({ owner, clusterID }: Writer, record: SnapshotRecord): boolean {
  if (!record.owner) return record.clusterID === clusterID;
  const isSameEtcd = owner.cluster ? record.owner.cluster === owner.cluster : record.clusterID === clusterID;
  return isSameEtcd && record.owner.kubernetes === owner.kubernetes && record.owner.namespace === owner.namespace;
}

/**
 * A path belongs to the backup that wrote its newest snapshot. If that is not `writer`, this returns the snapshot's
 * record. A backup of the same cluster that has been deleted, or has moved to another path, no longer owns it.
 */
export function conflictingRecord(writer: Writer, entries: Entry[]): SnapshotRecord | undefined {
  const record = entries.map((entry) => entry.record).find(hasKnownWriter);
  if (!record || ownershipOf(writer, entries)({ record })) return undefined;
  const stillWrites = writer.siblings.some(({ name, uid }) => name === record.owner?.name || uid === record.backupUID);
  return stillWrites || !isOfSameCluster(writer, record) ? record : undefined;
}

/** One-shot backups often have a new name each time, so they are told apart only by the cluster that they back up. */
export function conflictingRecordOfOneShot(writer: Writer, entries: Entry[]): SnapshotRecord | undefined {
  const record = entries.map((entry) => entry.record).find(hasKnownWriter);
  return record?.owner && record.backupUID !== writer.uid && !isOfSameCluster(writer, record) ? record : undefined;
}

export const nextSequence = (entries: Entry[]) =>
  Math.max(0, ...entries.map(({ record }) => record?.sequence ?? 0)) + 1;

export const highestTerm = (entries: Entry[]) => Math.max(0, ...entries.map(({ record }) => record?.term ?? 0));

/** Whether two snapshots are of one cluster. A restore changes a cluster's ID, but not the backup that follows it. */
function areOfOneCluster(a: SnapshotRecord, b: SnapshotRecord): boolean {
  if (a.clusterID === b.clusterID && (!a.owner || !b.owner || a.owner.kubernetes === b.owner.kubernetes)) return true;
  if (a.site && b.site && a.lineage === b.lineage) return true;
  if (!a.owner || !b.owner) return a.backupUID === b.backupUID;
  const isSameBackup =
    a.backupUID === b.backupUID || (a.owner.kubernetes === b.owner.kubernetes && a.owner.name === b.owner.name);
  return (
    isSameSource(a.owner, b.owner) &&
    (isSameBackup || (a.owner.kubernetes === b.owner.kubernetes && Boolean(a.owner.cluster && b.owner.cluster)))
  );
}

/** The records, grouped by the cluster whose data they hold. Groups and records keep the order of `entries`. */
export function groupByCluster(entries: Entry[]): SnapshotRecord[][] {
  const records = entries.map(({ record }) => record).filter(hasKnownWriter);
  let groups: SnapshotRecord[][] = [];
  for (const record of records.toReversed()) {
    const related = groups.filter((group) => group.some((other) => areOfOneCluster(record, other)));
    groups = [[record, ...related.flat()], ...groups.filter((group) => !related.includes(group))];
  }
  return groups;
}

/** Says whose data a snapshot holds. */
export function describeSource({ owner, clusterID }: SnapshotRecord): string {
  return owner?.cluster
    ? `EtcdCluster ${owner.namespace}/${owner.cluster} (cluster ID ${clusterID})`
    : `the etcd cluster with ID ${clusterID}`;
}
