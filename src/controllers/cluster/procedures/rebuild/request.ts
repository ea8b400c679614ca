/** Decides when the cluster controller asks for a rebuild itself: to bootstrap from a snapshot, or to regain quorum. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { Claim } from "../../../../runtime/kube/objects.ts";
import { type ClusterState, type Member, refusedEdit } from "../../model/state.ts";
import { blocked, type Decision, type Finding, namesOf, type Wait, wait } from "../../model/steps.ts";
import { suspicionOf } from "../../rules/common/member-health.ts";
import { isRolling } from "../../rules/common/progress.ts";
import { majorityOf } from "../../rules/common/quorum.ts";
import { isNew } from "../founding/procedure.ts";
import { noSnapshot, requestFor, takeNewestCopy } from "./newest-copy.ts";
import { failuresOf, foundDamage, isOfThisOutage, pauseAfterFailure } from "./phase.ts";
import {
  confirmRecoveryCommand,
  createWitnessPods,
  isProofOverdue,
  isProvenStopped,
  isRecoveryConfirmed,
} from "./stop-proof.ts";

/** Unlike a recovery, this never falls back to older data. A person who names a source wants that one or an error. */
export function bootstrap(state: ClusterState): Decision | undefined {
  const source = state.spec.bootstrap;
  if (!source || !isNew(state)) return undefined;
  function choose([finding]: Finding[]): Rebuild | Wait {
    const { found, failure } = finding as Finding;
    return found ? { ...requestFor(found), id: state.entropy, cause: "Bootstrap" } : noSnapshot(failure);
  }
  return (
    pauseAfterFailure(state, "Bootstrap", "BootstrapFailed") ?? {
      kind: "requestRebuild",
      searches: [{ source, search: { cluster: state.name } }],
      choose,
      reason: "Creating",
      message: "find the snapshot to start from",
    }
  );
}

/** Its data can be read: through etcd, or from the file of an etcd that started and is waiting for quorum. */
const canGiveData = ({ answer, pod }: Member) => Boolean(answer ?? (pod?.running && !pod.ending && !pod.trouble));

/** etcd does not start, as with a damaged WAL. Its database file may still be sound. */
const isCrashing = (member: Member) => !canGiveData(member) && member.pod?.lastCrash !== undefined;

/** A version is recorded once a member has answered, which it does only after it has received the data. */
const hasRun = ({ role, version }: Member) => role !== "joiner" && version !== undefined;

const startsWithin = 120_000;

/** The member has its PVC, and nothing yet suggests that its Pod will not run. */
const isExpectedToStart = (member: Member) =>
  member.claim && !canGiveData(member) && (!member.pod || (!member.pod.trouble && member.pod.age < startsWithin));

const withoutSuspects = (left: Member[]) =>
  left.every(suspicionOf) ? left : left.filter((member) => !suspicionOf(member));

/** The PVCs that the last rebuild replaced. */
function lastRetired({ allClaims }: ClusterState): Claim[] {
  const retired = allClaims.filter(
    (claim) => annotationOf(claim, "retired") && !claim.metadata.deletionTimestamp && !annotationOf(claim, "evidence"),
  );
  const [newest] = retired.toSorted(
    (a, b) => Date.parse(annotationOf(b, "retired") ?? "") - Date.parse(annotationOf(a, "retired") ?? ""),
  );
  return retired.filter((claim) => annotationOf(claim, "clusterID") === annotationOf(newest, "clusterID"));
}

function noDataLeft({ name, backups = [] }: ClusterState): Wait {
  const stored = backups.filter(({ revision }) => revision);
  const cure =
    stored.length > 0
      ? `but EtcdBackup ${namesOf(stored)} has a copy; apply an EtcdRestore, or run: kubectl etcd restore ${name}`
      : "so apply an EtcdRestore, or delete the cluster and create it again";
  return blocked("NoDataLeft", `no member's data is left, ${cure}`);
}

/** Damage is no reason to wait, because the next attempt takes other data. */
function pauseBeforeRecovery(state: ClusterState): Wait | undefined {
  const [last] = failuresOf(state, "LostQuorum");
  return last && foundDamage(last) ? undefined : pauseAfterFailure(state, "LostQuorum", "RecoveryFailed");
}

/** Starts a recovery from members or PVCs, unless a backup is newer. `data` says whose data they hold, if not the cluster's. */
export function rebuildFrom(
  state: ClusterState,
  survivors: Pick<Member, "name" | "answer">[],
  data?: Partial<Rebuild>,
): Decision {
  const rebuild: Rebuild = {
    id: state.entropy,
    cause: "LostQuorum",
    phase: "Requested",
    source: `${survivors.length === 1 ? "the survivor" : "the most advanced of"} ${namesOf(survivors)}`,
    survivors: survivors.map(({ name }) => name),
    sourceClusterID: state.record.clusterID,
    lineage: state.record.lineage,
    ...data,
  };
  const [last] = failuresOf(state, "LostQuorum");
  const pause = last?.survivors ? pauseAfterFailure(state, "LostQuorum", "RecoveryFailed") : pauseBeforeRecovery(state);
  if (pause) {
    const override = `. To give up the later writes and rebuild from ${rebuild.source}, run: ${confirmRecoveryCommand(state)}`;
    return last?.survivors ? pause : { ...pause, message: pause.message + override };
  }

  // The revision of a database file is known only once it is read, so the backups are weighed again after that.
  const revision = Math.max(...survivors.map(({ answer }) => answer?.revision ?? Infinity));
  const step = takeNewestCopy(state, { clusterID: rebuild.sourceClusterID, revision, otherwise: rebuild }) ?? {
    kind: "record",
    change: { rebuild },
    reason: "Recovering",
    message: `rebuild from ${rebuild.source}`,
  };
  return { ...step, message: `quorum cannot return, so ${step.message}`, events: ["Recovering"] };
}

/** Whether the last attempts found every database file that they tried to be damaged. */
export const provedUnreadable = (state: ClusterState) =>
  failuresOf(state, "LostQuorum").some((past) => past.survivors && past.badSnapshot && isOfThisOutage(state, past));

/**
 * Handles the case that no member's data can be read. It must not advise deleting a cluster whose PVCs still hold data.
 * Retired PVCs may hold data that a person replaced on purpose, so only a person can go back to them.
 */
function withoutSurvivors(state: ClusterState, mayRestore: boolean): Decision {
  const claimed = state.members.filter(
    (member) => member.claim && (member.role === "voter" || (hasRun(member) && !member.answer)),
  );
  if (claimed.length > 0 && !mayRestore) {
    const [cause = "see why those Pods do not start"] = claimed.flatMap(({ pod }) => pod?.trouble?.message ?? []);
    const message = `the PVCs ${namesOf(claimed)} hold the data, but no Pod runs on them; apply an EtcdRestore, or mend this: ${cause}`;
    return blocked("QuorumLost", message, 1000);
  }
  const retired = mayRestore && provedUnreadable(state) ? [] : lastRetired(state);
  const [example] = retired;
  if (!example) return (mayRestore && (pauseBeforeRecovery(state) ?? takeNewestCopy(state))) || noDataLeft(state);

  const [pvcs, clusterID] = [retired.map(({ metadata }) => metadata), annotationOf(example, "clusterID")];
  if (isRecoveryConfirmed(state)) {
    return rebuildFrom(state, pvcs, {
      source: `the retired PVCs ${namesOf(pvcs)}`,
      rewound: true,
      sourceClusterID: clusterID,
      sourceVersion: annotationOf(example, "version"),
      lineage: annotationOf(example, "lineage") ?? state.record.lineage,
    });
  }
  const cure = `apply an EtcdRestore or, to go back to that data unless a backup is newer, run: ${confirmRecoveryCommand(state)}`;
  const otherwise = blocked(
    "QuorumLost",
    `no member is left, but the PVCs ${namesOf(pvcs)} hold the data from before the last rebuild; ${cure}`,
  );
  if (!mayRestore) return otherwise;
  return pauseBeforeRecovery(state) ?? takeNewestCopy(state, { clusterID, revision: Infinity, otherwise }) ?? otherwise;
}

/** Says why a recovery needs a person's confirmation. The command that gives it follows this text. */
function reasonToAsk({ record }: ClusterState, isManual: boolean, remaining: Member[], learners: Member[]) {
  if (record.v2Keys)
    return "a rebuild would lose the keys in etcd's v2 store. Copy them from a survivor first, and then run";
  if (isManual) return "to rebuild from what is left, run";
  const silent = remaining.filter((voter) => !canGiveData(voter));
  if (silent.length > 0)
    return `waiting for ${namesOf(silent)}, which may hold the newest data. To go on with what can be read, run`;
  return remaining.length === 0 && learners.length > 0
    ? `only the learner ${namesOf(learners)} is left, which may not have caught up. To rebuild from it, or from a newer backup, run`
    : undefined;
}

function applyRecoveryPolicy(state: ClusterState, lost: Member[]): Decision {
  const { spec, record, voters, members } = state;
  const { policy = record.adopted ? "Manual" : "FromSurvivor", backupName } = spec.recovery ?? {};
  const isConfirmed = isRecoveryConfirmed(state);
  const remaining = voters.filter((voter) => !lost.includes(voter));
  const triesCrashing = isConfirmed && !(backupName && provedUnreadable(state));
  const readable = remaining.filter((voter) => canGiveData(voter) || (triesCrashing && isCrashing(voter)));
  const trusted = withoutSuspects(readable);
  // A learner gets every write as a voter does, so it may be ahead of a voter that was cut off.
  const reached = Math.max(1, ...trusted.map(({ answer }) => answer?.revision ?? 0));
  // One that was restarted without quorum does not answer, so its file is read if there is no other.
  const mayBeAhead = (learner: Member) =>
    learner.answer
      ? learner.answer.revision > reached
      : trusted.length === 0 && hasRun(learner) && canGiveData(learner);
  const learners = members.filter(
    (member) => member.role === "learner" && !voters.includes(member) && mayBeAhead(member),
  );
  const survivors = [...trusted, ...learners];
  const loss = `${namesOf(lost)} ${lost.length === 1 ? "is" : "are"} lost and quorum cannot return`;
  const mayRestore = Boolean(backupName) && (isConfirmed || policy === "FromBackup");

  const arriving = remaining.filter(isExpectedToStart);
  if (isConfirmed && arriving.length > 0) {
    return wait("Recovering", `waiting for ${namesOf(arriving)} to start on their PVCs`, 1000);
  }
  const isNoneLeft = survivors.length === 0 && (isConfirmed || remaining.length === 0);
  if (isNoneLeft && !mayRestore) return withoutSurvivors(state, false);
  const obstacle = isConfirmed ? undefined : reasonToAsk(state, policy === "Manual", remaining, learners);
  if (obstacle) return blocked("QuorumLost", `${loss}; ${obstacle}: ${confirmRecoveryCommand(state)}`, 1000);
  return isNoneLeft ? withoutSurvivors(state, true) : rebuildFrom(state, survivors);
}

/** Only a person can tell damaged data from a setting that no member can run with. */
function adviceOnCrashes(state: ClusterState, costsQuorum: (crashing: Member[]) => boolean): Decision | undefined {
  const crashing = state.voters.filter(({ pod }) => pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed");
  if (!costsQuorum(crashing) || isRolling(state) || refusedEdit(state)) return undefined;
  const cure = `if the spec is not the cause, rebuild from the best database file that can be read: ${confirmRecoveryCommand(state)}`;
  return blocked("EtcdCrashed", `${crashing[0]?.pod?.trouble?.message}; ${cure}`, 1000);
}

/**
 * Starts a recovery only on proof, or on a person's confirmation, that too few voters are left ever to form a majority.
 */
export function recover(state: ClusterState): Decision | undefined {
  const { quorum, record, voters, etcdReport } = state;
  const quorate = quorum ?? [...etcdReport.answers.values()].some((answer) => answer.quorate);
  if (quorate || state.members.length === 0) return undefined;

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
