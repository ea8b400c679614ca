/** What every controller is started with. */
import type { ImageDefaults } from "../api/pod-policy.ts";
import { MemoryBudget } from "../snapshots/memory/budget.ts";
import type { Management } from "./shared/managed.ts";
import type { IdentityGrant } from "./shared/storage/cloud-identity.ts";

/** What the controllers are started with. */
export interface ControllerSettings extends Management {
  workers: number;
  identityGrants: IdentityGrant[];
  memory: MemoryBudget;
  /** Seeds and rehearsals run it to receive their snapshot. */
  operatorImage?: string;
  images?: ImageDefaults;
}
