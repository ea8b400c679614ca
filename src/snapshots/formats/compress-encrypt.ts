/** Compresses with zstd and then encrypts with age, each only if asked. Reading detects both by their magic bytes. */
import { constants, createZstdCompress, createZstdDecompress } from "node:zlib";
import { StorageError } from "../../stores/error.ts";
import { currentKey, type Keys, invalidKeyError } from "./encryption-keys.ts";
import { type Bytes, chunkSize, through, upTo } from "./streams.ts";

export interface Packing {
  compression?: "zstd";
  keys?: Keys;
}

export type Pack = (plain: Bytes) => Bytes;

/** The bytes by which a format is recognised, and their offset. */
export interface Magic {
  bytes: Buffer;
  at: number;
}

const ageMagic = { bytes: Buffer.from("age-encryption.org/"), at: 0 };
const zstdMagic = { bytes: Buffer.from("28b52ffd", "hex"), at: 0 };
const longestHeader = 1024 * 1024;
/** 8 MiB, which is enough for zstd's levels up to 19. By default a frame could demand 128 MiB. */
const largestWindow = { [constants.ZSTD_d_windowLogMax]: 23 };

/** An unusable key fails here, before anything is read. Returns undefined with neither compression nor encryption. */
export async function packer(packing: Packing & { keys: Keys }): Promise<Pack>;
export async function packer(packing: Packing): Promise<Pack | undefined>;
export async function packer({ compression, keys }: Packing): Promise<Pack | undefined> {
  if (!compression && !keys) return undefined;
  const encrypt = keys && (await encrypterFor(keys));
  // The default level saves a few percent more, and can take ten times as long.
  const params = { [constants.ZSTD_c_compressionLevel]: 1, [constants.ZSTD_c_checksumFlag]: 1 };
  return (plain) => {
    const small = compression ? through(plain, () => createZstdCompress({ chunkSize, params })) : plain;
    return encrypt ? encrypt(small) : small;
  };
}

/** Yields the decrypted and decompressed bytes. The caller must still verify their checksum. */
export async function* unpacked(stored: Bytes, name: string, keys?: Keys): AsyncGenerator<Buffer> {
  const damaged = (problem: string) => new StorageError("CorruptSnapshot", `${name} is damaged: ${problem}`);

  async function decrypt(bytes: Bytes): Promise<Bytes> {
    if (!keys) {
      const cure = "name the Secret with its key in encryption.secret, or give unpack a --key";
      throw new StorageError("KeyNeeded", `${name} is encrypted; ${cure}`);
    }
    const decrypter = await decrypterFor(keys);
    const limit = { bytes: longestHeader };
    const bounded = upTo(bytes, limit, () => damaged("its header has no end"));
    const clear = await decrypter.decrypt(ReadableStream.from(bounded)).catch((error: Error) => {
      if (!error.message.startsWith("no identity matched")) throw error;
      const cure = "add the key that it was written with. If that is there, the object's header is damaged";
      throw new StorageError("WrongKey", `no key in ${keys.origin} decrypts ${name}; ${cure}`);
    });
    limit.bytes = Infinity;
    return buffers(clear);
  }
  const decompress = (bytes: Bytes) => through(bytes, () => createZstdDecompress({ chunkSize, params: largestWindow }));

  const refusePlain = keys?.required
    ? () => damaged("it is not encrypted, although the rest of its backup is")
    : undefined;
  const clear = layer(stored, ageMagic, decrypt, () => damaged("it fails authentication"), refusePlain);
  yield* layer(clear, zstdMagic, decompress, ({ message }) => damaged(`it does not decompress (${message})`));
}

const endOf = ({ at, bytes }: Magic) => at + bytes.length;
const hasMagic = (start: Buffer, magic: Magic) => start.subarray(magic.at, endOf(magic)).equals(magic.bytes);

/**
 * Decodes `source` with `open` if it starts with `magic`. An error of the source is passed on unchanged, because a lost
 * connection does not mean that the object is damaged.
 */
export async function* layer(
  source: Bytes,
  magic: Magic,
  open: (bytes: Bytes) => Bytes | Promise<Bytes>,
  toDamageError: (error: Error) => Error,
  refuseOther?: () => Error,
): AsyncGenerator<Buffer> {
  const chunks = source[Symbol.asyncIterator]();
  let sourceFault: unknown;
  async function next() {
    const { done, value } = await chunks.next().catch((error: unknown) => Promise.reject((sourceFault = error)));
    return done ? undefined : value;
  }
  async function* startingWith(start: Buffer) {
    for (let chunk: Buffer | undefined = start; chunk; chunk = await next()) yield chunk;
  }

  try {
    let start: Buffer = Buffer.alloc(0);
    for (let chunk; start.length < endOf(magic) && (chunk = await next());) start = Buffer.concat([start, chunk]);
    const bytes = startingWith(start);
    const matches = hasMagic(start, magic);
    if (!matches && refuseOther) throw refuseOther();
    yield* matches ? await open(bytes) : bytes;
  } catch (error) {
    throw sourceFault ?? (error instanceof StorageError ? error : toDamageError(error as Error));
  } finally {
    // This is not awaited, because it would block behind a read that is still pending.
    chunks.return?.().catch(() => {});
  }
}

export async function isEncrypted(stored: Bytes): Promise<boolean> {
  let start = Buffer.alloc(0);
  for await (const chunk of stored) if ((start = Buffer.concat([start, chunk])).length >= endOf(ageMagic)) break;
  return hasMagic(start, ageMagic);
}

async function* buffers(stream: ReadableStream<Uint8Array>): AsyncGenerator<Buffer> {
  for await (const { buffer, byteOffset, length } of stream) yield Buffer.from(buffer, byteOffset, length);
}

async function encrypterFor(keys: Keys) {
  const key = currentKey(keys);
  const { Encrypter, identityToRecipient } = await import("age-encryption");
  // Check the old keys now, because a mistyped one would otherwise be found only when a restore fails.
  await decrypterFor(keys);
  const encrypter = new Encrypter();
  encrypter.addRecipient(await identityToRecipient(key));
  return async function* (bytes: Bytes) {
    yield* buffers(await encrypter.encrypt(ReadableStream.from(bytes)));
  };
}

async function decrypterFor(keys: Keys) {
  const decrypter = new (await import("age-encryption")).Decrypter();
  try {
    for (const key of keys.all) decrypter.addIdentity(key);
  } catch {
    throw invalidKeyError(keys);
  }
  return decrypter;
}
