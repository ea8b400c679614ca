/** A temporary file that lists puts and deletes, so that they can be gone through several times. It holds no values. */
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Hash, hasher } from "./hash-table.ts";

export const changeKinds = { create: 0, update: 1, delete: 2 };

export interface NewChange {
  kind: number;
  /** The bytes that it takes. */
  size: number;
  revision?: number;
  /** The database page that it is in. */
  leaf?: number;
  /** The key and the lease's ID are these parts of `bytes`. */
  bytes: Buffer;
  keyAt: number;
  keyEnd: number;
  leaseAt?: number;
  leaseEnd?: number;
}

/** Only this much of a key's name is kept. Its hash covers all of it. */
export const longestName = 256;

const offsets = { revision: 0, leaf: 8, size: 12, key: 16, lease: 24, keyLength: 32, kind: 36, name: 37 };
const blockSize = 1024 * 1024;

const viewOf = (block: Buffer) => new DataView(block.buffer, block.byteOffset, block.length);

/** A change in the file. The same object moves on to the next one, so a visitor must not keep it. */
export class ListedChange {
  readonly bytes = Buffer.allocUnsafeSlow(blockSize);
  readonly #view = viewOf(this.bytes);
  #at = 0;
  /** The key's name lies in `bytes`, from `nameAt` to `nameEnd`. */
  nameAt = 0;
  nameEnd = 0;
  /** Its place in the file. */
  index = 0;

  moveTo(at: number): void {
    this.#at = at;
    this.nameAt = at + offsets.name;
    this.nameEnd = this.nameAt + Math.min(this.#number(offsets.keyLength), longestName);
  }

  #number(offset: number): number {
    return this.#view.getUint32(this.#at + offset, true);
  }

  get kind(): number {
    return this.#view.getUint8(this.#at + offsets.kind);
  }

  get revision(): number {
    return this.#view.getFloat64(this.#at + offsets.revision, true);
  }

  get leaf(): number {
    return this.#number(offsets.leaf);
  }

  get size(): number {
    return this.#number(offsets.size);
  }

  get key(): Hash {
    return { high: this.#number(offsets.key), low: this.#number(offsets.key + 4) };
  }

  get lease(): Hash | undefined {
    const lease = { high: this.#number(offsets.lease), low: this.#number(offsets.lease + 4) };
    return lease.high || lease.low ? lease : undefined;
  }

  get isNameWhole(): boolean {
    return this.#number(offsets.keyLength) <= longestName;
  }

  /** A copy. */
  name(): Buffer {
    return Buffer.from(this.bytes.subarray(this.nameAt, this.nameEnd));
  }
}

/** Goes through the same changes each time that it is called. */
export type EachChange = (visit: (change: ListedChange) => void) => void;

export class ChangeFile {
  count = 0;
  readonly #descriptor: number;
  readonly #hash = hasher();
  readonly #blockLengths: number[] = [];
  readonly #block = Buffer.allocUnsafeSlow(blockSize);
  readonly #view = viewOf(this.#block);
  #length = 0;

  constructor(folder: string) {
    const path = join(folder, `etcd-keys-${randomUUID()}`);
    this.#descriptor = openSync(path, "wx+", 0o600);
    // Without a name, the file is freed however the process ends.
    rmSync(path);
  }

  add({ kind, size, revision = 0, leaf = 0, bytes, keyAt, keyEnd, leaseAt = 0, leaseEnd = 0 }: NewChange): void {
    if (this.#length + offsets.name + longestName > blockSize) this.#flush();
    const at = this.#length;
    this.#view.setFloat64(at + offsets.revision, revision, true);
    this.#view.setUint32(at + offsets.leaf, leaf, true);
    this.#view.setUint32(at + offsets.size, size, true);
    this.#setHash(at + offsets.key, bytes, keyAt, keyEnd);
    this.#setHash(at + offsets.lease, bytes, leaseAt, leaseEnd);
    this.#view.setUint32(at + offsets.keyLength, keyEnd - keyAt, true);
    this.#view.setUint8(at + offsets.kind, kind);
    const copied = bytes.copy(this.#block, at + offsets.name, keyAt, Math.min(keyEnd, keyAt + longestName));
    this.#length += offsets.name + copied;
    this.count++;
  }

  #setHash(offset: number, bytes: Buffer, at: number, end: number): void {
    const { high, low } = end > at ? this.#hash(bytes, at, end) : { high: 0, low: 0 };
    this.#view.setUint32(offset, high, true);
    this.#view.setUint32(offset + 4, low, true);
  }

  #flush(): void {
    if (this.#length === 0) return;
    writeFileSync(this.#descriptor, this.#block.subarray(0, this.#length));
    this.#blockLengths.push(this.#length);
    this.#length = 0;
  }

  readonly each: EachChange = (visit) => {
    this.#flush();
    const change = new ListedChange();
    let position = 0;
    for (const length of this.#blockLengths) {
      if (readSync(this.#descriptor, change.bytes, 0, length, position) < length)
        throw new Error("the temporary list of keys is cut short");
      position += length;
      for (let at = 0; at < length; at = change.nameEnd, change.index++) {
        change.moveTo(at);
        visit(change);
      }
    }
  };

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}
