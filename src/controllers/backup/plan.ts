/** Decides the next step for an EtcdBackup. It does no I/O. */
import { dueTime } from "./due.ts";
import type { BackupConfig } from "./model/config.ts";
import type { Observation } from "./observe.ts";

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
  const { config, run, deleting, finalizers, takeOver, outcome, now } = observation;
  if (finalizers.includes(oldFinalizer)) return { kind: "releaseFinalizer" };
  if (run) return { kind: run.stale || deleting ? "stopRun" : "rest" };
  if (!config || deleting) return { kind: "rest" };
  // Left in place, the annotation would let it take the path back from whichever backup takes it over next.
  if (takeOver && outcome?.success) return { kind: "endTakeOver" };
  const due = dueTime(config, observation);
  if (due === undefined) return { kind: "rest" };
  return due <= now ? { kind: "startRun", config } : { kind: "wait", until: due };
}
