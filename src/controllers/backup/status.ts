/** A backup's status, as a function of what was observed. */
import type { BackupStatus } from "../../api/backup.ts";
import { type Condition, datedConditions, shortened, timestamp } from "../../api/kind.ts";
import { continuousStatus, streaming } from "./continuous-status.ts";
import { dueTime, hasBackedUp, isFinished } from "./due.ts";
import type { Fault } from "./model/error.ts";
import type { Observation } from "./observe.ts";

export function statusOf(observation: Observation): BackupStatus {
  const { config, invalid, history, generation, run, now } = observation;
  const failures = config && isFinished(config, history) ? undefined : history.failures;
  const fault = invalid ?? (failures as Fault | undefined);
  // A one-shot backup that the CoreOS operator took stays taken, even if its spec could not run today.
  const succeeded = config
    ? !fault && hasBackedUp(config, history)
    : Boolean(invalid.oneShot && history.succeeded && !history.lastBackup);
  const due = config && !run ? dueTime(config, observation) : undefined;
  const stream = streaming(observation);
  const conditions = [ready(observation, fault, succeeded, stream), running(observation), ...pruned(observation)];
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
      conditions.map((condition) => ({ ...condition, observedGeneration: generation })),
      now,
    ),
  };
}

const unmet = (type: string, { reason, message }: Fault): Condition => ({ type, status: "False", reason, message });

function ready(
  { config, history }: Observation,
  fault: Fault | undefined,
  succeeded: boolean,
  stream?: Condition,
): Condition {
  const type = "Ready";
  if (config?.suspended && !isFinished(config, history)) {
    return unmet(type, { reason: "Suspended", message: "No backups are taken while backupPolicy.suspend is true" });
  }
  if (fault) return unmet(type, fault);
  if (!succeeded) return unmet(type, { reason: "Pending", message: "The first backup to this path has not finished" });
  if (stream?.status === "False") return { type, status: "False", reason: stream.reason, message: stream.message };
  return {
    type,
    status: "True",
    reason: "BackedUp",
    message: `Stored ${history.lastBackup?.path ?? "by an earlier operator"}`,
  };
}

function running({ run }: Observation): Condition {
  const type = "Running";
  if (!run) return { type, status: "False", reason: "Idle" };
  if (run.queued) return unmet(type, { reason: "Queued", message: "Waiting for other backups to finish" });
  return { type, status: "True", reason: "BackingUp" };
}

function pruned({ config, outcome, history }: Observation): Condition[] {
  const type = "Pruned";
  if (!config?.retention) return [];
  if (!outcome?.success) return history.conditions?.filter((condition) => condition.type === type) ?? [];
  const { pruneFault } = outcome.success;
  return [pruneFault ? unmet(type, pruneFault) : { type, status: "True", reason: "WithinLimits" }];
}
