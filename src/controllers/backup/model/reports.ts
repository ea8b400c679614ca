/** What a run and a continuous backup report to the controller. */
import type { BackupStatus } from "../../../api/backup.ts";
import type { Loss, WindowStatus } from "../../../api/continuous.ts";
import { explained, ExplainedError, type Explanation } from "../../../api/reasons.ts";
import { isDenial } from "../../../etcd/errors.ts";
import { messageOf } from "../../../framework/index.ts";
import type { Point } from "../../../snapshots/catalog/windows.ts";
import { StorageError } from "../../../stores/error.ts";

/** A continuous backup's request for a snapshot ahead of the schedule. */
export interface SnapshotRequest {
  /** The key of the last snapshot. The request expires once there is a later one. */
  after?: string;
  notBefore: number;
  /** A window that must not be continued, though it may look as if it could. */
  broken?: string;
}

export interface StreamState {
  phase: "starting" | "streaming" | "stalled";
  fault?: Explanation;
  snapshotRequest?: SnapshotRequest;
  head?: Point & { window: string };
}

export interface StreamReport extends StreamState {
  /** Rounded up, so that 0 means nothing is missing. */
  lagSeconds: number;
}

export type Inventory = Pick<BackupStatus, "snapshots" | "snapshotCount"> & { windows?: WindowStatus[]; lost?: Loss[] };

/** To the millisecond, so that a date from status is inside its window when it is given as a target. */
export const pointInStatus = ({ revision, time }: Point) => ({ revision, date: new Date(time).toISOString() });

export const pointIn = ({ revision, date }: WindowStatus["from"]): Point => ({ revision, time: Date.parse(date) });

/** What a check between two runs has found. */
export interface Finding {
  /** What the store holds now. */
  inventory?: Inventory;
  /** What has disappeared from the store. */
  problem?: string;
  /** Set if the latest data can no longer be restored. */
  missing?: string;
  /** Whether the Secrets that `includeCluster` stores differ from the last copy. */
  secretsChanged?: boolean;
  /** Why the store cannot be checked. */
  fault?: Explanation;
}

export type Attempt = NonNullable<BackupStatus["attempt"]>;

export interface Success extends Required<
  Pick<BackupStatus, "etcdVersion" | "etcdRevision" | "lastSuccessDate" | "lastBackup">
> {
  /** Set when the snapshot was stored, but older ones could not be deleted. */
  pruneFault?: Explanation;
  /** Set when the copy of the cluster is incomplete, or was not stored. */
  copyFault?: Explanation;
  /** Set when the snapshot's tie was not stored. */
  tieFault?: Explanation;
  /** Absent if the store could not be listed. */
  inventory?: Inventory;
}

/** What a standby site finds under its backup's path. */
export interface PathContents {
  inventory: Inventory;
  newest?: Pick<Success, "etcdVersion" | "etcdRevision" | "lastSuccessDate" | "lastBackup">;
}

export type PathReport = Partial<PathContents> & { fault?: Explanation };

export type Outcome = { success: Success; fault?: undefined } | { success?: undefined; fault: Explanation };

export interface RunState {
  uid?: string;
  generation: number;
  phase: "queued" | "running" | "ended";
  /** Absent if the run was stopped. */
  outcome?: Outcome;
}

/** Whether a missing segment ends this entry of `windows`. */
export const isCutShort = ({ id, to }: WindowStatus, lost: Loss[] = []) =>
  lost.some(({ window, from }) => window === id && from.revision >= to.revision);

/** Turns any error of a backup into a reason and a message for its status. */
export function faultOf(error: unknown): Explanation {
  const known = error instanceof ExplainedError || error instanceof StorageError;
  const [reason, message] = [known ? error.reason : ("Failed" as const), messageOf(error)];
  const isRefusedLogin = (reason === "EtcdUnreachable" || reason === "Failed") && isDenial(message);
  return isRefusedLogin
    ? explained("EtcdAccessDenied", `etcd refuses the backup's login: ${message}`)
    : { reason, message };
}
