/** `kubectl etcd top`: shows what each member is busy with, from its metrics and its log. It sends etcd no request. */
import { Command, InvalidArgumentError, Option } from "commander";
import { bytesOf, duration, milliseconds } from "../../../api/units.ts";
import { minorOf } from "../../../etcd/versions.ts";
import type { Pod } from "../../../framework/index.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import { sleep } from "../../../runtime/time.ts";
import { grouped, note, print } from "../../output.ts";
import { findCluster, runningMembers, type ValidCluster } from "../shared/clusters.ts";
import { fromEach } from "../shared/each-member.ts";
import { scrapeMember } from "../shared/member-metrics.ts";
import { openSession, type Session } from "../shared/session.ts";
import { activityOf, type Reading } from "./activity.ts";
import { mostLines, slowRequestsOf, withSenders } from "./read-logs.ts";
import { dataOf, linesOf, type Member } from "./report.ts";

async function watchMember(session: Session, cluster: ValidCluster, pod: Pod, interval: number): Promise<Member> {
  async function read(): Promise<Reading> {
    const metrics = await scrapeMember(session, cluster, pod);
    return { time: performance.now(), metrics };
  }
  const before = await read();
  await sleep(interval);
  const peers = cluster.status.roster?.map(({ id }) => id) ?? [];
  const memoryLimitBytes = bytesOf(etcdSpecOf(pod)?.resources?.limits?.["memory"]) || undefined;
  return { name: pod.metadata.name, ...activityOf(before, await read(), peers), memoryLimitBytes };
}

async function top(named: string | undefined, flags: { interval: number; since: number }, command: Command) {
  const session = await openSession(command);
  const cluster = await findCluster(session, named);
  const { name, namespace, status, spec } = cluster;
  const pods = await runningMembers(session, cluster);
  const members = await fromEach(pods, "no metrics from", (pod) => watchMember(session, cluster, pod, flags.interval));
  const logs = await fromEach(pods, "no log from", (pod) => slowRequestsOf(session, pod, flags.since));
  const failures = [...members.warnings, ...logs.warnings];
  if (members.results.length + logs.results.length === 0) throw new Error(failures.join("; "));

  const requests = logs.results.flatMap(({ requests }) => requests);
  const isLogged = minorOf({ version: status.currentVersion }) >= 5 && spec.tuning?.logLevel !== "error";
  const isKnown = requests.length > 0 || (isLogged && logs.results.length > 0);
  const warnings = [
    ...failures,
    ...(isLogged ? [] : ["slow requests are shown only from etcd 3.5, and not with the log level error"]),
    ...(logs.results.some(({ isCutShort }) => isCutShort)
      ? [`only the last ${grouped(mostLines)} lines of a log were read`]
      : []),
  ];
  const report = {
    name,
    namespace,
    intervalSeconds: flags.interval / 1000,
    members: members.results,
    sinceSeconds: flags.since / 1000,
    slowRequests: isKnown ? await withSenders(session, namespace, requests) : undefined,
    warnings,
  };
  await print(session, dataOf(report), linesOf(report));
  for (const warning of warnings) note(`Warning: ${warning}`);
}

function period(text: string): number {
  if (duration.safeParse(text).success && milliseconds(text) >= 1000) return milliseconds(text);
  throw new InvalidArgumentError("Use a duration of at least a second, such as 30s or 2h.");
}

export const topCommand = () =>
  new Command("top")
    .description("show each member's requests, latency and memory, and who sends the slow requests")
    .argument("[cluster]", "default: the namespace's only one")
    .addOption(new Option("--interval <time>", "how long to measure").argParser(period).default(5000, "5s"))
    .addOption(
      new Option("--since <time>", "how far back to look for slow requests").argParser(period).default(600_000, "10m"),
    )
    .action(top);
