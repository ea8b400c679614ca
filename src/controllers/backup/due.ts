/** When the next run is due. It follows from stored status alone, so a restart neither skips nor doubles one. */
import type { BackupStatus } from "../../api/backup.ts";
import { pastTime } from "../../api/clock.ts";
import { belongsTo } from "../../snapshots/formats/names.ts";
import { formatPath } from "../../stores/path.ts";
import type { BackupConfig } from "./model/config.ts";
import type { SnapshotRequest } from "./model/progress.ts";

export const atOnce = 0;

/** A one-shot backup that failed so waits for an edit, as any later snapshot would be of another moment. */
const final = new Set(["ObjectExists", "FailedEarlier"]);

interface Circumstances {
  history: BackupStatus;
  generation: number;
  takeOver: boolean;
  now: number;
  flow?: { snapshotRequest?: SnapshotRequest };
}

export const isRefusedPath = ({ failures }: BackupStatus) => failures?.reason === "PathInUse";

/** Undefined when none is. */
export function dueTime(
  config: BackupConfig,
  { history, generation, takeOver, now, flow }: Circumstances,
): number | undefined {
  const snapshotRequest = flow?.snapshotRequest;
  const { schedule } = config;
  const { failures, lastSuccessDate } = history;
  if (config.suspended || isFinished(config, history)) return undefined;
  if (failures) {
    if (failures.generation !== generation || (takeOver && isRefusedPath(history))) return atOnce;
    if (!schedule && final.has(failures.reason)) return undefined;
    const failed = pastTime(failures.lastDate, now);
    if (!failed) return atOnce;
    return Math.min(failed + backOff(failures.count), schedule?.(failed) ?? Infinity);
  }
  const started = pastTime(lastSuccessDate, now);
  if (!schedule || !started || !hasBackedUp(config, history)) return atOnce;
  return Math.min(
    schedule(started),
    snapshotRequest && snapshotRequest.after === keyOfLast(config, history) ? snapshotRequest.notBefore : Infinity,
  );
}

/** Even a wrong key is tried again, since a Secret is corrected with no edit of the spec. */
const backOff = (failures: number) => Math.min(2 ** failures, 300) * 1000;

/** Whether the spec's path has a backup. The CoreOS operator did not record the path, so its word is taken. */
export function hasBackedUp(
  { destination }: BackupConfig,
  { lastBackup, lastSuccessDate, succeeded }: BackupStatus,
): boolean {
  return lastBackup ? belongsTo(formatPath(destination), lastBackup.path) : Boolean(succeeded || lastSuccessDate);
}

/** Of the last snapshot, if that went to the spec's path. */
export const keyOfLast = (config: BackupConfig, history: BackupStatus) =>
  hasBackedUp(config, history) ? history.lastBackup?.path.slice(config.destination.bucket.length + 1) : undefined;

export const isFinished = (config: BackupConfig, history: BackupStatus) =>
  !config.schedule && hasBackedUp(config, history);
