/** Writes or extends a bbolt file from sorted entries, leaves first, holding about one page for each level of a tree. */
import { type FileHandle, open } from "node:fs/promises";
import {
  bucketHeaderSize,
  type Element,
  elementSize,
  type Entry,
  formatVersion,
  header,
  magic,
  meta,
  noFreelist,
  pageKinds,
} from "./layout.ts";
import { openBolt } from "./reader.ts";

type Entries = Iterable<Entry> | AsyncIterable<Entry>;

const nothing = Buffer.alloc(0);
const freelistPage = 2n;
const flushAfter = 1024 * 1024;

/** bbolt panics when it rebalances a branch that has fewer. */
const fewestElements = 2;

const sizeOf = ({ key, value }: Element) => elementSize + key.length + value.length;

class Pages {
  readonly size: number;
  count: number;
  readonly #file: FileHandle;
  #unwritten: Buffer[] = [];
  #written: number;

  constructor(file: FileHandle, size: number, existing = 0) {
    this.#file = file;
    this.count = this.#written = existing;
    this.size = size;
  }

  /** Allocates the next page, large enough for `bytes`. It must be filled before `flush`. */
  allocate(kind: number, bytes = this.size): { id: number; page: Buffer } {
    const [id, span] = [this.count, Math.ceil(bytes / this.size)];
    const page = Buffer.alloc(span * this.size);
    page.writeBigUInt64LE(BigInt(id), header.id);
    page.writeUInt16LE(kind, header.kind);
    page.writeUInt32LE(span - 1, header.overflow);
    this.count += span;
    this.#unwritten.push(page);
    return { id, page };
  }

  async flush(atLeast = 0): Promise<void> {
    if ((this.count - this.#written) * this.size < atLeast) return;
    this.#written = this.count;
    await this.#file.writeFile(Buffer.concat(this.#unwritten.splice(0)));
  }
}

async function writePage(pages: Pages, kind: number, elements: Element[]): Promise<Element> {
  const bytes = elements.reduce((sum, element) => sum + sizeOf(element), header.size);
  const { id, page } = pages.allocate(kind, bytes);
  page.writeUInt16LE(elements.length, header.count);
  let end = header.size + elements.length * elementSize;
  for (const [index, { key, value, isBucket, child }] of elements.entries()) {
    const at = header.size + index * elementSize;
    const fields =
      child === undefined ? [isBucket ? 1 : 0, end - at, key.length, value.length] : [end - at, key.length];
    fields.forEach((field, place) => page.writeUInt32LE(field, at + 4 * place));
    if (child !== undefined) page.writeBigUInt64LE(BigInt(child), at + 8);
    end += key.copy(page, end);
    end += value.copy(page, end);
  }
  await pages.flush(flushAfter);
  // A copy, as the key may be a view that keeps a large value alive.
  return { key: Buffer.from(elements[0]?.key ?? nothing), value: nothing, child: id };
}

/** Fills pages, and yields a pointer to each. It writes at least one page, which may be empty. */
async function* writeLevel(pages: Pages, kind: number, elements: Entries): AsyncGenerator<Element> {
  let [full, filling, size]: [Element[], Element[], number] = [[], [], header.size];
  for await (const element of elements) {
    if (filling.length >= fewestElements && size + sizeOf(element) > pages.size) {
      if (full.length > 0) yield writePage(pages, kind, full);
      [full, filling, size] = [filling, [], header.size];
    }
    filling.push(element);
    size += sizeOf(element);
  }
  if (filling.length < fewestElements) [full, filling] = [[], [...full, ...filling]];
  if (full.length > 0) yield writePage(pages, kind, full);
  yield writePage(pages, kind, filling);
}

/** Resolves to the ID of the root's page. */
async function writeTree(pages: Pages, kind: number, elements: Entries): Promise<bigint> {
  const level = writeLevel(pages, kind, elements);
  const [first, second] = [(await level.next()).value as Element, await level.next()];
  if (second.done) return BigInt(first.child ?? 0);
  async function* pointers() {
    yield* [first, second.value as Element];
    yield* level;
  }
  return writeTree(pages, pageKinds.branch, pointers());
}

/** Checks the order, because bbolt would silently fail to find a key that is out of place. */
async function* inOrder(entries: Entries): AsyncGenerator<Entry> {
  let last: Buffer = nothing;
  for await (const entry of entries) {
    if (entry.key.compare(last) <= 0) throw new Error("its keys are out of order");
    if (entry.isBucket) throw new Error("it has a bucket within a bucket, which etcd never writes");
    last = entry.key;
    yield entry;
  }
}

const fnv1a = (bytes: Buffer) =>
  bytes.reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n);

function fillMeta(page: Buffer, pages: Pages, root: bigint, transaction: number, freelist: bigint) {
  page.writeUInt32LE(magic, meta.magic);
  page.writeUInt32LE(formatVersion, meta.version);
  page.writeUInt32LE(pages.size, meta.pageSize);
  page.writeBigUInt64LE(root, meta.root);
  page.writeBigUInt64LE(freelist, meta.freelist);
  page.writeBigUInt64LE(BigInt(pages.count), meta.pages);
  page.writeBigUInt64LE(BigInt(transaction), meta.transaction);
  page.writeBigUInt64LE(fnv1a(page.subarray(meta.magic, meta.checksum)), meta.checksum);
}

function bucketEntry(name: string, root: bigint): Entry {
  const value = Buffer.alloc(bucketHeaderSize);
  value.writeBigUInt64LE(root);
  return { key: Buffer.from(name, "latin1"), value, isBucket: true };
}

/** Buckets are written in the order of their names, each to its end before the next is begun. */
export async function writeBolt(path: string, pageSize: number, buckets: Map<string, Entries>): Promise<void> {
  await using file = await open(path, "w", 0o600);
  const pages = new Pages(file, pageSize);
  const metas = [pages.allocate(pageKinds.meta), pages.allocate(pageKinds.meta)];
  pages.allocate(pageKinds.freelist);
  const directory: Entry[] = [];
  for (const [name, entries] of [...buckets].sort(([a], [b]) => (a < b ? -1 : 1)))
    directory.push(bucketEntry(name, await writeTree(pages, pageKinds.leaf, inOrder(entries))));
  const root = await writeTree(pages, pageKinds.leaf, directory);
  await pages.flush();
  for (const { id, page } of metas) {
    fillMeta(page, pages, root, id, freelistPage);
    await file.write(page, 0, page.length, id * pageSize);
  }
}

async function* concatenated(...parts: Entries[]): AsyncGenerator<Entry> {
  for (const part of parts) yield* part;
}

/** Writes the tree's right edge anew with the entries after it, and shares all its other pages. */
function extendTree(pages: Pages, rightEdge: Element[][], entries: Entries): Promise<bigint> {
  const [leaf = [], ...branches] = rightEdge.toReversed();
  let [kind, elements] = [pageKinds.leaf, inOrder(concatenated(leaf, entries))];
  for (const pointers of branches)
    [kind, elements] = [pageKinds.branch, concatenated(pointers.slice(0, -1), writeLevel(pages, kind, elements))];
  return writeTree(pages, kind, elements);
}

/**
 * Changes existing buckets in a time that does not depend on the file's size. As in a transaction of bbolt's own, no page
 * in use is touched, and the change takes effect at once with the write of a meta page.
 */
export async function changeBolt(
  path: string,
  changes: Record<string, { append: Entries } | { replace: Entries }>,
): Promise<void> {
  using database = openBolt(path);
  const { root, pageSize, pageCount, transaction } = database;
  await using file = await open(path, "r+");
  await file.truncate(pageCount * pageSize);
  await using end = await open(path, "a");
  const pages = new Pages(end, pageSize, pageCount);
  const directory = new Map(root.entries().map((entry) => [entry.key.toString("latin1"), entry]));
  for (const [name, change] of Object.entries(changes)) {
    const bucket = root.bucket(name);
    if (!bucket) throw new Error(`it has no bucket "${name}"`);
    const [kept, entries] = "append" in change ? [bucket.rightEdge(), change.append] : [[], change.replace];
    directory.set(name, bucketEntry(name, await extendTree(pages, kept, entries)));
  }
  const newRoot = await writeTree(pages, pageKinds.leaf, directory.values());
  await pages.flush();
  await end.sync();

  const [page, id] = [Buffer.alloc(pageSize), (transaction + 1) % 2];
  page.writeBigUInt64LE(BigInt(id), header.id);
  page.writeUInt16LE(pageKinds.meta, header.kind);
  fillMeta(page, pages, newRoot, transaction + 1, noFreelist);
  await file.write(page, 0, pageSize, id * pageSize);
  await file.sync();
}
