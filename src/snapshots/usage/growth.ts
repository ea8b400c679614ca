/** Works out from a continuous backup's changes where a database grows, and which keys are written most. */
import type { Change } from "../../etcd/watch.ts";
import type { Point } from "../catalog/windows.ts";
import { ChangeFile, changeKinds, type EachChange } from "./change-file.ts";
import { type HashTable, hashesPerTable, tablesFor } from "./hash-table.ts";
import { groupsOf, type KeyGroup } from "./key-groups.ts";
import { prefixTree, type Tally } from "./prefix-tree.ts";

export interface Writes {
  /** Puts and deletes. */
  writes: number;
  /** The bytes of their keys and values. */
  writtenBytes: number;
}

export interface Increase extends Writes {
  /** The keys that were created, less those that were deleted. */
  addedKeys: number;
}

export interface Growth extends Increase {
  /** The first and the last change, if there was any. */
  from?: Point;
  to?: Point;
  /** The most bytes first. */
  groups: (KeyGroup & Increase)[];
  /** Keys that were written more than once, the most often first. The name of a very long key is only its start. */
  mostWritten: (KeyGroup & Writes)[];
}

const mostKeys = 10;

/** The most written keys among those that the table covers. */
function mostWrittenIn(each: EachChange, counts: HashTable): Growth["mostWritten"] {
  // The highest counts so far, from which follows the least that a key needs.
  const leaders = new Map<number, number>();
  const idOf = ({ high, low }: { high: number; low: number }) => high * 2 ** 21 + (low >>> 11);
  each(({ key }) => {
    if (counts.covers(key)) counts.raise(key, counts.get(key) + 1);
  });
  let least = 1;
  each(({ key }) => {
    const writes = counts.covers(key) ? counts.get(key) : 0;
    if (writes <= least || leaders.has(idOf(key))) return;
    if (leaders.set(idOf(key), writes).size <= mostKeys) return;
    const [[last, fewest] = [0, 0]] = [...leaders].sort(([, a], [, b]) => a - b);
    leaders.delete(last);
    least = fewest;
  });

  const found = new Map<number, KeyGroup & Writes>();
  each((change) => {
    const id = idOf(change.key);
    if (!leaders.has(id)) return;
    const covers = change.isNameWhole ? "key" : "prefix";
    const entry = found.get(id) ?? { name: change.name().toString("base64"), covers, writes: 0, writtenBytes: 0 };
    entry.writes++;
    entry.writtenBytes += change.size;
    found.set(id, entry);
  });
  return [...found.values()];
}

const increaseOf = ({ changes, bytes, keys, deletes }: Tally): Increase => ({
  addedKeys: keys - deletes,
  writes: changes,
  writtenBytes: bytes,
});

const kindOf = (change: Change) =>
  change.type === "delete" ? changeKinds.delete : change.version === 1 ? changeKinds.create : changeKinds.update;

/** `scratch` is a folder with room for the keys' names. `capacity` is how many keys are held in memory at a time. */
export async function growthOf(
  changes: AsyncIterable<Point & { change: Change }>,
  scratch: string,
  capacity = hashesPerTable,
): Promise<Growth> {
  using file = new ChangeFile(scratch);
  let [from, to]: (Point | undefined)[] = [];
  for await (const { change, revision, time } of changes) {
    const { key } = change;
    const size = key.length + (change.type === "put" ? change.value.length : 0);
    file.add({ kind: kindOf(change), size, bytes: key, keyAt: 0, keyEnd: key.length });
    to = { revision, time };
    from ??= to;
  }
  const tree = prefixTree(file.each, ({ kind }) => kind === changeKinds.create);
  const candidates = tablesFor(file.count, capacity).flatMap((counts) => mostWrittenIn(file.each, counts));
  return {
    from,
    to,
    ...increaseOf(tree.total),
    groups: groupsOf(tree)
      .groups.flatMap(({ tally, ...group }) => (tally.changes > 0 ? { ...group, ...increaseOf(tally) } : []))
      .sort((a, b) => b.writtenBytes - a.writtenBytes),
    mostWritten: [...candidates].sort((a, b) => b.writes - a.writes).slice(0, mostKeys),
  };
}
