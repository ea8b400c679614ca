/** What `kubectl etcd usage` prints, as text and as data. */
import type { Growth } from "../../../snapshots/usage/growth.ts";
import type { ClusterUsage } from "../../backup-reader/cluster-usage.ts";
import { bytes, counted, grouped, paint, percent, table } from "../../output.ts";
import type { Advice } from "./advice.ts";
import { labelOf, withPlainName } from "./names.ts";

export interface Report {
  name: string;
  namespace: string;
  usage: ClusterUsage;
  growth?: Growth;
  advice: Advice[];
}

const barWidth = 20;

/** The first amount is drawn solid, and the second shaded. */
function bar(whole: number, solid: number, shaded = 0): string {
  const cells = (amount: number) => Math.round((barWidth * amount) / whole) || 0;
  const drawn = "█".repeat(cells(solid)) + "░".repeat(cells(solid + shaded) - cells(solid));
  return `${percent(solid + shaded, whole).padStart(4)} ${drawn}`;
}

function usageLines({ name, namespace, usage }: Report): string[] {
  const { revision, keys, leases, fileBytes, quotaBytes, liveBytes, historyBytes, freeBytes, groups } = usage;
  const ofQuota = quotaBytes ? `, ${percent(fileBytes, quotaBytes)} of the quota of ${bytes(quotaBytes)}` : "";
  const rows = groups.map((group) => [
    labelOf(group),
    grouped(group.keys),
    bytes(group.liveBytes),
    bytes(group.historyBytes),
    grouped(group.leases),
    bar(liveBytes + historyBytes, group.liveBytes, group.historyBytes),
  ]);
  return [
    paint(
      "bold",
      `${namespace}/${name}: ${counted(keys, "key")} and ${counted(leases, "lease")} at revision ${revision}`,
    ),
    `The file takes ${bytes(fileBytes)}${ofQuota}.`,
    `It holds ${bytes(liveBytes)} of live keys, ${bytes(historyBytes)} of history, ${bytes(freeBytes)} of free pages and ${bytes(fileBytes - liveBytes - historyBytes - freeBytes)} of overhead.`,
    ...(rows.length > 0
      ? ["", ...table(["PREFIX", "KEYS", "LIVE", "HISTORY", "LEASES", "SHARE (█ live, ░ history)"], rows)]
      : []),
  ];
}

const dateOf = ({ time }: { time: number }) => new Date(time).toISOString();
const signed = (count: number) => (count > 0 ? "+" : "") + grouped(count);

function growthLines({ from, to, writes, writtenBytes, groups, mostWritten }: Growth): string[] {
  if (!from || !to) return ["The backup holds no write since then."];
  const growing = groups.map((group) => [
    labelOf(group),
    signed(group.addedKeys),
    grouped(group.writes),
    bytes(group.writtenBytes),
    bar(writtenBytes, group.writtenBytes),
  ]);
  const hot = mostWritten.map((key) => [labelOf(key), grouped(key.writes), bytes(key.writtenBytes)]);
  return [
    paint("bold", `From ${dateOf(from)} to ${dateOf(to)}: ${bytes(writtenBytes)} in ${counted(writes, "write")}`),
    "",
    ...table(["PREFIX", "KEYS", "WRITES", "WRITTEN", "SHARE"], growing),
    "",
    ...(hot.length > 0 ? table(["MOST WRITTEN KEY", "WRITES", "WRITTEN"], hot) : ["No key was written twice."]),
  ];
}

const verbs = { delete: "Delete", compact: "Compact", defragment: "Defragment", grow: "Grow" };

function adviceLines(advice: Advice[]): string[] {
  if (advice.length === 0) return ["There is no need to delete, compact, defragment or grow."];
  return [paint("bold", "What would help"), ...advice.map(({ action, message }) => `  - ${verbs[action]}: ${message}`)];
}

export const linesOf = (report: Report): string[] => [
  ...usageLines(report),
  ...(report.growth ? ["", ...growthLines(report.growth)] : []),
  "",
  ...adviceLines(report.advice),
];

function growthData({ from, to, groups, mostWritten, ...totals }: Growth) {
  const [first, last] = [from, to].map((point) => point && { revision: point.revision, time: dateOf(point) });
  const [prefixes, keys] = [groups.map(withPlainName), mostWritten.map(withPlainName)];
  return { from: first, to: last, ...totals, prefixes, mostWritten: keys };
}

export function dataOf({ name, namespace, usage: { groups, ...totals }, growth, advice }: Report) {
  const prefixes = groups.map(withPlainName);
  return { name, namespace, ...totals, prefixes, growth: growth && growthData(growth), advice };
}
