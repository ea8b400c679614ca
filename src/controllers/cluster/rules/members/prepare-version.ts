/**
 * Prepares the members for a change of minor version, through etcd's downgrade API. Enabling a downgrade makes every
 * member take a Raft snapshot and convert its data to the previous format. Two changes need that:
 *
 * - A downgrade. It stays enabled only until the first member runs the older release. That member then holds the
 *   cluster version down, as in an upgrade that is half done, and new members can join again.
 * - An upgrade to 3.7, which panics on Raft log entries that 3.5 wrote. The snapshot drops them without a restart, and
 *   the downgrade is then cancelled.
 */
import { minorOf } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, namesOf, wait } from "../../model/steps.ts";
import { isServing } from "./voters-to-stop.ts";

const reason = "Updating";

const isSteady = (state: ClusterState) =>
  !state.blockers.memberChanges &&
  !state.blockers.updates &&
  state.members.length === state.spec.size &&
  state.members.every((member) => member.role === "voter" && !member.needs && isServing(state, member));

const notInFormat = ({ voters }: ClusterState, minor: number) =>
  voters.filter(({ answer }) => answer?.downgrade?.storageMinor !== minor);

const awaitFormat = (members: Member[], minor: number) =>
  wait(reason, `waiting for ${namesOf(members)} to convert their data to the format of etcd 3.${minor}`, 500);

function whileEnabled(state: ClusterState, via: Member): Decision | undefined {
  const { target, voters, record } = state;
  const firstMemberIsNext = voters.every((voter) => minorOf(voter) > minorOf(target));
  if (firstMemberIsNext) return undefined;
  if (!target.next || record.raftLogCleared || !isSteady(state)) {
    return { kind: "cancelDowngrade", via, reason, message: "end etcd's downgrade mode, so that members can join" };
  }

  const previous = minorOf(target) - 1;
  const behind = notInFormat(state, previous);
  if (behind.length > 0) return awaitFormat(behind, previous);
  if (minorOf({ version: target.next }) === previous) return undefined;
  const message = "note that every member has taken a Raft snapshot";
  return { kind: "record", change: { raftLogCleared: true }, reason, message };
}

export function prepareVersionChange(state: ClusterState): Decision | undefined {
  const { target, voters, quorum: via, record } = state;
  const enabledOn = voters.find(({ healthy, answer }) => healthy && answer?.downgrade?.enabled);
  if (enabledOn) return whileEnabled(state, enabledOn);
  if (!target.next || !via) return undefined;
  if (!isSteady(state)) return wait(reason, `the move to etcd ${target.next} begins once every member is ready`, 1000);

  // Just after an upgrade or a cancellation, the data is still in the previous format. That would look like success.
  const behind = notInFormat(state, minorOf(target));
  if (behind.length > 0 || record.raftLogCleared) return awaitFormat(behind, minorOf(target));
  const message = `prepare the members' data for etcd ${target.next}`;
  return { kind: "enableDowngrade", via, minor: minorOf(target) - 1, reason, message };
}

/** etcd ends a downgrade by itself within seconds of the last member's restart, and 3.5 does not say when it has. */
const endsWithin = 15_000;

function wasJustDowngraded({ pod, version }: Member): boolean {
  const before = annotationOf(pod?.object, "restartedFrom")?.split(" ")[2];
  return minorOf({ version: before }) > minorOf({ version }) && (pod?.uptime ?? 0) < endsWithin;
}

/** A member that is added during a downgrade cannot start, and would keep the downgrade from ending. */
export const isDowngradeEnabled = ({ voters }: ClusterState) =>
  voters.some(({ answer }) => answer?.downgrade?.enabled) || (voters.length > 0 && voters.every(wasJustDowngraded));
