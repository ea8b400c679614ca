/** Computes an EtcdBackup's status from the observation. It does no I/O. */
import type { BackupStatus } from "../../api/backup.ts";
import type { WindowStatus } from "../../api/continuous.ts";
import { type Condition, datedConditions, shortened, timestamp } from "../../api/kind.ts";
import { explained, type Explanation, type Reason } from "../../api/reasons.ts";
import { isCutShort, pointInStatus, type StreamState } from "./model/reports.ts";
import { hasBackedUp, isFinished, isRefusedPath, type Observation } from "./observe.ts";
import { dueTime } from "./plan.ts";

const condition = (
  type: "Ready" | "Running" | "Pruned" | "Streaming" | "ClusterIncluded",
  holds: boolean,
  { reason, message }: { reason: Reason; message?: string },
): Condition => ({ type, status: holds ? "True" : "False", reason, ...(message !== undefined && { message }) });

export function statusOf(observation: Observation): BackupStatus {
  const { config, invalid, history, generation, run, site, now } = observation;
  const failures = config && isFinished(config, history) ? undefined : history.failures;
  const missing = history.missing === undefined ? undefined : explained("BackupMissing", history.missing);
  const fault = invalid ?? observation.path?.fault ?? (failures as Explanation | undefined) ?? missing;
  // A one-shot backup that the CoreOS operator completed still counts as succeeded, even if its spec is now invalid.
  const succeeded = config
    ? !fault && hasBackedUp(config, history)
    : Boolean(invalid.oneShot && history.succeeded && !history.lastBackup);
  const due = config && !run ? dueTime(config, observation) : undefined;
  const stream = streaming(observation);
  const conditions = [ready(observation, fault, succeeded, stream), running(observation)];
  if (config?.retention && !site?.isStandby)
    conditions.push(...ofLastSuccess(observation, "Pruned", "pruneFault", "WithinLimits"));
  if (config?.includeCluster && !site?.isStandby)
    conditions.push(...ofLastSuccess(observation, "ClusterIncluded", "copyFault", "Included"));
  if (stream) conditions.push(stream);
  return {
    ...history,
    succeeded: succeeded || (fault && false),
    Reason: succeeded ? undefined : fault && shortened(fault.message),
    failures,
    continuous: continuousStatus(observation),
    nextRunDate: due && Number.isFinite(due) ? timestamp(due) : undefined,
    observedGeneration: generation,
    conditions: datedConditions(
      history.conditions,
      conditions.map((each) => ({ ...each, observedGeneration: generation })),
      now,
    ),
  };
}

function ready(
  { config, history, site }: Observation,
  fault: Explanation | undefined,
  succeeded: boolean,
  stream?: Condition,
): Condition {
  const type = "Ready";
  if (config?.suspended && !isFinished(config, history)) {
    return condition(type, false, {
      reason: "Suspended",
      message: "No backups are taken while backupPolicy.suspend is true",
    });
  }
  if (fault) return condition(type, false, fault);
  if (site?.isStandby) {
    const message = `This site is a standby, and the primary has stored ${history.lastBackup?.path ?? "nothing yet"}`;
    return condition(type, succeeded, { reason: "Standby", message });
  }
  if (!succeeded)
    return condition(type, false, { reason: "Pending", message: "The first backup to this path has not finished" });
  if (stream?.status === "False") return { type, status: "False", reason: stream.reason, message: stream.message };
  return condition(type, true, {
    reason: "BackedUp",
    message: `Stored ${history.lastBackup?.path ?? "by an earlier operator"}`,
  });
}

function running({ run }: Observation): Condition {
  const type = "Running";
  if (!run) return condition(type, false, { reason: "Idle" });
  if (run.queued) return condition(type, false, { reason: "Queued", message: "Waiting for other backups to finish" });
  return condition(type, true, { reason: "BackingUp" });
}

/** A condition about work that follows a snapshot, and whose failure does not fail the run. */
function ofLastSuccess(
  { outcome, history }: Observation,
  type: "Pruned" | "ClusterIncluded",
  field: "pruneFault" | "copyFault",
  reason: Reason,
): Condition[] {
  if (!outcome?.success) return history.conditions?.filter((stored) => stored.type === type) ?? [];
  const fault = outcome.success[field];
  return [condition(type, !fault, fault ?? { reason })];
}

function continuousStatus({ config, history, streamState, site }: Observation): BackupStatus["continuous"] {
  if (!config) return history.continuous && { ...history.continuous, lagSeconds: undefined };
  if (!config.continuous) return undefined;
  const stored = hasBackedUp(config, history) ? history.continuous : undefined;
  const windows = (stored?.windows ?? []).map((window) =>
    isCutShort(window, stored?.lost) ? window : extended(window, streamState?.head),
  );
  const gaps = windows.flatMap(({ timeline, from }, index) => {
    const earlier = windows[index + 1];
    const missing = earlier?.timeline === timeline && earlier.to.revision < from.revision;
    return missing ? [{ timeline, from: earlier.to, to: from }] : [];
  });
  const lagSeconds =
    config.suspended || isRefusedPath(history) || history.missing || site?.isStandby
      ? undefined
      : streamState && streamState.phase !== "starting"
        ? streamState.lagSeconds
        : stored?.lagSeconds;
  return { windows, gaps, lost: stored?.lost, lagSeconds };
}

const extended = (window: WindowStatus, head: StreamState["head"]): WindowStatus =>
  head?.window === window.id && head.revision > window.to.revision ? { ...window, to: pointInStatus(head) } : window;

function streaming({ config, history, streamState, generation, site }: Observation): Condition | undefined {
  const type = "Streaming";
  const stored = history.conditions?.find((each) => each.type === type);
  if (!config) return stored && condition(type, false, { reason: "InvalidSpec" });
  if (!config.continuous || site?.isStandby) return undefined;
  if (config.suspended) return condition(type, false, { reason: "Suspended" });
  if (isRefusedPath(history)) return condition(type, false, { reason: "PathInUse" });
  if (history.missing) return condition(type, false, { reason: "BackupMissing", message: history.missing });
  if (streamState?.fault) return condition(type, false, streamState.fault);
  if (streamState?.phase === "streaming") return condition(type, true, { reason: "Following" });
  // An operator that has just become the leader keeps the stored condition until its own stream reports.
  if (stored?.observedGeneration === generation && stored.reason !== "BackupMissing") return stored;
  return condition(type, false, { reason: "Pending", message: "The stream of changes has not started" });
}
