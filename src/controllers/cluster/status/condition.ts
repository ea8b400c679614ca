import type { Condition } from "../../../api/kind.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { ClusterState } from "../model/state.ts";

export const condition = (
  type: string,
  status: boolean | undefined,
  { reason, message }: Partial<Explanation>,
): Condition => ({
  type,
  status: status === undefined ? "Unknown" : status ? "True" : "False",
  reason,
  message,
});

export const isFormed = ({ record }: ClusterState) => Boolean(record.clusterID ?? record.adopted);
