/** What `kubectl etcd top` prints, as text and as data. */
import { printableField } from "../../backup-reader/print-keys.ts";
import { bytes, grouped, paint, percent, span, table } from "../../output.ts";
import type { Activity } from "./activity.ts";
import { describeKeys, describeSender, type SlowRequests } from "./slow-requests.ts";

export type Member = Activity & { name: string; memoryLimitBytes?: number };

export interface Report {
  name: string;
  namespace: string;
  intervalSeconds: number;
  members: Member[];
  /** How far back the logs were read. */
  sinceSeconds: number;
  /** Undefined if no log could be read. */
  slowRequests?: SlowRequests[];
  warnings: string[];
}

const columns = {
  RANGE: "Range",
  PUT: "Put",
  DELETE: "DeleteRange",
  TXN: "Txn",
  GRANT: "LeaseGrant",
  REVOKE: "LeaseRevoke",
  WATCH: "Watch",
};

const rounded = (number: number) => grouped(Number(number.toFixed(number < 10 ? 1 : 0)));

const time = (seconds: number | undefined) =>
  seconds === undefined ? undefined : seconds < 1 ? `${rounded(seconds * 1000)} ms` : `${rounded(seconds)} s`;

const nameOf = ({ name, isLeader }: Member) => (isLeader ? `${name} (leader)` : name);

function requestRow(member: Member) {
  const { requestsPerSecond: rates, sentBytesPerSecond, receivedBytesPerSecond } = member;
  const methods = Object.values(columns);
  const other = Object.entries(rates).reduce((sum, [method, rate]) => sum + (methods.includes(method) ? 0 : rate), 0);
  const counts = [...methods.map((method) => rates[method] ?? 0), other].map(rounded);
  return [nameOf(member), ...counts, bytes(sentBytesPerSecond), bytes(receivedBytesPerSecond)];
}

function healthRow(member: Member) {
  const { watchers, slowWatchers, memoryBytes, memoryLimitBytes, cpuCores } = member;
  return [
    nameOf(member),
    ...[member.latencySeconds, member.walSyncSeconds, member.commitSeconds, member.peerSeconds].map(time),
    watchers && grouped(watchers) + (slowWatchers ? ` (${grouped(slowWatchers)} behind)` : ""),
    memoryBytes && bytes(memoryBytes) + (memoryLimitBytes ? ` of ${bytes(memoryLimitBytes)}` : ""),
    cpuCores === undefined ? undefined : percent(cpuCores, 1),
  ];
}

function slowLines({ slowRequests, sinceSeconds }: Report): string[] {
  if (!slowRequests) return [];
  const period = `in the last ${span(sinceSeconds * 1000)}`;
  if (slowRequests.length === 0) return ["", `No member has logged a slow request ${period}.`];
  const rows = slowRequests.map((entry) => [
    describeSender(entry),
    entry.kind,
    describeKeys(entry),
    grouped(entry.count),
    time(entry.slowestSeconds),
    bytes(entry.largestResponseBytes),
  ]);
  const heads = ["SENT BY", "KIND", "KEYS", "COUNT", "SLOWEST", "LARGEST RESPONSE"];
  return ["", paint("bold", `Slow requests ${period}`), ...table(heads, rows)];
}

export function linesOf(report: Report): string[] {
  const { name, namespace, intervalSeconds, members } = report;
  const timesOnlyApplies = members.some(({ latencyOf }) => latencyOf !== "requests");
  const latency = timesOnlyApplies ? "APPLY" : "LATENCY";
  return [
    paint("bold", `${namespace}/${name}: requests and bytes a second, over ${intervalSeconds}s`),
    ...table(["MEMBER", ...Object.keys(columns), "OTHER", "SENT", "RECEIVED"], members.map(requestRow)),
    "",
    paint("bold", "Times at the 99th percentile, and load"),
    ...table(["MEMBER", latency, "WAL SYNC", "COMMIT", "PEER", "WATCHERS", "MEMORY", "CPU"], members.map(healthRow)),
    ...(timesOnlyApplies
      ? ["To see the latency of whole requests, set ETCD_METRICS=extensive in spec.pod.etcdEnv."]
      : []),
    ...slowLines(report),
  ];
}

export const dataOf = (report: Report) => ({
  ...report,
  slowRequests: report.slowRequests?.map(({ key, lastTime, ...entry }) => ({
    ...entry,
    ...(key !== undefined && printableField("key", key)),
    lastTime: new Date(lastTime).toISOString(),
  })),
});
