import type { ImageDefaults } from "../api/pod-policy.ts";
import type { Pod } from "../runtime/kube/objects.ts";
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

/** Finds the operator's container by its command, because an injected sidecar may come first. */
export const operatorImageIn = (pod: Pod | undefined) =>
  pod?.spec?.containers.find(({ command = [], args = [] }) =>
    /etcd-(backup-|restore-)?operator/.test(command[0] ?? args[0] ?? ""),
  )?.image;
