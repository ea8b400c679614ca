/** When the next run is due. It follows from stored status alone, so a restart neither skips nor doubles one. */
import type { BackupStatus } from "../../api/backup.ts";
import { pastTime } from "../../api/clock.ts";
import { belongsTo } from "../../snapshots/formats/names.ts";
import { formatPath } from "../../stores/path.ts";
import type { Job } from "./model/config.ts";
import type { Want } from "./model/progress.ts";

export const atOnce = 0;

/** A one-shot backup that failed so waits for an edit, as any later snapshot would be of another moment. */
const final = new Set(["ObjectExists", "FailedEarlier"]);

interface Circumstances {
  history: BackupStatus;
  generation: number;
  takeOver: boolean;
  now: number;
  flow?: { want?: Want };
}

export const isRefusedPath = ({ failures }: BackupStatus) => failures?.reason === "PathInUse";

/** Undefined when none is. */
export function dueTime(job: Job, { history, generation, takeOver, now, flow }: Circumstances): number | undefined {
  const want = flow?.want;
  const { schedule } = job;
  const { failures, lastSuccessDate } = history;
  if (job.suspended || isFinished(job, history)) return undefined;
  if (failures) {
    if (failures.generation !== generation || (takeOver && isRefusedPath(history))) return atOnce;
    if (!schedule && final.has(failures.reason)) return undefined;
    const failed = pastTime(failures.lastDate, now);
    if (!failed) return atOnce;
    return Math.min(failed + backOff(failures.count), schedule?.(failed) ?? Infinity);
  }
  const started = pastTime(lastSuccessDate, now);
  if (!schedule || !started || !hasBackedUp(job, history)) return atOnce;
  return Math.min(schedule(started), want && want.after === keyOfLast(job, history) ? want.notBefore : Infinity);
}

/** Even a wrong key is tried again, since a Secret is corrected with no edit of the spec. */
const backOff = (failures: number) => Math.min(2 ** failures, 300) * 1000;

/** Whether the spec's path has a backup. The CoreOS operator did not record the path, so its word is taken. */
export function hasBackedUp({ destination }: Job, { lastBackup, lastSuccessDate, succeeded }: BackupStatus): boolean {
  return lastBackup ? belongsTo(formatPath(destination), lastBackup.path) : Boolean(succeeded || lastSuccessDate);
}

/** Of the last snapshot, if that went to the spec's path. */
export const keyOfLast = (job: Job, history: BackupStatus) =>
  hasBackedUp(job, history) ? history.lastBackup?.path.slice(job.destination.bucket.length + 1) : undefined;

export const isFinished = (job: Job, history: BackupStatus) => !job.schedule && hasBackedUp(job, history);
