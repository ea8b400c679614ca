/** The one path by which a cluster's data is replaced. Each phase is stored, so the operator may die in any. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { Observation } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { nameSeed, sow } from "./seeding.ts";
import { clearAway, open, stop } from "./switchover.ts";

const phases = { Requested: nameSeed, Seeding: sow, Stopping: stop, Opening: open, Abandoning: clearAway };

export const rebuildStep = (observation: Observation, rebuild: Rebuild): Decision =>
  phases[rebuild.phase](observation, rebuild);
