/** Logs and records Events for what has just been written into a backup's status. */
import { explained, type Explanation } from "../../api/reasons.ts";
import type { Operator } from "../../framework/index.ts";
import type { EtcdBackup } from "../../resources/kinds.ts";
import { parseWindowID } from "../../snapshots/formats/names.ts";
import type { Success } from "./model/reports.ts";
import type { Observation } from "./observe.ts";

/** `backup` still has the status from before the write. */
export function report(operator: Operator, backup: EtcdBackup, observation: Observation): void {
  const { outcome, invalid, generation, history, streamState, finding } = observation;
  const {
    metadata: { namespace, name },
    status,
  } = backup;
  const log = operator.log.child({ backup: { namespace, name } });
  const emit = (type: "Normal" | "Warning", event?: Explanation, details: object = {}) => {
    if (!event) return;
    const { reason, message } = event;
    log[type === "Normal" ? "info" : "warn"]({ ...details, reason }, message);
    operator.record(backup, { type, reason, message });
  };
  if (outcome?.success) {
    const { lastBackup, etcdRevision, pruneFault, copyFault, tieFault } = outcome.success;
    const message = `Stored revision ${etcdRevision} as ${lastBackup.path}`;
    emit("Normal", { reason: "BackedUp", message }, lastBackup);
    const opening = newWindow(backup, outcome.success);
    emit(opening?.reason === "Gap" ? "Warning" : "Normal", opening);
    for (const fault of [pruneFault, copyFault, tieFault]) emit("Warning", fault);
  }
  emit("Warning", finding?.problem ? explained("BackupMissing", finding.problem) : finding?.fault);
  const newlyInvalid = status?.observedGeneration === generation ? undefined : invalid;
  emit("Warning", outcome?.fault ?? newlyInvalid);
  const reported = status?.conditions?.find(({ type }) => type === "Streaming")?.reason;
  // Every continuous backup begins by waiting for its first snapshot, which deserves no Warning.
  if (
    !history.missing &&
    streamState?.fault?.reason !== reported &&
    (!streamState?.snapshotRequest || streamState.snapshotRequest.broken)
  )
    emit("Warning", streamState?.fault);
}

function newWindow({ status }: EtcdBackup, { lastBackup: { window }, etcdRevision }: Success): Explanation | undefined {
  const [earlier] = status?.continuous?.windows ?? [];
  if (!window || !earlier || earlier.id === window) return undefined;
  const { timeline } = parseWindowID(window) ?? {};
  if (timeline !== earlier.timeline) {
    return { reason: "NewTimeline", message: `Timeline ${timeline} starts at revision ${etcdRevision}` };
  }
  if (etcdRevision <= earlier.to.revision) return undefined;
  return { reason: "Gap", message: `The changes leading up to revision ${etcdRevision} cannot be restored` };
}
