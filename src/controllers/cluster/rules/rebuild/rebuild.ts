/** The only procedure that replaces a cluster's data. Each phase is stored, so it resumes after an operator restart. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { open } from "./opening.ts";
import { nameSeeds } from "./seed-count.ts";
import { buildSeeds } from "./seeding.ts";
import { deleteSeeds, stop } from "./switchover.ts";

const phases = { Requested: nameSeeds, Seeding: buildSeeds, Stopping: stop, Opening: open, Abandoning: deleteSeeds };

export const rebuildStep = (state: ClusterState, rebuild: Rebuild): Decision => phases[rebuild.phase](state, rebuild);
