/**
 * A tie is a small object that links a snapshot to its window by the snapshot's SHA-256. The snapshot's metadata does
 * so too, but a download or a copy loses that.
 */
import { text } from "node:stream/consumers";
import { timestamp } from "../../api/kind.ts";
import { failedWith, StorageError } from "../../stores/error.ts";
import { type Metadata, putOrKeep, type Store } from "../../stores/store.ts";
import { windowFolder } from "./names.ts";
import { fromMetadata, type SnapshotRecord, toMetadata } from "./record.ts";
import { upTo } from "./streams.ts";

export interface Tie {
  version: 1;
  snapshot: string;
  window: string;
  revision: number;
  asOf: number;
  /** A copy of the snapshot's metadata. Release 1.0 did not write it. */
  metadata?: Metadata;
}

export const tiePrefix = "snapshot_";

export function parseTieName(name: string): { revision: number; sha256: string } | undefined {
  const [, revision, sha256] = /^snapshot_(\d+)_([0-9a-f]{64})$/.exec(name) ?? [];
  return sha256 ? { revision: Number(revision), sha256 } : undefined;
}

/** Does nothing for a snapshot that is in no window. */
export async function tie(store: Store, base: string, saved: { key: string; sha256: string; record: SnapshotRecord }) {
  const { window, revision, asOf = 0 } = saved.record;
  if (!window) return;
  const content: Tie = { version: 1, snapshot: saved.key, window, revision, asOf, metadata: toMetadata(saved.record) };
  const key = `${windowFolder(base, window)}${tiePrefix}${revision}_${saved.sha256}`;
  await putOrKeep(store, key, Buffer.from(`${JSON.stringify(content)}\n`));
}

export function parseTie(text: string, name: string): Tie {
  try {
    const content = JSON.parse(text) as Tie;
    if (content.version === 1) return content;
  } catch {}
  throw new Error(`${name} is damaged, or needs a newer operator`);
}

const largestTie = { bytes: 64 * 1024 };

/** The ties of a window, or those of one revision. One that cannot be read is left out. */
export async function* readTies(store: Store, base: string, window: string, revision?: number): AsyncGenerator<Tie> {
  const prefix = windowFolder(base, window) + tiePrefix + (revision === undefined ? "" : `${revision}_`);
  for await (const { key } of store.list(prefix)) {
    const bytes = upTo(store.get(key), largestTie, () => new Error(`${key} is too large`));
    try {
      yield { ...parseTie(await text(bytes), key), window };
    } catch (error) {
      if (error instanceof StorageError && !failedWith(error, "ObjectNotFound", "ObjectArchived")) throw error;
    }
  }
}

/** A tie of release 1.0 gives the snapshot's place in its window, but not whose data it holds. */
export function recordIn({ metadata, window, revision, asOf }: Tie): SnapshotRecord {
  const unknown = { lineage: "", clusterID: "", etcdVersion: "", backupUID: "" };
  return (metadata && fromMetadata(metadata)) ?? { ...unknown, window, revision, asOf, startDate: timestamp(asOf) };
}
