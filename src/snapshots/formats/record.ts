/**
 * A snapshot's record says where it came from. It is stored as the object's metadata, so both are committed together.
 */
import type { LogPosition } from "../../etcd/revisions.ts";
import type { Reading } from "../../etcd/write-counters.ts";
import type { Metadata } from "../../stores/store.ts";
import { parseWindowID } from "./names.ts";

/** The position of a continuous backup's snapshot among its segments. */
export interface Placement {
  window: string;
  /** In milliseconds. Every write up to the record's revision had been made by then. */
  asOf: number;
  log: LogPosition;
  /** The write counters of the member that gave the snapshot. */
  reading?: Reading;
}

/** The EtcdBackup that wrote a snapshot. Unlike a UID, this stays the same when the object is created again. */
export interface Owner {
  /** Tells one Kubernetes cluster from another. */
  kubernetes: string;
  namespace: string;
  name: string;
  /** The EtcdCluster that was backed up, if the operator manages it. */
  cluster?: string;
}

export interface SnapshotRecord extends Partial<Placement> {
  /** The ID of the etcd cluster that first held this data. It outlives restores, which change `clusterID`. */
  lineage: string;
  clusterID: string;
  etcdVersion: string;
  revision: number;
  /** The UID of the EtcdBackup that wrote the object, by which it recognises its own upload after a crash. */
  backupUID: string;
  startDate: string;
  /** Absent in what release 1.0 wrote, as is `sequence`. */
  owner?: Owner;
  /** Counts the snapshots of a path, so that their order does not depend on any clock. */
  sequence?: number;
  /** The site that wrote it. The backups of all sites of one cluster count as one owner. */
  site?: string;
  /** That site's term, or the highest one in the path. It orders snapshots before `sequence` does. */
  term?: number;
  /** The ID of the switchover that this is the last snapshot of. */
  handover?: string;
  /** Whether the EtcdCluster had `spec.auth`, so that the snapshot holds its users and passwords. */
  hasAuth?: boolean;
  /** Whether a copy of the EtcdCluster and its Secrets is stored next to the snapshot. */
  hasClusterCopy?: boolean;
  /** Whether it was taken before the schedule asked for one, so that it does not count towards `maxBackups`. */
  isExtra?: boolean;
  /** Absent in what releases 1.0 and 1.1 wrote, even if it is encrypted. */
  isEncrypted?: boolean;
}

export const toMetadata = (record: SnapshotRecord): Metadata => ({
  etcdlineage: record.lineage,
  etcdclusterid: record.clusterID,
  etcdversion: record.etcdVersion,
  etcdrevision: String(record.revision),
  backupuid: record.backupUID,
  startdate: record.startDate,
  ...(record.owner && { owner: formatOwner(record.owner) }),
  ...(record.sequence && { sequence: String(record.sequence) }),
  ...(record.site && { site: record.site }),
  ...(record.term && { term: String(record.term) }),
  ...(record.handover && { handover: record.handover }),
  ...(record.hasAuth && { auth: "true" }),
  ...(record.hasClusterCopy && { clustercopy: "true" }),
  ...(record.isExtra && { extra: "true" }),
  ...(record.isEncrypted && { encrypted: "true" }),
  ...(record.reading && { counters: btoa(JSON.stringify(record.reading)) }),
  ...(record.window && {
    window: record.window,
    asof: String(record.asOf),
    raftterm: String(record.log?.term),
    raftindex: String(record.log?.index),
  }),
});

/** Undefined for an object that the CoreOS operator or a person wrote. */
export function fromMetadata(metadata: Metadata): SnapshotRecord | undefined {
  if (!metadata.etcdlineage) return undefined;
  return {
    lineage: metadata.etcdlineage,
    clusterID: metadata.etcdclusterid ?? "",
    etcdVersion: metadata.etcdversion ?? "",
    revision: Number(metadata.etcdrevision) || 0,
    backupUID: metadata.backupuid ?? "",
    startDate: metadata.startdate ?? "",
    ...(metadata.owner && { owner: parseOwner(metadata.owner) }),
    ...(Number(metadata.sequence) > 0 && { sequence: Number(metadata.sequence) }),
    ...(metadata.site && { site: metadata.site }),
    ...(Number(metadata.term) > 0 && { term: Number(metadata.term) }),
    ...(metadata.handover && { handover: metadata.handover }),
    ...(metadata.auth && { hasAuth: true }),
    ...(metadata.clustercopy && { hasClusterCopy: true }),
    ...(metadata.extra && { isExtra: true }),
    ...(metadata.encrypted && { isEncrypted: true }),
    ...placementOf(metadata),
  };
}

const formatOwner = ({ kubernetes, namespace, name, cluster = "" }: Owner) =>
  [kubernetes, namespace, name, cluster].join("/");

function parseOwner(text: string): Owner {
  const [kubernetes = "", namespace = "", name = "", cluster] = text.split("/");
  return { kubernetes, namespace, name, ...(cluster && { cluster }) };
}

function placementOf({ window = "", asof, raftterm, raftindex, counters }: Metadata): Placement | undefined {
  if (!parseWindowID(window)) return undefined;
  const log = { term: Number(raftterm) || 0, index: Number(raftindex) || 0 };
  return { window, asOf: Number(asof) || 0, log, ...(counters && { reading: parseReading(counters) }) };
}

function parseReading(text: string): Reading | undefined {
  try {
    return JSON.parse(atob(text)) as Reading;
  } catch {
    return undefined;
  }
}
