/** Reads a bbolt file a page at a time. */
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import {
  bucketHeaderSize,
  deepest,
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
}

type Pages = (id: bigint) => Buffer;

function slice(page: Buffer, start: number, length: number): Buffer {
  if (start + length > page.length) throw new Error("an entry runs past its page");
  return page.subarray(start, start + length);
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
    const [keyAt, keySize] = [at + page.readUInt32LE(at + 4), page.readUInt32LE(at + 8)];
    const value = slice(page, keyAt + keySize, page.readUInt32LE(at + 12));
    yield { key: slice(page, keyAt, keySize), value, isBucket: (page.readUInt32LE(at) & 1) === 1 };
  }
}

function bucketAt(pages: Pages, root: Buffer): Bucket {
  const entries = (order = "ascending") => walk(pages, root, order === "descending", 0);
  const get = (name: string) => entries().find(({ key }) => key.toString("latin1") === name)?.value;
  function bucket(name: string) {
    const value = get(name);
    const id = value?.readBigUInt64LE();
    return value && bucketAt(pages, id ? pages(id) : value.subarray(bucketHeaderSize));
  }
  return { entries, get, bucket };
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
  return { pageSize, root: bucketAt(pages, pages(newest.readBigUInt64LE(meta.root))) };
}

export function openBolt(path: string): { pageSize: number; root: Bucket } & Disposable {
  const descriptor = openSync(path, "r");
  try {
    return { ...rootOf(descriptor), [Symbol.dispose]: () => closeSync(descriptor) };
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}
