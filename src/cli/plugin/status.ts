/** `kubectl etcd status`: shows each cluster's members, conditions and backups. */
import { Command } from "commander";
import { type Condition, conditionOf } from "../../api/kind.ts";
import { growthOf } from "../../resources/cluster/growth.ts";
import { isRunning } from "../../resources/cluster/pod-status.ts";
import { inBatches } from "../../snapshots/catalog/catalog.ts";
import { ago, bytes, type Cell, note, paint, plain, print, span, table } from "../output.ts";
import { backsUp, type Backup, findBackups, isCurrent, whyStopped } from "./shared/backups.ts";
import { type Cluster, findClusters, memberPods, unlessForbidden } from "./shared/clusters.ts";
import { fromEach } from "./shared/each-member.ts";
import { type MemberMetrics, readMemberMetrics } from "./shared/member-metrics.ts";
import { findOperators, howToManage } from "./shared/operators.ts";
import { describeNamespace, openSession, type Session } from "./shared/session.ts";
import { describeStandby } from "./shared/sites.ts";

export function membersOf({ status }: Cluster, memberMetrics: Map<string, MemberMetrics>) {
  const { roster = [], members, leader: lastLeader } = status;
  const leading = [...memberMetrics].filter(([, { leads }]) => leads).map(([name]) => name);
  const leader =
    leading.length === 1 ? leading[0] : memberMetrics.get(lastLeader ?? "")?.leads === false ? "" : lastLeader;
  const committed = Math.max(...[...memberMetrics.values()].map(({ committed = 0 }) => committed));
  return roster.map(({ name, role, id, node, version }) => {
    const { size, applied } = memberMetrics.get(name) ?? {};
    return {
      name,
      id,
      role: role === "voter" ? (name === leader ? "leader" : "follower") : role,
      ready: members?.ready?.includes(name) ?? false,
      node,
      version,
      sizeBytes: size,
      lag: applied === undefined ? undefined : Math.max(0, committed - applied),
    };
  });
}

async function measure(session: Session, cluster: Cluster) {
  const { spec } = cluster;
  const memberMetrics = new Map<string, MemberMetrics>();
  const pods = await unlessForbidden(memberPods(session, cluster));
  const { warnings } = await fromEach(pods?.filter(isRunning) ?? [], "no size or lag for", async (pod) => {
    if (spec) memberMetrics.set(pod.metadata.name, await readMemberMetrics(session, { ...cluster, spec }, pod));
  });
  return { memberMetrics, warnings: pods ? warnings : ["no sizes or lag: RBAC does not allow you to list pods"] };
}

/** The quota comes from the members, because the spec may have asked for one that they do not have yet. */
function spaceOf({ status }: Cluster, memberMetrics: Map<string, MemberMetrics>) {
  const all = [...memberMetrics.values()];
  const inUseBytes = Math.max(...all.flatMap(({ inUse }) => inUse ?? []));
  const quotaBytes = Math.min(...all.flatMap(({ quota = 0 }) => (quota > 0 ? quota : [])));
  if (!Number.isFinite(inUseBytes) || !Number.isFinite(quotaBytes)) return undefined;
  return { inUseBytes, quotaBytes, ...growthOf(status.sizeHistory, inUseBytes, quotaBytes, Date.now()) };
}

function spaceLine({ inUseBytes, quotaBytes, bytesPerHour, hoursLeft }: NonNullable<ReturnType<typeof spaceOf>>) {
  const use = `${bytes(inUseBytes)} of ${bytes(quotaBytes)} in use (${Math.floor((100 * inUseBytes) / quotaBytes)}%)`;
  const growth = `, growing by ${bytes(bytesPerHour)} an hour, full in about ${span((hoursLeft ?? 0) * 3_600_000)}`;
  return `Space: ${use}${bytesPerHour ? growth : ""}`;
}

function waitOf({ object, status }: Cluster): string | undefined {
  const progress = conditionOf(status, "Progressing");
  if (status.observedGeneration !== object.metadata.generation) return "an operator to reconcile the current spec";
  return progress?.reason === "Settled" || progress?.reason === "Standby"
    ? undefined
    : (progress?.message ?? progress?.reason);
}

function summaryOf(backup: Backup) {
  const { name, status } = backup;
  const unmet = ["Ready", "Streaming"].map((type) => conditionOf(status, type)).find((one) => one?.status === "False");
  return {
    name,
    date: status.lastSuccessDate,
    revision: status.etcdRevision,
    path: status.lastBackup?.path,
    sizeBytes: status.lastBackup?.size,
    nextRunDate: status.nextRunDate,
    problem: whyStopped(backup) ?? unmet?.message ?? unmet?.reason,
    continuous: status.continuous && {
      restorableTo: status.continuous.windows?.[0]?.to,
      current: isCurrent(backup),
      lagSeconds: status.continuous.lagSeconds,
    },
    rehearsal: status.verification?.last,
  };
}

async function reportOn(session: Session, cluster: Cluster, backups: Backup[] | undefined, cure: string | undefined) {
  const { name, namespace, spec, status } = cluster;
  const { memberMetrics, warnings } = await measure(session, cluster);
  const own = backups?.filter(backsUp(cluster)).map(summaryOf);
  const [lastBackup] = own?.filter(({ date }) => date).sort((a, b) => (b.date ?? "").localeCompare(a.date ?? "")) ?? [];
  if (cure) warnings.unshift(`no operator manages this cluster, so its status may be out of date: ${cure}`);
  if (!backups) warnings.push("no backups are shown: RBAC does not allow you to list etcdbackups");
  return {
    name,
    namespace,
    size: spec?.size,
    members: membersOf(cluster, memberMetrics),
    space: spaceOf(cluster, memberMetrics),
    conditions: status.conditions ?? [],
    site: status.site,
    lastBackup,
    /** Finished one-shot backups accumulate, so this lists only those that will run again or have a problem. */
    backups: own?.filter(({ nextRunDate, continuous, problem }) => nextRunDate ?? continuous ?? problem),
    waitingFor: waitOf(cluster),
    warnings,
  };
}

function conditionRow({ type, status, reason, message, lastTransitionTime }: Condition): Cell[] {
  const good = { Available: "True", Degraded: "False" }[type];
  const cell: Cell = good ? { text: status, colour: status === good ? "green" : "red" } : status;
  return [type, cell, lastTransitionTime && ago(lastTransitionTime), reason, message ?? ""];
}

function backupLine({ name, nextRunDate, problem, continuous, rehearsal }: ReturnType<typeof summaryOf>): string {
  const { restorableTo: to, current, lagSeconds } = continuous ?? {};
  const parts = [
    to && `restorable to ${current ? "now" : to.date}`,
    lagSeconds && `${lagSeconds}s behind`,
    nextRunDate && `next snapshot at ${nextRunDate}`,
    rehearsal && `rehearsal ${rehearsal.succeeded ? "passed" : "failed"} ${ago(rehearsal.startDate)}`,
    problem,
  ];
  return plain(`EtcdBackup ${name}: ${parts.filter(Boolean).join("; ") || "starting"}`);
}

function linesOf(report: Awaited<ReturnType<typeof reportOn>>): string[] {
  const { name, namespace, size, members, space, conditions, lastBackup: last, backups, waitingFor } = report;
  const rows = members.map(({ name, role, ready, node, version, sizeBytes, lag }): Cell[] => [
    name,
    role,
    ready ? { text: "yes", colour: "green" } : { text: "no", colour: "red" },
    node,
    version,
    bytes(sizeBytes),
    lag,
  ]);
  const stored = last?.date && `${ago(last.date)}, at revision ${last.revision}, ${last.path ?? `by ${last.name}`}`;
  return [
    paint("bold", `${namespace}/${name}: ${members.filter(({ ready }) => ready).length} of ${size ?? "?"} ready`),
    "",
    ...table(["MEMBER", "ROLE", "READY", "NODE", "VERSION", "SIZE", "LAG"], rows),
    "",
    ...table(["CONDITION", "STATUS", "SINCE", "REASON", "MESSAGE"], conditions.map(conditionRow)),
    "",
    ...(space ? [spaceLine(space)] : []),
    ...(report.site?.primary && !report.site.term ? [plain(describeStandby(report.site))] : []),
    plain(`Last backup: ${stored ?? (backups ? "none" : "unknown")}`),
    ...(backups ?? []).map(backupLine),
    `Waiting for: ${waitingFor ? paint("yellow", waitingFor.replace(/^waiting for /, "")) : "nothing"}`,
  ];
}

export const statusCommand = () =>
  new Command("status")
    .description("show members, conditions, the last backup and what the operator is waiting for")
    .argument("[cluster]", "default: all in the namespace")
    .action(async (name: string | undefined, _: object, command: Command) => {
      const session = await openSession(command);
      const clusters = await findClusters(session, name);
      const [backups, operators] = await Promise.all([unlessForbidden(findBackups(session)), findOperators(session)]);
      const items = await inBatches(clusters, (one) => reportOn(session, one, backups, howToManage(one, operators)));
      const lines = items.flatMap((report, index) => [...(index > 0 ? ["", ""] : []), ...linesOf(report)]);
      await print(session, name && !session.allNamespaces ? items[0] : { items }, lines);
      if (items.length === 0) note(`No EtcdCluster found in ${describeNamespace(session)}.`);
      for (const { name, warnings } of items) for (const warning of warnings) note(`Warning: ${name}: ${warning}`);
    });
