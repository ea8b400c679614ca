/** Builds an EtcdBackup's conditions, so that each has a reason that the troubleshooting page explains. */
import type { Condition } from "../../../api/kind.ts";
import type { Reason } from "../../../api/reasons.ts";

export const condition = (
  type: "Ready" | "Running" | "Pruned" | "Streaming" | "ClusterIncluded",
  holds: boolean,
  { reason, message }: { reason: Reason; message?: string },
): Condition => ({ type, status: holds ? "True" : "False", reason, ...(message !== undefined && { message }) });
