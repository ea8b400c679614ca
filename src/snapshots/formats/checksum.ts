/** Verifies an etcd snapshot while it streams. A snapshot is a database of whole pages followed by its SHA-256. */
import { createHash } from "node:crypto";
import { StorageError } from "../../stores/error.ts";
import { streamCollector } from "../memory/heap.ts";

const trailerSize = 32;

const lacksChecksum = (size: number) => size > 0 && size % 512 === 0;

export interface Digest {
  size: number;
  /** The hash of every byte, including etcd's own checksum at the end. */
  sha256: string;
}

/**
 * Passes the snapshot on unchanged, but holds its end back until the checksum is known to match,
 * so that no reader is ever given the whole of a bad one.
 */
export async function* verified(
  snapshot: AsyncIterable<Buffer>,
  name: string,
  onVerified?: (digest: Digest) => void,
): AsyncGenerator<Buffer> {
  const collectAfter = streamCollector();
  const hash = createHash("sha256");
  let held: Buffer = Buffer.alloc(0);
  let size = 0;
  for await (const chunk of snapshot) {
    size += chunk.length;
    collectAfter(chunk.length);
    if (chunk.length < trailerSize) {
      held = Buffer.concat([held, chunk]);
      continue;
    }
    hash.update(held);
    if (held.length > 0) yield held;
    held = chunk;
  }

  if (lacksChecksum(size)) {
    const problem = "is truncated, or is a copy of a member's member/snap/db, which has no checksum";
    const cure = "to restore such a copy, set skipHashCheck or pass --skip-hash-check";
    throw new StorageError("CorruptSnapshot", `${name} ${problem}; ${cure}`);
  }
  if (size <= trailerSize || size % 512 !== trailerSize) {
    const problem = `is truncated or is no etcd snapshot: its ${size} bytes do not end in a checksum`;
    throw new StorageError("CorruptSnapshot", `${name} ${problem}`);
  }
  const trailer = held.subarray(-trailerSize);
  hash.update(held.subarray(0, -trailerSize));
  if (!hash.copy().digest().equals(trailer)) {
    throw new StorageError("CorruptSnapshot", `${name} is corrupt: its SHA-256 does not match its contents`);
  }
  onVerified?.({ size, sha256: hash.update(trailer).digest("hex") });
  yield held;
}

/** Appends a checksum to a database that has none. Whoever receives it must then check its pages. */
export async function* withChecksum(database: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const chunk of database) {
    size += chunk.length;
    hash.update(chunk);
    yield chunk;
  }
  if (lacksChecksum(size)) yield hash.digest();
}

/** Runs `consume` on the verified stream, which it must read to the end. */
export async function digestOf(
  snapshot: AsyncIterable<Buffer>,
  name: string,
  consume: (bytes: AsyncIterable<Buffer>) => Promise<void> = drain,
): Promise<Digest> {
  let digest: Digest | undefined;
  await consume(verified(snapshot, name, (result) => (digest = result)));
  if (!digest) throw new Error(`${name} was not read to its end`);
  return digest;
}

async function drain(bytes: AsyncIterable<Buffer>) {
  for await (const _ of bytes);
}
