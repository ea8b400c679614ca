import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { zstdDecompressSync } from "node:zlib";
import { generateHybridIdentity, generateIdentity, identityToRecipient } from "age-encryption";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseKeys } from "../../src/snapshots/formats/encryption-keys.ts";
import { packer, unpacked } from "../../src/snapshots/formats/compress-encrypt.ts";
import { StorageError } from "../../src/stores/error.ts";

const [old, fresh] = [await generateIdentity(), await generateIdentity()];
const keysOf = (files) =>
  parseKeys('Secret "k"', Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])));
const keys = keysOf({ key: old });
const packings = [{ compression: "zstd" }, { keys }, { compression: "zstd", keys }];

async function* cut(bytes, size = 65_536) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}
const pack = async (bytes, packing) => buffer((await packer(packing))(cut(bytes)));
const unpack = (bytes, given?, size?) => buffer(unpacked(cut(bytes, size), "it", given));
const plain = Buffer.concat([Buffer.alloc(70_000), randomBytes(70_000)]);

describe("packing", () => {
  test("is skipped without compression or keys", async () => {
    expect(await packer({})).toBeUndefined();
    expect((await unpack(plain, keys)).equals(plain)).toBe(true);
  });

  test("reads back however the bytes are cut", async () => {
    const lengths = fc.oneof(fc.nat(300), fc.constantFrom(65_535, 65_536, 65_537, 131_072));
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...packings),
        lengths,
        fc.integer({ min: 1, max: 30 }),
        async (packing, length, size) => {
          const bytes = plain.subarray(plain.length - length);
          const read = await unpack(await pack(bytes, packing), keys, length > 300 ? size * 1000 : size);
          expect(read.equals(bytes)).toBe(true);
        },
      ),
      { numRuns: 50 },
    );
  });

  test("compresses to standard zstd", async () => {
    const small = await pack(plain, { compression: "zstd" });
    expect(small.length).toBeLessThan(71_000);
    expect(zstdDecompressSync(small).equals(plain)).toBe(true);
  });

  test("a changed byte or a lost end of an encrypted object is a permanent failure", async () => {
    const stored = await pack(plain, { keys });
    const places = fc.oneof(fc.integer({ min: 19, max: 220 }), fc.integer({ min: 19, max: stored.length - 1 }));
    await fc.assert(
      fc.asyncProperty(places, fc.boolean(), async (at, truncate) => {
        const changed = Buffer.from(truncate ? stored.subarray(0, at) : stored);
        if (!truncate) changed[at] ^= 1;
        const failure = { permanent: true, message: expect.stringContaining("damaged") };
        await expect(unpack(changed, keys)).rejects.toMatchObject(failure);
      }),
      { numRuns: 60 },
    );
  });

  test("a header with no end is not read for ever", async () => {
    async function* endless() {
      for (yield Buffer.from("age-encryption.org/v1\n"); ;) yield Buffer.alloc(65_536, "a");
    }
    await expect(buffer(unpacked(endless(), "it", keys))).rejects.toThrow("its header has no end");
  });

  test.each(packings)("a source that fails keeps its own error, in both directions (%#)", async (packing) => {
    const lost = new StorageError("StoreUnreachable", "lost");
    async function* breaking(bytes) {
      yield bytes;
      throw lost;
    }
    const stored = await pack(plain, packing);
    for (const length of [30, 69_000]) {
      await expect(buffer(unpacked(breaking(stored.subarray(0, length)), "it", keys))).rejects.toBe(lost);
    }
    await expect(buffer((await packer(packing))(breaking(plain)))).rejects.toBe(lost);
  });

  test.each(packings)(
    "a reader that waits holds the source back, and one that leaves ends it (%#)",
    async (packing) => {
      const source = Readable.from(cut(randomBytes(25_000_000)));
      let read = 0;
      source.on("data", (chunk) => (read += chunk.length)).pause();
      const packed = (await packer(packing))(source)[Symbol.asyncIterator]();
      for (let chunks = 0; chunks < 3; chunks++) await packed.next();
      await new Promise((resolve) => setTimeout(resolve, 300));
      expect(read).toBeLessThan(8_000_000);
      await packed.return();
      await expect.poll(() => source.destroyed, { timeout: 30_000 }).toBe(true);
    },
  );
});

describe("keys", () => {
  test("the first encrypts and all decrypt", async () => {
    const before = await pack(plain, { keys });
    for (const rotated of [keysOf({ key: `${fresh}\n${old}` }), keysOf({ "a-old": old, key: fresh })]) {
      expect((await unpack(before, rotated)).length).toBe(plain.length);
      const after = await pack(plain, { keys: rotated });
      expect((await unpack(after, keysOf({ "keys.txt": fresh }))).length).toBe(plain.length);
      await expect(unpack(after, keys)).rejects.toMatchObject({ reason: "WrongKey" });
    }
    await expect(unpack(before)).rejects.toMatchObject({ reason: "KeyNeeded" });
  });

  test("may be post-quantum", async () => {
    const hybrid = keysOf({ key: await generateHybridIdentity() });
    expect((await unpack(await pack(plain, { keys: hybrid }), hybrid)).equals(plain)).toBe(true);
  });

  test.each(["utf8", "utf16le"])("read the same with a byte order mark, CRLF and comments in %s", (encoding) => {
    const saved = Buffer.from(`\uFEFF# created: today\r\n# ${fresh}\r\n  ${old} \r\n\r\n`, encoding);
    expect(parseKeys('Secret "k"', { key: saved })).toEqual(keys);
  });

  test("that cannot be used are refused, and never quoted", async () => {
    const bad = [
      [{}, /has no line that starts AGE-SECRET-KEY-/],
      [{ key: "hunter2", old }, /a passphrase or a public key will not do/],
      [{ key: await identityToRecipient(old) }, /a passphrase or a public key will not do/],
      [{ key: old.slice(0, -1) }, /cut short or mistyped/],
      [{ key: `${fresh}\n${old.slice(0, -1)}` }, /cut short or mistyped/],
      [{ one: old, two: fresh }, /name the one to encrypt with "key"/],
    ];
    for (const [files, advice] of bad) {
      const error = await Promise.try(() => packer({ keys: keysOf(files) })).catch((thrown) => thrown);
      expect(error).toMatchObject({ reason: "SecretInvalid", message: expect.stringMatching(advice) });
      expect(error.message).not.toMatch(/hunter2|KEY-1/);
    }
  });
});
