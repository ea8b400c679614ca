/**
 * The primary's side of a switchover. It makes etcd refuse writes, has a last snapshot stored, stops the members, and
 * only then records the handover. Until that record exists, it can go back to serving.
 */
import { pastTime, shortened, timestamp } from "../../../../api/kind.ts";
import type { Reason } from "../../../../api/reasons.ts";
import type { Handover } from "../../../../api/site.ts";
import { milliseconds } from "../../../../api/units.ts";
import { fenceAlarm } from "../../../../etcd/fence.ts";
import { minorOf, supports } from "../../../../etcd/versions.ts";
import type { HeardReport } from "../../../../snapshots/sites/folder.ts";
import { isAlarmed, podsOf } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, soon, type Step, wait } from "../../model/steps.ts";
import { podSubject } from "../../rules/common/patches.ts";
import { withoutClaims } from "../../rules/common/progress.ts";
import { majorityOf } from "../../rules/common/quorum.ts";
import { withdraw } from "../../rules/members/withdraw.ts";
import { createWitnessPods, isProvenStopped } from "../rebuild/stop-proof.ts";
import { catchUpOf, isPreloaded, preloadStandby, storeRest, suffixOf } from "./preload.ts";
import {
  append,
  backupIs,
  fencesOf,
  highestRevision,
  noteSite,
  type SiteRule,
  type Standing,
  wishPredatesFailover,
} from "./standing.ts";

const reason = "SwitchingOver";
const retryAfter = 60_000;
/** For so long, writes stay refused although nothing is being stored. */
const patience = 15_000;

/** Of two sites with one name, the second reports that as its obstacle. */
export const standbyNamed = ({ live }: Standing, name: string | undefined) =>
  live
    .filter((report) => report.name === name)
    .sort((a, b) => Number(Boolean(a.obstacle)) - Number(Boolean(b.obstacle)))[0];

/** Says why the other site is not ready for the handover with this number. */
function obstacleAt(to: string, report: HeardReport | undefined, sequence: number): string | undefined {
  if (!report) return `no site named ${to} has reported lately`;
  if (report.wants !== to) return `spec.site.primary at ${to} is still ${report.wants ?? "missing"}`;
  if (report.obstacle) return `${to} cannot take over: ${report.obstacle}`;
  return report.awaits === sequence ? undefined : `${to} is preparing its Pods`;
}

function obstacleHere(state: ClusterState, { site }: Standing, successor: HeardReport): string | undefined {
  const { quorum, sites, holds, tlsChange, voters, now } = state;
  const { failedHandover: failed, backupName, term } = site;
  const { status } = sites?.backup ?? {};
  const { copy, copyProblem } = sites?.view ?? {};
  const obstacles: [unknown, string][] = [
    [holds[0], `it waits while ${holds[0]?.while}`],
    [!quorum, "the members have no quorum"],
    [voters.some((voter) => voter.version && minorOf(voter) < 4), "it needs etcd 3.4 or later"],
    [
      !sites?.authRevision && supports(quorum?.answer?.version ?? "", "authStatus"),
      "the state of etcd's users and roles cannot be read",
    ],
    [withoutClaims(state).length > 0, "the members must first have PVCs"],
    [tlsChange, "spec.TLS is changing"],
    [isAlarmed(state, "Corrupt"), "etcd has raised the CORRUPT alarm"],
    [!backupIs(state, "Ready"), `EtcdBackup ${backupName} is not ready`],
    [backupIs(state, "Running") || status?.lastBackup?.term !== term, `EtcdBackup ${backupName} is taking a snapshot`],
    [copyProblem, `the Secrets cannot be stored: ${copyProblem?.message}`],
    [!copy || successor.copy !== copy.name, `${successor.name} is copying the Secrets`],
    [
      failed && now - pastTime(failed.date, now) < retryAfter,
      `the last attempt was given up, because ${failed?.reason}`,
    ],
  ];
  return obstacles.find(([applies]) => applies)?.[1];
}

export const beginHandover: SiteRule = (state, standing) => {
  const { site, last, wants: to, live, isInTouch } = standing;
  if (!last || last.term !== site.term || last.kind === "End" || !to || !state.record.clusterID) return undefined;
  if (to === site.name) {
    const rivals = live.filter(({ name, wants }) => wants === name && name !== to);
    const message = `${namesOf(rivals)} names itself as the primary, and does not start unless spec.site.primary here does too`;
    return rivals.length > 0 ? wait("BothPrimary", message) : undefined;
  }
  const [successor, sequence] = [standbyNamed(standing, to), last.sequence + 1];
  if (last.deposed?.name === to && (!successor || wishPredatesFailover(last, successor))) {
    const cure = `set it to ${site.name} at both sites. To go back, change it again after that`;
    return wait("AwaitingOtherSite", `${site.name} was promoted, and spec.site.primary still names ${to}; ${cure}`);
  }
  const obstacle = isInTouch ? obstacleAt(to, successor, sequence) : state.sites?.problem?.message;
  const message = (why: string) => `the switchover to ${to} has not begun: ${why}`;
  if (obstacle || !successor) return wait("AwaitingOtherSite", message(obstacle ?? ""));
  const own = obstacleHere(state, standing, successor);
  if (own) return wait(reason, message(own), 1000);
  const preloading = preloadStandby(state, standing, successor, sequence);
  if (preloading) return preloading;
  const [authRevision, preloaded] = [state.sites?.authRevision, isPreloaded(state, standing, successor) || undefined];
  const handover = { id: state.entropy, to, sequence, since: timestamp(state.now), authRevision, preloaded };
  return { ...noteSite(standing, { handover }, reason, `begin to hand over to ${to}`), events: ["Switching Over"] };
};

/** Takes the members out of the client Service, and makes etcd refuse writes. It returns nothing once both are done. */
export function shutClientsOut(state: ClusterState, number: number, why: Reason): Step[] {
  const at = state.quorum?.answer?.endpoint;
  const withdrawal = withdraw(state, podsOf(state), why);
  const message = "make etcd refuse writes";
  const fence: Step | undefined =
    at && fencesOf(state).length === 0
      ? { kind: "fence", at, raise: true, alarms: [fenceAlarm(number)], reason: why, message }
      : undefined;
  return [...(fence ? [fence] : []), ...(withdrawal && withdrawal.kind !== "wait" ? [withdrawal] : [])];
}

/** The grace period is short, because etcd would wait for its clients to disconnect, and takes no writes any more. */
export function stopMembers(state: ClusterState, why: Reason): Step | undefined {
  const running = podsOf(state).filter(({ object }) => !object.metadata.deletionTimestamp);
  const message = `stop ${namesOf(running)}`;
  return running.length > 0
    ? { kind: "delete", subjects: running.map(podSubject), gracePeriodSeconds: 1, reason: why, message }
    : undefined;
}

function lowerFences(state: ClusterState): Step | undefined {
  const [at, alarms] = [state.quorum?.answer?.endpoint, fencesOf(state).map(fenceAlarm)];
  return at && alarms.length > 0
    ? { kind: "fence", at, raise: false, alarms, reason, message: "let etcd take writes again" }
    : undefined;
}

/** The alarm does not stop these changes, and the standby would not get them. */
function changeOfUsers({ sites, quorum }: ClusterState, { authRevision }: Handover): string | undefined {
  if (!sites?.authRevision || sites.authRevision === authRevision) return undefined;
  const problem = "users or roles were changed while writes were stopped";
  return supports(quorum?.answer?.version ?? "", "confinesWhenFull")
    ? problem
    : `${problem}. Before etcd 3.6 any client can do that, so check who has the role root`;
}

const areUsersUnread = ({ sites, quorum }: ClusterState, { authRevision }: Handover) =>
  Boolean(quorum && authRevision && !sites?.authRevision);

function reasonToGiveUp(state: ClusterState, standing: Standing, handover: Handover) {
  const { id, to, sequence, since, snapshot, preloaded } = handover;
  const { sites, quorum, now } = state;
  const elsewhere = standing.isInTouch ? obstacleAt(to, standbyNamed(standing, to), sequence) : undefined;
  const elapsed = now - pastTime(since, now);
  const { lastBackup, Reason: failure = "it does not run" } = sites?.backup?.status ?? {};
  const isOverdue = elapsed > Math.max(120_000, 4 * milliseconds(lastBackup?.duration ?? "0s"));
  if (isOverdue && areUsersUnread(state, handover)) return "the state of etcd's users and roles cannot be read";
  if (elsewhere || snapshot) return elsewhere;
  if (quorum && lastBackup?.handover === id && !sites?.problem) return undefined;
  if (isOverdue) return "the last snapshot took too long";
  if (elapsed < patience) return undefined;
  if (sites?.problem) return sites.problem.message;
  if (!quorum) return "the members have no quorum";
  return preloaded || backupIs(state, "Running")
    ? undefined
    : `the backup has not stored the last snapshot: ${failure}`;
}

/** `failure` is absent if the spec has called the switchover off. */
function endAttempt({ now }: ClusterState, standing: Standing, { to }: Handover, failure: string | undefined): Step {
  const failedHandover = failure ? { date: timestamp(now), reason: shortened(failure) } : undefined;
  const message = `call off the switchover to ${to}${failure ? `, because ${failure}` : ""}`;
  return {
    ...noteSite(standing, { preload: undefined, handover: undefined, failedHandover }, reason, message),
    events: ["Switchover Cancelled"],
  };
}

function saveLastSnapshot(state: ClusterState, standing: Standing, handover: Handover): Decision | Decision[] {
  const note = (change: Partial<Handover>, message: string) =>
    noteSite(standing, { handover: { ...handover, ...change } }, reason, message);
  const { lastBackup, etcdRevision: revision } = state.sites?.backup?.status ?? {};
  const isStored = lastBackup?.handover === handover.id;
  // Someone who sees the alarm may disarm it.
  const isBreached =
    state.quorum && (fencesOf(state).length === 0 || (isStored && revision !== highestRevision(state)));
  if (handover.fenced && isBreached)
    return note(
      { id: state.entropy, fenced: undefined, leasesStored: undefined },
      "start again, as etcd has taken writes",
    );
  const steps = shutClientsOut(state, handover.sequence, reason);
  if (steps.length > 0) return steps;
  if (!state.quorum) return wait(reason, "waiting for quorum", soon);
  if (!handover.fenced)
    return note({ fenced: true }, `ask for the last ${handover.preloaded ? "writes" : "snapshot"} to be stored`);
  if (handover.preloaded) return storeRest(state, standing, handover);
  if (!isStored) return wait(reason, "waiting for the last snapshot", soon / 2);
  return note({ snapshot: lastBackup.path, revision }, `the last snapshot is ${lastBackup.path}`);
}

/** A minority that may still run has no quorum, so it can renew no lease and serve no linearizable read. */
function stopAndRecord(state: ClusterState, standing: Standing, handover: Handover): Decision | undefined {
  const { voters, quorum, record } = state;
  const { last, site } = standing;
  const { to, sequence, snapshot = "", revision } = handover;
  const majority = majorityOf(voters.length);
  if (!quorum && voters.filter(({ pod }) => pod && !pod.ending).length >= majority)
    return wait(reason, "waiting for quorum, to check that etcd has taken no write since the last snapshot", soon);
  if (areUsersUnread(state, handover)) return wait(reason, "waiting for etcd, to check its users and roles", soon);
  const stop = stopMembers(state, reason);
  if (stop) return stop;
  const unproven = voters.filter((voter) => !isProvenStopped(state, voter));
  if (voters.length - unproven.length < majority)
    return createWitnessPods(state, unproven, reason) ?? wait(reason, `waiting for ${namesOf(unproven)} to stop`, 500);
  const successor = standbyNamed(standing, to);
  if (!last || !successor)
    return wait(reason, `waiting for the store: ${state.sites?.problem?.message ?? "reading it"}`);
  const primary = { name: successor.name, id: successor.id };
  const terms = {
    version: 1,
    sequence,
    kind: "Handover",
    group: last.group,
    term: sequence,
    previous: site.term,
  } as const;
  const data = {
    snapshot: suffixOf(snapshot),
    catchUp: catchUpOf(standing, handover),
    lineage: record.lineage,
    revision,
  };
  return append(state, { ...terms, primary, ...data }, reason, `record that ${to} is the primary`);
}

/** The handover's record may be on its way to the store, so another must take its number before etcd takes writes. */
function preempt(state: ClusterState, { last }: Standing, sequence: number): Decision {
  if (!last)
    return wait(
      reason,
      `waiting for the store, to see whether this site has handed over: ${state.sites?.problem?.message ?? "reading it"}`,
    );
  return append(state, { ...last, sequence, kind: "Cancel" }, reason, "record that the switchover is called off");
}

const isTaken = ({ last }: Standing, sequence: number) => (last?.sequence ?? 0) >= sequence;

export const handOver: SiteRule = (state, standing) => {
  const { handover } = standing.site;
  if (!handover) return undefined;
  const isBreached =
    handover.snapshot && state.quorum && (fencesOf(state).length === 0 || highestRevision(state) !== handover.revision);
  const isWanted = standing.wants === handover.to;
  const breach = changeOfUsers(state, handover) ?? (isBreached ? "etcd's alarm was disarmed" : undefined);
  const failure = breach ?? (isWanted ? reasonToGiveUp(state, standing, handover) : undefined);
  if (isTaken(standing, handover.sequence)) return endAttempt(state, standing, handover, breach);
  if (isWanted && !failure) return (handover.snapshot ? stopAndRecord : saveLastSnapshot)(state, standing, handover);
  if (handover.snapshot) return preempt(state, standing, handover.sequence);
  return lowerFences(state) ?? endAttempt(state, standing, handover, failure);
};

/** For an alarm that no handover in the status explains. Its number is that of the record which it was raised for. */
export const reopen: SiteRule = (state, standing) => {
  const sequence = Math.max(...fencesOf(state));
  return isTaken(standing, sequence) ? lowerFences(state) : preempt(state, standing, sequence);
};
