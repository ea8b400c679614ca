import type { Reason } from "../../../../api/reasons.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, namesOf, stuck, wait } from "../../model/steps.ts";
import { mayRemove } from "../common/quorum.ts";
import { removal } from "../members/stop-voter.ts";
import { checkPodOf, hasPassed, runChecks } from "./node-checks.ts";
import { reasonOf } from "./phase.ts";
import { isProvenStopped, isVouchedFor } from "./stop-proof.ts";

/** Makes sure, before a restore stops a cluster that serves, that every member can be confirmed to have stopped. */
const nodeAnswersWithin = 20_000;

/** A member on a silent node is removed while there is still a quorum to remove it, so that it can never serve again. */
function fence(observation: Observation, member: Member, reason: Reason): Decision {
  const why = `its node ${member.node} does not answer`;
  if (member.role === "joiner" && !member.listed) {
    const roster = observation.record.roster?.filter(({ name }) => name !== member.name);
    return { kind: "record", change: { roster }, reason, message: `give up the joiner ${member.name}: ${why}` };
  }
  const step = mayRemove(observation, member) && removal(observation, member, why);
  const message = `${member.name} could not be stopped, as ${why}; the cluster keeps serving until that node is back`;
  return step || stuck("NodeUnreachable", message, 1000);
}

export function ensureStoppable(observation: Observation, rebuild: Rebuild): Decision | undefined {
  const { quorum, members, now } = observation;
  if (!quorum || isVouchedFor(observation)) return undefined;
  const reason = reasonOf(rebuild);
  const inDoubt = members.filter(
    (member) =>
      member.node &&
      !(member.healthy && member.pod?.ready) &&
      !isProvenStopped(observation, member) &&
      !hasPassed(observation, "node-check", member),
  );
  if (inDoubt.length === 0) return undefined;

  const silent = inDoubt.find((member) => {
    const asked = checkPodOf(observation, "node-check", member)?.metadata.creationTimestamp;
    return now - Date.parse(asked ?? "") > nodeAnswersWithin;
  });
  return (
    runChecks(observation, "node-check", inDoubt, reason) ??
    (silent
      ? fence(observation, silent, reason)
      : wait(reason, `waiting for the nodes of ${namesOf(inDoubt)} to answer`, 500))
  );
}
