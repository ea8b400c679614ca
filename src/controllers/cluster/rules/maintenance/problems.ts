/**
 * Explains a full or corrupt database. The messages contain no changing figures, so that the status is not rewritten.
 */
import type { Explanation } from "../../../../api/reasons.ts";
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import { annotationKeys } from "../../../../resources/cluster/annotations.ts";
import {
  etcdDefaultQuota,
  isQuotaInEnvironment,
  quotaThatFits,
  requestOf,
  volumeNeededFor,
} from "../../../../resources/cluster/default-quota.ts";
import { quotaVariable } from "../../../../resources/cluster/etcd-container.ts";
import { wantedQuota } from "../../manifests/sizing.ts";
import { alarmsOf, isAlarmed } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";
import { compacts, fits, spaceOf } from "../common/database-size.ts";
import { suspectsOf, suspicionOf } from "../common/member-health.ts";
import { awaitsCureForNoSpace } from "../edits/quota.ts";
import { replacementUnderWay } from "./outvoted.ts";

const refusing = "etcd refuses writes";

/** Advice must name whichever setting is in effect. */
const quotaSetting = (state: ClusterState) =>
  isQuotaInEnvironment(state.spec) ? `${quotaVariable} in spec.pod.etcdEnv` : "spec.quota";

/**
 * The liveness probe of a CoreOS operator's Pod ends it for good after two minutes, which copying this much could take.
 */
function mayBeKilled(state: ClusterState, member: Member): boolean {
  const { size, inUse = size } = spaceOf(state, member);
  return member.pod !== undefined && !member.pod.start && !member.pod.usesClaim && inUse > 512 * 1024 ** 2;
}

export const isCureRollingOut = (state: ClusterState) =>
  state.voters.some(
    (voter) => (voter.needs ?? state.postponed?.reason === "Expanding") && awaitsCureForNoSpace(state, voter),
  );

/** Explains why a NOSPACE alarm will not clear without a person. */
export function noSpaceTrouble(state: ClusterState): Explanation | undefined {
  const { spec, stored, voters } = state;
  if (spec.maintenance?.noSpaceRecovery?.enabled === false) {
    const message = `${refusing}, and spec.maintenance.noSpaceRecovery is off; turn it on, or compact, defragment and disarm the NOSPACE alarm by hand`;
    return { reason: "RecoveryOff", message };
  }
  const atRisk = voters.filter((voter) => mayBeKilled(state, voter));
  if (atRisk.length > 0 && !spec.maintenance?.noSpaceRecovery?.enabled) {
    const message = `${refusing}, and a slow defragmentation would have the liveness probe end ${namesOf(atRisk)}, data and all; take a backup, then set spec.maintenance.noSpaceRecovery.enabled`;
    return { reason: "RecoveryOff", message };
  }
  const { reclaiming, defragmented } = stored.maintenance ?? {};
  if (!reclaiming || voters.some(({ name }) => reclaiming.pending.includes(name))) return undefined;
  const full = voters.map((voter) => spaceOf(state, voter)).find(({ size, quota }) => !fits(size, quota));
  if (!full) return undefined;
  const last = defragmented?.at(-1);
  if (last?.outcome === "Failed") {
    const message = `${refusing}, and ${last.member} could not be defragmented: ${last.message}`;
    return { reason: "DefragmentationFailed", message };
  }
  const quota = `the quota of ${Number((full.quota / 1024 ** 2).toFixed(1))} MiB`;
  const raise = `or raise ${quotaSetting(state)}`;
  // A kube-apiserver writes a key before each compaction, so it cannot compact during the alarm.
  const compact = `drop the history with kubectl etcd ctl ${state.name} -- compact ${state.quorum?.answer?.revision}`;
  const message = voters.every(compacts)
    ? `${refusing}, as live data fills ${quota}; delete keys, ${raise}`
    : `${refusing}, as data and history fill ${quota} and compaction is off; ${compact}, ${raise}`;
  return { reason: "QuotaFull", message };
}

export function noSpace(state: ClusterState): Explanation | undefined {
  const { spec, stored } = state;
  // The only member of a cluster reports no alarms while it is being defragmented, so fall back on the status.
  if (!(alarmsOf(state, "Nospace")?.length ?? stored.maintenance?.reclaiming)) return undefined;
  const message = `${refusing} until space is reclaimed${spec.paused ? ", which waits for spec.paused to be unset" : ""}`;
  return (isCureRollingOut(state) ? undefined : noSpaceTrouble(state)) ?? { reason: "Reclaiming", message };
}

/** Warns of a volume that can fill before the quota is reached. etcd then crashes instead of raising an alarm. */
export function volumeTooSmall(state: ClusterState): Explanation | undefined {
  const risks = state.voters.flatMap((member) => {
    const capacity = bytesOf(member.claim?.status?.capacity?.["storage"]);
    const quota = member.pod ? spaceOf(state, member).quota : (wantedQuota(state) ?? etcdDefaultQuota);
    return capacity < volumeNeededFor(quota) ? { capacity, quota } : [];
  });
  const [risk] = risks.sort((a, b) => a.capacity - b.capacity || b.quota - a.quota);
  if (!risk) return undefined;

  const { capacity, quota } = risk;
  const fitting = quotaThatFits(capacity);
  // A quota that the data does not fit would make the cluster read-only.
  const canLower = state.voters.every((voter) => fitting > 0 && fits(spaceOf(state, voter).size, fitting));
  const lowerQuota = `set ${quotaSetting(state)} to ${isQuotaInEnvironment(state.spec) ? fitting : quantityOf(fitting)} or less`;
  const raiseStorage = Number.isFinite(quota)
    ? `raise the PVCs' storage request to ${quantityOf(volumeNeededFor(quota))}`
    : `set ${quotaSetting(state)} to a limit and raise the PVCs' storage request to fit it`;
  const isGrowing = bytesOf(requestOf(state.spec.pod?.persistentVolumeClaimSpec)) >= volumeNeededFor(quota);
  const cure = isGrowing
    ? "the spec requests enough, so this ends once the PVCs have grown"
    : canLower
      ? `${lowerQuota}, or ${raiseStorage}`
      : raiseStorage;
  const problem = `a volume of ${quantityOf(capacity)} can fill before etcd's quota is reached, and etcd then crashes`;
  return { reason: "QuotaTooLarge", message: `${problem}; ${cure}` };
}

function alarmed(state: ClusterState): Explanation {
  const alarms = alarmsOf(state, "Corrupt") ?? [];
  const ids = alarms.map(({ memberID }) => memberID).sort();
  const named = state.members.filter((member) => ids.includes(member.id ?? ""));
  const outvoted = suspectsOf(state).filter((member) => suspicionOf(member) === "Outvoted");
  const disarm = "run etcdctl alarm disarm";
  const whom = named.length > 0 ? namesOf(named) : `no present member (ID ${ids.join(", ")})`;
  const culprits = outvoted.length > 0 ? outvoted : named;
  const cure =
    culprits.length > 0
      ? `replace ${namesOf(culprits)} with the Pod annotation ${annotationKeys.replace}, which keeps the data as evidence, then ${disarm}`
      : `once the members' hashes agree, ${disarm}`;
  return { reason: "CorruptAlarm", message: `${refusing}, as its CORRUPT alarm names ${whom}; ${cure}` };
}

/** While the operator replaces a member by itself, no person is asked to. */
function beingCured(state: ClusterState): Explanation | undefined {
  const name = replacementUnderWay(state);
  if (!name) return undefined;
  const cure = `the data of ${name} differs from the majority's, so the operator is replacing it and keeps its data as evidence`;
  return isAlarmed(state, "Corrupt")
    ? { reason: "CorruptAlarm", message: `${refusing}; ${cure}, and will then disarm the CORRUPT alarm` }
    : { reason: "HashMismatch", message: cure };
}

export function corruption(state: ClusterState): Explanation | undefined {
  const cured = beingCured(state);
  if (cured) return cured;
  if (isAlarmed(state, "Corrupt")) return alarmed(state);
  const suspects = suspectsOf(state);
  if (suspects.length === 0) return undefined;
  const replace = `with the Pod annotation ${annotationKeys.replace}, which keeps the data as evidence`;
  const outvoted = suspects.filter((member) => suspicionOf(member) === "Outvoted");
  if (outvoted.length > 0) {
    const message = `the data of ${namesOf(outvoted)} differs from the majority's; replace it ${replace}`;
    return { reason: "HashMismatch", message };
  }
  if (suspects.every((member) => suspicionOf(member) === "Alarm")) {
    const message = `a CORRUPT alarm named ${namesOf(suspects)}, and no hash check has cleared it yet`;
    return { reason: "CorruptAlarm", message };
  }
  const message = `the data of ${namesOf(suspects)} is in doubt, and no majority says whose is right; restore a backup, or replace the wrong member ${replace}`;
  return { reason: "HashMismatch", message };
}
