/** Finds the snapshot that a restore, a bootstrap or a recovery starts from. */
import { backupSpec, decryptionOf } from "../../api/backup.ts";
import { writtenEnds } from "../../api/continuous.ts";
import { parseSpec } from "../../api/kind.ts";
import type { Replay, SnapshotLocation, SnapshotSource } from "../../api/storage.ts";
import type { KubeClient } from "../../framework/index.ts";
import { type Entry, inOrder, listPeriodic, oneShotAt, sampleRecords } from "../../snapshots/catalog/catalog.ts";
import type { SnapshotRecord } from "../../snapshots/formats/record.ts";
import { chainToUndo } from "../../snapshots/keys/undo/chain.ts";
import { pointBefore, type Revisions } from "../../snapshots/keys/undo/revisions.ts";
import { Unrestorable } from "../../snapshots/replay/chain.ts";
import { type Archive, type Chain, resolveChain, type RestoreTarget } from "../../snapshots/replay/restore-point.ts";
import { failedWith, ignoring, StorageError } from "../../stores/error.ts";
import { formatPath, type ObjectPath } from "../../stores/path.ts";
import type { Store } from "../../stores/store.ts";
import { backups } from "../kinds.ts";
import { openDestination, readKeys, restoreShare, type StorageAccess } from "./access.ts";
import { chooseEntries, type Wanted } from "./choose-cluster.ts";
import { destinationOf, locationOf } from "./destination.ts";

export interface FoundSnapshot {
  location: SnapshotLocation;
  path: string;
  size: number;
  /** Absent when the CoreOS operator or a person wrote the object. */
  record?: SnapshotRecord;
  replay?: Replay;
}

export interface Search {
  /** Considers only the snapshots of this lineage, and those with no record. */
  lineage?: string;
  /** Set for a recovery, which takes the best data that is left. `skip` lists snapshots that have proved corrupt. */
  salvage?: { skip: string[] };
  /** The EtcdCluster that is restored into. */
  cluster?: string;
  clusterID?: string;
  /** Finds what it takes to undo these revisions of that cluster, in place of the source's target. */
  undo?: Revisions;
  signal?: AbortSignal;
}

export type Locate = (namespace: string, source: SnapshotSource, search: Search) => Promise<FoundSnapshot>;

const searchTime = 120_000;

/** Throws if there is nothing to restore, or if it is unclear whose data is meant. */
export async function locateSnapshot(
  access: StorageAccess,
  namespace: string,
  source: SnapshotSource,
  { signal = AbortSignal.timeout(searchTime), ...search }: Search = {},
): Promise<FoundSnapshot> {
  const { destination, encryption, backup, cluster, wanted } = await resolveSource(access, namespace, source, search);
  const { bucket, key: base } = destination;
  const keys = await readKeys(access.client, namespace, encryption?.secret);
  const live = cluster
    ? async () => access.livePoint?.(access.client.withSignal(signal), { namespace, name: cluster })
    : undefined;
  const store = await openDestination(access, namespace, destination, signal);
  try {
    const { undo, clusterID = "" } = search;
    const { revision, time } = source.target ?? {};
    const restoreTarget = undo ? pointBefore(undo) : { revision, time: time ? Date.parse(time) : undefined };
    const entries = await candidates(store, destination, wanted, restoreTarget, search.salvage?.skip ?? []);
    const [knownWindows, memory] = [writtenEnds(backup?.status?.continuous), restoreShare(access, namespace, signal)];
    const resolve = search.salvage ? salvage : resolveChain;
    const archive = { store, base, entries, keys, memory, knownWindows, live };
    const { snapshot, replay } = await (undo ? chainToUndo(archive, undo, clusterID) : resolve(archive, restoreTarget));
    const { key, size, record } = snapshot;
    const location = { ...locationOf(destination, key), encryption, skipHashCheck: source.skipHashCheck };
    return { location, path: formatPath({ bucket, key }), size, record, replay };
  } finally {
    store.close();
  }
}

/**
 * Returns the last revision that can be restored despite this error. A missing key or an archived object gives none,
 * because a person can bring those back and lose no data.
 */
export const soundUpTo = (error: unknown) =>
  error instanceof Unrestorable && !failedWith(error, "WrongKey", "KeyNeeded", "ObjectArchived")
    ? error.nearest.revision
    : undefined;

async function salvage(archive: Archive, restoreTarget: RestoreTarget): Promise<Chain> {
  const { snapshot, replay } = await resolveChain(archive, restoreTarget).catch((error: unknown) => {
    const revision = soundUpTo(error);
    return revision ? resolveChain(archive, { revision }) : Promise.reject(error);
  });
  return { snapshot, replay: replay && { ...replay, orLater: true } };
}

/** Returns the snapshots that could be restored, newest first. */
export async function candidates(
  store: Store,
  destination: ObjectPath,
  wanted: Wanted,
  restoreTarget: RestoreTarget,
  skip: string[],
) {
  const { key: base } = destination;
  const isSkipped = ({ key }: Entry) => skip.includes(formatPath({ ...destination, key }));
  const all = wanted.backup
    ? await readPath(store, base, await listPeriodic(store, base), restoreTarget)
    : await atPath(store, destination, restoreTarget);
  const entries = chooseEntries(all, wanted);
  const [newest, ...older] = entries.filter((entry) => !isSkipped(entry));
  if (newest) return [newest, ...older] satisfies Archive["entries"];

  if (entries.length > 0) throw new StorageError("CorruptSnapshot", `no backup is intact: tried ${skip.join(", ")}`);
  const problem = wanted.backup
    ? `${wanted.subject} has no snapshot at "${formatPath(destination)}"`
    : `${wanted.subject} does not exist; check the path with kubectl etcd snapshots`;
  throw new StorageError("ObjectNotFound", problem);
}

/** Reads the one-shot object, and a sample of the periodic ones that includes those just before the target. */
async function readPath(store: Store, base: string, listed: Entry[], restoreTarget: RestoreTarget): Promise<Entry[]> {
  const axis = restoreTarget.time === undefined ? "revision" : "time";
  const earlier = listed.filter((entry) => entry[axis] <= (restoreTarget[axis] ?? 0)).sort((a, b) => b[axis] - a[axis]);
  const [oneShot, periodic] = await Promise.all([
    oneShotAt(store, base),
    sampleRecords(store, base, listed, earlier.slice(0, 8)),
  ]);
  return oneShot ? inOrder([oneShot, ...periodic]) : periodic;
}

/** A path names a continuous backup, or else one object, which is restored as it is, or else a periodic backup. */
export async function atPath(store: Store, destination: ObjectPath, restoreTarget: RestoreTarget): Promise<Entry[]> {
  const { key } = destination;
  // Credentials that may read one object need not be able to list.
  const listed = (await listPeriodic(store, key).catch(ignoring("AccessDenied", "WrongCredentials"))) ?? [];
  const entries = await readPath(store, key, listed, restoreTarget);
  if (entries.some((entry) => entry.record?.window && entry.key !== key)) {
    return entries.filter((entry) => entry.record ?? entry.key === key);
  }

  const single = entries.find((entry) => entry.key === key);
  if (!single) return entries;
  if ((restoreTarget.revision ?? restoreTarget.time) !== undefined) {
    const cure = "give the path of a continuous backup as its EtcdBackup has it, or leave target out";
    throw new StorageError("InvalidSpec", `"${formatPath(destination)}" is a single snapshot; ${cure}`);
  }
  return [{ ...single, record: single.record && { ...single.record, window: undefined } }];
}

/** Works out where a source's snapshots are, and whose data is meant. It does not open the store. */
export async function resolveSource(
  { client, kubernetesID }: Pick<StorageAccess, "client" | "kubernetesID">,
  namespace: string,
  source: SnapshotSource,
  search: Search,
) {
  const { destination, encryption, backup, cluster = search.cluster } = await originOf(client, namespace, source);
  const { etcdBackup, lineage, clusterID } = source;
  const { name = "", uid } = backup?.metadata ?? {};
  const wanted: Wanted = {
    subject: backup ? `EtcdBackup "${name}"` : `"${formatPath(destination)}"`,
    asked: { lineage: etcdBackup?.lineage ?? lineage, clusterID: etcdBackup?.clusterID ?? clusterID },
    backup: backup && { kubernetes: kubernetesID, namespace, name, uid },
    target: { name: search.cluster, clusterID: search.clusterID, lineage: search.lineage },
    ownOnly: Boolean(search.salvage) || backup?.status?.failures?.reason === "PathInUse",
  };
  return { destination, encryption, backup, cluster, wanted };
}

async function originOf(client: KubeClient, namespace: string, source: SnapshotSource) {
  const { backupStorageType, etcdBackup, encryption } = source;
  if (backupStorageType) return { destination: destinationOf(backupStorageType, source), encryption };
  const name = etcdBackup?.name;
  if (!name) throw new StorageError("InvalidSpec", "set either backupStorageType with its block, or etcdBackup.name");
  const backup = await client.get(backups, { namespace, name });
  if (!backup)
    throw new StorageError("BackupNotFound", `EtcdBackup "${name}" does not exist in namespace ${namespace}`);
  const spec = parseSpec(backupSpec, backup.spec);
  if (!spec.ok) throw new StorageError("InvalidSpec", `EtcdBackup "${name}" is invalid: ${spec.problem}`);
  return {
    destination: destinationOf(spec.value.storageType, spec.value),
    encryption: encryption ?? decryptionOf(spec.value),
    cluster: spec.value.etcdCluster?.name,
    backup,
  };
}
