/** Reads a stored segment into memory. A small object can decompress to a large one, so its size is measured first. */
import { failedWith, StorageError } from "../../stores/error.ts";
import type { Store } from "../../stores/store.ts";
import { isEncrypted, unpacked } from "../formats/compress-encrypt.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import { decodeSegment, type Segment } from "../formats/segment.ts";
import { upTo } from "../formats/streams.ts";
import { type MemoryShare, MiB } from "../memory/budget.ts";
import { collectGarbage, streamCollector } from "../memory/heap.ts";
import type { StoredSegment } from "./list-segments.ts";

type Source = Pick<Store, "get">;

/** The usual size of a full segment, plus the largest put that etcd accepts by default. */
const usualSize = 6 * MiB;
const largest = { bytes: 96 * MiB };

/** Dispose of it once it is no longer used, so that the next large segment can be loaded. */
export type LoadedSegment = Segment & Disposable;

/** Returns the keys for a snapshot's segments. If the snapshot is encrypted, its segments must be encrypted too. */
export async function chainKeys(store: Source, snapshot: string, keys?: Keys): Promise<Keys | undefined> {
  return keys && { ...keys, required: await isEncrypted(store.get(snapshot)) };
}

async function* bytesOf(store: Source, key: string, name: string, keys?: Keys): AsyncGenerator<Buffer> {
  const collectAfter = streamCollector();
  const bounded = (bytes: AsyncIterable<Buffer>) =>
    upTo(bytes, largest, () => new StorageError("CorruptSegment", `${name} is larger than any segment`));
  try {
    for await (const chunk of bounded(unpacked(bounded(store.get(key)), name, keys))) {
      collectAfter(chunk.length);
      yield chunk;
    }
  } catch (error) {
    throw failedWith(error, "CorruptSnapshot") ? new StorageError("CorruptSegment", (error as Error).message) : error;
  }
}

function decodeAs(stored: StoredSegment, bytes: Buffer, name: string): Segment {
  const segment = decodeSegment(bytes, name);
  const { window, first, last } = segment;
  if (window === stored.window && first === stored.first && last === stored.last) return segment;
  const holds = `revisions ${first} to ${last} of window ${window}`;
  throw new StorageError("CorruptSegment", `${name} is not the object that was stored there: it holds ${holds}`);
}

/**
 * Downloads a segment, and resolves to a function that loads it. A segment of the usual size stays in memory meanwhile.
 * A larger one is only measured, and is downloaded again when it is loaded. The process loads one large segment at a
 * time.
 */
export async function fetchSegment(
  store: Source,
  stored: StoredSegment,
  keys?: Keys,
  memory?: MemoryShare,
): Promise<() => Promise<LoadedSegment>> {
  const name = `segment "${stored.key}"`;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytesOf(store, stored.key, name, keys)) {
    size += chunk.length;
    if (size <= usualSize) chunks.push(chunk);
    else chunks.length = 0;
  }
  if (size <= usualSize)
    return async () => ({ ...decodeAs(stored, Buffer.concat(chunks.splice(0)), name), [Symbol.dispose]() {} });

  return async () => {
    using held = new DisposableStack();
    held.use(await memory?.reserve(0, "a large segment"));
    // The buffer of the segment before this one may not have been collected yet.
    collectGarbage();
    const bytes = Buffer.alloc(size);
    let filled = 0;
    for await (const chunk of bytesOf(store, stored.key, name, keys)) filled += chunk.copy(bytes, filled);
    const segment = decodeAs(stored, bytes, name);
    const lock = held.move();
    return { ...segment, [Symbol.dispose]: () => lock.dispose() };
  };
}

/** Reads a whole segment, and checks that it holds the revisions that its name gives. */
export async function readSegment(...request: Parameters<typeof fetchSegment>): Promise<LoadedSegment> {
  return (await fetchSegment(...request))();
}
