/** Reads a condition from the last status, to tell a lasting symptom from a brief one. No rule may depend on it. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import { type Condition, conditionOf } from "../../../api/kind.ts";
import type { Reason } from "../../../api/reasons.ts";

export const storedCondition = (stored: ClusterStatus, type: string) =>
  conditionOf(stored, type) as (Condition & { reason?: Reason }) | undefined;
