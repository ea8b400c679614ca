import { datedConditions, shortened } from "../../api/kind.ts";
import type { RestoreStatus } from "../../api/restore.ts";
import type { Report } from "./plan.ts";

/** Computes an EtcdRestore's status. `reason` is set only on failure, as the CoreOS operator's clients expect. */
export function statusOf(stored: RestoreStatus | undefined, { phase, message }: Report, now: number): RestoreStatus {
  const failed = phase === "Failed" || phase === "Refused";
  const holds = { Succeeded: phase === "Succeeded", Failed: failed, Progressing: !failed && phase !== "Succeeded" };
  const conditions = Object.entries(holds).map(([type, status]) => ({
    type,
    status: status ? "True" : "False",
    reason: phase,
    ...(status && { message }),
  }));
  return {
    succeeded: holds.Succeeded,
    phase,
    ...(failed && { reason: shortened(message) }),
    conditions: datedConditions(stored?.conditions, conditions, now),
  };
}
