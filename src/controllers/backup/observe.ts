/** Gathers a backup's spec, its stored history and the run in this process into one plain value. */
import type { BackupStatus } from "../../api/backup.ts";
import { shortened, timestamp } from "../../api/kind.ts";
import type { EtcdBackup } from "../shared/kinds.ts";
import { mayTakeOver } from "./access/path-owner.ts";
import { type ParsedConfig, parseConfig } from "./model/config.ts";
import type { StreamReport, Outcome, RunState } from "./model/progress.ts";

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
};

export function observe(
  backup: EtcdBackup,
  run: RunState | undefined,
  now: number,
  streamState?: StreamReport,
): Observation {
  const { uid, generation = 0, finalizers = [], deletionTimestamp } = backup.metadata;
  const outcome = run?.uid === uid ? run?.outcome : undefined;
  const stored = inherited(backup.status ?? {}, generation, now);
  return {
    ...parseConfig(backup.spec),
    now,
    generation,
    finalizers,
    outcome,
    streamState,
    deleting: Boolean(deletionTimestamp),
    takeOver: mayTakeOver(backup),
    history: run && outcome ? withOutcome(stored, outcome, run.generation, now) : stored,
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

function withOutcome(status: BackupStatus, { success, fault }: Outcome, generation: number, now: number): BackupStatus {
  if (success) {
    const { etcdVersion, etcdRevision, lastSuccessDate, lastBackup, inventory } = success;
    const stored = { etcdVersion, etcdRevision, lastSuccessDate, lastBackup };
    const { snapshots, snapshotCount, windows } = inventory ?? {};
    const continuous = windows ? { ...status.continuous, windows } : status.continuous;
    return { ...status, ...stored, snapshots, snapshotCount, continuous, attempt: undefined, failures: undefined };
  }
  const earlier = status.failures?.generation === generation ? status.failures.count : 0;
  return {
    ...status,
    failures: { ...fault, message: shortened(fault.message), count: earlier + 1, lastDate: timestamp(now), generation },
  };
}
