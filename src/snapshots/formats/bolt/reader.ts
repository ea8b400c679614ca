/** Reads a bbolt file a page at a time. */
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import {
  bucketHeaderSize,
  deepest,
  type Element,
  elementSize,
  type Entry,
  header,
  meta,
  newerMeta,
  pageKinds,
  pageSizeIn,
} from "./layout.ts";

export interface Bucket {
  entries(order?: "ascending" | "descending"): Generator<Entry>;
  /** Searches from the start, so it is for small buckets. */
  get(key: string): Buffer | undefined;
  bucket(name: string): Bucket | undefined;
  /** The elements of each page on the way from the root to the last leaf. */
  rightEdge(): Element[][];
}

type Pages = (id: bigint) => Buffer;

function slice(page: Buffer, start: number, length: number): Buffer {
  if (start + length > page.length) throw new Error("an entry runs past its page");
  return page.subarray(start, start + length);
}

function entryAt(page: Buffer, at: number): Entry {
  const [keyAt, keySize] = [at + page.readUInt32LE(at + 4), page.readUInt32LE(at + 8)];
  const value = slice(page, keyAt + keySize, page.readUInt32LE(at + 12));
  return { key: slice(page, keyAt, keySize), value, isBucket: (page.readUInt32LE(at) & 1) === 1 };
}

function* walk(pages: Pages, page: Buffer, descending: boolean, depth: number): Generator<Entry> {
  if (depth > deepest) throw new Error("its pages form a loop");
  const [kind, count] = [page.readUInt16LE(header.kind), page.readUInt16LE(header.count)];
  if (kind !== pageKinds.branch && kind !== pageKinds.leaf)
    throw new Error("its tree points to a page that is neither a branch nor a leaf");
  for (let step = 0; step < count; step++) {
    const at = header.size + (descending ? count - 1 - step : step) * elementSize;
    if (kind === pageKinds.branch) {
      yield* walk(pages, pages(page.readBigUInt64LE(at + 8)), descending, depth + 1);
      continue;
    }
    yield entryAt(page, at);
  }
}

function rightEdgeOf(pages: Pages, page: Buffer, depth: number): Element[][] {
  if (depth > deepest) throw new Error("its pages form a loop");
  if (page.readUInt16LE(header.kind) !== pageKinds.branch) return [[...walk(pages, page, false, depth)]];
  const pointers = Array.from({ length: page.readUInt16LE(header.count) }, (_, index) => {
    const at = header.size + index * elementSize;
    const key = slice(page, at + page.readUInt32LE(at), page.readUInt32LE(at + 4));
    return { key, value: Buffer.alloc(0), child: Number(page.readBigUInt64LE(at + 8)) };
  });
  return [pointers, ...rightEdgeOf(pages, pages(BigInt(pointers.at(-1)?.child ?? 0)), depth + 1)];
}

function bucketAt(pages: Pages, root: Buffer): Bucket {
  const entries = (order = "ascending") => walk(pages, root, order === "descending", 0);
  const get = (name: string) => entries().find(({ key }) => key.toString("latin1") === name)?.value;
  function bucket(name: string) {
    const value = get(name);
    const id = value?.readBigUInt64LE();
    return value && bucketAt(pages, id ? pages(id) : value.subarray(bucketHeaderSize));
  }
  return { entries, get, bucket, rightEdge: () => rightEdgeOf(pages, root, 0) };
}

function rootOf(descriptor: number) {
  const { size } = fstatSync(descriptor);
  function read(offset: number, length: number) {
    const bytes = Buffer.allocUnsafe(offset + length > size ? 0 : length);
    if (readSync(descriptor, bytes, 0, bytes.length, offset) < length) throw new Error("it is cut short");
    return bytes;
  }
  const first = read(0, meta.size);
  const pageSize = pageSizeIn(first);
  const newest = newerMeta(first, read(pageSize, meta.size));
  const pages: Pages = (id) => {
    const page = read(Number(id) * pageSize, pageSize);
    const overflow = page.readUInt32LE(header.overflow);
    return overflow > 0 ? read(Number(id) * pageSize, (overflow + 1) * pageSize) : page;
  };
  return {
    pageSize,
    pageCount: Number(newest.readBigUInt64LE(meta.pages)),
    transaction: Number(newest.readBigUInt64LE(meta.transaction)),
    root: bucketAt(pages, pages(newest.readBigUInt64LE(meta.root))),
  };
}

export function openBolt(path: string): ReturnType<typeof rootOf> & Disposable {
  const descriptor = openSync(path, "r");
  try {
    return { ...rootOf(descriptor), [Symbol.dispose]: () => closeSync(descriptor) };
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}
