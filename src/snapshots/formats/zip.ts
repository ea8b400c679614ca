/**
 * Reads the files of a zip archive from a stream. Archives that Go writes give a file's size only after its data. The
 * libraries for that case search the data for a signature, which a large file can contain, or keep it in memory. So
 * this reads the headers, and lets zlib find the end of each file.
 */
import { buffer } from "node:stream/consumers";
import { crc32, createInflateRaw } from "node:zlib";
import type { Bytes } from "./streams.ts";

const signatures = { file: 0x04034b50, directory: 0x02014b50 };
const flags = { encrypted: 1, sizeFollows: 8 };
const methods = { stored: 0, deflated: 8 };
/** What follows a file's data may or may not have a signature, and has sizes of 4 or 8 bytes. */
const descriptorSizes = [16, 24, 12, 20];

function readerOf(source: Bytes) {
  const chunks = source[Symbol.asyncIterator]();
  const unread: Buffer[] = [];
  async function next(): Promise<Buffer> {
    const chunk = unread.pop() ?? ((await chunks.next()).value as Buffer | undefined);
    if (!chunk) throw new Error("it is cut short");
    return chunk;
  }
  async function* take(length: number) {
    for (let left = length; left > 0;) {
      const chunk = await next();
      if (chunk.length > left) unread.push(chunk.subarray(left));
      yield chunk.subarray(0, left);
      left -= chunk.length;
    }
  }
  return { next, take, unread, read: (length: number) => buffer(take(length)) };
}
type Reader = ReturnType<typeof readerOf>;

async function* inflated({ next, unread }: Reader): AsyncGenerator<Buffer> {
  const inflate = createInflateRaw({ chunkSize: 256 * 1024 });
  async function feed() {
    for (let fed = 0; !inflate.destroyed;) {
      const chunk = await next();
      await new Promise((consumed) => inflate.write(chunk, consumed));
      const unused = (fed += chunk.length) - inflate.bytesWritten;
      if (unused > 0) return void unread.push(chunk.subarray(-unused));
    }
  }
  const feeding = feed().catch((error: Error) => inflate.destroy(error));
  yield* inflate;
  await feeding;
}

async function checksumAfterData({ read, unread }: Reader): Promise<number | undefined> {
  const bytes = await read(28);
  const size = descriptorSizes.find((at) => Object.values(signatures).includes(bytes.readUInt32LE(at)));
  unread.push(bytes.subarray(size));
  return size && bytes.readUInt32LE(size % 8 === 0 ? 4 : 0);
}

async function* contentOf(reader: Reader, header: Buffer): AsyncGenerator<Buffer> {
  const [flagBits, method, size] = [header.readUInt16LE(6), header.readUInt16LE(8), header.readUInt32LE(18)];
  const isStored = method === methods.stored && (size > 0 || !(flagBits & flags.sizeFollows)) && size !== 0xffffffff;
  if (flagBits & flags.encrypted || !(isStored || method === methods.deflated)) {
    throw new Error("it has a password, or is not compressed with deflate; unzip it first");
  }
  let checksum = 0;
  for await (const chunk of isStored ? reader.take(size) : inflated(reader)) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  const expected = flagBits & flags.sizeFollows ? await checksumAfterData(reader) : header.readUInt32LE(14);
  if (checksum !== expected) throw new Error("a file's CRC-32 does not match");
}

/** Each file must be read to its end before the next is asked for. */
export async function* zipFiles(source: Bytes): AsyncGenerator<Bytes> {
  const reader = readerOf(source);
  for (let header; (header = await reader.read(30)).readUInt32LE() === signatures.file;) {
    await reader.read(header.readUInt16LE(26) + header.readUInt16LE(28));
    yield contentOf(reader, header);
  }
}
