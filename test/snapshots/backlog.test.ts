import { expect, test } from "vitest";
import { Backlog, catchUpLimit } from "../../src/snapshots/continuous/backlog.ts";
import { MiB } from "../../src/snapshots/memory/budget.ts";

const start = {
  process: "a@1",
  time: 0,
  revision: 1,
  puts: 0,
  deletes: 0,
  putBytes: 0,
  keys: 200_000,
  dbSize: 1000 * MiB,
};
const after = (revisions, more) => ({ ...start, time: 60_000, revision: 1 + revisions, puts: revisions, ...more });
const isAffordable = (now, baselines = [start]) =>
  new Backlog(baselines).costOfNewWatch(1, [now], now.revision) <= catchUpLimit;

test.each([
  ["a minute of small writes to a large database", after(60_000, { putBytes: 15e6 }), true],
  ["4,000 values of 100 KB, though compaction has kept the database's size", after(4000, { putBytes: 4e8 }), false],
  ["30 MB of puts that have grown the database by more", after(30, { putBytes: 3e7, dbSize: 1038 * MiB }), true],
  ["long keys deleted, and as many short ones put", after(9, { deletes: 1, dbSize: 1053 * MiB }), false],
  ["300,000 tiny puts in a few transactions", after(2400, { puts: 300_000, putBytes: 3e6 }), false],
  ["one deletion of 200,000 long keys", after(1, { puts: 0, keys: 0, dbSize: 1053 * MiB }), false],
  ["a few writes on etcd 3.3, which does not count their size", after(10, { putBytes: undefined }), true],
  ["many writes there", after(100, { putBytes: undefined }), false],
  ["many writes there, in the seconds that a handover takes", after(5000, { putBytes: undefined, time: 3000 }), true],
  ["a few writes after the member has restarted", after(10, { process: "a@2", puts: 0 }), true],
  ["small writes that the restarted member has all counted", after(5000, { process: "a@2", putBytes: 1e6 }), true],
  ["writes from before the restart, of unknown size", after(5000, { process: "a@2", puts: 0 }), false],
  ["writes that a lagging member has not counted", after(4000, { puts: 0, applied: 1 }), false],
])("catching up with %s is affordable: %#", (_, now, affordable) => {
  expect(isAffordable(now)).toBe(affordable);
});

test("catching up with a small database is affordable even without earlier readings", () => {
  expect(isAffordable(after(50_000, { puts: 0, dbSize: 4 * MiB }), [])).toBe(true);
});

test("an open watch costs nothing while it keeps up, and the size of its backlog once it stalls", () => {
  const backlog = new Backlog([start]);
  const readings = [1, 2, 3].map((second) => after(300 * second, { putBytes: 30e6 * second }));
  for (const reading of readings) backlog.addReading(reading);

  expect(backlog.costOfOpenWatch(850, readings[2])).toBe(0);
  expect(backlog.costOfOpenWatch(10, readings[2])).toBeGreaterThan(catchUpLimit);
});

test.for([0, undefined])(
  "a large deletion counts against an open watch only beyond its queue: putBytes %s",
  (putBytes) => {
    const first = { ...start, putBytes };
    const deleted = { putBytes, keys: 0, dbSize: 1053 * MiB };
    const costOf = (...readings) => new Backlog([first, ...readings]).costOfOpenWatch(1, readings.at(-1));

    expect(costOf(after(1, { ...deleted, puts: 0 }))).toBe(0);
    if (putBytes === 0) expect(costOf(after(900, deleted), after(1800, deleted))).toBeLessThan(catchUpLimit);
    expect(costOf(after(900, { putBytes }), after(1800, deleted))).toBeGreaterThan(catchUpLimit);
  },
);
