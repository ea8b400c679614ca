import { setImmediate as turn } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HistoryLost } from "../../src/etcd/watch.ts";
import { Lag } from "../../src/snapshots/continuous/lag.ts";
import { segmentSize, SegmentWriter } from "../../src/snapshots/continuous/segment-writer.ts";
import { decodeSegment } from "../../src/snapshots/formats/segment.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";

const put = (value = Buffer.of(1), lease = 0n) => ({
  type: "put",
  key: Buffer.of(1),
  value,
  createRevision: 1,
  version: 1,
  lease,
});

function shipping(stream, { store = async () => {}, signal = new AbortController().signal, ...more } = {}) {
  const segments = [];
  const segmentWriter = new SegmentWriter({
    window: "w",
    after: { revision: 1, time: 0 },
    flushInterval: 1000,
    grantedTTL: async (id) => Number(id) * 10,
    watchLag: new Lag(Date.now()),
    readingsAt: () => [],
    memory: new MemoryBudget().shareOf("ns", signal),
    log: () => ({ term: 1, index: 1 }),
    store: (name, bytes) => store().then(() => void segments.push({ name, ...decodeSegment(bytes, "it") })),
    ...more,
  });
  return { segments, segmentWriter, ended: segmentWriter.writeAll(stream, signal).catch((error) => error) };
}

describe("the segment writer", () => {
  test("stores whole revisions with their leases however they arrive, and only those, when the stream breaks", async () => {
    const revision = fc.array(fc.record({ lease: fc.nat(3), cut: fc.boolean() }), { minLength: 1 });
    await fc.assert(
      fc.asyncProperty(fc.array(revision), async (history) => {
        const broke = new Error("broke");
        async function* stream() {
          for (const [index, puts] of history.entries()) {
            let changes = [];
            for (const { lease, cut } of puts) {
              changes.push(put(undefined, BigInt(lease)));
              if (cut) yield [{ revision: index + 2, changes: changes.splice(0), open: true }];
              await turn();
            }
            if (changes.length > 0) yield [{ revision: index + 2, changes }];
          }
          yield [{ revision: history.length + 2, changes: [put()], open: true }];
          throw broke;
        }
        const { segments, ended } = shipping(stream(), { flushInterval: 0, store: turn });
        expect(await ended).toBe(broke);
        const stored = segments.flatMap(({ revisions, leases }) =>
          [...revisions].map(({ revision, changes }) => [revision, changes.map(({ lease }) => leases.get(lease) ?? 0)]),
        );
        expect(stored).toEqual(history.map((puts, index) => [index + 2, puts.map(({ lease }) => lease * 10)]));
        for (const { name, first, last } of segments) expect(name).toMatchObject({ first, last });
      }),
    );
  });

  test("uploads within the interval of a write, and nothing while idle", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    async function* stream() {
      for (const revision of [2, 3, 4]) {
        yield [{ revision, changes: [put()] }];
        await new Promise((resolve) => setTimeout(resolve, 200));
      }
      await new Promise(() => {});
    }
    const { segments } = shipping(stream());
    await vi.advanceTimersByTimeAsync(1000);
    expect(segments.map(({ first, last }) => [first, last])).toEqual([[2, 4]]);
    await vi.advanceTimersByTimeAsync(3_600_000);
    expect(segments).toHaveLength(1);
  });

  test.each([100_000, 1])("stops reading values of %d bytes at two segments while the store hangs", async (size) => {
    const [stopper, change] = [new AbortController(), put(Buffer.alloc(size))];
    let revision = 1;
    async function* endless() {
      for (;;) yield [{ revision: ++revision, changes: [change] }];
    }
    const hang = () => new Promise((_, reject) => stopper.signal.addEventListener("abort", reject));
    const { segmentWriter, ended } = shipping(endless(), { store: hang, signal: stopper.signal });
    for (let turns = 0; turns < 20; turns++) await turn();
    expect(segmentWriter.full).toBe(true);
    expect(revision).toBeLessThan(2 * Math.min(segmentSize / size, 10_000) + 5);
    stopper.abort();
    await ended;
  });

  test("stores no revision that etcd sends again", async () => {
    const again = [2, 3, 2].map((revision) => [{ revision, changes: [put()] }]);
    const { segments, ended } = shipping(ReadableStream.from(again));
    expect((await ended).message).toBe("revision 2 came after 3");
    expect(segments.flatMap(({ revisions }) => [...revisions].map(({ revision }) => revision))).toEqual([2, 3]);
  });

  test("marks revisions as late until it has caught up", async () => {
    const watchLag = new Lag(0);
    watchLag.resume({ revision: 1, time: 1000 });
    watchLag.observed({ revision: 3, time: Date.now() + 60_000 });
    const large = [2, 3, 4].map((revision) => [{ revision, changes: [put(Buffer.alloc(segmentSize))] }]);
    const { segments, ended } = shipping(ReadableStream.from(large), { watchLag });
    await ended;
    expect(segments.map(({ unseenSince }) => unseenSince)).toEqual([1000, 1000, undefined]);
  });

  test("gives up on a revision that is past its limit", async () => {
    const change = put(Buffer.alloc(1024 * 1024));
    async function* endless() {
      for (;;) yield [{ revision: 2, changes: [change], open: true }];
    }
    expect(await shipping(endless()).ended).toBeInstanceOf(HistoryLost);
  });
});

describe("lag", () => {
  function resumed() {
    const lag = new Lag(0);
    lag.resume({ revision: 5, time: 10_000 });
    return lag;
  }

  test("is not zero before the cluster has answered", () => expect(new Lag(1000).seconds(3000)).toBe(2));

  test("is zero while the cluster says that it has no more, and grows once it is silent", () => {
    const lag = resumed();
    lag.observed({ revision: 5, time: 100_000 });
    expect([lag.seconds(101_000), lag.seconds(130_000)]).toEqual([0, 30]);
  });

  test("counts from the last time that the store is known to cover", () => {
    const lag = resumed();
    lag.observed({ revision: 8, time: 100_000 });
    expect(lag.seconds(101_000)).toBe(91);
    lag.observed({ revision: 12, time: 101_000 });
    lag.stored(10);
    expect(lag.seconds(102_000)).toBe(2);
    lag.stored(12);
    expect(lag.seconds(102_000)).toBe(0);
  });
});
