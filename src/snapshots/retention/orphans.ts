/** Finds the segments and ties that no remaining snapshot needs. */
import type { Store } from "../../stores/store.ts";
import type { Entry } from "../catalog/catalog.ts";
import { newestSegment, segmentsEnding } from "../catalog/list-segments.ts";
import { parseSegmentName, parseWindowID, windowFolder } from "../formats/names.ts";
import { parseTieName, readTies, recordIn, tiePrefix } from "../formats/tie.ts";

type IsOwn = (entry: Pick<Entry, "record">) => boolean;

/** It lists the store, so it also finds what an interrupted run left. `kept` are the snapshots that stay. */
export async function* orphansOf(
  store: Store,
  base: string,
  windows: string[],
  kept: Entry[],
  isOwn: IsOwn,
): AsyncGenerator<string> {
  for (const window of windows) {
    const start = parseWindowID(window)?.start ?? 0;
    // A snapshot that has neither metadata nor a tie may be this window's.
    const snapshots = kept.filter(({ record, revision }) => (record ? record.window === window : revision >= start));
    if (!snapshots.every(isOwn)) continue;
    const oldest = snapshots.reduce((least, { revision }) => Math.min(least, revision), Infinity);
    if (snapshots.length > 0) yield* olderThan(store, base, window, oldest);
    else if (await hasOnlyOwnTies(store, base, window, isOwn)) yield* wholeWindow(store, base, window);
  }
}

async function hasOnlyOwnTies(store: Store, base: string, window: string, isOwn: IsOwn): Promise<boolean> {
  for await (const tie of readTies(store, base, window)) if (!isOwn({ record: recordIn(tie) })) return false;
  return true;
}

async function* wholeWindow(store: Store, base: string, window: string) {
  const folder = windowFolder(base, window);
  for await (const { key } of store.list(folder)) {
    const name = key.slice(folder.length);
    if (parseSegmentName(name) ?? parseTieName(name)) yield key;
  }
}

async function* olderThan(store: Store, base: string, window: string, revision: number) {
  const start = parseWindowID(window)?.start ?? revision;
  if (revision <= start) return;
  // Keep the newest segment even if it is behind every snapshot, because streaming resumes from it.
  const end = Math.min(revision, (await newestSegment(store, base, window))?.last ?? 0);
  for await (const { key } of segmentsEnding(store, base, window, start, end - 1)) yield key;

  const folder = windowFolder(base, window);
  for await (const { key } of store.list(folder + tiePrefix)) {
    if ((parseTieName(key.slice(folder.length))?.revision ?? revision) < revision) yield key;
  }
}
