/**
 * Recovers from the cluster's own members when the source is gone. The operator can have no proof that the source's
 * members have stopped, so this always takes a person's `recover` annotation.
 */
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, type Wait } from "../../model/steps.ts";
import { provedUnreadable, recover } from "../rebuild/request.ts";
import { confirmRecoveryCommand, isRecoveryConfirmed } from "../rebuild/stop-proof.ts";
import { deleteGateway } from "./join.ts";
import { endImport } from "./record.ts";

const reason = "Recovering";

/** A learner has no vote, but it has the data. */
export const membersWithData = ({ members }: ClusterState) =>
  members.filter(({ role, pod, claim }) => role !== "joiner" && (claim ?? (pod && !pod.ending)));

/** A source that refuses the operator's password is there. */
const mayBeLost = ({ quorum, source, accessProblem }: ClusterState) =>
  !quorum && source?.problem?.reason !== "AccessDenied" && !accessProblem;

export const awaitImportField = blocked(
  "SourceUnsuitable",
  "spec.import was removed before the import had finished; put it back",
  1000,
);

export function reportLostSource(state: ClusterState): Wait | undefined {
  const { spec, source, quorum } = state;
  if (!spec.import) return quorum && state.stored.import?.removed ? undefined : awaitImportField;
  const holders = membersWithData(state);
  if (!mayBeLost(state)) return undefined;
  const problem = source?.problem ?? { reason: "SourceUnhealthy" as const, message: "the source has no quorum" };
  const way =
    holders.length > 0 ? `rebuild from the data of ${namesOf(holders)}` : "end the import, to restore a backup";
  const cure = `if the source is gone for good, ${way}: ${confirmRecoveryCommand(state)}`;
  return blocked(problem.reason, `${problem.message}; ${cure}`, 1000);
}

export function recoverWithoutSource(state: ClusterState): Decision | undefined {
  if (!mayBeLost(state) || !isRecoveryConfirmed(state)) return undefined;
  if (state.answeringSource) {
    const message = `the old member at ${state.answeringSource} still runs, and may have newer data; save a snapshot of it and stop it, and the recovery goes on`;
    return blocked("SourceUnhealthy", message, 1000);
  }
  const voters = membersWithData(state);
  if (voters.length > 0 && !provedUnreadable(state)) return recover({ ...state, voters });
  return (
    deleteGateway(state) ?? endImport(state, { reason, message: "end the import, so that a backup can be restored" })
  );
}

/** The import lasts until the new data is in place, so that it goes on if the source returns or the rebuild fails. */
export function endOnceRebuilt(state: ClusterState): Step | undefined {
  if (state.stored.rebuild?.phase !== "Opening") return undefined;
  return deleteGateway(state) ?? endImport(state, { reason, message: "end the import without the source" });
}
