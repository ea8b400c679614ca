/** Revisions, keys and leases as etcd stores them in its database. The values are protobuf messages. */
import type { Change } from "../../etcd/watch.ts";
import type { Entry } from "./bolt/layout.ts";

export const revisionSize = 17;
const tombstoneSuffix = Buffer.from("t");

/** The main revision, an underscore, and the change's place in its transaction. */
export function revisionBytes(revision: number, place = 0): Buffer {
  const bytes = Buffer.allocUnsafe(revisionSize).fill("_");
  bytes.writeBigUInt64BE(BigInt(revision));
  bytes.writeBigUInt64BE(BigInt(place), 9);
  return bytes;
}

function varint(number: number | bigint): number[] {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

/** Fields are numbered from 1, and empty ones are left out. */
function message(...fields: (Buffer | number | bigint)[]): Buffer {
  const parts = fields.flatMap((field, index) => {
    const tag = (index + 1) << 3;
    if (typeof field !== "object") return field ? [Buffer.from([tag, ...varint(field)])] : [];
    return field.length > 0 ? [Buffer.from([tag | 2, ...varint(field.length)]), field] : [];
  });
  return Buffer.concat(parts);
}

/** What etcd stores for a deleted key: its name and nothing else. */
export const absentKey = (key: Buffer) => message(key);

/** An entry of the bucket `key`. */
export function changeEntry(change: Change, revision: number, place: number): Entry {
  const key = revisionBytes(revision, place);
  if (change.type === "delete") return { key: Buffer.concat([key, tombstoneSuffix]), value: absentKey(change.key) };
  const { createRevision, version, value, lease } = change;
  return { key, value: message(change.key, createRevision, revision, version, value, lease) };
}

function* fieldsOf(bytes: Buffer): Generator<[number, Buffer | bigint]> {
  let at = 0;
  function next(): bigint {
    for (let [value, shift] = [0n, 0n]; ; shift += 7n) {
      const byte = bytes.readUInt8(at++);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
  }
  while (at < bytes.length) {
    const [tag, value] = [bytes.readUInt8(at++), next()];
    yield [tag >> 3, tag & 2 ? bytes.subarray(at, (at += Number(value))) : BigInt.asIntN(64, value)];
  }
}

const fieldOf = ({ value }: Entry, wanted: number) => fieldsOf(value).find(([field]) => field === wanted)?.[1];

/** Returns the user's key of a `key` entry, as latin1. The entry that a restore adds to bump the revision has none. */
export const userKeyOf = (entry: Entry) => (fieldOf(entry, 1) as Buffer | undefined)?.toString("latin1") ?? "";

export const leaseOf = (entry: Entry) => (fieldOf(entry, 6) as bigint | undefined) ?? 0n;

export const isTombstone = ({ key }: Entry) => key.length > revisionSize;

export interface KeyValue {
  key: Buffer;
  value: Buffer;
  createRevision: number;
  modRevision: number;
  version: number;
  lease: bigint;
}

/** Decodes the value of a `key` entry. */
export function keyValueOf(bytes: Buffer): KeyValue {
  const fields = new Map(fieldsOf(bytes));
  const buffer = (field: number) => (fields.get(field) as Buffer | undefined) ?? Buffer.alloc(0);
  const integer = (field: number) => (fields.get(field) as bigint | undefined) ?? 0n;
  return {
    key: buffer(1),
    createRevision: Number(integer(2)),
    modRevision: Number(integer(3)),
    version: Number(integer(4)),
    value: buffer(5),
    lease: integer(6),
  };
}

/** Where the parts of a `key` entry's value lie. A part that is absent is empty. */
export interface Outline {
  keyAt: number;
  keyEnd: number;
  leaseAt: number;
  leaseEnd: number;
  isFirstVersion: boolean;
}

/** Unlike `keyValueOf`, this copies and converts nothing, so it suits millions of entries. It never throws. */
export function outlineOf(bytes: Buffer, at: number, end: number): Outline {
  const outline = { keyAt: 0, keyEnd: 0, leaseAt: 0, leaseEnd: 0, isFirstVersion: false };
  while (at < end) {
    const tag = bytes[at++] ?? 0;
    const start = at;
    let value = 0;
    for (let scale = 1, byte = 128; byte > 127 && at < end; scale *= 128) {
      byte = bytes[at++] ?? 0;
      value += (byte & 127) * scale;
    }
    if (tag >> 3 === 1) [outline.keyAt, outline.keyEnd] = [at, Math.min(end, at + value)];
    if (tag >> 3 === 4) outline.isFirstVersion = value === 1;
    if (tag >> 3 === 6) [outline.leaseAt, outline.leaseEnd] = [start, at];
    if (tag & 2) at += value;
  }
  return outline;
}

/** An entry of the bucket `lease`. */
export function leaseEntry(id: bigint, ttl: number): Entry {
  const key = Buffer.alloc(8);
  key.writeBigUInt64BE(BigInt.asUintN(64, id));
  return { key, value: message(id, ttl) };
}
