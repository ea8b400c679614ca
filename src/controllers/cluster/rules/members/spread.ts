/**
 * Moves a member while one node or zone has a majority. Only the scheduler knows whether there is room, so the operator
 * asks it for a successor that must go elsewhere, and gives up if that is not placed. No voter is touched until then.
 */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { defaultSpreadAfter } from "../../../../api/remedies.ts";
import { milliseconds } from "../../../../api/units.ts";
import { type Crowd, crowdOf, placesToAvoid } from "../../model/spread.ts";
import type { ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { suspectsOf } from "../common/member-health.ts";
import { maintenanceChange } from "../common/patches.ts";
import { isSettled } from "../common/progress.ts";
import { isWindowClosed } from "../edits/postpone.ts";
import { leastMissed } from "../../model/least-missed.ts";

const reason = "Moving";
const placedWithin = 30_000;
const longestPause = milliseconds("1h");

const mayMove = ({ spec }: ClusterState) => spec.maintenance?.spread?.enabled !== false;

const where = ({ level, place }: Crowd) => `${level === "node" ? "on node" : "in zone"} ${place}`;

export function colocation(state: ClusterState): Explanation | undefined {
  const crowd = state.record.colocatedSince ? crowdOf(state) : undefined;
  if (!crowd) return undefined;
  const problem = `${namesOf(crowd.members)} are ${where(crowd)}, so its failure would cost quorum`;
  const { reason: why, message } = explained(crowd.level === "node" ? "SameNode" : "SameZone", problem);
  return { reason: why, message: mayMove(state) ? message : `${message} once spec.maintenance.spread is enabled` };
}

/** The pause doubles after each attempt that finds no room. */
function isDue({ spec, stored, record, now }: ClusterState): boolean {
  const after = milliseconds(spec.maintenance?.spread?.after ?? defaultSpreadAfter);
  const { time, failures = 0 } = stored.maintenance?.move ?? {};
  const pause = Math.max(after, Math.min(after * 2 ** failures, longestPause));
  return now - pastTime(record.colocatedSince, now) >= after && (!time || now - pastTime(time, now) >= pause);
}

function mayHaveRoom(state: ClusterState, crowd: Crowd): boolean {
  const { topology } = state;
  const { nodes, zones } = placesToAvoid(state, crowd);
  const isElsewhere = (node: string) =>
    !nodes.includes(node) && zones.every((zone) => (topology?.zoneOf(node) ?? zone) !== zone);
  return topology?.usableNodes().some(isElsewhere) ?? true;
}

export function beginMove(state: ClusterState): Step | undefined {
  const { stored, record, voters, now } = state;
  const crowd = record.colocatedSince && mayMove(state) && isDue(state) ? crowdOf(state) : undefined;
  if (
    !crowd ||
    !isSettled(state) ||
    suspectsOf(state).length > 0 ||
    state.refusals.length + state.procedures.length > 0
  )
    return undefined;
  const crowded = voters.filter((voter) => crowd.members.includes(voter));
  const [member] = leastMissed(state, crowded, 1);
  if (!member || isWindowClosed(state) || !mayHaveRoom(state, crowd)) return undefined;
  const move = { member: member.name, time: timestamp(now), failures: stored.maintenance?.move?.failures };
  const message = `look for room to move ${member.name}, as a majority is ${where(crowd)}`;
  return { kind: "record", change: maintenanceChange(state, { move }), reason, message, events: ["Moving Member"] };
}

/** Any other work on the members comes first, unless the successor has been added to etcd already. */
export function endMove(state: ClusterState): Step | undefined {
  const { spec, stored, record, members, voters, now } = state;
  const { member: name, time = "", failures = 0 } = stored.maintenance?.move ?? {};
  if (!name) return undefined;
  if (!voters.some((voter) => voter.name === name)) {
    const change = maintenanceChange(state, { move: { time } });
    return { kind: "record", change, reason, message: `note that ${name} has been moved` };
  }
  if (members.filter(({ listed }) => listed).length > spec.size) return undefined;
  const joiners = members.filter(({ role }) => role === "joiner");
  const hasNoRoom = now - pastTime(time, now) > placedWithin && !joiners.some(({ pod }) => pod?.node);
  const isUndisturbed =
    voters.length === spec.size && voters.every((voter) => voter.healthy && (voter.name === name || !voter.needs));
  if (!hasNoRoom && isUndisturbed && mayMove(state) && crowdOf(state)) return undefined;
  const roster = record.roster?.filter(
    (entry) => !joiners.some((joiner) => joiner.name === entry.name && !joiner.listed),
  );
  const change = { ...maintenanceChange(state, { move: { time, failures: failures + 1 } }), roster };
  const why = hasNoRoom ? "no other node has room for it" : "the cluster has changed";
  return { kind: "record", change, reason, message: `leave ${name} where it is, as ${why}` };
}
