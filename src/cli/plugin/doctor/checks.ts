/** The checks of `kubectl etcd doctor`, in the order of its output. They do no I/O. */
import { conditionOf } from "../../../api/kind.ts";
import { cureOf, reasonGroups } from "../../../api/reasons.ts";
import { milliseconds } from "../../../api/units.ts";
import { knownFaultOf } from "../../../etcd/versions.ts";
import type { certificateDates } from "../../../resources/cluster/tls/read-secrets.ts";
import { bytes, counted, grouped, percent, span } from "../../output.ts";
import { type Backup, newestDataTime, whyStopped } from "../shared/backups.ts";
import type { Cluster } from "../shared/clusters.ts";
import { howToManage, type Operators } from "../shared/operators.ts";
import { describeStandby } from "../shared/sites.ts";
import { describeKeys, describeSender, largeResponse } from "../top/slow-requests.ts";
import { labelOf } from "../usage/names.ts";
import { isShortOfRoom, leaksLeases, type Load, logPeriod } from "./load.ts";

/** What the checks look at. A part that RBAC does not let the user read is undefined, and its check is skipped. */
export interface CheckInput extends Load {
  cluster: Cluster;
  operators: Operators;
  backups?: Backup[];
  certificates?: (ReturnType<typeof certificateDates>[number] & { renewed: boolean })[];
  /** Whether an admission policy enforces `deletionProtection` in its namespace. */
  deletionPolicyBound?: boolean;
  now: number;
}

interface Fault {
  /** Where it is not the name of the function that found it. */
  check?: string;
  problem: string;
  cure: string;
}

export type Finding = Fault & { check: string };

const isKnown = (reason: string) => Object.values(reasonGroups).some((group) => reason in group);

/**
 * Takes the cure from the table of reasons, and removes it from the message if that already has it. A known reason
 * without a cure is one that the operator resolves. An unknown or missing one was written by another release.
 */
function faultOf(reason: string | undefined, message: string): Fault {
  const cure =
    cureOf(reason) ??
    (reason && isKnown(reason)
      ? "wait for the operator, which is working on this; if it lasts, read the operator's log"
      : "fix the cause that the message names; the operator's log has the details");
  return { problem: message.replace(`; ${cure}`, ""), cure };
}

function unmanaged({ cluster, operators }: CheckInput): Fault | undefined {
  const seen = cluster.status.observedGeneration !== undefined;
  const cure =
    howToManage(cluster, operators) ??
    (seen
      ? undefined
      : "if this lasts, check that an operator runs for it; kubectl describe etcdcluster may say why none does");
  return cure ? { problem: seen ? "no operator manages it" : "no operator has reconciled it yet", cure } : undefined;
}

function degraded({ cluster: { name, problem, status } }: CheckInput): Fault | undefined {
  if (problem) return { problem: `its spec is invalid: ${problem}`, cure: `kubectl edit etcdcluster ${name}` };
  const { status: holds, reason, message } = conditionOf(status, "Degraded") ?? {};
  if (holds !== "True") return undefined;
  return faultOf(reason, `${reason}: ${message}`);
}

const workInProgress = ["Scaling", "Upgrading", "Importing", "Recovering", "ChangingTLS", "RotatingCA", "Waiting"];

/** Any other condition is true only during a problem, including one that a newer operator has added. */
const notWarnings = new Set(["Available", "Progressing", "Degraded", "Primary", "Promotable", ...workInProgress]);

/** A condition's check is named after it, except for these, whose names scripts already know. */
const checkNames = new Map([
  ["EnvironmentIgnored", "ignoredVariables"],
  ["FieldsIgnored", "ignoredFields"],
  ["GatewayUnavailable", "gateway"],
  ["AuthenticationUnencrypted", "passwordsInClear"],
]);

function warningConditions({ cluster: { status } }: CheckInput): Fault[] {
  const shown = conditionOf(status, "Degraded");
  return (status.conditions ?? [])
    .filter(({ type, status }) => status === "True" && !notWarnings.has(type))
    .filter(
      ({ reason, message }) => !(shown?.status === "True" && shown.reason === reason && shown.message === message),
    )
    .map(({ type, reason, message }) => ({
      check: checkNames.get(type) ?? type.replace(/^./, (first) => first.toLowerCase()),
      ...faultOf(reason, message ?? `${type}: ${reason}`),
    }));
}

function site({ cluster: { status } }: CheckInput): Fault[] {
  const [primary, promotable, progress] = ["Primary", "Promotable", "Progressing"].map((type) =>
    conditionOf(status, type),
  );
  const facts = status.site && !status.site.term ? `. ${describeStandby(status.site)}` : "";
  const shown = conditionOf(status, "Degraded")?.reason;
  const found = [
    primary?.reason === "PrimarySilent" ? primary : [],
    promotable?.status === "False" ? promotable : [],
    progress?.reason === "BothPrimary" ? progress : [],
  ].flat();
  return found
    .filter(({ reason }) => reason !== shown)
    .map(({ reason, message = "" }) => faultOf(reason, message))
    .map((fault) => ({ ...fault, problem: fault.problem + facts }));
}

function usage({ cluster, gauges = [], usage }: CheckInput): Fault | undefined {
  if (!isShortOfRoom(cluster, gauges)) return undefined;
  const [{ fileBytes = 0, quotaBytes } = {}] = usage
    ? [usage]
    : gauges.toSorted((a, b) => (b.fileBytes ?? 0) - (a.fileBytes ?? 0));
  const size = `its database takes ${bytes(fileBytes)}${quotaBytes ? `, ${percent(fileBytes, quotaBytes)} of the quota` : ""}`;
  const details = `kubectl etcd usage ${cluster.name} shows what takes the space`;
  // Without a snapshot there is nothing to add to a condition.
  if (!usage) return isShortOfRoom(cluster) ? undefined : { problem: size, cure: details };
  const parts = usage.groups
    .slice(0, 3)
    .map(
      (group) =>
        `${labelOf(group)} has ${bytes(group.liveBytes + group.historyBytes)} in ${counted(group.keys, "key")}`,
    );
  return {
    problem: [size, ...parts].join("; "),
    cure: usage.advice.map(({ message }) => message).join(" ") || details,
  };
}

function leakedLeases({ cluster: { name }, gauges = [], usage }: CheckInput): Fault | undefined {
  const { leasesGranted = 0, leasesEnded = 0 } = gauges.find(leaksLeases) ?? {};
  if (!leasesGranted) return undefined;
  const [group] = usage?.groups.toSorted((a, b) => b.leases - a.leases) ?? [];
  const facts = [
    `${grouped(leasesGranted - leasesEnded)} of the ${grouped(leasesGranted)} leases that were granted since a member started have not ended`,
    group?.leases && `the keys in ${labelOf(group)} have ${counted(group.leases, "lease")}`,
    usage?.leasesWithoutKeys && `leases with no key number ${grouped(usage.leasesWithoutKeys)}`,
  ];
  return {
    problem: facts.filter(Boolean).join("; "),
    cure: `have the client revoke its leases, share one, or ask for a shorter TTL; kubectl etcd usage ${name} shows their keys`,
  };
}

/** One large read is a client that starts. Only a habit is a problem. */
function largeReads({ cluster: { name }, slowRequests = [] }: CheckInput): Fault[] {
  const habits = slowRequests.filter(
    ({ count, largestResponseBytes = 0 }) => count >= 5 && largestResponseBytes >= largeResponse,
  );
  const isExplained = (key?: string) => habits.some((other) => other.address && other.key === key);
  return habits
    .filter(({ address, key }) => address ?? !isExplained(key))
    .map((entry) => ({
      problem: `${entry.address ? describeSender(entry) : "a client"} has read up to ${bytes(entry.largestResponseBytes)} at once from ${describeKeys(entry) ?? "etcd"}, in ${entry.count} slow requests within ${span(logPeriod)}`,
      cure: `have the client read in pages with a limit, or watch for changes instead of reading again; kubectl etcd top ${name} shows the load`,
    }));
}

function faultyRelease({ cluster: { status } }: CheckInput): Fault | undefined {
  const known = status.currentVersion && knownFaultOf(status.currentVersion);
  if (!known) return undefined;
  return {
    problem: `etcd ${status.currentVersion} ${known.fault}`,
    cure: `set spec.version to ${known.fixedIn} or later`,
  };
}

function noClaims({ cluster: { spec } }: CheckInput): Fault | undefined {
  if (!spec || spec.pod?.persistentVolumeClaimSpec) return undefined;
  return {
    problem: "its members have no PVCs, so the data lasts only as long as their Pods",
    cure: "set spec.pod.persistentVolumeClaimSpec; the operator moves the members one at a time",
  };
}

function evenSize({ cluster: { name, spec } }: CheckInput): Fault | undefined {
  if (!spec || spec.size % 2 === 1) return undefined;
  return {
    problem: `its size is even: ${spec.size} members survive no more failures than ${spec.size - 1}`,
    cure: `kubectl scale etcdcluster ${name} --replicas=${spec.size + 1}`,
  };
}

function sharedNode({ cluster: { spec, status } }: CheckInput): Fault[] {
  // The operator's own report says what it is doing about it.
  if (conditionOf(status, "Colocated")?.status === "True") return [];
  const voters = spec?.hibernated ? [] : (status.roster ?? []).filter(({ role }) => role === "voter");
  const shared = [...Map.groupBy(voters, ({ node }) => node)].filter(([node, { length }]) => node && length > 1);
  return shared.map(([node, members]) => {
    const fatal = members.length >= voters.length / 2;
    return {
      problem: `${members.map(({ name }) => name).join(", ")} are on one node, ${node}${fatal ? ", and losing that node would lose quorum" : ""}`,
      cure: `with a node for each member, run kubectl etcd replace ${members.at(-1)?.name}; a required podAntiAffinity in spec.pod.affinity keeps them apart`,
    };
  });
}

const day = milliseconds("1d");

/** A backup is recent if it is under a day old, or if its next scheduled run is no more than an hour late. */
function isRecent(backup: Backup, now: number): boolean {
  const newest = newestDataTime(backup, now);
  if (newest === undefined) return false;
  const next = backup.spec.backupPolicy?.suspend || isFailing(backup) ? undefined : backup.status.nextRunDate;
  return now < Math.max(newest + day, (Date.parse(next ?? "") || 0) + milliseconds("1h"));
}

const isFailing = ({ status }: Backup) => status.succeeded === false;

function noRecentBackup({ cluster: { name, spec }, backups, now }: CheckInput): Fault | undefined {
  if (!backups || spec?.hibernated || backups.some((backup) => isRecent(backup, now))) return undefined;
  const newest = Math.max(...backups.map((backup) => newestDataTime(backup, now) ?? 0), 0);
  const suspended = backups.find(({ spec }) => spec.backupPolicy?.suspend);
  const scheduleCure = suspended
    ? `unset backupPolicy.suspend on EtcdBackup ${suspended.name}`
    : "apply an EtcdBackup with backupPolicy.schedule";
  return {
    problem: newest ? `its newest backup is ${span(now - newest)} old` : "it has no backup",
    cure: `${backups.some(isFailing) ? "fix its failing EtcdBackup" : scheduleCure}; kubectl etcd backup ${name} takes one now`,
  };
}

function failingBackup({ backups = [], now }: CheckInput): Fault[] {
  return backups.flatMap((backup) => {
    const { name, spec, status } = backup;
    const stopped = whyStopped(backup, now);
    if (stopped) return { problem: `EtcdBackup ${name} has stopped`, cure: stopped };
    if (spec.backupPolicy?.suspend) return [];
    const subject = `EtcdBackup ${name}`;
    if (status.succeeded === false)
      return faultOf(conditionOf(status, "Ready")?.reason, `${subject} fails: ${status.Reason}`);
    const { status: streams, reason, message = reason } = conditionOf(status, "Streaming") ?? {};
    if (streams === "False") return faultOf(reason, `${subject} is not storing changes: ${message}`);
    const rehearsal = spec.verify && status.verification?.last;
    if (rehearsal?.succeeded !== false) return [];
    return faultOf("RehearsalFailed", `${subject} did not restore in its last rehearsal: ${rehearsal.reason}`);
  });
}

/** An automatic certificate is renewed when a third of its life is left, so it is a fault only if that was missed. */
function certificateExpiry({ certificates = [], now }: CheckInput): Fault[] {
  return certificates
    .filter(({ notBefore, notAfter, renewed }) => notAfter - now < (renewed ? (notAfter - notBefore) / 5 : 30 * day))
    .map(({ use, secret, notAfter, renewed }) => ({
      problem: `the ${use === "ca" ? "CA" : use} certificate in Secret ${secret} ${notAfter > now ? `expires in ${span(notAfter - now)}` : `expired ${span(now - notAfter)} ago`}`,
      cure: renewed
        ? "its renewal is overdue: check that its issuer runs, and that the cluster is not paused"
        : use === "ca"
          ? "add a new CA to each Secret, run kubectl etcd restart, and then issue the certificates from it"
          : "put a renewed certificate in that Secret; members pick it up without a restart",
    }));
}

function unprotected({ cluster: { spec }, deletionPolicyBound }: CheckInput): Fault | undefined {
  if (!spec?.deletionProtection || deletionPolicyBound !== false) return undefined;
  return {
    problem: "spec.deletionProtection is set, but no admission policy enforces it",
    cure: "set the chart's admissionPolicy.create, or apply deploy/manifests/shared.yaml",
  };
}

const checks = {
  unmanaged,
  degraded,
  noClaims,
  warningConditions,
  site,
  usage,
  leakedLeases,
  largeReads,
  faultyRelease,
  evenSize,
  sharedNode,
  noRecentBackup,
  failingBackup,
  certificateExpiry,
  unprotected,
};

export const findingsOf = (input: CheckInput): Finding[] =>
  Object.entries(checks).flatMap(([check, run]) => [run(input) ?? []].flat().map((fault) => ({ check, ...fault })));
