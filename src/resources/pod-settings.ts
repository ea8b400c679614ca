import type { ImageDefaults } from "../api/pod-policy.ts";
import type { ReadAssignedIDs } from "./helper-pods/assigned-ids.ts";
import type { HelperSettings } from "./helper-pods/operator-command.ts";
import type { TenantLimits } from "./tenant-limits.ts";

/** What the Pods that the operator creates depend on, besides their spec. */
export interface PodSettings {
  /** Seeds and rehearsals run it to receive their snapshot. */
  operatorImage?: string;
  images?: ImageDefaults;
  tenantLimits?: TenantLimits;
  assignedIDs?: ReadAssignedIDs;
}

/** Undefined if the operator does not know its own image. */
export const helperSettingsOf = ({
  operatorImage: image,
  images,
  assignedIDs,
}: PodSettings): HelperSettings | undefined =>
  image ? { image, pullSecrets: images?.pullSecrets, assignedIDs } : undefined;
