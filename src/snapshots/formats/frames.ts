/** Length-prefixed framing, which lets one stream carry a snapshot and its segments. */
import { streamCollector } from "../memory/heap.ts";

const prefixSize = 4;

export function frame(...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(prefixSize), ...parts]);
  bytes.writeUInt32BE(bytes.length - prefixSize);
  return bytes;
}

/**
 * Yields one frame in small copied pieces, so that a large buffer is neither copied whole nor kept alive afterwards.
 */
export function* framePieces(bytes: Buffer): Generator<Buffer> {
  const collectAfter = streamCollector();
  const pieceSize = 1024 * 1024;
  const prefix = Buffer.alloc(prefixSize);
  prefix.writeUInt32BE(bytes.length);
  for (let at = 0; at < bytes.length; at += pieceSize) {
    yield Buffer.concat([...(at === 0 ? [prefix] : []), bytes.subarray(at, at + pieceSize)]);
    collectAfter(Math.min(pieceSize, bytes.length));
  }
}

export async function* framesOf(stream: AsyncIterable<Buffer>, largest = Infinity): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let [size, needed] = [0, prefixSize];
  for await (const chunk of stream) {
    held.push(chunk);
    size += chunk.length;
    if (size < needed) continue;
    let rest = Buffer.concat(held);
    for (;;) {
      needed = prefixSize + (rest.length < prefixSize ? 0 : rest.readUInt32BE());
      if (needed > largest) throw new Error(`a frame is larger than ${largest} bytes`);
      if (rest.length < needed) break;
      yield rest.subarray(prefixSize, needed);
      rest = rest.subarray(needed);
    }
    [held, size] = [[rest], rest.length];
  }
  if (size > 0) throw new Error("the stream ends within a frame");
}
