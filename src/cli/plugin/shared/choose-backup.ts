/** Works out what `kubectl etcd restore` restores, and how to say that to the person who must confirm it. */
import { decryptionOf } from "../../../api/backup.ts";
import { timestamp } from "../../../api/kind.ts";
import type { SnapshotSource } from "../../../api/storage.ts";
import { belongsTo } from "../../../snapshots/formats/names.ts";
import type { Target } from "../../backup-reader/points.ts";
import { ago } from "../../output.ts";
import { backsUp, type Backup, backupNamed, newestDataTime, pathOf, snapshotsOf, storageAt } from "./backups.ts";
import type { Cluster } from "./clusters.ts";
import { type StoreFlags, storeOf } from "./store-flags.ts";

export interface SourceFlags extends StoreFlags {
  snapshot?: string;
  to?: Target;
  lineage?: string;
  clusterId?: string;
  skipHashCheck?: boolean;
}

export interface Source {
  /** The EtcdRestore's spec, without `etcdCluster`. */
  spec: SnapshotSource;
  description: string;
  /** The snapshot that the description names, if the spec only asks for the newest. */
  newest?: string;
}

/** How a command's messages name its flags. */
interface Wording {
  fromFlag: string;
  pointFlag: string;
}

const momentOf = (target: Target) =>
  "revision" in target ? `revision ${target.revision}` : `the writes up to ${target.time}`;

export function sourceInStore(flags: SourceFlags): Source | undefined {
  const store = storeOf(flags);
  if (!store) return undefined;
  const { to: target, lineage, clusterId: clusterID, skipHashCheck } = flags;
  const description = `${target ? `${momentOf(target)} of ${store.path}` : store.path}, whose origin and age the plugin cannot check`;
  return {
    spec: { backupStorageType: store.type, ...store.fields, target, lineage, clusterID, skipHashCheck },
    description,
  };
}

const whoseData = ({ cluster, namespace, spec }: Backup) =>
  cluster ? `EtcdCluster ${namespace}/${cluster}` : `the etcd at ${spec.etcdEndpoints?.join(", ")}`;

function describe(backup: Backup, path: string): string {
  const known = snapshotsOf(backup).find((snapshot) => snapshot.path === path);
  if (!known) return `${path}, which EtcdBackup ${backup.name} does not list as one of its own`;
  return `${path}, a snapshot of ${whoseData(backup)} taken ${ago(known.date)} at revision ${known.revision}`;
}

/** Says whose data a backup holds, and how recent it is. */
function describeLatest(backup: Backup, { lineage, clusterId }: SourceFlags): string {
  const newestTime = newestDataTime(backup, Date.now());
  if (clusterId ?? lineage)
    return `the data of the etcd cluster with ${clusterId ? `ID ${clusterId}` : `lineage ${lineage}`}`;
  if (newestTime === undefined)
    return "which has stored nothing itself, so the data is that of whoever wrote to its path";
  return `the data of ${whoseData(backup)}, stored up to ${timestamp(newestTime)} (${ago(timestamp(newestTime))})`;
}

function oneSnapshot(backup: Backup, path: string): Source {
  const [backupStorageType, encryption] = [backup.spec.storageType, decryptionOf(backup.spec)];
  return { spec: { backupStorageType, ...storageAt(backup, path), encryption }, description: describe(backup, path) };
}

function continuousOne(candidates: Backup[], cluster: string, { fromFlag, pointFlag }: Wording): Backup {
  const continuous = candidates.filter(({ spec, status }) => spec.continuous ?? status.continuous);
  const [only] = continuous;
  if (only && continuous.length === 1) return only;
  throw new Error(
    only
      ? `"${cluster}" has several continuous backups; pass ${fromFlag} with one of ${continuous.map(({ name }) => name).join(", ")}`
      : `${pointFlag} needs an EtcdBackup with spec.continuous, and "${cluster}" has none; pick one of kubectl etcd snapshots, and pass it to restore or get as --snapshot`,
  );
}

/** Refuses to choose between lineages, because a cluster that was recreated empty soon has the newest backup. */
function newestOne(candidates: Backup[], { lineage }: SourceFlags, { fromFlag }: Wording): Backup | undefined {
  const lineageOf = ({ status }: Backup) => status.lastBackup?.lineage;
  if (lineage) return candidates.find((backup) => lineageOf(backup) === lineage) ?? candidates[0];
  const lineages = new Set(candidates.flatMap((backup) => lineageOf(backup) ?? []));
  if (lineages.size <= 1) return candidates[0];
  throw new Error(
    `its backups hold the data of ${lineages.size} clusters of that name; pass ${fromFlag} or --snapshot, as kubectl etcd snapshots lists them`,
  );
}

/** `all` is ordered by the age of its data, newest first. */
export function sourceAmong(
  all: Backup[],
  cluster: Pick<Cluster, "name" | "namespace">,
  flags: SourceFlags,
  wording: Wording = { fromFlag: "--from", pointFlag: "--to" },
): Source {
  const { from, snapshot, to: target, lineage, clusterId: clusterID } = flags;
  const named = from === undefined ? undefined : backupNamed(all, from, cluster.namespace);
  const candidates = named ? [named] : all.filter(backsUp(cluster));
  if (snapshot !== undefined) {
    const holder = [...candidates, ...(named ? [] : all)].find((backup) => belongsTo(pathOf(backup), snapshot));
    if (holder) return oneSnapshot(holder, snapshot);
    throw new Error(
      `no EtcdBackup here stores "${snapshot}"; see kubectl etcd snapshots, or pass a store such as --s3`,
    );
  }

  const backup =
    named ?? (target ? continuousOne(candidates, cluster.name, wording) : newestOne(candidates, flags, wording));
  if (!backup) {
    throw new Error(
      `"${cluster.name}" has no EtcdBackup; pass ${wording.fromFlag} with another cluster's, or a store such as --s3`,
    );
  }
  const { lastBackup, continuous } = backup.status;
  // Name the EtcdBackup instead of a path, so that the operator refuses if the path holds several clusters' data.
  const spec = { etcdBackup: { name: backup.name, lineage, clusterID }, target };
  const newest = target || lineage || clusterID || continuous ? undefined : lastBackup?.path;
  const moment = target ? momentOf(target) : continuous ? "the latest write" : "the newest snapshot";
  return {
    spec,
    newest,
    description: newest
      ? describe(backup, newest)
      : `${moment} of EtcdBackup ${backup.name}, ${describeLatest(backup, flags)}`,
  };
}
