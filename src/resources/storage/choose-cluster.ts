/** Decides which cluster's snapshots a restore uses, if a path holds those of several. It does no I/O. */
import type { Entry } from "../../snapshots/catalog/catalog.ts";
import { describeSource, groupByCluster, hasKnownWriter } from "../../snapshots/catalog/ownership.ts";
import type { Owner, SnapshotRecord } from "../../snapshots/formats/record.ts";
import { StorageError } from "../../stores/error.ts";

/** What is known about the wanted data, apart from its path. */
export interface Wanted {
  /** For messages: the path or the EtcdBackup, in quotes. */
  subject: string;
  /** What a person asked for. */
  asked: { lineage?: string; clusterID?: string };
  /** The EtcdBackup that was named, if any. */
  backup?: { kubernetes: string; namespace: string; name: string; uid?: string };
  /** The cluster that is restored into. `lineage` is set only if no other lineage may be restored. */
  target: { name?: string; clusterID?: string; lineage?: string };
  /** Refuses another cluster's data even if the path holds no other. */
  ownOnly?: boolean;
}

const pluginFlags = { lineage: "--lineage", clusterID: "--cluster-id" };

const selectorCure = ({ backup }: Wanted, field: keyof typeof pluginFlags) =>
  `Set ${backup ? "etcdBackup." : ""}${field} to one of them, or pass ${pluginFlags[field]} to kubectl etcd`;

const newestOf = ({ startDate, revision }: SnapshotRecord) => `the newest from ${startDate} at revision ${revision}`;

/** Snapshots whose writer is unknown, such as the CoreOS operator's, are kept unless a person asks for a lineage. */
function ofOneLineage(entries: Entry[], wanted: Wanted): Entry[] {
  const { subject, asked, target } = wanted;
  const lineages = Map.groupBy(entries.map(({ record }) => record).filter(hasKnownWriter), ({ lineage }) => lineage);
  const summaries = [...lineages].flatMap(([lineage, [newest]]) => (newest ? `${lineage} (${newestOf(newest)})` : []));
  const holds = summaries.join("; ") || "only objects with no recorded lineage";
  const lineage = asked.lineage || target.lineage;
  if (!lineage) {
    if (lineages.size <= 1) return entries;
    const problem = `${subject} holds the data of ${lineages.size} clusters: ${holds}`;
    throw new StorageError("SeveralLineages", `${problem}. ${selectorCure(wanted, "lineage")}`);
  }

  const chosen = entries.filter(({ record }) => (hasKnownWriter(record) ? record.lineage === lineage : !asked.lineage));
  if (chosen.length > 0 || entries.length === 0) return chosen;
  throw new StorageError("ObjectNotFound", `${subject} has no snapshot of lineage ${lineage}; it holds ${holds}`);
}

/** Finds the snapshots of the named backup or the target cluster. The tests are ordered from the strongest evidence. */
function ownGroup(groups: SnapshotRecord[][], { backup, target }: Wanted): SnapshotRecord[] | undefined {
  if (!backup) return undefined;
  const isLocal = (owner?: Owner): owner is Owner =>
    owner?.kubernetes === backup.kubernetes && owner?.namespace === backup.namespace;
  const tests: ((record: SnapshotRecord) => boolean)[] = [
    ({ backupUID }) => backupUID === backup.uid,
    ({ clusterID }) => clusterID === target.clusterID,
    ({ owner }) => isLocal(owner) && owner.name === backup.name,
    ({ owner }) => isLocal(owner) && Boolean(owner.cluster) && owner.cluster === target.name,
    ({ site, lineage, owner }) => Boolean(site) && lineage === target.lineage && owner?.name === backup.name,
  ];
  const matches = tests.map((test) => groups.filter((group) => group.some(test))).find(({ length }) => length > 0);
  return matches?.length === 1
    ? matches[0]
    : matches?.find((group) => group.some(({ clusterID }) => clusterID === target.clusterID));
}

function ofOneCluster(entries: Entry[], wanted: Wanted): Entry[] {
  const { subject, asked, ownOnly } = wanted;
  const groups = groupByCluster(entries);
  const holds = groups
    .flatMap(([newest]) => (newest ? `${describeSource(newest)}, ${newestOf(newest)}` : []))
    .join("; ");
  const only = (group: SnapshotRecord[]) =>
    entries.filter(({ record }) => !hasKnownWriter(record) || group.includes(record));

  if (asked.clusterID) {
    const group = groups.find((records) => records.some(({ clusterID }) => clusterID === asked.clusterID));
    if (group) return only(group).filter(({ record }) => hasKnownWriter(record));
    const problem = `${subject} has no snapshot of cluster ID ${asked.clusterID}`;
    throw new StorageError(
      "ObjectNotFound",
      `${problem}; it holds ${holds || "only objects with no recorded cluster"}`,
    );
  }

  const own = ownGroup(groups, wanted);
  if (own) return only(own);
  const isForeign = ownOnly && groups.flat().some(({ owner }) => owner);
  if (groups.length <= 1 && !isForeign) return entries;
  const problem = `${subject} holds the data of ${groups.length > 1 ? `${groups.length} clusters` : "another cluster"}: ${holds}`;
  throw new StorageError("SeveralClusters", `${problem}. ${selectorCure(wanted, "clusterID")}`);
}

/** The entries that hold the wanted data. Throws, with what the path holds, if it is unclear which those are. */
export function chooseEntries(entries: Entry[], wanted: Wanted): Entry[] {
  if (wanted.asked.clusterID) return ofOneLineage(ofOneCluster(entries, wanted), wanted);
  const ofLineage = ofOneLineage(entries, wanted);
  return ofOneCluster(ofLineage, { ...wanted, ownOnly: wanted.ownOnly && !wanted.asked.lineage });
}
