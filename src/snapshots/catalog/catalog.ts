/** Lists the snapshots that a backup's path holds, reads their records, and puts them in order. */
import { Readable } from "node:stream";
import { isInFuture } from "../../api/kind.ts";
import { StorageError } from "../../stores/error.ts";
import type { ReadableStore, Store } from "../../stores/store.ts";
import { changesFolder, newestFirst, parsePeriodicName, parseWindowID, type PeriodicName } from "../formats/names.ts";
import { fromMetadata, type SnapshotRecord } from "../formats/record.ts";
import { readTies, recordIn } from "../formats/tie.ts";

export interface Entry extends PeriodicName {
  key: string;
  size: number;
  /** When the store received it, by the store's clock. A copy has the time of the copy. */
  modified: number;
  record?: SnapshotRecord;
}

/** The limit on snapshots, or windows, under one path. A snapshot every 5 minutes reaches it after a year. */
const mostObjects = 100_000;

async function collect<T>(listing: AsyncIterable<T>, base: string): Promise<T[]> {
  const all: T[] = [];
  for await (const item of listing) {
    if (all.push(item) <= mostObjects) continue;
    const cure = "delete the oldest ones, and set backupPolicy.maxBackups or maxAge";
    throw new StorageError("TooManyObjects", `"${base}" holds more than ${mostObjects} backups; ${cure}`);
  }
  return all;
}

/** A snapshot cannot have started after it was stored. If it seems to, the operator's clock was ahead. */
const plausibleTime = (started: number, modified: number) =>
  modified && isInFuture(started, modified) ? modified : started;

/** Lists the periodic snapshots, newest first by the times in their names. It does not read their records. */
export async function listPeriodic(store: Store, base: string): Promise<Entry[]> {
  const entries = (await collect(store.list(`${base}_v`), base)).flatMap(({ key, size, modified }) => {
    const name = parsePeriodicName(base, key);
    return name ? { key, size, modified, revision: name.revision, time: plausibleTime(name.time, modified) } : [];
  });
  return entries.sort(newestFirst);
}

export async function listWindows(store: ReadableStore, base: string): Promise<string[]> {
  return (await collect(store.folders(changesFolder(base)), base)).filter((id) => parseWindowID(id));
}

/** The object that a one-shot backup with this path wrote. Only its record says when it was started. */
export async function oneShotAt(store: Store, key: string): Promise<Entry | undefined> {
  const stored = await store.stat(key);
  if (!stored) return undefined;
  const { size, modified } = stored;
  const record = fromMetadata(stored.metadata);
  const time = plausibleTime(Date.parse(record?.startDate ?? "") || modified - (modified % 1000), modified);
  return { key, size, modified, revision: record?.revision ?? 0, time, record };
}

/**
 * Newest first. Snapshots that have a sequence number are in that order among themselves, whatever their times. One that
 * a site stored after it had been replaced comes before those of its successor.
 */
export function inOrder(entries: Entry[]): Entry[] {
  const byTime = entries.toSorted(newestFirst);
  const sequenceOf = ({ record }: Entry) => record?.sequence ?? 0;
  const termOf = ({ record }: Entry) => record?.term ?? 0;
  const numbered = byTime
    .filter(sequenceOf)
    .sort((a, b) => termOf(a) - termOf(b) || sequenceOf(a) - sequenceOf(b) || newestFirst(b, a));
  return byTime.map((entry) => (sequenceOf(entry) && numbered.pop()) || entry);
}

/** Makes a function that reads an entry's record from its metadata or, if a copy has dropped that, from its tie. */
function recordReader(store: Store, base: string) {
  let windows: Promise<string[]> | undefined;

  async function fromTie({ key, revision }: Entry): Promise<SnapshotRecord | undefined> {
    const startOf = (window: string) => parseWindowID(window)?.start ?? 0;
    const candidates = (await (windows ??= listWindows(store, base))).filter((window) => startOf(window) <= revision);
    for (const window of candidates.sort((a, b) => startOf(b) - startOf(a))) {
      // The copy may be under another path, so only the revision and time in the name are compared.
      for await (const tie of readTies(store, base, window, revision)) {
        if (tie.snapshot.endsWith(key.slice(base.length))) return recordIn(tie);
      }
    }
    return undefined;
  }

  return async (entry: Entry): Promise<Entry | undefined> => {
    const stored = await store.stat(entry.key);
    return stored && { ...entry, record: fromMetadata(stored.metadata) ?? (await fromTie(entry)) };
  };
}

/** Costs a request for each entry. Those that were deleted since the listing are left out. */
export async function withRecords(store: Store, base: string, entries: Entry[]): Promise<Entry[]> {
  return inOrder((await inBatches(entries, recordReader(store, base))).filter((entry) => entry !== undefined));
}

/** If a path has no more snapshots than this, all their records are read. */
const fewSnapshots = 64;

/** The newest snapshot is among these even if a clock was wrong, or the objects were copied. */
const possiblyNewest = (entries: Entry[]) => [
  ...entries.slice(0, 20),
  ...entries.toSorted((a, b) => b.modified - a.modified).slice(0, 4),
  ...entries.toSorted((a, b) => b.revision - a.revision).slice(0, 4),
];

/**
 * Some of the entries with their records, for a number of requests that grows with the logarithm of their count:
 * the newest ones, those in `wanted`, and the first and last of each run that has one writer and window.
 */
export async function sampleRecords(
  store: Store,
  base: string,
  entries: Entry[],
  wanted: Entry[] = [],
): Promise<Entry[]> {
  const withRecord = recordReader(store, base);
  const read = new Map<number, Entry | undefined>();
  const runOf = (index: number) => {
    const { clusterID, backupUID, window } = read.get(index)?.record ?? {};
    return [clusterID, backupUID, window].join();
  };

  const first = new Set(
    entries.length <= fewSnapshots ? entries : [...possiblyNewest(entries), ...wanted, entries.at(-1)],
  );
  let next = entries.flatMap((entry, index) => (first.has(entry) ? index : []));
  while (next.length > 0) {
    await inBatches(next, async (index) => read.set(index, await withRecord(entries[index] as Entry)));
    const known = [...read.keys()].sort((a, b) => a - b);
    next = known.flatMap((index, place) => {
      const following = known[place + 1] ?? index;
      return following - index > 1 && runOf(index) !== runOf(following) ? (index + following) >> 1 : [];
    });
  }
  return inOrder([...read.values()].filter((entry) => entry !== undefined));
}

export function inBatches<T, Result>(items: T[], request: (item: T) => Promise<Result>): Promise<Result[]> {
  // The stream would end at a result of null, so each is wrapped.
  return Readable.from(items.map((item) => [item]))
    .map(async ([item]: [T]) => [await request(item)], { concurrency: 16 })
    .toArray()
    .then((results: [Result][]) => results.map(([result]) => result));
}
