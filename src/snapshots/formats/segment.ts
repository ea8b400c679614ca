/** Encodes and decodes segments, which hold consecutive whole revisions and a SHA-256. See docs/formats.md. */
import { createHash } from "node:crypto";
import type { LogPosition } from "../../etcd/revisions.ts";
import type { Change } from "../../etcd/watch.ts";
import type { Reading } from "../../etcd/write-counters.ts";
import { StorageError } from "../../stores/error.ts";

export interface Revision {
  revision: number;
  /** When the operator saw it, in milliseconds. It never decreases within a window. */
  time: number;
  changes: Change[];
}

/** The granted TTL in seconds, by lease ID. It is 0 where the lease had ended before etcd could be asked. */
export type Leases = Map<bigint, number>;

export interface SegmentHeader {
  window: string;
  first: number;
  last: number;
  /** Every lease that its puts use. */
  leases: Leases;
  /** A lower bound on the position of etcd's Raft log when the segment was closed. */
  log?: LogPosition;
  /** Set if its revisions arrived late. Each was then written between this time and its own `time`. */
  unseenSince?: number;
  /** The members' write counters as they stood at or before its last revision. */
  readings?: Reading[];
}

export interface Segment extends SegmentHeader {
  /** Decoded as they are read. Keys and values are views of `bytes`. */
  revisions: Iterable<Revision>;
  bytes: Buffer;
}

const magic = Buffer.from("etcdseg");
const version = 1;
const checksumSize = 32;
const [put, deletion] = [1, 2];

const sizeOf = (change: Change) => 5 + change.key.length + (change.type === "put" ? 28 + change.value.length : 0);

export function encodeChanges(changes: Change[]): Buffer {
  const bytes = Buffer.allocUnsafe(changes.reduce((size, change) => size + sizeOf(change), 0));
  let at = 0;
  for (const change of changes) {
    at = bytes.writeUInt8(change.type === "put" ? put : deletion, at);
    at = bytes.writeUInt32BE(change.key.length, at);
    at += change.key.copy(bytes, at);
    if (change.type === "delete") continue;
    at = bytes.writeUInt32BE(change.value.length, at);
    at += change.value.copy(bytes, at);
    at = bytes.writeBigInt64BE(BigInt(change.createRevision), at);
    at = bytes.writeBigInt64BE(BigInt(change.version), at);
    at = bytes.writeBigInt64BE(change.lease, at);
  }
  return bytes;
}

/** Encodes the header that precedes a revision's changes. */
export function encodeRevisionHeader(revision: number, time: number, changes: number): Buffer {
  const bytes = Buffer.allocUnsafe(20);
  bytes.writeBigInt64BE(BigInt(revision), 0);
  bytes.writeBigInt64BE(BigInt(time), 8);
  bytes.writeUInt32BE(changes, 16);
  return bytes;
}

/** Returns the segment in pieces, so that a large one is not copied. */
export function framed(
  { window, first, last, log, unseenSince, readings, leases }: SegmentHeader,
  body: Buffer[],
): Buffer[] {
  const ttls = Object.fromEntries([...leases].map(([id, ttl]) => [String(id), ttl]));
  const header = Buffer.from(JSON.stringify({ window, first, last, log, unseenSince, readings, leases: ttls }));
  const start = Buffer.concat([magic, Buffer.of(version, 0, 0, 0, 0), header]);
  start.writeUInt32BE(header.length, magic.length + 1);
  const hash = createHash("sha256").update(start);
  for (const piece of body) hash.update(piece);
  return [start, ...body, hash.digest()];
}

export function decodeSegment(bytes: Buffer, name: string): Segment {
  const refuse = (problem: string) => new StorageError("CorruptSegment", `${name} ${problem}`);
  if (!bytes.subarray(0, magic.length).equals(magic)) throw refuse("is damaged, or is no segment");
  const content = bytes.subarray(0, -checksumSize);
  if (!createHash("sha256").update(content).digest().equals(bytes.subarray(-checksumSize))) {
    throw refuse("is damaged: its SHA-256 does not match its contents");
  }
  if (content[magic.length] !== version) {
    throw refuse(`has format version ${content[magic.length]}, which needs a newer operator`);
  }
  const reader = readerOf(content.subarray(magic.length + 1), refuse);
  const { leases, ...header } = JSON.parse(String(reader.sized())) as SegmentHeader & {
    leases: Record<string, number>;
  };
  const body = reader.rest();
  return {
    ...header,
    bytes,
    leases: new Map(Object.entries<number>(leases).map(([id, ttl]) => [BigInt(id), ttl])),
    revisions: { [Symbol.iterator]: () => decodeRevisions(header, readerOf(body, refuse), refuse) },
  };
}

type Refuse = (problem: string) => Error;
type Reader = ReturnType<typeof readerOf>;

function* decodeRevisions({ first, last }: Pick<SegmentHeader, "first" | "last">, reader: Reader, refuse: Refuse) {
  for (let revision = first; revision <= last; revision++) {
    if (Number(reader.int64()) !== revision) throw refuse(`lacks revision ${revision}`);
    const time = Number(reader.int64());
    const changes: Change[] = [];
    for (let left = reader.uint32(); left > 0; left--) changes.push(decodeChange(reader));
    yield { revision, time, changes };
  }
}

function decodeChange({ uint8, sized, int64 }: Reader): Change {
  if (uint8() === deletion) return { type: "delete", key: sized() };
  const [key, value, createRevision, keyVersion] = [sized(), sized(), Number(int64()), Number(int64())];
  return { type: "put", key, value, createRevision, version: keyVersion, lease: int64() };
}

function readerOf(bytes: Buffer, refuse: Refuse) {
  let at = 0;
  function skip(length: number) {
    if (at + length > bytes.length) throw refuse("is cut short");
    return (at += length) - length;
  }
  const uint32 = () => bytes.readUInt32BE(skip(4));
  return {
    uint32,
    uint8: () => bytes.readUInt8(skip(1)),
    int64: () => bytes.readBigInt64BE(skip(8)),
    sized: () => bytes.subarray(skip(uint32()), at),
    rest: () => bytes.subarray(at),
  };
}
