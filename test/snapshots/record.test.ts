import * as fc from "fast-check";
import { expect, test } from "vitest";
import { newWindowID, parseSegmentName, parseWindowID, segmentName } from "../../src/snapshots/formats/names.ts";
import { fromMetadata, toMetadata } from "../../src/snapshots/formats/record.ts";

const whole = fc.maxSafeNat();
const text = fc.string({ minLength: 1 });

test("a snapshot's record reads back from its metadata", async () => {
  const origin = {
    lineage: text,
    clusterID: text,
    etcdVersion: text,
    revision: whole,
    backupUID: text,
    startDate: text,
  };
  const placement = { window: whole.map(newWindowID), asOf: whole, log: fc.record({ term: whole, index: whole }) };
  await fc.assert(
    fc.property(fc.oneof(fc.record(origin), fc.record({ ...origin, ...placement })), (record) => {
      expect(fromMetadata(toMetadata(record))).toEqual(record);
    }),
  );
});

test("a window's ID gives back its start", async () => {
  await fc.assert(fc.property(whole, (start) => parseWindowID(newWindowID(start))?.start === start));
});

test("segments' names read back, and list newest first", async () => {
  const segment = fc
    .tuple(fc.integer({ min: 1 }), fc.nat({ max: 2 ** 31 - 1 }), whole, whole)
    .map(([first, more, firstTime, lastTime]) => ({ first, last: first + more, firstTime, lastTime }));
  await fc.assert(
    fc.property(fc.uniqueArray(segment, { selector: ({ last }) => last }), (segments) => {
      const listed = segments.map(segmentName).toSorted();
      expect(listed.map(parseSegmentName)).toEqual(segments.toSorted((a, b) => b.last - a.last));
    }),
  );
});
