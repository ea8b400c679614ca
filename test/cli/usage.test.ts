import { expect, test } from "vitest";
import { adviceFor } from "../../src/cli/plugin/usage/advice.ts";
import { dataOf, linesOf } from "../../src/cli/plugin/usage/report.ts";

const MiB = 1024 ** 2;

const group = (name, figures = {}, covers = "prefix") => ({
  name: Buffer.from(name).toString("base64"),
  covers,
  keys: 10,
  liveBytes: 0,
  historyBytes: 0,
  leases: 0,
  ...figures,
});

/** A database with a quota of 1,000 MiB and no overhead. */
function database(groups, { freeBytes = 0, leasesWithoutKeys = 0 } = {}) {
  const fields = ["keys", "liveBytes", "historyBytes", "leases"];
  const [keys, liveBytes, historyBytes, leases] = fields.map((field) =>
    groups.reduce((sum, one) => sum + one[field], 0),
  );
  const sizes = { liveBytes, historyBytes, freeBytes, fileBytes: liveBytes + historyBytes + freeBytes };
  return {
    revision: 7,
    keys,
    ...sizes,
    leases: leases + leasesWithoutKeys,
    leasesWithoutKeys,
    groups,
    quotaBytes: 1000 * MiB,
  };
}

const one = (figures, rest = {}) => database([group("/a/", figures)], rest);
const even = Array.from({ length: 10 }, (_, index) => group(`/${index}/`, { liveBytes: 90 * MiB }));

test.for([
  ["a small database", one({ liveBytes: MiB, historyBytes: MiB }), []],
  ["an empty one", database([]), []],
  ["one large prefix", one({ liveBytes: 100 * MiB }), ["delete"]],
  ["one that fills the quota", one({ liveBytes: 990 * MiB }), ["delete", "grow"]],
  ["many small keys", one({ liveBytes: 3 * MiB, keys: 100_000 }), ["delete"]],
  ["leases with keys", one({ leases: 5000 }), ["delete"]],
  ["leases without", one({}, { leasesWithoutKeys: 5000 }), ["delete"]],
  ["history", one({ liveBytes: MiB, historyBytes: 990 * MiB }), ["compact"]],
  [
    "more free pages than history",
    one({ historyBytes: 300 * MiB }, { freeBytes: 600 * MiB }),
    ["defragment", "compact"],
  ],
  ["a full database with no single cause", database(even), ["grow"]],
])("what helps with %s", ([, usage, actions]) => {
  expect(adviceFor(usage, { name: "db", compacts: true }).map(({ action }) => action)).toEqual(actions);
});

test.for([
  [true, "compaction.retention"],
  [false, "compaction.enabled"],
])("where compaction is %s, the advice names %s", ([compacts, field]) => {
  expect(adviceFor(one({ historyBytes: 900 * MiB }), { name: "db", compacts })[0].message).toContain(field);
});

const reportOf = (usage, growth?) => ({
  name: "db",
  namespace: "ns",
  usage,
  growth,
  advice: adviceFor(usage, { name: "db", compacts: true }),
});

test("the bars show each prefix's share, with its history shaded", () => {
  const groups = [group("/a/", { liveBytes: 50, historyBytes: 25 }), group("", { liveBytes: 25 }, "rest")];
  expect(linesOf(reportOf(database(groups))).filter((line) => /\d% [█░]/.test(line))).toEqual([
    expect.stringMatching(/^\/a\/\* .* 75% █{10}░{5}$/),
    expect.stringMatching(/^\(other keys\) .* 25% █{5}$/),
  ]);
});

test.for(["a\x1b[2J", "a\x9b\u202e", "a\nb", Buffer.of(0xff, 0x1b)])("the key %j cannot control a terminal", (name) => {
  const figures = {
    liveBytes: 900 * MiB,
    historyBytes: 900 * MiB,
    leases: 5000,
    addedKeys: 1,
    writes: 2,
    writtenBytes: 3,
  };
  const groups = [group(name, figures)];
  const point = { revision: 2, time: 0 };
  const report = reportOf(database(groups), { from: point, to: point, ...figures, groups, mostWritten: groups });

  expect(linesOf(report).join("") + JSON.stringify(dataOf(report))).not.toMatch(/\p{C}/u);
  expect(dataOf(report).prefixes[0].prefixBase64).toBe(groups[0].name);
});
