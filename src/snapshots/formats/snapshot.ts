/** Reads a snapshot in any form: as this operator stores it, or in gzip, zip or tar, as other tools do. */
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { StorageError } from "../../stores/error.ts";
import { streamCollector } from "../memory/heap.ts";
import { magic as boltMagic, meta } from "./bolt/layout.ts";
import { verified, withChecksum } from "./checksum.ts";
import { layer, type Magic, unpacked } from "./compress-encrypt.ts";
import type { Keys } from "./encryption-keys.ts";
import { type Bytes, through } from "./streams.ts";
import { zipFiles } from "./zip.ts";

const magics = {
  gzip: { bytes: Buffer.from("1f8b", "hex"), at: 0 },
  zip: { bytes: Buffer.from("PK\x03\x04"), at: 0 },
  tar: { bytes: Buffer.from("ustar"), at: 257 },
  database: { bytes: Buffer.from(boltMagic.toString(16), "hex").reverse(), at: meta.magic },
} satisfies Record<string, Magic>;

async function* tarFiles(bytes: Bytes): AsyncGenerator<Bytes> {
  // In the bundle, a CommonJS package that is loaded on demand has only a default export.
  const archive = (await import("tar-stream")).default.extract();
  // A fault on either side ends the archive, and is thrown from there.
  pipeline(bytes, archive as unknown as NodeJS.WritableStream, () => {});
  yield* archive as AsyncIterable<Bytes>;
}

/** Yields the one file that is an etcd database, whatever its name, and skips the others. */
async function* databaseAmong(files: AsyncIterable<Bytes>, name: string): AsyncGenerator<Buffer> {
  const refuse = (problem: string) =>
    new StorageError("CorruptSnapshot", `${name} is an archive that holds ${problem}`);
  const collectAfter = streamCollector();
  let databases = 0;
  for await (const file of files) {
    let isDatabase = false;
    const found = (bytes: Bytes) => {
      if (++databases > 1) throw refuse("several etcd databases; extract the one to restore");
      isDatabase = true;
      return bytes;
    };
    for await (const chunk of layer(file, magics.database, found, (error) => error)) {
      if (isDatabase) yield chunk;
      else collectAfter(chunk.length);
    }
  }
  if (databases === 0) throw refuse("no etcd database");
}

/**
 * Streams the plain snapshot with its checksum. If it is truncated or corrupt, this throws before the last bytes.
 * With `skipHashCheck`, the file that is made of it must pass `requireSoundDatabase`.
 */
export function plainSnapshot(
  stored: Bytes,
  name: string,
  { keys, skipHashCheck }: { keys?: Keys; skipHashCheck?: boolean } = {},
): AsyncGenerator<Buffer> {
  const decode = (bytes: Bytes, format: keyof typeof magics, open: (encoded: Bytes) => Bytes) =>
    layer(
      bytes,
      magics[format],
      open,
      ({ message }) => new StorageError("CorruptSnapshot", `${name} cannot be read as ${format}: ${message}`),
    );
  let bytes: Bytes = unpacked(stored, name, keys);
  bytes = decode(bytes, "gzip", (encoded) => through(encoded, () => createGunzip({ chunkSize: 256 * 1024 })));
  bytes = decode(bytes, "zip", (encoded) => databaseAmong(zipFiles(encoded), name));
  bytes = decode(bytes, "tar", (encoded) => databaseAmong(tarFiles(encoded), name));
  return verified(skipHashCheck ? withChecksum(bytes) : bytes, name);
}
