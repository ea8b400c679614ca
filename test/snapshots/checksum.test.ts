import { hash } from "node:crypto";
import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../src/snapshots/formats/checksum.ts";

const snapshots = fc.tuple(fc.integer({ min: 1, max: 4 }), fc.uint8Array({ minLength: 1 })).map(([pages, fill]) => {
  const database = Buffer.alloc(pages * 512, fill);
  return Buffer.concat([database, hash("sha256", database, "buffer")]);
});
const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 3000 })), {
  minLength: 1,
});

async function read(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  const seen = [];
  const result = await digestOf(Readable.from(chunks), "it", async (stream) => {
    for await (const chunk of stream) seen.push(chunk);
  }).catch((error) => error);
  return { result, seen: Buffer.concat(seen) };
}

test("a good snapshot passes unchanged however it is cut, and its digest is sha256sum's", async () => {
  await fc.assert(
    fc.asyncProperty(snapshots, chunkSizes, async (snapshot, sizes) => {
      const { result, seen } = await read(snapshot, sizes);
      expect(result).toEqual({ size: snapshot.length, sha256: hash("sha256", snapshot) });
      expect(seen.equals(snapshot)).toBe(true);
    }),
  );
});

test("any changed bit fails, and the reader never gets the trailer", async () => {
  await fc.assert(
    fc.asyncProperty(snapshots, chunkSizes, fc.nat(), async (snapshot, sizes, at) => {
      snapshot[at % snapshot.length] ^= 1 << (at % 8);
      const { result, seen } = await read(snapshot, sizes);
      expect(result).toMatchObject({ reason: "CorruptSnapshot", permanent: true });
      expect(seen.length).toBeLessThanOrEqual(snapshot.length - 32);
    }),
  );
});

test("any truncation fails", async () => {
  const lengths = fc.oneof(fc.nat(), fc.constantFrom(0, 32, 512, 544));
  await fc.assert(
    fc.asyncProperty(snapshots, chunkSizes, lengths, async (snapshot, sizes, length) => {
      const { result } = await read(snapshot.subarray(0, length % snapshot.length), sizes);
      expect(result.reason).toBe("CorruptSnapshot");
    }),
  );
});

test("the checksum of nothing is not a snapshot", async () => {
  expect((await read(hash("sha256", "", "buffer"), [32])).result.message).toContain("is no etcd snapshot");
});
