/** Computes when the next run is due from stored status alone, so that a restart neither skips nor repeats a run. */
import type { BackupStatus } from "../../api/backup.ts";
import { pastTime } from "../../api/kind.ts";
import type { Reason } from "../../api/reasons.ts";
import { belongsTo } from "../../snapshots/formats/names.ts";
import { formatPath } from "../../stores/path.ts";
import type { BackupConfig } from "./model/config.ts";
import type { Finding, SnapshotRequest } from "./model/progress.ts";

const atOnce = 0;

/** After these failures, a one-shot backup waits for an edit, because a retry would capture a different moment. */
const permanentFailures = new Set<string>(["ObjectExists", "FailedEarlier"] satisfies Reason[]);

interface DueInput {
  history: BackupStatus;
  generation: number;
  takeOver: boolean;
  now: number;
  streamState?: { snapshotRequest?: SnapshotRequest };
  finding?: Finding;
}

export const isRefusedPath = ({ failures }: BackupStatus) => failures?.reason === "PathInUse";

/** Returns the time of the next run, or undefined if there will be none. */
export function dueTime(
  config: BackupConfig,
  { history, generation, takeOver, now, streamState, finding }: DueInput,
): number | undefined {
  const snapshotRequest = streamState?.snapshotRequest;
  const { schedule } = config;
  const { failures, lastSuccessDate } = history;
  if (config.suspended || isFinished(config, history)) return undefined;
  if (failures) {
    if (failures.generation !== generation || (takeOver && isRefusedPath(history))) return atOnce;
    if (!schedule && permanentFailures.has(failures.reason)) return undefined;
    const failed = pastTime(failures.lastDate, now);
    if (!failed) return atOnce;
    return Math.min(failed + backOff(failures.count), schedule?.(failed) ?? Infinity);
  }
  const started = pastTime(lastSuccessDate, now);
  if (!schedule || !started || !hasBackedUp(config, history)) return atOnce;
  if (history.missing || finding?.secretsChanged) return atOnce;
  return Math.min(
    schedule(started),
    snapshotRequest && snapshotRequest.after === keyOfLast(config, history) ? snapshotRequest.notBefore : Infinity,
  );
}

/** Even wrong credentials are retried, because a Secret can be corrected without an edit to the spec. */
const backOff = (failures: number) => Math.min(2 ** failures, 300) * 1000;

/** Whether the spec's path has a backup. The CoreOS operator did not record the path, so any success of its counts. */
export function hasBackedUp(
  { destination }: BackupConfig,
  { lastBackup, lastSuccessDate, succeeded }: BackupStatus,
): boolean {
  return lastBackup ? belongsTo(formatPath(destination), lastBackup.path) : Boolean(succeeded || lastSuccessDate);
}

/** Returns the object key of the last snapshot, if that was stored under the spec's path. */
export const keyOfLast = (config: BackupConfig, history: BackupStatus) =>
  hasBackedUp(config, history) ? history.lastBackup?.path.slice(config.destination.bucket.length + 1) : undefined;

export const isFinished = (config: BackupConfig, history: BackupStatus) =>
  !config.schedule && hasBackedUp(config, history);
