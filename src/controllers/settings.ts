import type { ImageDefaults } from "../api/pod-policy.ts";
import type { Management } from "./shared/managed.ts";
import type { StorageAccess } from "./shared/storage/access.ts";

/** The settings that every controller is started with. */
export interface ControllerSettings extends Management {
  workers: number;
  storage: Omit<StorageAccess, "client">;
  /** Seeds and rehearsals run it to receive their snapshot. */
  operatorImage?: string;
  images?: ImageDefaults;
}
