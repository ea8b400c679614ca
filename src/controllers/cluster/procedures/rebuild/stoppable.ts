/** Makes sure, before a restore stops a cluster that serves, that every member can be confirmed to have stopped. */
import type { Reason } from "../../../../api/reasons.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, blocked, wait } from "../../model/steps.ts";
import { mayRemove } from "../../rules/common/quorum.ts";
import { removal } from "../../rules/members/stop-voter.ts";
import { checkPodOf, hasPassed, runChecks } from "./node-checks.ts";
import { reasonOf } from "./phase.ts";
import { isProvenStopped, isRecoveryConfirmed } from "./stop-proof.ts";

const nodeAnswersWithin = 20_000;

/**
 * A member on an unreachable node is removed while there is still quorum to do so, so that it can never serve again.
 */
function removeUnreachable(state: ClusterState, member: Member, reason: Reason): Decision {
  const why = `its node ${member.node} does not answer`;
  if (member.role === "joiner" && !member.listed) {
    const roster = state.record.roster?.filter(({ name }) => name !== member.name);
    return { kind: "record", change: { roster }, reason, message: `drop the planned member ${member.name}: ${why}` };
  }
  const step = mayRemove(state, member) && removal(state, member, why);
  const message = `${member.name} could not be stopped, as ${why}; the cluster keeps serving until that node is back`;
  return step || blocked("NodeUnreachable", message, 1000);
}

export function ensureStoppable(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { quorum, members, now } = state;
  if (!quorum || isRecoveryConfirmed(state)) return undefined;
  const reason = reasonOf(rebuild);
  const inDoubt = members.filter(
    (member) =>
      member.node &&
      !(member.healthy && member.pod?.ready) &&
      !isProvenStopped(state, member) &&
      !hasPassed(state, "node-check", member),
  );
  if (inDoubt.length === 0) return undefined;

  const silent = inDoubt.find((member) => {
    const asked = checkPodOf(state, "node-check", member)?.metadata.creationTimestamp;
    return now - Date.parse(asked ?? "") > nodeAnswersWithin;
  });
  return (
    runChecks(state, "node-check", inDoubt, reason) ??
    (silent
      ? removeUnreachable(state, silent, reason)
      : wait(reason, `waiting for the nodes of ${namesOf(inDoubt)} to answer`, 500))
  );
}
