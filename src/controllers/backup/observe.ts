/** Gathers a backup's spec, its stored history and the run in this process into one plain value. */
import type { BackupStatus } from "../../api/backup.ts";
import { shortened, timestamp } from "../../api/kind.ts";
import type { EtcdBackup } from "../../resources/kinds.ts";
import { belongsTo } from "../../snapshots/formats/names.ts";
import { formatPath } from "../../stores/path.ts";
import { mayTakeOver } from "./access/path-owner.ts";
import { type BackupConfig, parseConfig, type ParsedConfig } from "./model/config.ts";
import type { Finding, Inventory, StreamReport, Outcome, PathReport, RunState } from "./model/reports.ts";
import type { SiteRole } from "./model/site-role.ts";

export type Observation = ParsedConfig & {
  now: number;
  generation: number;
  deleting: boolean;
  /** Whether a person has allowed it to take its path over from another backup. */
  takeOver: boolean;
  finalizers: string[];
  /** The stored status, with the outcome of a run that has just ended. */
  history: BackupStatus;
  outcome?: Outcome;
  /** A run that has not ended. It is stale if it was started for an earlier generation or UID. */
  run?: { queued: boolean; stale: boolean };
  streamState?: StreamReport;
  /** What a check of the store has just found. `history` includes it. */
  finding?: Finding;
  site?: SiteRole;
  /** At a standby site, what the path holds. `history` includes it. */
  path?: PathReport;
};

export function observe(
  backup: EtcdBackup,
  run: RunState | undefined,
  now: number,
  streamState?: StreamReport,
  finding?: Finding,
  { site, path }: Pick<Observation, "site" | "path"> = {},
): Observation {
  const { uid, generation = 0, finalizers = [], deletionTimestamp } = backup.metadata;
  const outcome = run?.uid === uid ? run?.outcome : undefined;
  const parsed = parseConfig(backup.spec);
  let stored = inherited(backup.status ?? {}, generation, now);
  if (finding?.inventory) stored = { ...withInventory(stored, finding.inventory), missing: finding.missing };
  if (site?.isStandby) stored = asFollowed(stored, path);
  // What is missing from another path no longer matters.
  if (parsed.config && !hasBackedUp(parsed.config, stored)) stored = { ...stored, missing: undefined };
  return {
    ...parsed,
    finding,
    site,
    path,
    now,
    generation,
    finalizers,
    outcome,
    streamState,
    deleting: Boolean(deletionTimestamp),
    takeOver: mayTakeOver(backup),
    history: run && outcome && !site?.isStandby ? withOutcome(stored, outcome, run.generation, now) : stored,
    run:
      run && run.phase !== "ended"
        ? { queued: run.phase === "queued", stale: run.uid !== uid || run.generation !== generation }
        : undefined,
  };
}

/** Converts a failure that the CoreOS operator recorded, in `Reason` alone, to the current form. */
function inherited(status: BackupStatus, generation: number, now: number): BackupStatus {
  if (status.observedGeneration !== undefined || !status.Reason) return status;
  const failures = { count: 1, lastDate: timestamp(now), reason: "FailedEarlier", message: status.Reason, generation };
  return { ...status, failures };
}

function withInventory(
  status: BackupStatus,
  { snapshots, snapshotCount, windows, lost }: Inventory = {},
): BackupStatus {
  const continuous = windows ? { ...status.continuous, windows, lost } : status.continuous;
  return { ...status, snapshots, snapshotCount, continuous };
}

function asFollowed(status: BackupStatus, { inventory, newest }: PathReport = {}): BackupStatus {
  const ofRuns = { attempt: undefined, failures: undefined, missing: undefined };
  const none = { etcdVersion: undefined, etcdRevision: undefined, lastSuccessDate: undefined, lastBackup: undefined };
  return inventory ? { ...withInventory(status, inventory), ...ofRuns, ...(newest ?? none) } : { ...status, ...ofRuns };
}

function withOutcome(status: BackupStatus, { success, fault }: Outcome, generation: number, now: number): BackupStatus {
  if (success) {
    const { etcdVersion, etcdRevision, lastSuccessDate, lastBackup, inventory } = success;
    const stored = { etcdVersion, etcdRevision, lastSuccessDate, lastBackup };
    return {
      ...withInventory(status, inventory),
      ...stored,
      attempt: undefined,
      failures: undefined,
      missing: undefined,
    };
  }
  const earlier = status.failures?.generation === generation ? status.failures.count : 0;
  return {
    ...status,
    failures: { ...fault, message: shortened(fault.message), count: earlier + 1, lastDate: timestamp(now), generation },
  };
}

export const isRefusedPath = ({ failures }: BackupStatus) => failures?.reason === "PathInUse";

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
