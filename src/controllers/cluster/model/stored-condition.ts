/** Reads a condition from the last status, with its reason typed so that comparisons with it are checked. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import { type Condition, conditionOf } from "../../../api/kind.ts";
import type { Reason } from "../../../api/reasons.ts";

export const storedCondition = (stored: ClusterStatus, type: string) =>
  conditionOf(stored, type) as (Condition & { reason?: Reason }) | undefined;
