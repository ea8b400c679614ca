import type { ImageDefaults } from "../api/pod-policy.ts";
import type { ReadAssignedIDs } from "./shared/assigned-ids.ts";
import type { HelperSettings } from "./shared/helper-pod.ts";
import type { Management } from "./shared/managed.ts";
import type { StorageAccess } from "./shared/storage/access.ts";
import type { TenantLimits } from "./shared/tenant-limits.ts";

/** The settings that every controller is started with. */
export interface ControllerSettings extends Management, PodSettings {
  workers: number;
  storage: Omit<StorageAccess, "client">;
}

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
