/**
 * Reads a bbolt file as it streams past, so that it need not be stored. Only the end shows which pages are in use,
 * because a freed page keeps its contents. So every leaf is visited, and the result says which ones count.
 */
import { streamCollector } from "../../memory/heap.ts";
import type { Bytes } from "../streams.ts";
import { bucketHeaderSize, deepest, elementSize, header, meta, newerMeta, pageKinds, pageSizeIn } from "./layout.ts";

/** The key lies from `keyAt` to `valueAt`, and the value from there to `end`. `bytes` is overwritten afterwards. */
export type VisitEntry = (leaf: number, bytes: Buffer, keyAt: number, valueAt: number, end: number) => void;

export interface ScannedFile {
  size: number;
  /** The bytes of the pages that are not free. */
  sizeInUse: number;
  /** Undefined for a bucket that does not exist. */
  bucket(name: string): { entries: number; hasLeaf(leaf: number): boolean } | undefined;
}

/** A page holds a few values of at most 32 MiB each. A header that claims more is a part of some value. */
const longestPage = 160 * 1024 * 1024;

/** Page IDs stay far below 2^32, so the upper half is left unread. */
const pageID = (bytes: Buffer, at: number) => bytes.readUInt32LE(at);

/** The bytes of a stream that have arrived and are not yet done with. */
class Window {
  bytes = Buffer.allocUnsafe(1024 * 1024);
  start = 0;
  end = 0;

  get length(): number {
    return this.end - this.start;
  }

  append(chunk: Buffer): void {
    if (this.end + chunk.length > this.bytes.length) {
      const [kept, needed] = [this.bytes.subarray(this.start, this.end), this.length + chunk.length];
      if (needed > this.bytes.length * 0.75) this.bytes = Buffer.allocUnsafe(Math.ceil(needed * 1.5));
      [this.start, this.end] = [0, kept.copy(this.bytes)];
    }
    this.end += chunk.copy(this.bytes, this.end);
  }
}

/** What is remembered of each page. A bucket that is stored inline gets an ID past the end of the file. */
class Pages {
  readonly #visit: VisitEntry;
  /** How many pages each takes with its overflow. It is 0 for a page that is no sound branch or leaf. */
  readonly #spans: Uint32Array;
  readonly #entries: Uint16Array;
  readonly #children = new Map<number, Uint32Array>();
  readonly #buckets = new Map<number, [name: string, root: number][]>();
  readonly #inlineEntries: number[] = [];

  constructor(count: number, visit: VisitEntry) {
    this.#visit = visit;
    this.#spans = new Uint32Array(count);
    this.#entries = new Uint16Array(count);
  }

  add(id: number, span: number, bytes: Buffer, start: number, end: number): void {
    const count = bytes.readUInt16LE(start + header.count);
    if (start + header.size + count * elementSize > end) return;
    if (bytes.readUInt16LE(start + header.kind) === pageKinds.branch) {
      const childAt = (index: number) => pageID(bytes, start + header.size + index * elementSize + 8);
      this.#children.set(
        id,
        new Uint32Array(count).map((_, index) => childAt(index)),
      );
    } else if (this.#addLeaf(id, bytes, start, end)) this.#entries[id] = count;
    else return;
    this.#spans[id] = span;
  }

  /** Returns whether every entry lies within the page. */
  #addLeaf(id: number, bytes: Buffer, start: number, end: number): boolean {
    let at = start + header.size;
    for (let left = bytes.readUInt16LE(start + header.count); left > 0; left--, at += elementSize) {
      if (at + elementSize > end) return false;
      const keyAt = at + bytes.readUInt32LE(at + 4);
      const valueAt = keyAt + bytes.readUInt32LE(at + 8);
      const valueEnd = valueAt + bytes.readUInt32LE(at + 12);
      if (valueEnd > end) return false;
      if ((bytes.readUInt32LE(at) & 1) === 0) this.#visit(id, bytes, keyAt, valueAt, valueEnd);
      else if (!this.#addBucket(id, bytes, keyAt, valueAt, valueEnd)) return false;
    }
    return true;
  }

  #addBucket(leaf: number, bytes: Buffer, nameAt: number, valueAt: number, end: number): boolean {
    const inline = valueAt + bucketHeaderSize;
    // etcd nests no buckets.
    if (inline > end || leaf >= this.#spans.length) return false;
    let root = pageID(bytes, valueAt);
    if (root === 0) {
      if (inline + header.size > end) return false;
      root = this.#spans.length + this.#inlineEntries.push(bytes.readUInt16LE(inline + header.count)) - 1;
      if (!this.#addLeaf(root, bytes, inline, end)) return false;
    }
    const name = bytes.toString("latin1", nameAt, Math.min(valueAt, nameAt + 64));
    this.#buckets.set(leaf, [...(this.#buckets.get(leaf) ?? []), [name, root]]);
    return true;
  }

  /** Follows the trees from the file's root, once every page has been added. */
  resolve(fileRoot: number, pageSize: number): ScannedFile {
    const count = this.#spans.length;
    const owners = new Uint8Array(count + this.#inlineEntries.length);
    const roots: [name: string, root: number][] = [];
    let pagesInUse = 2;
    const claim = (id: number, owner: number, depth = 0): number => {
      if (depth > deepest || owners[id]) throw new Error("its pages form a loop");
      if (!(id < count ? this.#spans[id] : id < owners.length))
        throw new Error("its tree points to a page that is neither a branch nor a leaf");
      owners[id] = owner;
      pagesInUse += this.#spans[id] ?? 0;
      if (owner === 1) roots.push(...(this.#buckets.get(id) ?? []));
      const below = this.#children.get(id)?.reduce((sum, child) => sum + claim(child, owner, depth + 1), 0);
      return below ?? this.#entries[id] ?? this.#inlineEntries[id - count] ?? 0;
    };
    claim(fileRoot, 1);
    const buckets = new Map(
      roots.map(([name, root], index) => {
        const owner = index + 2;
        return [name, { entries: claim(root, owner), hasLeaf: (leaf: number) => owners[leaf] === owner }];
      }),
    );
    return { size: count * pageSize, sizeInUse: pagesInUse * pageSize, bucket: (name) => buckets.get(name) };
  }
}

/** Undefined until both meta pages have arrived. */
function metaIn({ bytes, length }: Window) {
  const pageSize = length < meta.size ? Infinity : pageSizeIn(bytes);
  if (length < pageSize + meta.size) return undefined;
  const newest = newerMeta(bytes, bytes.subarray(pageSize));
  return { pageSize, root: pageID(newest, meta.root), count: pageID(newest, meta.pages) };
}

/** How many pages the branch or leaf at the start of the window takes, or 0 if there is none. */
function spanOf({ bytes, start }: Window, id: number): number {
  const kind = bytes.readUInt16LE(start + header.kind);
  const isNode = pageID(bytes, start + header.id) === id && (kind === pageKinds.branch || kind === pageKinds.leaf);
  return isNode ? bytes.readUInt32LE(start + header.overflow) + 1 : 0;
}

export async function scanBolt(stream: Bytes, visit: VisitEntry): Promise<ScannedFile> {
  const [window, collectAfter] = [new Window(), streamCollector()];
  let file: ReturnType<typeof metaIn>;
  let pages: Pages | undefined;
  let id = 0;
  for await (const chunk of stream) {
    window.append(chunk);
    collectAfter(chunk.length);
    if (!(file ??= metaIn(window))) continue;
    const { pageSize, count } = file;
    pages ??= new Pages(count, visit);
    // Overflow pages are not skipped, because a freed page's overflow may have been used for other pages since.
    for (; id < count && window.length >= pageSize; id++, window.start += pageSize) {
      const span = spanOf(window, id);
      if (span === 0 || id + span > count || span * pageSize > longestPage) continue;
      if (window.length < span * pageSize) break;
      pages.add(id, span, window.bytes, window.start, window.start + span * pageSize);
    }
    if (id === count) window.start = window.end;
  }
  if (!file || !pages || id < file.count) throw new Error("it is cut short");
  return pages.resolve(file.root, file.pageSize);
}
