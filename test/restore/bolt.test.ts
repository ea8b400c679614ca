import fs from "node:fs";
import os from "node:os";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { openBolt } from "../../src/snapshots/formats/bolt/reader.ts";
import { changeBolt, writeBolt } from "../../src/snapshots/formats/bolt/writer.ts";
import { frame, framesOf } from "../../src/snapshots/formats/frames.ts";

const scratch = () => fs.mkdtempDisposableSync(`${os.tmpdir()}/bolt-`);
const entry = (key, size = 0) => ({ key: Buffer.from(key), value: Buffer.alloc(size, key) });
const plain = (entries) => Array.from(entries, ({ key, value }) => `${key}=${value}`);

test("what is written is read back in either order, and no branch has a single child", async () => {
  const sizes = fc.array(fc.oneof(fc.nat(30), fc.nat(1500)), { maxLength: 400, size: "max" });
  const pageSize = 512;
  const property = fc.asyncProperty(sizes, fc.integer({ min: 3, max: 300 }), async (sizes, keySize) => {
    using folder = scratch();
    const file = `${folder.path}/db`;
    const entries = sizes.map((size, index) => entry(String(index).padStart(keySize, "0"), size));
    await writeBolt(file, pageSize, new Map(Object.entries({ key: entries, empty: [] })));

    using database = openBolt(file);
    expect(plain(database.root.bucket("key").entries())).toEqual(plain(entries));
    expect(plain(database.root.bucket("key").entries("descending"))).toEqual(plain(entries).reverse());
    expect(plain(database.root.bucket("empty").entries())).toEqual([]);
    const bytes = fs.readFileSync(file);
    for (let at = 0; at < bytes.length; at += pageSize * (1 + bytes.readUInt32LE(at + 12))) {
      if (bytes.readUInt16LE(at + 8) === 1) expect(bytes.readUInt16LE(at + 10)).toBeGreaterThan(1);
    }
  });
  await fc.assert(property, { numRuns: 40 });
});

test("a change appends to one bucket and replaces another, and one that fails changes nothing", async () => {
  const sizes = fc.array(fc.oneof(fc.nat(30), fc.nat(1500)), { maxLength: 300, size: "max" });
  const property = fc.asyncProperty(fc.array(sizes, { minLength: 2, maxLength: 4 }), async (batches) => {
    using folder = scratch();
    const file = `${folder.path}/db`;
    const [first, ...later] = batches.map((batch, number) =>
      batch.map((size, index) => entry(`${number}${String(index).padStart(40, "0")}`, size)),
    );
    await writeBolt(file, 512, new Map(Object.entries({ key: first, lease: first, other: [entry("kept")] })));

    for (const batch of later) await changeBolt(file, { key: { append: batch }, lease: { replace: batch } });
    const disordered = [entry("8", 2_000_000), entry("9"), entry("91"), entry("92"), entry("93"), entry("0")];
    await expect(changeBolt(file, { lease: { replace: [] }, key: { append: disordered } })).rejects.toThrow("order");

    using database = openBolt(file);
    const read = (name) => plain(database.root.bucket(name).entries());
    expect(read("key")).toEqual(plain([first, ...later].flat()));
    expect([read("lease"), read("other")]).toEqual([plain(later.at(-1)), ["kept="]]);
  });
  await fc.assert(property, { numRuns: 25 });
});

test.each([
  ["out of order", [entry("b"), entry("a")], /out of order/],
  ["twice", [entry("a"), entry("a")], /out of order/],
  ["that are buckets", [{ ...entry("a"), isBucket: true }], /bucket within a bucket/],
])("keys %s are refused", async (_, entries, problem) => {
  using folder = scratch();
  await expect(writeBolt(`${folder.path}/db`, 4096, new Map([["key", entries]]))).rejects.toThrow(problem);
});

test("frames survive being cut anywhere, and a stream that ends within one fails", async () => {
  const pieces = fc.array(fc.string({ maxLength: 30 }), { minLength: 1 });
  const property = fc.asyncProperty(pieces, fc.integer({ min: 1, max: 40 }), async (pieces, size) => {
    const bytes = Buffer.concat(pieces.map((piece) => frame(Buffer.from(piece))));
    async function* cut(whole) {
      for (let at = 0; at < whole.length; at += size) yield whole.subarray(at, at + size);
    }
    expect(await Array.fromAsync(framesOf(cut(bytes)), String)).toEqual(pieces);
    await expect(Array.fromAsync(framesOf(cut(bytes.subarray(0, -1))))).rejects.toThrow("ends within a frame");
  });
  await fc.assert(property);
});
