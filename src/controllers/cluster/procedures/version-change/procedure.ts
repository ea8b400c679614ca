/**
 * Prepares the members for a change of minor version, through etcd's downgrade API. Enabling a downgrade makes every
 * member take a Raft snapshot and convert its data to the previous format. Two changes need that:
 *
 * - A downgrade. It stays enabled only until the first member runs the older release. That member then holds the
 *   cluster version down, as in an upgrade that is half done, and new members can join again.
 * - An upgrade to 3.7, which panics on Raft log entries that 3.5 wrote. The snapshot drops them without a restart, and
 *   the downgrade is then cancelled.
 */
import type { Explanation } from "../../../../api/reasons.ts";
import { minorOf } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { needsReplacing, podsOf } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";
import { notice, type Procedure } from "../../model/procedure.ts";
import { type Assessed, type ClusterState, type Member, refusedEdit } from "../../model/state.ts";
import { type Decision, namesOf, wait } from "../../model/steps.ts";
import { versionUnderWay } from "../../rules/common/progress.ts";
import { isWindowClosed } from "../../rules/edits/postpone.ts";
import { oldestVersion, presentTarget } from "../../rules/edits/version.ts";
import { isServing } from "../../rules/members/voters-to-stop.ts";

const reason = "Updating";

const isSteady = (state: ClusterState) =>
  !refusedEdit(state) &&
  state.members.length === state.spec.size &&
  state.members.every((member) => member.role === "voter" && !member.needs && isServing(state, member));

const notInFormat = ({ voters }: ClusterState, minor: number) =>
  voters.filter(({ answer }) => answer?.downgrade?.storageMinor !== minor);

const awaitFormat = (members: Member[], minor: number) =>
  wait(reason, `waiting for ${namesOf(members)} to convert their data to the format of etcd 3.${minor}`, 500);

function whileEnabled(state: ClusterState, via: Member): Decision | undefined {
  const { target, voters, record } = state;
  const firstMemberIsNext = voters.every((voter) => minorOf(voter) > minorOf(target));
  if (firstMemberIsNext && !voters.some(needsReplacing)) return undefined;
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

function prepare(state: ClusterState): Decision | undefined {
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

export const isDowngradeEnabled = ({ voters }: ClusterState) =>
  voters.some(({ answer }) => answer?.downgrade?.enabled) || (voters.length > 0 && voters.every(wasJustDowngraded));

/** Whether there is work to do before the first member may run this minor version. */
function needsPreparation({ spec, record, members, voters }: Observation, wanted: number): boolean {
  const running = minorOf({ version: oldestVersion(record) });
  const hasBegun = voters.some(({ version, pod }) =>
    [version, annotationOf(pod?.object, "version")].some((each) => minorOf({ version: each }) === wanted),
  );
  if (hasBegun || record.founding || running < 6) return false;
  const states = voters.flatMap(({ answer }) => answer?.downgrade ?? []);
  if (wanted < running) {
    const isComplete = members.length === spec.size && members.every(({ healthy }) => healthy);
    return !(isComplete && states.every(({ enabled, storageMinor }) => enabled && storageMinor <= wanted));
  }
  const isCurrent =
    states.length > 0 && states.every(({ enabled, storageMinor }) => !enabled && storageMinor === running);
  return wanted === 7 && !(record.raftLogCleared && isCurrent);
}

/** Keeps the members on the release that they run until they are ready for the one that is wanted. */
function heldUntilPrepared(state: Assessed): Partial<Assessed> {
  const { spec, target, images } = state;
  // `raftLogCleared` holds for one upgrade, because a member that goes back to 3.5 writes entries that 3.7 cannot read.
  const isNoteCurrent = minorOf(target) === 7 && minorOf({ version: oldestVersion(state.record) }) === 6;
  const record = { ...state.record, raftLogCleared: isNoteCurrent ? state.record.raftLogCleared : undefined };
  if (!needsPreparation({ ...state, record }, minorOf(target))) return { record };
  const present = presentTarget(spec, record, podsOf(state), images);
  return {
    record,
    target: isWindowClosed(state) ? { ...present, postponed: true } : { ...present, next: target.version },
  };
}

function upgrading(state: ClusterState): Explanation | undefined {
  const version = versionUnderWay(state);
  if (!version) return undefined;
  const goesDown = state.voters.some((voter) => minorOf(voter) > minorOf({ version }));
  return { reason: "Cluster upgrading", message: `${goesDown ? "downgrading" : "upgrading"} to ${version}` };
}

export const versionChange: Procedure = {
  name: "VersionChange",
  title: "the change of version",
  effect: "stopVoters",
  assess: heldUntilPrepared,
  progress(state) {
    const subject = versionUnderWay(state);
    if (isDowngradeEnabled(state)) return { phase: "DowngradeEnabled", subject };
    return subject ? { phase: state.target.next ? "Preparing" : "RollingOut", subject } : undefined;
  },
  steps: () => ({ stopVoters: [prepare] }),
  conditions: (state) => notice("Upgrading", upgrading(state)),
  forecast: ({ target, voters }) => ({ restarts: target.next ? [`${namesOf(voters)}, with etcd ${target.next}`] : [] }),
};
