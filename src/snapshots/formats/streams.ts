/** Steps for streams of bytes, none of which holds more than a chunk. */
import { pipeline, type Transform } from "node:stream";

export type Bytes = AsyncIterable<Buffer>;

/**
 * Chunks are large because zstd runs in another thread, and on a busy machine each handoff costs more than the work.
 */
export const chunkSize = 1024 * 1024;

/** Passes chunks on, and shows each to `observe` first. */
export async function* observed(source: Bytes, observe: (chunk: Buffer) => unknown): AsyncGenerator<Buffer> {
  for await (const chunk of source) {
    observe(chunk);
    yield chunk;
  }
}

/** Passes chunks on, and throws at the first chunk that comes after `limit` has been passed. */
export function upTo(source: Bytes, limit: { bytes: number }, refuse: () => Error): AsyncGenerator<Buffer> {
  let size = 0;
  return observed(source, (chunk) => {
    if (size > limit.bytes) throw refuse();
    size += chunk.length;
  });
}

export async function* through(bytes: Bytes, transform: () => Transform): AsyncGenerator<Buffer> {
  // A fault on either side ends the transform, and is thrown from there.
  yield* pipeline(gathered(bytes), transform(), () => {});
}

/** Joins small chunks. */
export async function* gathered(bytes: Bytes | Iterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    chunks.push(chunk);
    if ((size += chunk.length) < chunkSize) continue;
    yield Buffer.concat(chunks.splice(0));
    size = 0;
  }
  yield Buffer.concat(chunks);
}
