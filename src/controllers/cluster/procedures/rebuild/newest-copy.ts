/**
 * Weighs a cluster's backups against each other and against the data on its members or PVCs, so that a recovery takes
 * the newest copy. A member that was cut off can be far behind a backup, which follows the majority.
 */
import { shortened } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { FoundSnapshot } from "../../../../resources/storage/locate.ts";
import { describeSource, hasKnownWriter } from "../../../../snapshots/catalog/ownership.ts";
import { mostBytesForSeveralSeeds, tooLargeForSeveralSeeds } from "../../../../snapshots/transfer/pod-transfer.ts";
import type { KnownBackup } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import {
  blocked,
  type Finding,
  namesOf,
  type SearchFailure,
  type SnapshotSearch,
  type Step,
  type Wait,
} from "../../model/steps.ts";
import { failuresOf, foundDamage, isOfThisOutage } from "./phase.ts";
import { withDiscarded } from "./seeds.ts";
import { confirmRecoveryCommand, isRecoveryConfirmed } from "./stop-proof.ts";

/** Revisions can be compared only within one cluster ID, because each rebuild starts a history of its own. */
interface Position {
  clusterID?: string;
  /** `Infinity` for data whose revision is not known yet. */
  revision: number;
}

/** The copy that a backup has to beat, and what to do if none does. */
export interface Rival extends Position {
  otherwise: Rebuild | Wait;
}

/** A namespace can hold any number of one-shot backups, and each costs several requests to a store. */
const mostSearches = 8;

/** These show that a backup has nothing to offer. After any other failure, it may still hold the newest copy. */
const conclusive: SearchFailure["reason"][] = [
  "BackupNotFound",
  "ObjectNotFound",
  "CorruptSnapshot",
  "MissingSegment",
  "SeveralClusters",
];

const positionOf = ({ record, replay }: FoundSnapshot): Position => ({
  clusterID: record?.clusterID,
  revision: (replay?.to ?? record)?.revision ?? 0,
});

const timeOf = ({ record, replay }: FoundSnapshot) => replay?.to.time ?? (Date.parse(record?.startDate ?? "") || 0);

/** Is positive if `a` is newer. Two histories that were both replaced count as equal. */
const compare = ({ record }: ClusterState, a: Position, b: Position) =>
  a.clusterID === b.clusterID
    ? a.revision - b.revision
    : Number(a.clusterID === record.clusterID) - Number(b.clusterID === record.clusterID);

/** The backups whose statuses do not rule out that they hold something newer, the most promising first. */
function contenders({ backups = [], spec, record }: ClusterState, rival?: Position): KnownBackup[] {
  const { backupName: name } = spec.recovery ?? {};
  const missing = name && !backups.some((backup) => backup.name === name) ? [{ name, continuous: false }] : [];
  const least = rival && rival.clusterID === record.clusterID ? rival.revision : 0;
  const isFirst = (backup: KnownBackup) => Number(backup.continuous || backup.name === name);
  return [...backups, ...missing]
    .filter(({ continuous, revision = Infinity }: KnownBackup) => (continuous ? Infinity : revision) > least)
    .sort((a: KnownBackup, b: KnownBackup) => isFirst(b) - isFirst(a) || (b.revision ?? 0) - (a.revision ?? 0))
    .slice(0, mostSearches);
}

/** Searches a backup for its newest data, without what earlier attempts have found to be damaged. */
export function salvageSearch(
  state: ClusterState,
  { name, lineage = state.record.lineage }: Pick<KnownBackup, "name" | "lineage">,
  cause: Rebuild["cause"] = "LostQuorum",
): SnapshotSearch {
  const { clusterID } = state.record;
  const failures = failuresOf(state, cause).filter(({ survivors }) => !survivors);
  const skip = failures.flatMap(({ badSnapshot, source }) => (badSnapshot ? source : []));
  // Damage that was found in an earlier outage says nothing about the changes that have been stored since.
  const cut = failures.find((past) => past.soundUpTo && (past.backup ?? name) === name && isOfThisOutage(state, past));
  return {
    source: { etcdBackup: { name }, target: cut && { revision: cut.soundUpTo } },
    search: { cluster: state.name, clusterID, lineage, salvage: { skip } },
  };
}

/** A backup that cannot be restored must not keep a person from recovering what else is left. */
function hasGivenUpOnBackups(state: ClusterState): boolean {
  const [last, before] = failuresOf(state, "LostQuorum");
  const failedTwice = [last, before].every((past) => past && !past.survivors && !foundDamage(past));
  return isRecoveryConfirmed(state) && failedTwice && last !== undefined && isOfThisOutage(state, last);
}

type Result = KnownBackup & Finding;

/** Says which backups had, or may have had, more than the copy that is taken. */
function unusedAmong(results: Result[], taken: Position): string[] {
  return results.flatMap(({ name, revision = 0, found, failure }) => {
    if (found && positionOf(found).clusterID !== taken.clusterID) return [];
    const cause = failure ? ` (${failure.message})` : "";
    if (revision > taken.revision)
      return `EtcdBackup ${name} had reached revision ${revision}, which could not be restored${cause}`;
    return revision && failure && !conclusive.includes(failure.reason)
      ? `EtcdBackup ${name} could not be read${cause}`
      : [];
  });
}

function noting(rebuild: Rebuild, notes: string[]): Rebuild {
  const { passedOver = "" } = rebuild;
  const all = [passedOver, ...notes.filter((note) => !passedOver.includes(note))].filter(Boolean);
  return { ...rebuild, passedOver: shortened(all.join("; ")) || undefined };
}

/** Notes the members whose PVCs a recovery does not read. They are retired with the others, and may hold later writes. */
export function withUnreadMembers({ voters }: ClusterState, rebuild: Rebuild): Rebuild {
  const { survivors = [], passedOver = "" } = rebuild;
  const unread = voters.filter(({ name, claim }) => claim && !survivors.includes(name) && !passedOver.includes(name));
  return noting(rebuild, unread.length > 0 ? [`the PVCs ${namesOf(unread)} were unreadable or suspect`] : []);
}

function fromBackup(state: ClusterState, backup: string, found: FoundSnapshot, replaced?: Rebuild): Rebuild {
  const { entropy, record, seeds } = state;
  const request = requestFor(found);
  const { clusterID, etcdVersion } = found.record ?? {};
  const isEarlier = Boolean(clusterID && record.clusterID) && clusterID !== record.clusterID;
  return {
    ...request,
    id: replaced?.id ?? entropy,
    cause: "LostQuorum",
    backup,
    lineage: record.lineage ?? request.lineage,
    sourceClusterID: clusterID,
    sourceVersion: etcdVersion || undefined,
    rewound: (isEarlier && (!replaced || replaced.rewound)) || undefined,
    ...(replaced?.seed && { committed: replaced.committed, discardedSeeds: withDiscarded(replaced, seeds) }),
  };
}

function choose(state: ClusterState, results: Result[], rival?: Rival): Rebuild | Wait {
  const [best] = results
    .flatMap(({ name, found }) => (found ? { name, found, ...positionOf(found) } : []))
    .sort((a, b) => compare(state, b, a) || timeOf(b.found) - timeOf(a.found));
  const winner = best && (!rival || compare(state, best, rival) > 0) ? best : undefined;
  const taken = winner ?? rival;
  const failures = results.flatMap(({ failure, ...backup }) => (failure ? { ...backup, ...failure } : []));
  if (!taken) {
    const failure = failures.find(({ reason }) => !conclusive.includes(reason)) ?? (failures[0] as SearchFailure);
    const problem = `no member's data is left, and ${failure.message}; apply an EtcdRestore of another snapshot`;
    return failure.reason === "CorruptSnapshot" || failure.reason === "ObjectNotFound"
      ? blocked("NoDataLeft", problem, searchAgainAfter)
      : noSnapshot(failure);
  }

  const promising = contenders(state, taken).filter(({ revision }) => revision !== undefined);
  const unread = failures.find(
    ({ name, reason }) => !conclusive.includes(reason) && promising.some((backup) => backup.name === name),
  );
  if (unread && !isRecoveryConfirmed(state)) {
    const problem = `EtcdBackup ${unread.name} may hold the newest data, and cannot be read: ${unread.message}`;
    const message = `${problem}. To go on without it, run: ${confirmRecoveryCommand(state)}`;
    return blocked("QuorumLost", message, searchAgainAfter);
  }

  const notes = unusedAmong(results, taken);
  const own = rival && "cause" in rival.otherwise ? rival.otherwise : undefined;
  if (!winner) return own ? noting(own, notes) : (taken as Rival).otherwise;
  const at = Number.isFinite(rival?.revision) ? `, at revision ${rival?.revision}` : "";
  const behind = own ? [`${own.source} was older${at}`] : [];
  return noting(fromBackup(state, winner.name, winner.found, own), [...behind, ...notes]);
}

/** Returns undefined if no backup can be newer than the rival. */
export function takeNewestCopy(state: ClusterState, rival?: Rival): Step | undefined {
  const backups = contenders(state, rival);
  if (backups.length === 0) return undefined;
  const message = `look for the newest data in EtcdBackup ${namesOf(backups)}`;
  if (rival && "cause" in rival.otherwise && rival.otherwise.survivors && hasGivenUpOnBackups(state)) {
    const rebuild = noting(rival.otherwise, [
      `the newer data in ${failuresOf(state, "LostQuorum")[0]?.source} could not be restored`,
    ]);
    return { kind: "record", change: { rebuild }, reason: "Recovering", message: `go on with ${rebuild.source}` };
  }
  const resultsOf = (findings: Finding[]) =>
    backups.map((backup, index) => ({ ...backup, ...(findings[index] as Finding) }));
  return {
    kind: "requestRebuild",
    searches: backups.map((backup) => salvageSearch(state, backup)),
    choose: (findings) => choose(state, resultsOf(findings), rival),
    reason: "Recovering",
    message,
  };
}

export const searchAgainAfter = 10_000;

/** Turns the result of a search in a store into a rebuild. */
export const requestFor = ({ location, path, size, record, replay }: FoundSnapshot) =>
  ({
    phase: "Requested",
    source: path,
    origin: hasKnownWriter(record)
      ? `${describeSource(record)}, taken at ${record.startDate}${record.hasAuth ? ", with that cluster's etcd users and passwords" : ""}`
      : undefined,
    snapshot: location,
    singleSeed: size > mostBytesForSeveralSeeds ? tooLargeForSeveralSeeds : undefined,
    replay,
    restoredTo: replay && { revision: replay.to.revision, time: new Date(replay.to.time).toISOString() },
    snapshotRevision: (replay?.to ?? record)?.revision,
    lineage: record?.lineage || undefined,
  }) satisfies Partial<Rebuild>;

export const noSnapshot = ({ reason, message }: SearchFailure) =>
  blocked(reason, `no snapshot to start from: ${message}`, searchAgainAfter);
