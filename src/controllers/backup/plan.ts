/** Decides the next step for an EtcdBackup. It does no I/O. */
import { pastTime } from "../../api/kind.ts";
import type { Reason } from "../../api/reasons.ts";
import type { BackupConfig } from "./model/config.ts";
import { hasBackedUp, isFinished, isRefusedPath, keyOfLast, type Observation } from "./observe.ts";

/** The CoreOS operator added this finalizer. Nothing needs it now, and it would block deletion for ever. */
export const oldFinalizer = "backup-operator-periodic";

export type Step =
  | { kind: "releaseFinalizer" }
  | { kind: "endTakeOver" }
  | { kind: "stopRun" }
  | { kind: "startRun"; config: BackupConfig }
  | { kind: "wait"; until: number }
  | { kind: "rest" };

export function plan(observation: Observation): Step {
  const { config, run, deleting, finalizers, takeOver, outcome, site, now } = observation;
  if (finalizers.includes(oldFinalizer)) return { kind: "releaseFinalizer" };
  if (run) return { kind: run.stale || deleting || site?.isStandby ? "stopRun" : "rest" };
  if (!config || deleting) return { kind: "rest" };
  // Left in place, the annotation would let it take the path back from whichever backup takes it over next.
  if (takeOver && outcome?.success) return { kind: "endTakeOver" };
  const due = dueTime(config, observation);
  if (due === undefined) return { kind: "rest" };
  return due <= now ? { kind: "startRun", config } : { kind: "wait", until: due };
}

const atOnce = 0;

/** After these failures, a one-shot backup waits for an edit, because a retry would capture a different moment. */
const permanentFailures = new Set<string>(["ObjectExists", "FailedEarlier"] satisfies Reason[]);

/**
 * Returns the time of the next run, or undefined if there will be none. It follows from the stored status, so that a
 * restart neither skips nor repeats a run.
 */
export function dueTime(
  config: BackupConfig,
  { history, generation, takeOver, now, streamState, finding, site }: Observation,
): number | undefined {
  const snapshotRequest = streamState?.snapshotRequest;
  const { schedule } = config;
  const { failures, lastSuccessDate } = history;
  if (config.suspended || isFinished(config, history) || site?.isStandby) return undefined;
  if (failures) {
    if (failures.generation !== generation || (takeOver && isRefusedPath(history))) return atOnce;
    if (!schedule && permanentFailures.has(failures.reason)) return undefined;
    const failed = pastTime(failures.lastDate, now);
    if (!failed) return atOnce;
    const counted = site?.isAwaited ? 1 : Math.min(failures.count, site?.isLeaving ? 5 : Infinity);
    return Math.min(failed + backOff(counted), schedule?.(failed) ?? Infinity);
  }
  const started = pastTime(lastSuccessDate, now);
  if (!schedule || !started || !hasBackedUp(config, history)) return atOnce;
  const { term, handover } = history.lastBackup ?? {};
  if ((site?.term && site.term !== term) || (site?.handover && site.handover !== handover)) return atOnce;
  if (history.missing || finding?.secretsChanged) return atOnce;
  return Math.min(
    schedule(started),
    snapshotRequest && snapshotRequest.after === keyOfLast(config, history) ? snapshotRequest.notBefore : Infinity,
  );
}

/** Even wrong credentials are retried, because a Secret can be corrected without an edit to the spec. */
const backOff = (failures: number) => Math.min(2 ** failures, 300) * 1000;
