/** Picks out of a backup the keys that some revisions changed, each as it was before those revisions. */
import { open, rm } from "node:fs/promises";
import type { Undo } from "../../../api/restore.ts";
import { StorageError } from "../../../stores/error.ts";
import { frame, framesOf } from "../../formats/frames.ts";
import { keyValueOf } from "../../formats/mvcc.ts";
import { decodeSegment } from "../../formats/segment.ts";
import { streamCollector } from "../../memory/heap.ts";
import { type Changes, revisionsOf } from "../../replay/chain.ts";
import type { BackupKey } from "../compare.ts";
import { indexSizeOf, largestIndex, type SelectedKeys, selectKeys } from "../select-keys.ts";
import { matcherOf, selectionIn } from "../selection.ts";
import { lastOf, pointBefore } from "./revisions.ts";

/** These stand in for a modRevision in `leftAt`. No key in a cluster can match the second, so it is never written. */
const [deleted, writtenLater] = [0, -1];
const leftAtSize = 8;

function encode(leftAt: number, keyValue: Buffer): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(leftAtSize), keyValue]);
  bytes.writeDoubleBE(leftAt);
  return bytes;
}

export const undoneKeyOf = (bytes: Buffer): BackupKey => ({
  ...keyValueOf(bytes.subarray(leftAtSize)),
  leftAt: bytes.readDoubleBE(),
});

/** Maps each key that the revisions changed to its `leftAt`. */
async function changedKeys({ segments, until }: Changes, undo: Undo): Promise<Map<string, number>> {
  const [isSelected, last] = [matcherOf(selectionIn({ undo })), lastOf(undo)];
  const changed = new Map<string, number>();
  const created = new Set<string>();
  let size = 0;
  for await (const { revision: written } of revisionsOf(segments, pointBefore(undo).revision, until)) {
    for (const change of written.changes) {
      const key = change.key.toString("latin1");
      if (written.revision > last) {
        if (changed.has(key)) changed.set(key, writtenLater);
      } else if (change.type === "delete" && created.delete(key)) {
        // The revisions both created and deleted it, so there is nothing to undo.
        changed.delete(key);
        size -= indexSizeOf(key);
      } else if (isSelected(key)) {
        const isFirstChange = !changed.has(key);
        if (isFirstChange) size += indexSizeOf(key);
        if (isFirstChange && change.type === "put" && change.version === 1) created.add(key);
        changed.set(key, change.type === "put" ? written.revision : deleted);
      }
    }
    // The index of the keys' earlier values needs the other half.
    if (size > largestIndex / 2)
      throw new StorageError(
        "InvalidSpec",
        `more than ${changed.size - 1} keys changed; undo a few prefixes or patterns at a time`,
      );
  }
  return changed;
}

/** Like `selectKeys`, but `undoneKeyOf` decodes the result. `changes` must come from `chainToUndo`. */
export async function selectUndoneKeys(
  snapshot: string,
  changes: Changes | undefined,
  undo: Undo,
  spool: string,
): Promise<SelectedKeys> {
  if (!changes) throw new StorageError("InvalidSpec", "an undo needs a continuous backup");
  const { segments, until } = changes;
  // The earlier segments arrive before it is known which keys are wanted from them, so they wait in a file.
  await using cleanUp = new AsyncDisposableStack();
  const file = cleanUp.adopt(`${spool}.segments`, (path) => rm(path, { force: true }));
  const kept = cleanUp.use(await open(file, "w+", 0o600));
  async function* keepingEarlier() {
    const collectAfter = streamCollector();
    for await (const segment of segments) {
      if (segment.first < undo.firstRevision) await kept.appendFile(frame(segment.bytes));
      if (segment.last >= undo.firstRevision) yield segment;
      collectAfter(segment.bytes.length);
    }
  }
  async function* earlier() {
    for await (const bytes of framesOf(kept.createReadStream({ start: 0 }))) yield decodeSegment(bytes, "a segment");
  }

  const changed = await changedKeys({ segments: keepingEarlier(), until }, undo);
  const upToUndone = { segments: earlier(), until: pointBefore(undo).revision };
  const before = await selectKeys(snapshot, upToUndone, (key) => changed.has(key), spool);

  function* encoded() {
    const keys = [...changed.keys()].sort();
    let place = 0;
    for (const bytes of before.encoded(keys)) yield encode(changed.get(keys[place++] ?? "") ?? writtenLater, bytes);
  }
  return { revision: until, encoded };
}
