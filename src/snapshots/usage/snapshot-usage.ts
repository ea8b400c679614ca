/** Works out from a snapshot which keys take a database's space. Memory does not grow with the number of keys. */
import { scanBolt, type VisitEntry } from "../formats/bolt/scan.ts";
import { outlineOf, revisionSize } from "../formats/mvcc.ts";
import type { Bytes } from "../formats/streams.ts";
import { ChangeFile, changeKinds, type EachChange, type ListedChange } from "./change-file.ts";
import { combined, hashesPerTable, tablesFor } from "./hash-table.ts";
import { groupsOf, type KeyGroup } from "./key-groups.ts";
import { type IsKey, nodeOf, prefixTree, type Tally } from "./prefix-tree.ts";

/** The bytes are those of the entries as etcd stores them: a key, its value and some 30 bytes of revisions. */
export interface Amounts {
  keys: number;
  liveBytes: number;
  /** Earlier versions and deletions, which a compaction would remove. */
  historyBytes: number;
  leases: number;
}

export interface SnapshotUsage extends Amounts {
  revision: number;
  fileBytes: number;
  /** What a defragmentation would give back. */
  freeBytes: number;
  leasesWithoutKeys: number;
  /** The largest first. A lease counts in each group in which it has a key. */
  groups: (KeyGroup & Amounts)[];
}

/** Entries of other buckets and of freed pages may get into the file too, and are told apart later by their leaf. */
const listInto =
  (file: ChangeFile, counts: Counts): VisitEntry =>
  (leaf, bytes, at, valueAt, end) => {
    const isTombstone = valueAt - at === revisionSize + 1;
    if (!isTombstone && valueAt - at !== revisionSize) return;
    const { keyAt, keyEnd, leaseAt, leaseEnd, isFirstVersion } = outlineOf(bytes, valueAt, end);
    const revision = bytes.readUInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
    const kind = isTombstone ? changeKinds.delete : isFirstVersion ? changeKinds.create : changeKinds.update;
    counts.changes++;
    if (kind !== changeKinds.create) counts.overwrites++;
    if (leaseEnd > leaseAt) counts.leased++;
    file.add({ kind, size: end - at, revision, leaf, bytes, keyAt, keyEnd, leaseAt, leaseEnd });
  };

const only =
  (each: EachChange, isWanted: IsKey): EachChange =>
  (visit) =>
    each((change) => isWanted(change) && visit(change));

/** Upper limits for the sizes of the hash tables. They are counted on the way in, which saves going through the file. */
interface Counts {
  changes: number;
  overwrites: number;
  leased: number;
}

/** A put is live unless its key was updated or deleted later. Keys that were written once need no room in the table. */
function findLive(each: EachChange, counts: Counts, capacity: number): IsKey {
  const live = new Uint8Array(Math.ceil(counts.changes / 8));
  const overwrites = only(each, ({ kind }) => kind !== changeKinds.create);
  for (const latest of tablesFor(counts.overwrites, capacity)) {
    overwrites(({ key, revision }) => latest.covers(key) && latest.raise(key, revision));
    each(({ kind, key, revision, index }) => {
      if (kind === changeKinds.delete || !latest.covers(key) || revision < latest.get(key)) return;
      live[index >>> 3] = (live[index >>> 3] ?? 0) | (1 << (index & 7));
    });
  }
  return ({ index }) => ((live[index >>> 3] ?? 0) & (1 << (index & 7))) !== 0;
}

const anyGroup = -1;

/** Counts the distinct leases of each group's keys, and under `anyGroup` those of all keys. */
function countLeases(each: EachChange, leased: number, groupOf: (change: ListedChange) => number, capacity: number) {
  const counts = new Map<number, number>();
  for (const seen of leased > 0 ? tablesFor(2 * leased, capacity) : []) {
    each((change) => {
      const { lease } = change;
      if (!lease) return;
      for (const group of [anyGroup, groupOf(change)]) {
        const pair = combined(lease, group);
        if (seen.covers(pair) && !seen.raise(pair, 1)) counts.set(group, (counts.get(group) ?? 0) + 1);
      }
    });
  }
  return counts;
}

const amountsOf = ({ keys, keyBytes, bytes }: Tally, leases = 0): Amounts => ({
  keys,
  liveBytes: keyBytes,
  historyBytes: bytes - keyBytes,
  leases,
});

/** `scratch` is a folder with room for the keys' names. `capacity` is how many keys are held in memory at a time. */
export async function usageOf(snapshot: Bytes, scratch: string, capacity = hashesPerTable): Promise<SnapshotUsage> {
  using file = new ChangeFile(scratch);
  const counts = { changes: 0, overwrites: 0, leased: 0 };
  const database = await scanBolt(snapshot, listInto(file, counts));
  const bucket = database.bucket("key");
  if (!bucket) throw new Error("it is no etcd database");
  let revision = 1;
  const changes = only(file.each, (change) => {
    if (!bucket.hasLeaf(change.leaf)) return false;
    revision = Math.max(revision, change.revision);
    // The entry that a restore adds to bump the revision has no key.
    return change.nameEnd > change.nameAt;
  });
  const isLive = findLive(changes, counts, capacity);
  const tree = prefixTree(changes, isLive);
  const { groups, groupOf } = groupsOf(tree);
  const leasesIn = countLeases(
    only(changes, isLive),
    counts.leased,
    (change) => groupOf.get(nodeOf(tree, change)) ?? 0,
    capacity,
  );
  const leases = database.bucket("lease")?.entries ?? 0;
  return {
    revision,
    fileBytes: database.size,
    freeBytes: database.size - database.sizeInUse,
    ...amountsOf(tree.total, leases),
    leasesWithoutKeys: Math.max(0, leases - (leasesIn.get(anyGroup) ?? 0)),
    groups: groups
      .flatMap(({ tally, ...group }, place) =>
        tally.changes > 0 ? { ...group, ...amountsOf(tally, leasesIn.get(place)) } : [],
      )
      .sort((a, b) => b.liveBytes + b.historyBytes - a.liveBytes - a.historyBytes),
  };
}
