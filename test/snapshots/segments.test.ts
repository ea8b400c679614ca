import { zstdCompressSync } from "node:zlib";
import { generateIdentity } from "age-encryption";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { listPeriodic } from "../../src/snapshots/catalog/catalog.ts";
import { listSegments, newestSegment } from "../../src/snapshots/catalog/list-segments.ts";
import { chainKeys, readSegment } from "../../src/snapshots/catalog/read-segment.ts";
import { couldFollow } from "../../src/snapshots/continuous/continuity.ts";
import { parseSegmentName, periodicName, segmentName, windowFolder } from "../../src/snapshots/formats/names.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { decodeSegment } from "../../src/snapshots/formats/segment.ts";
import { encodeSegment } from "./encode-segment.ts";
import { prune } from "../../src/snapshots/retention/retention.ts";

const window = "0123456789ab-1-abcd";
const bytes = fc.uint8Array().map((array) => Buffer.from(array));
const lease = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
const numbers = { createRevision: fc.maxSafeNat(), version: fc.maxSafeNat() };
const change = fc.oneof(
  fc.record({ type: fc.constant("put"), key: bytes, value: bytes, lease, ...numbers }),
  fc.record({ type: fc.constant("delete"), key: bytes }),
);

describe("a segment", () => {
  const changes = [
    { type: "put", key: Buffer.from("k"), value: Buffer.from("v"), createRevision: 2, version: 3, lease: 9n },
    { type: "delete", key: Buffer.of(0) },
  ];
  const sample = encodeSegment({
    window,
    leases: new Map([[9n, 60]]),
    revisions: [{ revision: 7, time: 1000, changes }],
  });

  test("has the bytes that docs/formats.md specifies", () => {
    const heading = Buffer.from(`{"window":"${window}","first":7,"last":7,"leases":{"9":60}}`);
    const fields = `65746364736567 01 00000045 ${heading.toString("hex")}
      0000000000000007 00000000000003e8 00000002
      01 00000001 6b 00000001 76 0000000000000002 0000000000000003 0000000000000009
      02 00000001 00`;
    expect(sample.subarray(0, -32).toString("hex")).toBe(fields.replace(/\s/g, ""));
  });

  test("reads back", async () => {
    const histories = fc.array(fc.array(change, { minLength: 1 }), { minLength: 1 });
    await fc.assert(
      fc.property(histories, fc.nat(), fc.array(fc.tuple(lease, fc.nat())), (history, first, ttls) => {
        const revisions = history.map((made, index) => ({ revision: first + index, time: index, changes: made }));
        const segment = decodeSegment(encodeSegment({ window, revisions, leases: new Map(ttls) }), "it");
        expect([[...segment.revisions], segment.leases]).toEqual([revisions, new Map(ttls)]);
      }),
      { numRuns: 50 },
    );
  });

  test("is refused with any byte changed, and at any shorter length", () => {
    for (let at = 0; at < sample.length; at++) {
      const changed = Buffer.from(sample);
      changed[at] ^= 1;
      for (const damaged of [changed, sample.subarray(0, at)]) {
        expect(() => decodeSegment(damaged, "it")).toThrow("it is damaged");
      }
    }
  });

  test("is refused before it unpacks to more than a segment can hold", async () => {
    const frame = zstdCompressSync(Buffer.alloc(100 * 1024 * 1024));
    const read = readSegment({ get: () => ReadableStream.from([frame]) }, { key: "it" });
    await expect(read).rejects.toThrow("larger than any segment");
  });

  test("must be encrypted if its snapshot is", async () => {
    const keys = { origin: "here", all: [await generateIdentity()] };
    const after = async (snapshot) => {
      const store = { get: (key) => ReadableStream.from([key === "snapshot" ? Buffer.from(snapshot) : sample]) };
      return readSegment(store, { window, first: 7, last: 7 }, await chainKeys(store, "snapshot", keys));
    };
    expect((await after("a plain database")).last).toBe(7);
    await expect(after("age-encryption.org/v1")).rejects.toThrow("it is not encrypted");
  });

  test("is refused under the name of another window or range", async () => {
    const read = (name) =>
      readSegment({ get: () => ReadableStream.from([sample]) }, { window, first: 7, last: 7, ...name });
    expect((await read({})).last).toBe(7);
    for (const name of [{ window: "0123456789ab-1-abce" }, { first: 6 }, { last: 8 }]) {
      await expect(read(name)).rejects.toMatchObject({ reason: "CorruptSegment" });
    }
  });
});

/** Lists as both stores do, and counts what that costs. */
function storeOf(objects) {
  const sorted = Object.keys(objects).sort();
  const store = {
    requests: 0,
    async *list(prefix, pageSize = 1000) {
      store.requests++;
      for (const [index, key] of sorted.filter((name) => name.startsWith(prefix)).entries()) {
        if (index > 0 && index % pageSize === 0) store.requests++;
        yield { key, size: 1, modified: 0 };
      }
    },
    async *folders(prefix) {
      yield* new Set(sorted.filter((key) => key.startsWith(prefix)).map((key) => key.split("/")[1]));
    },
    stat: async (key) => ({ metadata: objects[key] }),
    remove: async (key) => delete objects[key],
  };
  return store;
}
const keyOf = (first, last, id = window) =>
  windowFolder("etcd", id) + segmentName({ first, last, firstTime: 1, lastTime: 2 });
const snapshotKey = (revision) => periodicName("etcd", { revision, time: 0 });
const placed = (id) => toMetadata({ lineage: "a", backupUID: "", window: id, asOf: 1, log: { term: 1, index: 1 } });
function rangesOf(lengths, start = 1) {
  let last = start;
  return lengths.map((length) => [last + 1, (last += length)]);
}
const segmentsOf = (ranges, id?) => Object.fromEntries(ranges.map(([first, last]) => [keyOf(first, last, id), {}]));
const lengths = fc.array(fc.oneof(fc.constantFrom(1, 999, 1000, 10_000), fc.integer({ min: 1, max: 10_000 })), {
  minLength: 1,
  size: "medium",
});

describe("listing", () => {
  test("finds exactly the segments of a range, in order", async () => {
    const starts = fc.constantFrom(1, 999_990, 999_990_000);
    await fc.assert(
      fc.asyncProperty(lengths, starts, fc.nat(100_000), fc.nat(200_000), async (sizes, start, skip, take) => {
        const [ranges, after, until] = [rangesOf(sizes, start), start + skip, start + skip + take + 1];
        const found = await Array.fromAsync(listSegments(storeOf(segmentsOf(ranges)), "etcd", window, after, until));
        const wanted = ranges.filter(([first, last]) => last > after && first <= until);
        expect(found.map(({ first, last }) => [first, last])).toEqual(wanted);
      }),
    );
  });

  test("costs a few requests among 50,000 segments", async () => {
    const store = storeOf({ ...segmentsOf(rangesOf(Array(50_000).fill(10))), [snapshotKey(1)]: {} });
    expect(await listPeriodic(store, "etcd")).toHaveLength(1);
    expect((await newestSegment(store, "etcd", window)).last).toBe(500_001);
    expect(await Array.fromAsync(listSegments(store, "etcd", window, 250_001, 252_001))).toHaveLength(200);
    expect(store.requests).toBeLessThan(20);
  });

  test.each(["", "9999999999999992_7-7_1-2.bak", "9999999999999991_7-7_1-2", "9999999999999992_8-7_1-2"])(
    "takes %j for no segment",
    (name) => expect(parseSegmentName(name)).toBeUndefined(),
  );
});

describe("removing orphans", () => {
  const writer = { owner: {}, uid: "", clusterID: "", siblings: [] };
  const removeOrphans = (store, base) => prune(store, base, writer, { record: {} }, {}, 0);
  test("keeps just what a snapshot leads to, and the segment to resume from", async () => {
    await fc.assert(
      fc.asyncProperty(lengths, fc.array(fc.integer({ min: 1, max: 200_000 })), async (sizes, revisions) => {
        const ranges = rangesOf(sizes);
        const snapshots = Object.fromEntries(revisions.map((revision) => [snapshotKey(revision), placed(window)]));
        const foreign = { [`${windowFolder("etcd", window)}notes`]: {}, "etcd_changes/mine/notes": {} };
        const objects = {
          ...segmentsOf(ranges),
          ...segmentsOf(ranges, "ba9876543210-1-0000"),
          ...snapshots,
          ...foreign,
        };
        await removeOrphans(storeOf(objects), "etcd");
        const oldest = Math.min(...revisions);
        const kept = ranges.filter(
          ([, last], index) => last >= oldest || (revisions.length && index === ranges.length - 1),
        );
        expect(objects).toEqual({ ...segmentsOf(kept), ...snapshots, ...foreign });
      }),
    );
  });

  test("spares the chain of a snapshot that has lost its metadata", async () => {
    const objects = { ...segmentsOf(rangesOf([5, 5])), [snapshotKey(1)]: {} };
    await removeOrphans(storeOf(objects), "etcd");
    expect(Object.keys(objects)).toHaveLength(3);
  });
});

test.each([
  [true, {}],
  [true, { revision: 150, log: { term: 4, index: 170 } }],
  [false, { clusterID: "b" }],
  [false, { revision: 99 }],
  [false, { log: { term: 2, index: 500 } }],
  [false, { log: { term: 3, index: 119 } }],
  [false, { revision: 1_000_000_100, log: { term: 3, index: 500 } }],
])("couldFollow is %s for the later position %j", (could, later) => {
  const earlier = { clusterID: "a", revision: 100, log: { term: 3, index: 120 } };
  expect(couldFollow(earlier, { ...earlier, ...later })).toBe(could);
});
