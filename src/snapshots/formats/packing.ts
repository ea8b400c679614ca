/** Compresses with zstd and then encrypts with age, each only if asked. Reading tells them by their first bytes. */
import { pipeline, type Transform } from "node:stream";
import { constants, createZstdCompress, createZstdDecompress } from "node:zlib";
import { StorageError } from "../../stores/error.ts";
import { currentKey, type Keys, mistyped } from "./keys.ts";

export interface Packing {
  compression?: "zstd";
  keys?: Keys;
}

type Bytes = AsyncIterable<Buffer>;
export type Pack = (plain: Bytes) => Bytes;

const ageMagic = Buffer.from("age-encryption.org/");
const zstdMagic = Buffer.from("28b52ffd", "hex");
/** zstd works in another thread, and on a busy machine each trip there costs more than the work. */
const chunkSize = 1024 * 1024;
const longestHeader = 1024 * 1024;
/** 8 MiB, which is enough for zstd's levels up to 19. By default a frame could claim 128 MiB. */
const largestWindow = { [constants.ZSTD_d_windowLogMax]: 23 };

/** A key that cannot be used fails here, before anything is read. Undefined if nothing is asked. */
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

/** The plain bytes, which their own checksum has yet to vouch for. */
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

  const refusePlain = keys?.required ? () => damaged("it is not encrypted, as its chain is") : undefined;
  const clear = layer(stored, ageMagic, decrypt, () => damaged("it fails authentication"), refusePlain);
  yield* layer(clear, zstdMagic, decompress, ({ message }) => damaged(`it does not decompress (${message})`));
}

/** Opens `source` if it starts with `magic`. A fault of the source stays its own, as a lost connection is no damage. */
async function* layer(
  source: Bytes,
  magic: Buffer,
  open: (bytes: Bytes) => Bytes | Promise<Bytes>,
  blame: (error: Error) => Error,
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
    for (let chunk; start.length < magic.length && (chunk = await next());) start = Buffer.concat([start, chunk]);
    const bytes = startingWith(start);
    const matches = start.subarray(0, magic.length).equals(magic);
    if (!matches && refuseOther) throw refuseOther();
    yield* matches ? await open(bytes) : bytes;
  } catch (error) {
    throw sourceFault ?? (error instanceof StorageError ? error : blame(error as Error));
  } finally {
    // Not awaited: it would wait behind a read that is still open.
    chunks.return?.().catch(() => {});
  }
}

export async function isEncrypted(stored: Bytes): Promise<boolean> {
  let start = Buffer.alloc(0);
  for await (const chunk of stored) if ((start = Buffer.concat([start, chunk])).length >= ageMagic.length) break;
  return start.subarray(0, ageMagic.length).equals(ageMagic);
}

/** Throws when asked for more, once `limit` has been passed. */
export async function* upTo(source: Bytes, limit: { bytes: number }, refuse: () => Error): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of source) {
    if (size > limit.bytes) throw refuse();
    size += chunk.length;
    yield chunk;
  }
}

async function* through(bytes: Bytes, transform: () => Transform): AsyncGenerator<Buffer> {
  // A fault on either side ends the transform, and is thrown from there.
  yield* pipeline(gathered(bytes), transform(), () => {});
}

async function* gathered(bytes: Bytes): AsyncGenerator<Buffer> {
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

async function* buffers(stream: ReadableStream<Uint8Array>): AsyncGenerator<Buffer> {
  for await (const { buffer, byteOffset, length } of stream) yield Buffer.from(buffer, byteOffset, length);
}

async function encrypterFor(keys: Keys) {
  const key = currentKey(keys);
  const { Encrypter, identityToRecipient } = await import("age-encryption");
  // An old key that is mistyped would fail every restore, which is too late to learn of it.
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
    throw mistyped(keys);
  }
  return decrypter;
}
