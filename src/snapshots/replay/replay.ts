/**
 * Brings a snapshot forward to a later revision by writing a new database file. No etcd runs meanwhile, so no lease
 * expires, and neither authentication nor request limits apply. Only each key's last change is kept, because the
 * cluster may have compacted regularly and its whole history need not fit its quota.
 */
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { appendFile, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { Change } from "../../etcd/watch.ts";
import { StorageError } from "../../stores/error.ts";
import type { Entry } from "../formats/bolt/layout.ts";
import { type Bucket, openBolt } from "../formats/bolt/reader.ts";
import { writeBolt } from "../formats/bolt/writer.ts";
import { compactedAt, compactionKeys, revisionIn, summarize } from "../formats/database.ts";
import { frame, framesOf } from "../formats/frames.ts";
import { changeEntry, leaseEntry, leaseOf, revisionBytes, revisionSize, userKeyOf } from "../formats/mvcc.ts";
import type { Leases, Segment } from "../formats/segment.ts";
import { streamCollector } from "../memory/heap.ts";
import { revisionsOf } from "./chain.ts";

/** In seconds, for a lease that ended before the backup could ask for its TTL. */
export const unknownTTL = 60;

interface LastPut {
  /** Its position in the temporary file of puts. */
  number: number;
  lease: bigint;
  ttl?: number;
  /** The snapshot does not hold the key, so deleting it leaves nothing to remember. */
  isNew: boolean;
}

/** The part of a replay that is held in memory. It has no values, and no more keys than etcd's own index would. */
interface Index {
  /** Null for a key of the snapshot that ended up deleted. */
  last: Map<string, LastPut | null>;
  /** etcd's tools take a database's revision from its last entry, so that one stays even if it is a deletion. */
  finalDeletion?: Entry;
}

function indexChange({ last }: Index, change: Change, number: number, leases: Leases) {
  const key = change.key.toString("latin1");
  const before = last.get(key);
  if (change.type === "put") {
    const isNew = before === undefined ? change.version === 1 : Boolean(before?.isNew);
    last.set(key, { number, lease: change.lease, ttl: leases.get(change.lease), isNew });
  } else if (before?.isNew) last.delete(key);
  else last.set(key, null);
}

async function spoolPuts(revisions: ReturnType<typeof revisionsOf>, spool: string): Promise<Index> {
  const collectAfter = streamCollector();
  const index: Index = { last: new Map() };
  let puts = 0;
  async function* entries() {
    for await (const { revision, leases } of revisions) {
      for (const [place, change] of revision.changes.entries()) {
        const entry = changeEntry(change, revision.revision, place);
        indexChange(index, change, puts, leases);
        index.finalDeletion = change.type === "delete" ? entry : undefined;
        if (change.type === "delete") continue;
        puts++;
        collectAfter(entry.value.length);
        yield frame(entry.key, entry.value);
      }
    }
  }
  await pipeline(entries, createWriteStream(spool, { mode: 0o600, highWaterMark: 1024 * 1024 }));
  return index;
}

/** A snapshot may have run a little past the revision that it is stored as, and so past the one that is wanted. */
export function* historyOf(root: Bucket, until: number): Generator<Entry> {
  for (const entry of root.bucket("key")?.entries() ?? []) {
    if (revisionIn(entry.key) > until) return;
    yield entry;
  }
}

/** Returns the leases, as of `until`, of keys that changed later. The snapshot may no longer have those leases. */
function leasesBeforeCut(root: Bucket, until: number): bigint[] {
  const later = new Set<string>();
  for (const entry of root.bucket("key")?.entries("descending") ?? []) {
    if (revisionIn(entry.key) <= until) break;
    later.add(userKeyOf(entry));
  }
  const leases = new Map<string, bigint>();
  for (const entry of later.size > 0 ? historyOf(root, until) : []) {
    if (later.has(userKeyOf(entry))) leases.set(userKeyOf(entry), leaseOf(entry));
  }
  return [...leases.values()];
}

async function* keyEntries(root: Bucket, { last, finalDeletion }: Index, spool: string, until: number) {
  const collectAfter = streamCollector();
  for (const entry of historyOf(root, until)) {
    if (!last.has(userKeyOf(entry))) yield entry;
    collectAfter(entry.value.length);
  }
  let puts = 0;
  for await (const bytes of framesOf(createReadStream(spool))) {
    const entry = { key: bytes.subarray(0, revisionSize), value: bytes.subarray(revisionSize) };
    if (last.get(userKeyOf(entry))?.number === puts) yield entry;
    collectAfter(bytes.length);
    puts++;
  }
  if (finalDeletion) yield finalDeletion;
}

/** Merges the layers and sorts them by key. If entries have the same key, the last one wins. */
function overlaid(...layers: Iterable<Entry>[]): Entry[] {
  const entries = new Map<string, Entry>();
  for (const layer of layers) for (const entry of layer) entries.set(entry.key.toString("latin1"), entry);
  return [...entries.values()].sort((a, b) => a.key.compare(b.key));
}

/** A key whose lease is missing would never expire, so every lease in use gets an entry. */
function leaseEntries(root: Bucket, { last }: Index, until: number): Entry[] {
  const leased = [...last.values()].flatMap((put) => (put?.lease ? put : []));
  const inUse = new Set([...leased.map(({ lease }) => lease), ...leasesBeforeCut(root, until)].filter(Boolean));
  return overlaid(
    inUse.values().map((id) => leaseEntry(id, unknownTTL)),
    root.bucket("lease")?.entries() ?? [],
    leased.values().flatMap(({ lease, ttl }) => (ttl ? [leaseEntry(lease, ttl)] : [])),
  );
}

function bucketsOf(root: Bucket, index: Index, spool: string, until: number) {
  const buckets = new Map<string, Iterable<Entry> | AsyncIterable<Entry>>();
  for (const { key } of root.entries()) {
    const name = key.toString("latin1");
    buckets.set(name, root.bucket(name)?.entries() ?? []);
  }
  const compacted = compactionKeys.map((name) => ({ key: Buffer.from(name), value: revisionBytes(until) }));
  return buckets
    .set("key", keyEntries(root, index, spool, until))
    .set("lease", leaseEntries(root, index, until))
    .set("meta", overlaid(root.bucket("meta")?.entries() ?? [], compacted));
}

async function appendChecksum(file: string) {
  const collectAfter = streamCollector();
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    hash.update(chunk);
    collectAfter(chunk.length);
  }
  await appendFile(file, hash.digest(), { flush: true });
}

export function requireUncompacted(root: Bucket, until: number): void {
  if (compactedAt(root) <= until) return;
  const nearest = `The nearest point that can be restored is revision ${summarize(root).revision}`;
  throw new StorageError("OutsideWindow", `the snapshot was compacted past revision ${until}. ${nearest}`);
}

/** Writes a snapshot of revision `until` to `output`, with earlier revisions compacted. A failure leaves no file. */
export async function applySegments(
  snapshot: string,
  segments: AsyncIterable<Segment>,
  until: number,
  output: string,
): Promise<void> {
  using database = openBolt(snapshot);
  const { root, pageSize } = database;
  const { revision } = summarize(root);
  requireUncompacted(root, until);
  const spool = `${output}.changes`;
  try {
    const index = await spoolPuts(revisionsOf(segments, revision, until), spool);
    await writeBolt(output, pageSize, bucketsOf(root, index, spool, until));
    await appendChecksum(output);
  } catch (error) {
    await rm(output, { force: true });
    throw error;
  } finally {
    await rm(spool, { force: true });
  }
}
