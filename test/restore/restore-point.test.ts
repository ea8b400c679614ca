import { expect, test } from "vitest";
import { newestFirst, segmentName, windowFolder } from "../../src/snapshots/formats/names.ts";
import { encodeSegment } from "../snapshots/encode-segment.ts";
import { readChain, revisionsOf } from "../../src/snapshots/replay/chain.ts";
import { resolveChain } from "../../src/snapshots/replay/restore-point.ts";
import { StorageError } from "../../src/stores/error.ts";

// An old timeline with a gap from 40 to 60, and a new one that a restore without a bump took back to 15.
const [early, late, renewed] = ["aaaaaaaaaaaa-10-0001", "aaaaaaaaaaaa-60-0002", "bbbbbbbbbbbb-15-0003"];
const timeOf = (window, revision) => 1000 * (revision + (window === renewed ? 100 : 0));

/** Revision N is written at second N, or 100 + N on the new timeline. */
function archive({ snapshots = [], live, interrupted } = {}) {
  const objects = new Map();
  function segment(window, first, last, unseenSince?) {
    const revisions = Array.from({ length: last - first + 1 }, (_, index) => first + index).map((revision) => {
      return { revision, time: timeOf(window, revision), changes: [{ type: "delete", key: Buffer.from(window) }] };
    });
    const name = segmentName({ first, last, firstTime: timeOf(window, first), lastTime: timeOf(window, last) });
    objects.set(
      windowFolder("db", window) + name,
      encodeSegment({ window, revisions, unseenSince, leases: new Map() }),
    );
  }
  for (const range of [
    [11, 20],
    [18, 25],
    [26, 32],
    [33, 36],
    [37, 40],
  ])
    segment(early, ...range);
  segment(late, 61, 70, interrupted);
  segment(renewed, 16, 18);
  const entries = [[early, 10], [early, 30], [late, 60], [renewed, 15], ...snapshots].map(([window, revision]) => {
    const time = timeOf(window ?? renewed, revision);
    return { key: `v${revision}`, revision, time, record: { window, asOf: time, clusterID: window?.[0] } };
  });
  const store = {
    async *list(prefix) {
      for (const key of [...objects.keys()].sort((a, b) => (a < b ? -1 : 1))) if (key.startsWith(prefix)) yield { key };
    },
    async *folders() {},
    async *get(key) {
      if (!objects.has(key)) throw new StorageError("ObjectNotFound", key);
      yield objects.get(key);
    },
  };
  const keyOf = (range) => [...objects.keys()].find((key) => key.includes(`_${range}_`));
  return { store, base: "db", entries: entries.sort(newestFirst), live: async () => live, objects, keyOf };
}

async function restored(from, restoreTarget) {
  const { snapshot, replay } = await resolveChain(from, restoreTarget);
  if (!replay) return `${snapshot.key} alone`;
  const changes = revisionsOf(readChain(from.store, replay), replay.from.revision, replay.to.revision);
  const revisions = await Array.fromAsync(changes, ({ revision }) => revision);
  expect(revisions.length).toBe(replay.to.revision - replay.from.revision);
  for (const { changes } of revisions) expect(String(changes[0].key)).toBe(replay.window);
  expect(replay.to.time).toBe(timeOf(replay.window, replay.to.revision));
  return `${snapshot.key} to ${replay.to.revision}`;
}

test.each([
  ["no target is the latest write of the newest timeline, however low its revision", {}, "v15 to 18"],
  ["a revision within a segment", { revision: 22 }, "v10 to 22"],
  ["the last revision of a segment", { revision: 25 }, "v10 to 25"],
  ["a revision takes the last snapshot before it", { revision: 35 }, "v30 to 35"],
  ["a snapshot's own revision", { revision: 30 }, "v30 to 30"],
  ["a revision that two timelines share is the newer one's", { revision: 17 }, "v15 to 17"],
  ["a time can select the older timeline", { time: 17_000 }, "v10 to 17"],
  ["a time between two writes", { time: 23_999 }, "v10 to 23"],
  ["a time between two segments", { time: 32_500 }, "v30 to 32"],
  ["a time just before a snapshot", { time: 29_999 }, "v10 to 29"],
  ["a time before the first change", { time: 60_500 }, "v60 to 60"],
])("%s", async (_, restoreTarget, expected) => expect(await restored(archive(), restoreTarget)).toBe(expected));

test("the latest is a snapshot, where the segments are behind it or the backup is no longer continuous", async () => {
  expect(await restored(archive({ snapshots: [[renewed, 50]] }), {})).toBe("v50 to 50");
  expect(await restored(archive({ snapshots: [[undefined, 50]] }), {})).toBe("v50 alone");
});

test("a snapshot that was taken without quorum is skipped if the segments go further", async () => {
  const after = (revision) => {
    const stored = archive();
    stored.entries.unshift({ key: "minority", revision, time: 200_000, record: { clusterID: "b" } });
    return restored(stored, {});
  };
  expect([await after(16), await after(19)]).toEqual(["v15 to 18", "minority alone"]);
});

test("the latest is refused if status knows of later segments than the store has", async () => {
  const knownWindows = [{ id: renewed, to: { revision: 25 } }];
  const refusal = { reason: "MissingSegment", nearest: { revision: 18 } };
  await expect(restored({ ...archive(), knownWindows }, {})).rejects.toMatchObject(refusal);
});

test.each([
  ["before the first snapshot", { revision: 3 }, 10],
  ["early in a gap", { revision: 45 }, 40],
  ["late in a gap", { time: 55_000 }, 60],
  ["after the last write", { revision: 500 }, 70],
  ["after the last write, with no cluster to vouch for the time", { time: 200_000 }, 18],
])("a target %s is refused with the nearest point", async (_, restoreTarget, nearest) => {
  const message = expect.stringContaining(`The nearest point that can be restored is revision ${nearest} (1970-`);
  await expect(restored(archive(), restoreTarget)).rejects.toMatchObject({
    reason: "OutsideWindow",
    permanent: true,
    message,
  });
  await restored(archive(), { revision: nearest });
});

test("a time after the last segment can be restored only if the same cluster has been idle since", async () => {
  const at = (live) =>
    restored(archive({ live: { clusterID: "b", revision: 18, time: 300_000, ...live } }), { time: 200_000 });
  expect(await at({})).toBe("v15 to 18");
  for (const live of [{ revision: 19 }, { clusterID: "c" }, { time: 199_000 }]) {
    await expect(at(live)).rejects.toMatchObject({ reason: "OutsideWindow" });
  }
});

test.each([
  ["missing", ({ objects, keyOf }) => objects.delete(keyOf("33-36")), "MissingSegment"],
  ["changed", ({ objects, keyOf }) => (objects.get(keyOf("33-36"))[90] ^= 1), "CorruptSegment"],
  ["another's", ({ objects, keyOf }) => objects.set(keyOf("33-36"), objects.get(keyOf("16-18"))), "CorruptSegment"],
])("a segment that is %s blocks only the revisions from it onwards", async (_, harm, reason) => {
  const damaged = archive();
  harm(damaged);
  for (const restoreTarget of [{ revision: 34 }, { revision: 40 }, { time: 35_000 }, { time: 38_000 }]) {
    await expect(restored(damaged, restoreTarget)).rejects.toMatchObject({
      reason,
      nearest: { revision: 32, time: 32_000 },
    });
  }
  expect(await restored(damaged, { revision: 32 })).toBe("v30 to 32");
  expect(await restored(damaged, { time: 32_000 })).toBe("v30 to 32");
  expect(await restored(damaged, { revision: 65 })).toBe("v60 to 65");
});

test("a time within an interruption is refused, and its revisions are not", async () => {
  const at = (restoreTarget) => restored(archive({ interrupted: 60_200 }), restoreTarget);
  await expect(at({ time: 60_500 })).rejects.toMatchObject({ reason: "OutsideWindow", nearest: { revision: 60 } });
  await expect(at({ time: 65_500 })).rejects.toThrow(/interrupted.*target.revision.*revision 65/);
  const wishes = [{ time: 60_100 }, { time: 65_000 }, { time: 70_000 }, { revision: 63 }];
  expect(await Promise.all(wishes.map(at))).toEqual(["v60 to 60", "v60 to 65", "v60 to 70", "v60 to 63"]);
});

test("a target needs a continuous backup", async () => {
  const plain = { ...archive(), entries: [{ key: "v5", revision: 5, time: 0 }] };
  await expect(restored(plain, { revision: 5 })).rejects.toThrow("the backup is not continuous");
});

test("a window that was written under a clock that was ahead serves its revisions, and no later time", async () => {
  const stored = archive();
  const future = 30 * 86_400_000;
  const revisions = [{ revision: 71, time: future, changes: [{ type: "delete", key: Buffer.from(late) }] }];
  const name = segmentName({ first: 71, last: 71, firstTime: future, lastTime: future });
  stored.objects.set(windowFolder("db", late) + name, encodeSegment({ window: late, revisions, leases: new Map() }));

  expect((await resolveChain(stored, { revision: 71 })).replay.to.revision).toBe(71);
  for (const time of [80_000, 500_000]) {
    await expect(resolveChain(stored, { time })).rejects.toMatchObject({ reason: "OutsideWindow" });
  }
});
