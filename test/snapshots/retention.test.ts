import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parsePeriodicName, periodicName } from "../../src/snapshots/formats/names.ts";
import { expired, isExtra } from "../../src/snapshots/retention/retention.ts";

describe("periodic names", () => {
  test("are the CoreOS operator's", () => {
    const time = Date.parse("2019-03-01T09:05:07.900Z");
    expect(periodicName("etcd.backup", { revision: 42, time })).toBe("etcd.backup_v42_2019-03-01-09:05:07");
  });

  test("read back under any base", async () => {
    const bases = fc.oneof(fc.string(), fc.constantFrom("100%d", "a.*(b", "x_v1_2019-03-01-09:05:07"));
    await fc.assert(
      fc.property(bases, fc.maxSafeNat(), fc.nat(), (base, revision, seconds) => {
        const name = { revision, time: seconds * 1000 };
        expect(parsePeriodicName(base, periodicName(base, name))).toEqual(name);
      }),
    );
  });

  test.each([
    "etcd",
    "etcx_v1_2019-03-01-09:05:07",
    "etcd2_v1_2019-03-01-09:05:07",
    "etcd_v2_v1_2019-03-01-09:05:07",
    "etcd_v01_2019-03-01-09:05:07",
    "etcd_v1_2019-02-30-09:05:07",
    "etcd_v1_2019-03-01-09:05:07.keep",
    "etcd_v1_2019-03-01-09:05:07\n",
  ])("of etcd do not include %j", (name) => {
    expect(parsePeriodicName("etcd", name)).toBeUndefined();
  });
});

describe("retention", () => {
  const entry = (time, revision, record?) => ({
    key: `at ${time}`,
    time,
    revision,
    record: record && { revision, ...record },
  });
  const ours = { lineage: "a", clusterID: "a" };
  const doomed = (entries, retention, now = 100) =>
    expired(entries, entries.at(-1), retention, now).map(({ time }) => time);

  test("orders by time, though the revision gains a digit", () => {
    expect(doomed([entry(1, 8), entry(2, 9), entry(3, 10, ours)], { maxBackups: 2 })).toEqual([1]);
  });

  test("applies both limits", () => {
    const entries = [entry(10, 1), entry(70, 2), entry(80, 3), entry(90, 4, ours)];
    expect(doomed(entries, { maxAge: 30 })).toEqual([10]);
    expect(doomed(entries, { maxAge: 30, maxBackups: 2 })).toEqual([10, 70]);
    expect(doomed(entries, { maxAge: 1 })).toEqual([10, 70, 80]);
  });

  test("leaves another lineage alone, and does not count it", () => {
    const other = { lineage: "b", clusterID: "b" };
    expect(doomed([entry(1, 1, ours), entry(2, 1, other), entry(3, 2, ours)], { maxBackups: 2 })).toEqual([]);
  });

  test("goes on across a restore, even to an earlier revision", () => {
    expect(doomed([entry(1, 900, ours), entry(2, 5, { ...ours, clusterID: "new" })], { maxBackups: 1 })).toEqual([1]);
  });

  test("spares the data of an etcd that has started again empty under its old ID", () => {
    expect(doomed([entry(1, 900, ours), entry(2, 1, ours), entry(3, 1, ours)], { maxBackups: 1 })).toEqual([2]);
  });

  const extra = (time, window = `w${time}`) => entry(time, time, { ...ours, isExtra: true, window });

  test("deletes no scheduled snapshot for an extra one, under either limit", () => {
    const entries = [entry(10, 1, ours), entry(20, 2, ours), extra(97), extra(98), extra(99)];
    expect(doomed(entries, { maxBackups: 1, maxAge: 30 })).toEqual([]);
  });

  test("counts only scheduled snapshots, and deletes the extra ones before the oldest of them", () => {
    const entries = [entry(10, 1, ours), extra(11), entry(20, 20, ours), extra(21), extra(22), entry(30, 30, ours)];
    expect(doomed(entries, { maxBackups: 2 })).toEqual([10, 11]);
  });

  test("bounds a burst of extra snapshots, and keeps the long window before it", () => {
    let entries = [entry(1, 1, ours), extra(2), extra(30, "w2")];
    for (let time = 60; time < 100; time++) {
      entries.push(extra(time));
      const gone = doomed(entries, { maxBackups: 3 });
      entries = entries.filter((each) => !gone.includes(each.time));
    }
    const times = entries.map(({ time }) => time);
    expect(times).toHaveLength(6);
    expect([...times.slice(0, 2), times.at(-1)]).toEqual([1, 2, 99]);
  });

  test("takes a snapshot as extra until the schedule is due after the last scheduled one", () => {
    const hour = 3_600_000;
    const at = (now, entries, record = ours) => isExtra(entries, record, (time) => time + hour, now);
    const entries = [extra(1.5 * hour), entry(hour, 1, ours)];
    expect([0, 1.9 * hour, 2 * hour].map((now) => at(now, entries))).toEqual([false, true, false]);
    expect(at(1.9 * hour, entries, { lineage: "b" })).toBe(false);
    expect(at(1.9 * hour, [])).toBe(false);
  });

  test("keeps the latest, the newest, what is within the limits and what is not its own, and nothing else", async () => {
    const records = fc.constantFrom(undefined, ours, { lineage: "b", clusterID: "b" });
    const histories = fc.uniqueArray(fc.tuple(fc.nat(120), records), { minLength: 1, selector: ([time]) => time });
    const limits = fc.record({ maxBackups: fc.integer({ min: 1, max: 5 }), maxAge: fc.nat(100) }, { requiredKeys: [] });
    await fc.assert(
      fc.property(histories, limits, (history, retention) => {
        const entries = history.map(([time, record], index) =>
          entry(time, 1, index === history.length - 1 ? ours : record),
        );
        const gone = doomed(entries, retention);
        const own = entries.filter(({ record }) => record?.lineage !== "b");
        for (const candidate of entries) {
          const newer = own.filter(({ time }) => time > candidate.time).length;
          const within = newer < (retention.maxBackups ?? 999) && 100 - candidate.time <= (retention.maxAge ?? 999);
          const spared = within || newer === 0 || candidate === entries.at(-1) || !own.includes(candidate);
          expect(gone.includes(candidate.time)).toBe(!spared);
        }
      }),
    );
  });
});
