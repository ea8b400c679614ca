/** Decides when the cluster controller asks for a rebuild itself: to bootstrap from a snapshot, or to regain quorum. */
import { pastTime } from "../../../../api/clock.ts";
import type { Reason, Explanation } from "../../../../api/reasons.ts";
import type { PastRebuild, Rebuild } from "../../../../api/rebuild.ts";
import type { SnapshotSource } from "../../../../api/storage.ts";
import { annotationOf } from "../../model/annotations.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, blocked, wait } from "../../model/steps.ts";
import { suspicionOf } from "../common/member-health.ts";
import { isRolling } from "../common/progress.ts";
import { majorityOf } from "../common/quorum.ts";
import {
  createWitnessPods,
  confirmRecoveryCommand,
  isProofOverdue,
  isProvenStopped,
  isRecoveryConfirmed,
} from "./stop-proof.ts";

const retryAfter = 30_000;
const sameOutageWithin = 300_000;

/** The failures since the last success, newest first. */
function failuresOf({ stored: { rebuilds = [] } }: ClusterState, cause: Rebuild["cause"]): PastRebuild[] {
  const success = rebuilds.findIndex(({ failure }) => !failure);
  return rebuilds.slice(0, success < 0 ? undefined : success).filter((past) => past.cause === cause);
}

const describeFailure = ({ source, failure }: Pick<Rebuild, "source" | "failure">) => `${source}: ${failure}`;

/** Reports a bootstrap's failure until it succeeds, including while it is being retried. */
export function bootstrapFailure(state: ClusterState): Explanation | undefined {
  const { rebuild } = state.stored;
  const failed = rebuild?.cause === "Bootstrap" && rebuild.failure ? rebuild : failuresOf(state, "Bootstrap")[0];
  return failed && !state.record.clusterID
    ? { reason: "BootstrapFailed", message: describeFailure(failed) }
    : undefined;
}

export function pauseAfterFailure(state: ClusterState, cause: Rebuild["cause"], reason: Reason): Decision | undefined {
  const [last] = failuresOf(state, cause);
  const left = last ? pastTime(last.time, state.now) + retryAfter - state.now : 0;
  return last && left > 0 ? blocked(reason, describeFailure(last), left) : undefined;
}

function fromStore(state: ClusterState, cause: Rebuild["cause"], named: SnapshotSource): Decision {
  const { entropy: id, record, now } = state;
  const failures = failuresOf(state, cause);
  // Only a recovery falls back to older data. A person who names a source wants that one or an error.
  const earlierFailures = cause === "LostQuorum" ? failures : [];
  const skip = earlierFailures.flatMap((past) => (past.badSnapshot && !past.survivors ? past.source : []));
  // Damage that was found in an earlier outage says nothing about the changes that have been stored since.
  const revision =
    now - Date.parse(earlierFailures[0]?.time ?? "") < sameOutageWithin ? earlierFailures[0]?.soundUpTo : undefined;
  const source = revision ? { ...named, target: { revision } } : named;
  const pause =
    earlierFailures[0]?.badSnapshot || revision
      ? undefined
      : pauseAfterFailure(state, cause, cause === "Bootstrap" ? "BootstrapFailed" : "RecoveryFailed");
  const why: Explanation = {
    reason: cause === "Bootstrap" ? "Creating" : "Recovering",
    message: "find the snapshot to start from",
  };
  const target = { cluster: state.name, clusterID: record.clusterID };
  return pause ?? { kind: "requestRebuild", id, cause, source, target, lineage: record.lineage, skip, ...why };
}

export const bootstrap = (state: ClusterState, source: SnapshotSource) => fromStore(state, "Bootstrap", source);

/** Its data can be read: through etcd, or from the file of an etcd that started and is waiting for quorum. */
const canGiveData = ({ answer, pod }: Member) => Boolean(answer ?? (pod?.running && !pod.ending && !pod.trouble));

/** etcd does not start, as with a damaged WAL. Its database file may still be sound. */
const isCrashing = (member: Member) => !canGiveData(member) && member.pod?.lastCrash !== undefined;

const startsWithin = 120_000;

/** The member has its PVC, and nothing yet suggests that its Pod will not run. */
const isExpectedToStart = (member: Member) =>
  member.claim && !canGiveData(member) && (!member.pod || (!member.pod.trouble && member.pod.age < startsWithin));

const withoutSuspects = (left: Member[]) =>
  left.every(suspicionOf) ? left : left.filter((member) => !suspicionOf(member));

/** The PVCs that the last rebuild replaced. */
function lastRetired({ allClaims }: ClusterState): { name: string }[] {
  const retired = allClaims.filter(
    (claim) => annotationOf(claim, "retired") && !claim.metadata.deletionTimestamp && !annotationOf(claim, "evidence"),
  );
  const [newest] = retired.toSorted(
    (a, b) => Date.parse(annotationOf(b, "retired") ?? "") - Date.parse(annotationOf(a, "retired") ?? ""),
  );
  return retired
    .filter((claim) => annotationOf(claim, "clusterID") === annotationOf(newest, "clusterID"))
    .map(({ metadata }) => metadata);
}

/**
 * Handles the case that no member's data can be read. It must not advise deleting a cluster whose PVCs still hold data.
 */
function withoutSurvivors(state: ClusterState): Decision {
  const claimed = state.voters.filter(({ claim }) => claim);
  if (claimed.length > 0) {
    const message = `the PVCs ${namesOf(claimed)} hold the data, but no Pod runs on them; see why those Pods do not start, or apply an EtcdRestore`;
    return blocked("QuorumLost", message, 1000);
  }
  const retired = lastRetired(state);
  if (retired.length === 0) {
    return blocked(
      "NoDataLeft",
      "no member's data is left; apply an EtcdRestore, or delete the cluster and create it again",
    );
  }
  if (isRecoveryConfirmed(state)) return rebuildFrom(state, retired);
  const { backupName } = state.spec.recovery ?? {};
  const purpose = backupName ? `restore EtcdBackup ${backupName}` : "go back to that data";
  const cure = `apply an EtcdRestore or, to ${purpose}, run: ${confirmRecoveryCommand(state)}`;
  return blocked(
    "QuorumLost",
    `no member is left, but the PVCs ${namesOf(retired)} hold the data from before the last rebuild; ${cure}`,
  );
}

function rebuildFrom(state: ClusterState, survivors: { name: string }[]): Decision {
  const source = `the most advanced of ${namesOf(survivors)}`;
  const rebuild: Rebuild = {
    id: state.entropy,
    cause: "LostQuorum",
    phase: "Requested",
    source: survivors.length === 1 ? `the survivor ${namesOf(survivors)}` : source,
    survivors: survivors.map(({ name }) => name),
    lineage: state.record.lineage,
  };
  const message = `quorum cannot return, so rebuild from ${rebuild.source}`;
  return (
    pauseAfterFailure(state, "LostQuorum", "RecoveryFailed") ?? {
      kind: "record",
      change: { rebuild },
      reason: "Recovering",
      message,
      events: ["Recovering"],
    }
  );
}

function applyRecoveryPolicy(state: ClusterState, lost: Member[]): Decision {
  const { spec, record, voters } = state;
  const { policy = record.adopted ? "Manual" : "FromSurvivor", backupName } = spec.recovery ?? {};
  const isConfirmed = isRecoveryConfirmed(state);
  const remaining = voters.filter((voter) => !lost.includes(voter));
  const provedUnreadable = failuresOf(state, "LostQuorum").some(
    (past) => past.survivors && past.badSnapshot && state.now - Date.parse(past.time) < sameOutageWithin,
  );
  const triesCrashing = isConfirmed && !(backupName && provedUnreadable);
  const survivors = remaining.filter((voter) => canGiveData(voter) || (triesCrashing && isCrashing(voter)));
  const loss = `${namesOf(lost)} ${lost.length === 1 ? "is" : "are"} lost and quorum cannot return`;
  const mayRestore = backupName && (isConfirmed || policy === "FromBackup");

  const arriving = remaining.filter(isExpectedToStart);
  if (isConfirmed && arriving.length > 0) {
    return wait("Recovering", `waiting for ${namesOf(arriving)} to start on their PVCs`, 1000);
  }
  if ((isConfirmed ? survivors : remaining).length === 0 && !mayRestore) return withoutSurvivors(state);
  if (record.v2Keys && !isConfirmed) {
    const message = `${loss}; a rebuild would lose the keys in etcd's v2 store. Copy them from a survivor first, and then run: ${confirmRecoveryCommand(state)}`;
    return blocked("QuorumLost", message);
  }
  if (policy === "Manual" && !isConfirmed) {
    return blocked("QuorumLost", `${loss}; to rebuild from what is left, run: ${confirmRecoveryCommand(state)}`);
  }
  const silent = remaining.filter((voter) => !canGiveData(voter));
  if (silent.length > 0 && !isConfirmed) {
    const message = `${loss}; waiting for ${namesOf(silent)}, which may hold the newest data. To go on with what can be read, run: ${confirmRecoveryCommand(state)}`;
    return blocked("QuorumLost", message, 1000);
  }
  return survivors.length > 0 || !backupName
    ? rebuildFrom(state, withoutSuspects(survivors))
    : fromStore(state, "LostQuorum", { etcdBackup: { name: backupName } });
}

/** Only a person can tell damaged data from a setting that no member can run with. */
function adviceOnCrashes(state: ClusterState, costsQuorum: (crashing: Member[]) => boolean): Decision | undefined {
  const crashing = state.voters.filter(({ pod }) => pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed");
  if (!costsQuorum(crashing) || isRolling(state)) return undefined;
  const cure = `if the spec is not the cause, rebuild from the best database file that can be read: ${confirmRecoveryCommand(state)}`;
  return blocked("EtcdCrashed", `${crashing[0]?.pod?.trouble?.message}; ${cure}`, 1000);
}

/**
 * Starts a recovery only on proof, or on a person's confirmation, that too few voters are left ever to form a majority.
 */
export function recover(state: ClusterState): Decision | undefined {
  const { quorum, record, voters, etcdReport } = state;
  const quorate = quorum ?? [...etcdReport.answers.values()].some((answer) => answer.quorate);
  if (quorate || record.founding || voters.length === 0) return undefined;

  // Until etcd has confirmed the roster, a restore tool may still be creating the PVCs.
  const withoutData =
    record.rosterConfirmed || record.adopted ? voters.filter(({ claim, answer }) => !claim && !answer) : [];
  const lost = withoutData.filter((voter) => isProvenStopped(state, voter));
  const leavesNoMajority = (gone: Member[]) => voters.length - gone.length < majorityOf(voters.length);
  if (leavesNoMajority(lost) || isRecoveryConfirmed(state)) return applyRecoveryPolicy(state, lost);

  const unproven = withoutData.filter((voter) => !lost.includes(voter) && (!voter.pod?.node || voter.pod.ending));
  if (!leavesNoMajority([...lost, ...unproven]))
    return adviceOnCrashes(state, (crashing) => leavesNoMajority([...lost, ...crashing]));
  const doubt = `${namesOf(unproven)} may still run, as no kubelet has yet confirmed a stop`;
  const next = unproven.some((member) => isProofOverdue(state, member))
    ? blocked("QuorumInDoubt", `${doubt}; if that is ruled out, run: ${confirmRecoveryCommand(state)}`, 1000)
    : wait("Recovering", doubt, 1000);
  return createWitnessPods(state, unproven, "Recovering") ?? next;
}
