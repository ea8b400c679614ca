/** Tells the log and the Events what has just been written into a backup's status. */
import type { Operator } from "../../framework/index.ts";
import { parseWindowID } from "../../snapshots/formats/names.ts";
import type { EtcdBackup } from "../shared/kinds.ts";
import type { Fault } from "./model/error.ts";
import type { Success } from "./model/progress.ts";
import type { Observation } from "./observe.ts";

/** `backup` has the status from before. */
export function report(operator: Operator, backup: EtcdBackup, observation: Observation): void {
  const { outcome, invalid, generation, flow } = observation;
  const {
    metadata: { namespace, name },
    status,
  } = backup;
  const log = operator.log.child({ backup: { namespace, name } });
  const tell = (type: "Normal" | "Warning", news?: Fault, details: object = {}) => {
    if (!news) return;
    const { reason, message } = news;
    log[type === "Normal" ? "info" : "warn"]({ ...details, reason }, message);
    operator.record(backup, { type, reason, message });
  };
  if (outcome?.success) {
    const { lastBackup, etcdRevision } = outcome.success;
    const message = `Stored revision ${etcdRevision} as ${lastBackup.path}`;
    tell("Normal", { reason: "BackedUp", message }, lastBackup);
    const opening = newWindow(backup, outcome.success);
    tell(opening?.reason === "Gap" ? "Warning" : "Normal", opening);
  }
  const newlyInvalid = status?.observedGeneration === generation ? undefined : invalid;
  tell("Warning", outcome?.fault ?? outcome?.success.pruneFault ?? newlyInvalid);
  const told = status?.conditions?.find(({ type }) => type === "Streaming")?.reason;
  // Every continuous backup begins by waiting for a snapshot.
  if (flow?.fault?.reason !== told && (!flow?.snapshotRequest || flow.snapshotRequest.broken))
    tell("Warning", flow?.fault);
}

function newWindow({ status }: EtcdBackup, { lastBackup: { window }, etcdRevision }: Success): Fault | undefined {
  const [earlier] = status?.continuous?.windows ?? [];
  if (!window || !earlier || earlier.id === window) return undefined;
  const { timeline } = parseWindowID(window) ?? {};
  if (timeline !== earlier.timeline) {
    return { reason: "NewTimeline", message: `Timeline ${timeline} starts at revision ${etcdRevision}` };
  }
  if (etcdRevision <= earlier.to.revision) return undefined;
  return { reason: "Gap", message: `The changes leading up to revision ${etcdRevision} cannot be restored` };
}
