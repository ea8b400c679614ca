/** What `kubectl etcd doctor` looks for: an ordered list of small checks. Pure. */
import { milliseconds } from "../../api/duration.ts";
import { conditionOf } from "../../api/kind.ts";
import { cureOf } from "../../api/reasons.ts";
import { parseSchedule } from "../../controllers/backup/model/schedule.ts";
import type { certificateDates } from "../../controllers/cluster/observe/tls.ts";
import { majorityOf } from "../../controllers/cluster/rules/common/quorum.ts";
import { type Backup, neglectOf, reachOf } from "./backups.ts";
import type { Cluster } from "./clusters.ts";
import { howToManage, type Operators } from "./operators.ts";
import { span } from "./output.ts";

/** A part that RBAC hides is left out, and so is the check that needs it. */
export interface Examination {
  cluster: Cluster;
  operators: Operators;
  backups?: Backup[];
  certificates?: (ReturnType<typeof certificateDates>[number] & { renewed: boolean })[];
  /** Whether an admission policy enforces `deletionProtection` in its namespace. */
  guarded?: boolean;
  now: number;
}

interface Fault {
  problem: string;
  cure: string;
}

export type Finding = Fault & { check: string };

/** The status may already end in the reason's cure, which is then not said twice. */
function faultOf(reason: string | undefined, message: string): Fault {
  const cure = cureOf(reason) ?? "the operator mends this by itself";
  return { problem: message.replace(`; ${cure}`, ""), cure };
}

function unmanaged({ cluster, operators }: Examination): Fault | undefined {
  const seen = cluster.status.observedGeneration !== undefined;
  const cure =
    howToManage(cluster, operators) ??
    (seen
      ? undefined
      : "if that lasts, see that an operator runs for it: kubectl describe etcdcluster may say why none does");
  return cure ? { problem: seen ? "no operator manages it" : "no operator has taken it up", cure } : undefined;
}

function degraded({ cluster: { name, problem, status } }: Examination): Fault | undefined {
  if (problem) return { problem: `its spec is invalid: ${problem}`, cure: `kubectl edit etcdcluster ${name}` };
  const { status: holds, reason, message } = conditionOf(status, "Degraded") ?? {};
  if (holds !== "True") return undefined;
  return faultOf(reason, `${reason}: ${message}`);
}

/** For a condition that is present only while it holds. */
const notice =
  (type: string) =>
  ({ cluster }: Examination): Fault | undefined => {
    const { reason, message } = conditionOf(cluster.status, type) ?? {};
    return message ? faultOf(reason, message) : undefined;
  };

function noClaims({ cluster: { spec } }: Examination): Fault | undefined {
  if (!spec || spec.pod?.persistentVolumeClaimSpec) return undefined;
  return {
    problem: "its members have no claims, so the data lasts only as long as their Pods",
    cure: "set spec.pod.persistentVolumeClaimSpec; the operator moves the members one at a time",
  };
}

function evenSize({ cluster: { name, spec } }: Examination): Fault | undefined {
  if (!spec || spec.size % 2 === 1) return undefined;
  return {
    problem: `its size is even: ${spec.size} members survive no more failures than ${spec.size - 1}`,
    cure: `kubectl scale etcdcluster ${name} --replicas=${spec.size + 1}`,
  };
}

function sharedNode({ cluster: { spec, status } }: Examination): Fault[] {
  const voters = spec?.hibernated ? [] : (status.roster ?? []).filter(({ role }) => role === "voter");
  const crowded = [...Map.groupBy(voters, ({ node }) => node)].filter(([node, { length }]) => node && length > 1);
  return crowded.map(([node, members]) => {
    const fatal = voters.length - members.length < majorityOf(voters.length);
    return {
      problem: `${members.map(({ name }) => name).join(", ")} are on one node, ${node}${fatal ? ", and quorum goes with it" : ""}`,
      cure: `with a node for each member, run kubectl etcd replace ${members.at(-1)?.name}; a required podAntiAffinity in spec.pod.affinity keeps them apart`,
    };
  });
}

const day = milliseconds("1d");

/** Within a day, or on a longer schedule that has not missed a run by more than an hour. */
function isRecent(backup: Backup, now: number): boolean {
  const reach = reachOf(backup, now);
  if (reach === undefined) return false;
  const { backupPolicy = {} } = backup.spec;
  const next = backupPolicy.suspend || isFailing(backup) ? undefined : parseSchedule(backupPolicy)?.(reach);
  return now < Math.max(reach + day, (next ?? 0) + milliseconds("1h"));
}

const isFailing = ({ status }: Backup) => status.succeeded === false;

function noRecentBackup({ cluster: { name, spec }, backups, now }: Examination): Fault | undefined {
  if (!backups || spec?.hibernated || backups.some((backup) => isRecent(backup, now))) return undefined;
  const newest = Math.max(...backups.map((backup) => reachOf(backup, now) ?? 0), 0);
  const held = backups.find(({ spec }) => spec.backupPolicy?.suspend);
  const standing = held
    ? `unset backupPolicy.suspend on EtcdBackup ${held.name}`
    : "apply an EtcdBackup with backupPolicy.schedule";
  return {
    problem: newest ? `its newest backup is ${span(now - newest)} old` : "it has no backup",
    cure: `${backups.some(isFailing) ? "mend its failing EtcdBackup" : standing}; kubectl etcd backup ${name} takes one now`,
  };
}

function failingBackup({ backups = [], now }: Examination): Fault[] {
  return backups.flatMap((backup) => {
    const { name, spec, status } = backup;
    const neglect = neglectOf(backup, now);
    if (neglect) return { problem: `EtcdBackup ${name} has stopped`, cure: neglect };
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

/** One that renews itself does so with a third of its life left, so only a missed renewal is a fault. */
function certificateExpiry({ certificates = [], now }: Examination): Fault[] {
  return certificates
    .filter(({ notBefore, notAfter, renewed }) => notAfter - now < (renewed ? (notAfter - notBefore) / 5 : 30 * day))
    .map(({ use, secret, notAfter, renewed }) => ({
      problem: `the ${use === "ca" ? "CA" : use} certificate in Secret ${secret} ${notAfter > now ? `expires in ${span(notAfter - now)}` : `expired ${span(now - notAfter)} ago`}`,
      cure: renewed
        ? "its renewal is overdue: see that its issuer runs, and that the cluster is not paused"
        : use === "ca"
          ? "add a new CA to each Secret, run kubectl etcd restart, and then issue the certificates from it"
          : "put a renewed certificate in that Secret; members pick it up without a restart",
    }));
}

function unprotected({ cluster: { spec }, guarded }: Examination): Fault | undefined {
  if (!spec?.deletionProtection || guarded !== false) return undefined;
  return {
    problem: "spec.deletionProtection is set, but no admission policy enforces it",
    cure: "set the chart's admissionPolicy.create, or apply deploy/manifests/shared.yaml",
  };
}

const checks = {
  unmanaged,
  degraded,
  noClaims,
  volumeTooSmall: notice("VolumeTooSmall"),
  v2Keys: notice("V2Keys"),
  evenSize,
  sharedNode,
  noRecentBackup,
  failingBackup,
  certificateExpiry,
  unprotected,
};

export const findingsOf = (examination: Examination): Finding[] =>
  Object.entries(checks).flatMap(([check, look]) =>
    [look(examination) ?? []].flat().map((fault) => ({ check, ...fault })),
  );
