/** The file format of bbolt, the B+ tree in which etcd keeps its data. It has not changed since etcd 3.0. */

export const magic = 0xed0cdaed;
export const formatVersion = 2;

/** A page starts with its ID, its kind, its number of elements, and its number of overflow pages. */
export const header = { id: 0, kind: 8, count: 10, overflow: 12, size: 16 };
export const pageKinds = { branch: 1, leaf: 2, meta: 4, freelist: 16 };
export const elementSize = 16;

/** The offsets of the fields in the two meta pages, which are pages 0 and 1. */
export const meta = {
  magic: 16,
  version: 20,
  pageSize: 24,
  root: 32,
  freelist: 48,
  pages: 56,
  transaction: 64,
  checksum: 72,
  size: 80,
};

/** Throws unless this is the start of a bbolt file. */
export function pageSizeIn(firstMeta: Buffer): number {
  if (firstMeta.readUInt32LE(meta.magic) !== magic) throw new Error("it is no etcd database");
  return firstMeta.readUInt32LE(meta.pageSize);
}

export const newerMeta = (first: Buffer, second: Buffer) =>
  first.readBigUInt64LE(meta.transaction) >= second.readBigUInt64LE(meta.transaction) ? first : second;

/** No sound tree is this deep. */
export const deepest = 32;

/** A bucket's value is its root's page ID and a sequence number. An inline bucket has ID 0, and its page follows. */
export const bucketHeaderSize = 16;

/** In place of the freelist's page ID, this makes bbolt find the free pages itself, as it always does for etcd. */
export const noFreelist = 0xffffffffffffffffn;

/** An entry of a leaf, or a branch's pointer to the page that starts with `key`. */
export type Element = Entry & { child?: number };

export interface Entry {
  key: Buffer;
  value: Buffer;
  isBucket?: boolean;
}
