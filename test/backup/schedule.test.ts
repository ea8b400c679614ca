import { expect, test } from "vitest";
import { duration, milliseconds } from "../../src/api/units.ts";
import { parseSchedule } from "../../src/controllers/backup/model/schedule.ts";

const next = (policy, after) => new Date(parseSchedule(policy)(Date.parse(after))).toISOString().slice(0, 16);

test.each([
  [{ backupIntervalInSecond: 120 }, "2027-01-01T10:03"],
  [{ schedule: "0 3 * * *" }, "2027-01-02T03:00"],
  [{ schedule: " 0  3\t* * *\n" }, "2027-01-02T03:00"],
  [{ schedule: "1 10 * * *" }, "2027-01-02T10:01"],
  [{ schedule: "0/5 * * * *" }, "2027-01-01T10:05"],
  [{ schedule: "0 2/6 ? * MON" }, "2027-01-04T02:00"],
  [{ schedule: "0 0 15 * 7" }, "2027-01-03T00:00"],
  [{ schedule: "0 0 29 2 *" }, "2028-02-29T00:00"],
  [{ schedule: "@daily" }, "2027-01-02T00:00"],
  [{ schedule: "@midnight" }, "2027-01-02T00:00"],
  [{ schedule: "@every 1h30m" }, "2027-01-01T11:31"],
  [{ schedule: "0 3 * * *", timeZone: "Asia/Kolkata" }, "2027-01-01T21:30"],
])("%j is next due at %s", (policy, due) => {
  expect(next(policy, "2027-01-01T10:01:00Z")).toBe(due);
});

test("a daily backup runs once on each day that the clocks change", () => {
  const policy = { schedule: "30 2 * * *", timeZone: "Europe/Paris" };
  expect(next(policy, "2027-03-27T01:30:00Z")).toBe("2027-03-28T01:00");
  const first = next(policy, "2027-10-30T00:30:00Z");
  expect(first).toMatch(/^2027-10-31T0[01]:30/);
  expect(next(policy, `${first}Z`)).toBe("2027-11-01T01:30");
});

test("an hourly backup never comes sooner than an hour, also while an hour repeats", () => {
  const schedule = parseSchedule({ schedule: "30 * * * *", timeZone: "Europe/Paris" });
  for (let hour = 0; hour < 4; hour++) {
    const time = Date.parse("2027-10-30T23:30:00Z") + hour * 3_600_000;
    expect(schedule(time) - time).toBeGreaterThanOrEqual(3_600_000);
  }
});

test.each([
  [{ schedule: "daily" }, "must have five fields"],
  [{ schedule: "2030-01-01T00:00:00" }, "must have five fields"],
  [{ schedule: "61 * * * *" }, "is not cron"],
  [{ schedule: "0 0 30 2 *" }, "a day that never comes"],
  [{ schedule: "@every 0s" }, "1s or more"],
  [{ schedule: "CRON_TZ=UTC 0 3 * * *" }, "move that to timeZone"],
  [{ schedule: "@daily", timeZone: "Paris" }, 'timeZone: "Paris" is not a zone'],
])("%j is refused with the cause", (policy, message) => {
  expect(() => parseSchedule(policy)).toThrow(message);
});

test.each([
  ["5m", 300_000],
  ["1h30m", 5_400_000],
  ["1.5s250ms", 1750],
  ["7d", 604_800_000],
])("the duration %s is %i ms", (text, length) => {
  expect(milliseconds(text)).toBe(length);
});

test.each(["", "5", "-5m", "5 m", "1w"])("%j is no duration", (text) => {
  expect(duration.safeParse(text).success).toBe(false);
});
