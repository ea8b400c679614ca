/** The one path by which a cluster's data is replaced. Each phase is stored, so the operator may die in any. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { nameSeed, buildSeed } from "./seeding.ts";
import { deleteSeed, open, stop } from "./switchover.ts";

const phases = { Requested: nameSeed, Seeding: buildSeed, Stopping: stop, Opening: open, Abandoning: deleteSeed };

export const rebuildStep = (state: ClusterState, rebuild: Rebuild): Decision => phases[rebuild.phase](state, rebuild);
