/** The security contexts that the restricted Pod Security level asks for. */
import type { AssignedIDs } from "./assigned-ids.ts";

export const defaultIDs: AssignedIDs = { user: 1000, group: 1000 };

export const restrictedPod = ({ user, group }: AssignedIDs = defaultIDs) => ({
  runAsNonRoot: true,
  runAsUser: user,
  runAsGroup: group,
  fsGroup: group,
  // Some 3.4 releases refuse a data directory whose mode the kubelet has widened.
  fsGroupChangePolicy: "OnRootMismatch",
  seccompProfile: { type: "RuntimeDefault" },
});
