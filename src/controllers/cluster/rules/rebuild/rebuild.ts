/** The only procedure that replaces a cluster's data. Each phase is stored, so it resumes after an operator restart. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { nameSeed, buildSeed } from "./seeding.ts";
import { deleteSeed, open, stop } from "./switchover.ts";

const phases = { Requested: nameSeed, Seeding: buildSeed, Stopping: stop, Opening: open, Abandoning: deleteSeed };

export const rebuildStep = (state: ClusterState, rebuild: Rebuild): Decision => phases[rebuild.phase](state, rebuild);
