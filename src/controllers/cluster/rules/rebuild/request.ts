/** Decides when the cluster controller asks for a rebuild itself: to bootstrap from a snapshot, or to regain quorum. */
import { pastTime } from "../../../../api/clock.ts";
import type { Reason, Why } from "../../../../api/reasons.ts";
import type { PastRebuild, Rebuild } from "../../../../api/rebuild.ts";
import type { SnapshotSource } from "../../../../api/storage.ts";
import { markOf } from "../../model/annotations.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, namesOf, stuck, wait } from "../../model/steps.ts";
import { suspicionOf } from "../common/member-health.ts";
import { isRolling } from "../common/progress.ts";
import { majorityOf } from "../common/quorum.ts";
import { callWitnesses, howToVouch, isProofOverdue, isProvenStopped, isVouchedFor } from "./stop-proof.ts";

const retryAfter = 30_000;
const sameOutageWithin = 300_000;

/** The failures since the last success, newest first. */
function failuresOf({ stored: { rebuilds = [] } }: Observation, cause: Rebuild["cause"]): PastRebuild[] {
  const success = rebuilds.findIndex(({ failure }) => !failure);
  return rebuilds.slice(0, success < 0 ? undefined : success).filter((past) => past.cause === cause);
}

const describeFailure = ({ source, failure }: Pick<Rebuild, "source" | "failure">) => `${source}: ${failure}`;

/** Holds from a bootstrap's first failure until it succeeds, and so also while it is being tried again. */
export function bootstrapFailure(observation: Observation): Why | undefined {
  const { rebuild } = observation.stored;
  const failed = rebuild?.cause === "Bootstrap" && rebuild.failure ? rebuild : failuresOf(observation, "Bootstrap")[0];
  return failed && !observation.record.clusterID
    ? { reason: "BootstrapFailed", message: describeFailure(failed) }
    : undefined;
}

function pauseAfterFailure(observation: Observation, cause: Rebuild["cause"], reason: Reason): Decision | undefined {
  const [last] = failuresOf(observation, cause);
  const left = last ? pastTime(last.time, observation.now) + retryAfter - observation.now : 0;
  return last && left > 0 ? stuck(reason, describeFailure(last), left) : undefined;
}

function fromStore(observation: Observation, cause: Rebuild["cause"], named: SnapshotSource): Decision {
  const { entropy: id, record, now } = observation;
  const failures = failuresOf(observation, cause);
  // Only recovery settles for less: a person who names a source wants that one or an error.
  const lessons = cause === "LostQuorum" ? failures : [];
  const skip = lessons.flatMap((past) => (past.badSnapshot && !past.survivors ? past.source : []));
  // Damage found in some earlier outage says nothing of the changes that have been stored since.
  const revision = now - Date.parse(lessons[0]?.time ?? "") < sameOutageWithin ? lessons[0]?.soundUpTo : undefined;
  const source = revision ? { ...named, target: { revision } } : named;
  const pause =
    lessons[0]?.badSnapshot || revision
      ? undefined
      : pauseAfterFailure(observation, cause, cause === "Bootstrap" ? "BootstrapFailed" : "RecoveryFailed");
  const why: Why = {
    reason: cause === "Bootstrap" ? "Creating" : "Recovering",
    message: "find the snapshot to start from",
  };
  const target = { cluster: observation.name, clusterID: record.clusterID };
  return pause ?? { kind: "requestRebuild", id, cause, source, target, lineage: record.lineage, skip, ...why };
}

export const bootstrap = (observation: Observation, source: SnapshotSource) =>
  fromStore(observation, "Bootstrap", source);

/** Its data can be read: through etcd, or from the file of an etcd that started and is waiting for quorum. */
const canGiveData = ({ answer, pod }: Member) => Boolean(answer ?? (pod?.running && !pod.ending && !pod.trouble));

/** etcd does not start, as with a damaged WAL. Its database file may still be sound. */
const isCrashing = (member: Member) => !canGiveData(member) && member.pod?.lastCrash !== undefined;

const startsWithin = 120_000;

/** It has its claim, and nothing yet suggests that its Pod will not run. */
const isOnItsWay = (member: Member) =>
  member.claim && !canGiveData(member) && (!member.pod || (!member.pod.trouble && member.pod.age < startsWithin));

const withoutSuspects = (left: Member[]) =>
  left.every(suspicionOf) ? left : left.filter((member) => !suspicionOf(member));

/** The claims that the last rebuild replaced. */
function lastRetired({ allClaims }: Observation): { name: string }[] {
  const retired = allClaims.filter(
    (claim) => markOf(claim, "retired") && !claim.metadata.deletionTimestamp && !markOf(claim, "evidence"),
  );
  const [newest] = retired.toSorted(
    (a, b) => Date.parse(markOf(b, "retired") ?? "") - Date.parse(markOf(a, "retired") ?? ""),
  );
  return retired
    .filter((claim) => markOf(claim, "clusterID") === markOf(newest, "clusterID"))
    .map(({ metadata }) => metadata);
}

/** No member's data can be read. The advice must not be to delete a cluster whose claims still hold some. */
function withoutSurvivors(observation: Observation): Decision {
  const claimed = observation.voters.filter(({ claim }) => claim);
  if (claimed.length > 0) {
    const message = `the claims ${namesOf(claimed)} hold the data, but no Pod runs on them; see why those Pods do not start, or apply an EtcdRestore`;
    return stuck("QuorumLost", message, 1000);
  }
  const retired = lastRetired(observation);
  if (retired.length === 0) {
    return stuck(
      "NoDataLeft",
      "no member's data is left; apply an EtcdRestore, or delete the cluster and create it again",
    );
  }
  if (isVouchedFor(observation)) return rebuildFrom(observation, retired);
  const cure = `apply an EtcdRestore or, to go back to that data, run: ${howToVouch(observation)}`;
  return stuck(
    "QuorumLost",
    `no member is left, but the claims ${namesOf(retired)} hold the data from before the last rebuild; ${cure}`,
  );
}

function rebuildFrom(observation: Observation, survivors: { name: string }[]): Decision {
  const source = `the most advanced of ${namesOf(survivors)}`;
  const rebuild: Rebuild = {
    id: observation.entropy,
    cause: "LostQuorum",
    phase: "Requested",
    source: survivors.length === 1 ? `the survivor ${namesOf(survivors)}` : source,
    survivors: survivors.map(({ name }) => name),
    lineage: observation.record.lineage,
  };
  const message = `quorum cannot return, so rebuild from ${rebuild.source}`;
  return (
    pauseAfterFailure(observation, "LostQuorum", "RecoveryFailed") ?? {
      kind: "record",
      change: { rebuild },
      reason: "Recovering",
      message,
      events: ["Recovering"],
    }
  );
}

function follow(observation: Observation, lost: Member[]): Decision {
  const { spec, record, voters } = observation;
  const { policy = record.adopted ? "Manual" : "FromSurvivor", backupName } = spec.recovery ?? {};
  const vouched = isVouchedFor(observation);
  const remaining = voters.filter((voter) => !lost.includes(voter));
  const provedUnreadable = failuresOf(observation, "LostQuorum").some(
    (past) => past.survivors && past.badSnapshot && observation.now - Date.parse(past.time) < sameOutageWithin,
  );
  const triesCrashing = vouched && !(backupName && provedUnreadable);
  const survivors = remaining.filter((voter) => canGiveData(voter) || (triesCrashing && isCrashing(voter)));
  const loss = `${namesOf(lost)} ${lost.length === 1 ? "is" : "are"} lost and quorum cannot return`;
  const mayRestore = backupName && (vouched || policy === "FromBackup");

  const arriving = remaining.filter(isOnItsWay);
  if (vouched && arriving.length > 0) {
    return wait("Recovering", `waiting for ${namesOf(arriving)} to start on their claims`, 1000);
  }
  if ((vouched ? survivors : remaining).length === 0 && !mayRestore) return withoutSurvivors(observation);
  if (record.v2Keys && !vouched) {
    const message = `${loss}; a rebuild would lose the keys in etcd's v2 store. Copy them from a survivor first, and then run: ${howToVouch(observation)}`;
    return stuck("QuorumLost", message);
  }
  if (policy === "Manual" && !vouched) {
    return stuck("QuorumLost", `${loss}; to rebuild from what is left, run: ${howToVouch(observation)}`);
  }
  const silent = remaining.filter((voter) => !canGiveData(voter));
  if (silent.length > 0 && !vouched) {
    const message = `${loss}; waiting for ${namesOf(silent)}, which may hold the newest data. To go on with what can be read, run: ${howToVouch(observation)}`;
    return stuck("QuorumLost", message, 1000);
  }
  return survivors.length > 0 || !backupName
    ? rebuildFrom(observation, withoutSuspects(survivors))
    : fromStore(observation, "LostQuorum", { etcdBackup: { name: backupName } });
}

/** Only a person can tell damaged data from a setting that no member can run with. */
function adviceOnCrashes(observation: Observation, costsQuorum: (crashing: Member[]) => boolean): Decision | undefined {
  const crashing = observation.voters.filter(({ pod }) => pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed");
  if (!costsQuorum(crashing) || isRolling(observation)) return undefined;
  const cure = `if the spec is not the cause, rebuild from the best database file that can be read: ${howToVouch(observation)}`;
  return stuck("EtcdCrashed", `${crashing[0]?.pod?.trouble?.message}; ${cure}`, 1000);
}

/** Acts only on proof, or on a person's word, that too few voters are left ever to make a majority. */
export function recover(observation: Observation): Decision | undefined {
  const { quorum, record, voters, survey } = observation;
  const quorate = quorum ?? [...survey.answers.values()].some((answer) => answer.quorate);
  if (quorate || record.founding || voters.length === 0) return undefined;

  // Claims may still be arriving while the roster is only a guess.
  const bare = record.rosterConfirmed || record.adopted ? voters.filter(({ claim, answer }) => !claim && !answer) : [];
  const lost = bare.filter((voter) => isProvenStopped(observation, voter));
  const hopeless = (gone: Member[]) => voters.length - gone.length < majorityOf(voters.length);
  if (hopeless(lost) || isVouchedFor(observation)) return follow(observation, lost);

  const unproven = bare.filter((voter) => !lost.includes(voter) && (!voter.pod?.node || voter.pod.ending));
  if (!hopeless([...lost, ...unproven]))
    return adviceOnCrashes(observation, (crashing) => hopeless([...lost, ...crashing]));
  const doubt = `${namesOf(unproven)} may still run, as no kubelet has yet confirmed a stop`;
  const next = unproven.some((member) => isProofOverdue(observation, member))
    ? stuck("QuorumInDoubt", `${doubt}; if that is ruled out, run: ${howToVouch(observation)}`, 1000)
    : wait("Recovering", doubt, 1000);
  return callWitnesses(observation, unproven, "Recovering") ?? next;
}
