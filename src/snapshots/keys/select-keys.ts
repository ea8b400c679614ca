/** Picks some keys out of a snapshot and its changes. Their names are kept in memory, and their values in a file. */
import { closeSync, createWriteStream, openSync, readSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { StorageError } from "../../stores/error.ts";
import type { Entry } from "../formats/bolt/layout.ts";
import { openBolt } from "../formats/bolt/reader.ts";
import { summarize } from "../formats/database.ts";
import { absentKey, changeEntry, isTombstone, userKeyOf } from "../formats/mvcc.ts";
import { streamCollector } from "../memory/heap.ts";
import { type Changes, revisionsOf } from "../replay/chain.ts";
import { historyOf, requireUncompacted } from "../replay/replay.ts";

export interface SelectedKeys {
  revision: number;
  /**
   * Each key as etcd encodes it, in the order of the keys. `keyValueOf` decodes one. With `keys`, it yields exactly
   * those, and one that does not exist has version 0.
   */
  encoded(keys?: string[]): Generator<Buffer>;
}

/** The index stays under this many bytes, so that it fits the helper Pod. It holds a million keys of 32 bytes. */
export const largestIndex = 160_000_000;
export const indexSizeOf = (key: string) => 128 + key.length;

/** The result reads from the file `spool`, which the caller deletes. It no longer needs the snapshot. */
export async function selectKeys(
  snapshot: string,
  changes: Changes | undefined,
  isSelected: (key: string) => boolean,
  spool: string,
): Promise<SelectedKeys> {
  using database = openBolt(snapshot);
  const { revision: held } = summarize(database.root);
  const revision = changes?.until ?? held;
  requireUncompacted(database.root, revision);

  const collectAfter = streamCollector();
  const index = new Map<string, { at: number; length: number }>();
  let [spooled, indexSize] = [0, 0];

  /** Returns whether the entry's value must be spooled. */
  function record(key: string, entry: Entry): boolean {
    if (index.delete(key)) indexSize -= indexSizeOf(key);
    if (isTombstone(entry)) return false;
    index.set(key, { at: spooled, length: entry.value.length });
    spooled += entry.value.length;
    if ((indexSize += indexSizeOf(key)) <= largestIndex) return true;
    throw new StorageError(
      "InvalidSpec",
      `more than ${index.size - 1} keys match; take a few prefixes or patterns at a time`,
    );
  }

  async function* values() {
    for (const entry of historyOf(database.root, revision)) {
      const key = userKeyOf(entry);
      if (isSelected(key) && record(key, entry)) yield entry.value;
      collectAfter(entry.value.length);
    }
    for await (const { revision: written } of changes ? revisionsOf(changes.segments, held, revision) : []) {
      for (const [place, change] of written.changes.entries()) {
        const key = change.key.toString("latin1");
        const entry = isSelected(key) && changeEntry(change, written.revision, place);
        if (entry && record(key, entry)) yield entry.value;
      }
    }
  }
  await pipeline(values, createWriteStream(spool, { mode: 0o600, highWaterMark: 1024 * 1024 }));

  function* encoded(keys = [...index.keys()].sort()) {
    const descriptor = openSync(spool, "r");
    try {
      for (const key of keys) {
        const { at = 0, length = 0 } = index.get(key) ?? {};
        const bytes = Buffer.allocUnsafe(length);
        if (readSync(descriptor, bytes, 0, length, at) < length) throw new Error(`${spool} is cut short`);
        collectAfter(length);
        yield length > 0 ? bytes : absentKey(Buffer.from(key, "latin1"));
      }
    } finally {
      closeSync(descriptor);
    }
  }
  return { revision, encoded };
}
