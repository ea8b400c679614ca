/** Decides when a backup is rehearsed, and computes `status.verification`. It does no I/O. */
import { backupSpec, type BackupSpec } from "../../api/backup.ts";
import { conditionOf, pastTime, type Parsed, parseSpec, timestamp } from "../../api/kind.ts";
import { defaultRehearsalTimeout, type RehearsalResult, type Verification } from "../../api/rehearsal.ts";
import { milliseconds } from "../../api/units.ts";
import { messageOf } from "../../framework/index.ts";
import type { EtcdBackup } from "../../resources/kinds.ts";
import { parseSchedule, type Schedule } from "../backup/model/schedule.ts";

export interface Policy {
  schedule: Schedule;
  /** In milliseconds. */
  timeout: number;
  image?: string;
  cluster?: string;
}

export interface Plan {
  verification?: Verification;
  start?: Policy;
  /** When to reconcile again. */
  until?: number;
}

const longestTimeout = milliseconds("24h");

const retryAtStandby = 300_000;

const isAtStandby = ({ status }: EtcdBackup) => conditionOf(status, "Ready")?.reason === "Standby";

/** A standby site is there to restore the backup, so it rehearses that without being asked. */
export const isRehearsed = (backup: EtcdBackup) => {
  const { verify, includeCluster } = (backup.spec ?? {}) as Partial<BackupSpec>;
  return Boolean(verify ?? (includeCluster && isAtStandby(backup)));
};

/** Returns undefined for a backup that is not rehearsed, and for an invalid spec, which the backup controller reports. */
function policyOf(backup: EtcdBackup): Parsed<Policy> | undefined {
  const spec = parseSpec(backupSpec, backup.spec);
  if (!spec.ok || !isRehearsed(backup)) return undefined;
  const { verify = { schedule: "@daily" }, backupPolicy, etcdCluster } = spec.value;
  const timeout = milliseconds(verify.timeout ?? defaultRehearsalTimeout);
  if (timeout < 1000 || timeout > longestTimeout) {
    return { ok: false, problem: "spec.verify.timeout: must be from 1s to 24h" };
  }
  try {
    const schedule = parseSchedule(
      { schedule: verify.schedule, timeZone: backupPolicy?.timeZone },
      "spec.verify.schedule",
    );
    return schedule && { ok: true, value: { schedule, timeout, image: verify.image, cluster: etcdCluster?.name } };
  } catch (error) {
    return { ok: false, problem: messageOf(error) };
  }
}

/** For a backup that has no rehearsal running. `ended` is the result of one that is not in its status yet. */
export function plan(backup: EtcdBackup, ended: RehearsalResult | undefined, now: number): Plan {
  const { generation = 0, deletionTimestamp } = backup.metadata;
  const { verification: stored, lastSuccessDate: backedUp } = backup.status ?? {};
  const last = ended ?? stored?.last;
  const past = { last, lastSuccessDate: last?.succeeded ? last.startDate : stored?.lastSuccessDate };
  const policy = policyOf(backup);
  if (!policy || deletionTimestamp) return { verification: last && past };
  if (!policy.ok) {
    const refusal = { succeeded: false, reason: policy.problem, startDate: timestamp(now), duration: "0s", generation };
    return { verification: { ...past, last: last?.generation === generation ? last : refusal } };
  }
  if (!backedUp) return { verification: last && past };

  // A failed rehearsal is repeated at once after an edit, which may have fixed the cause.
  const again = !last || !pastTime(last.startDate, now) || (!last.succeeded && last.generation !== generation);
  const started = Date.parse(last?.startDate ?? "");
  // A failure keeps a switchover from beginning.
  const retry = isAtStandby(backup) && !last?.succeeded ? started + retryAtStandby : Infinity;
  const due = again ? now : Math.min(policy.value.schedule(started), retry);
  const nextRunDate = Number.isFinite(due) ? timestamp(due) : undefined;
  if (due > now) return { verification: { ...past, nextRunDate }, until: due };
  // A rehearsal that is queued or restarted keeps its original due time.
  const overdue = !ended && Date.parse(stored?.nextRunDate ?? "") <= now ? stored?.nextRunDate : nextRunDate;
  return { verification: { ...past, nextRunDate: overdue, runningSince: timestamp(now) }, start: policy.value };
}
