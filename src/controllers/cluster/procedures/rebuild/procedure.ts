/** The only procedure that replaces a cluster's data: for a restore, a bootstrap, or a recovery from lost quorum. */
import type { Condition } from "../../../../api/kind.ts";
import { outcomeOf } from "../../../../api/rebuild.ts";
import { condition, type Outage, type Procedure } from "../../model/procedure.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { awaitAuthentication } from "../../rules/auth/auth.ts";
import { deleteHelperPods, deleteOutdatedWitnesses } from "./node-checks.ts";
import { observeRebuild } from "./observe.ts";
import { dropTemporaryPeerURLs, electionEndsWithin, open, timeSinceOpening } from "./opening.ts";
import { abandon, bootstrapFailure } from "./phase.ts";
import { bootstrap, recover } from "./request.ts";
import { nameSeeds } from "./seed-count.ts";
import { abandonIfStale, buildSeeds } from "./seeding.ts";
import { removeRecoverAnnotation } from "./stop-proof.ts";
import { deleteStraySeeds, resumeRebuild } from "./stray-seeds.ts";
import { deleteSeeds, expireRetiredClaims, stop } from "./stopping.ts";

const phases = { Requested: nameSeeds, Seeding: buildSeeds, Stopping: stop, Opening: open, Abandoning: deleteSeeds };

function proceed(state: ClusterState): Decision | undefined {
  const { rebuild } = state.stored;
  return (
    rebuild && (abandonIfStale(state, rebuild) ?? awaitAuthentication(state) ?? phases[rebuild.phase](state, rebuild))
  );
}

function outage(state: ClusterState): Outage | undefined {
  const { cause, phase } = state.stored.rebuild ?? {};
  if (cause === "Restore" && (phase === "Stopping" || phase === "Opening")) {
    const message = "the members are stopped while the restored data takes their place";
    return { reason: "Restoring", message, certain: true };
  }
  if (cause === "Bootstrap" && phase === "Opening" && timeSinceOpening(state) < electionEndsWithin)
    return { reason: "Creating", message: "the restored members are about to serve", certain: true };
  const fault = bootstrapFailure(state);
  return fault && { reason: "Creating", message: "the cluster has not formed yet", certain: true, fault };
}

/** What a rebuild is doing, or what the last one did. */
function recovering({ stored: { rebuild, rebuilds: [last] = [] } }: ClusterState): Condition[] {
  if (rebuild) {
    return [
      condition("Recovering", true, {
        reason: rebuild.cause,
        message: `${rebuild.phase}: rebuilding from ${rebuild.source}`,
      }),
    ];
  }
  return last
    ? [condition("Recovering", false, { reason: last.failure ? "RebuildFailed" : "Rebuilt", message: outcomeOf(last) })]
    : [];
}

/**
 * It has no `resume`, on purpose. An EtcdCluster that comes back without its status may be an old copy, and must not
 * replace the data a second time. stopping.ts orders its writes so that one whole set of PVCs is always the cluster's,
 * and stray-seeds.ts goes on with a rebuild whose seeds are all that is left.
 */
export const rebuild: Procedure = {
  name: "Rebuild",
  title: "the restore or recovery",
  effect: "replaceData",
  observe: observeRebuild,
  progress: ({ stored }) => stored.rebuild && { phase: stored.rebuild.phase, subject: stored.rebuild.id },
  rules: {
    startMembers: [
      resumeRebuild,
      deleteStraySeeds,
      dropTemporaryPeerURLs,
      deleteOutdatedWitnesses,
      removeRecoverAnnotation,
    ],
    recoverQuorum: [recover],
    addMembers: [bootstrap],
    housekeeping: [deleteHelperPods, expireRetiredClaims],
  },
  steps: () => ({ replaceData: [proceed] }),
  refuse: ({ stored }, why) => stored.rebuild && abandon(stored.rebuild, why),
  outage,
  conditions: recovering,
};
