/** Puts a full or corrupt database into words. They hold no figure that changes, so that status comes to rest. */
import { bytesOf, quantityOf } from "../../../../api/quantity.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { quotaThatFits, volumeNeededFor } from "../../manifests/sizing.ts";
import { annotationKeys } from "../../model/annotations.ts";
import { alarmsOf, isAlarmed, quotaVariable } from "../../model/members.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";
import { compacts, fits, spaceOf } from "../common/database-size.ts";
import { suspectsOf, suspicionOf } from "../common/member-health.ts";

const refusing = "etcd refuses writes";

/** The CoreOS operator's Pods end for good after two silent minutes, which copying this much could take. */
function mayBeKilled(state: ClusterState, member: Member): boolean {
  const { size, inUse = size } = spaceOf(state, member);
  return member.pod !== undefined && !member.pod.start && !member.pod.usesClaim && inUse > 512 * 1024 ** 2;
}

/** Why a NOSPACE alarm will not go by itself. */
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
  const inEnvironment = spec.pod?.etcdEnv?.some(({ name }) => name === quotaVariable);
  const raise = `or raise ${inEnvironment ? `${quotaVariable} in spec.pod.etcdEnv` : "spec.quota"}`;
  const message = voters.every(compacts)
    ? `${refusing}, as live data fills ${quota}; delete keys, ${raise}`
    : `${refusing}, as data and history fill ${quota} and compaction is off; set spec.maintenance.compaction.enabled, ${raise}`;
  return { reason: "QuotaFull", message };
}

export function noSpace(state: ClusterState): Explanation | undefined {
  const { spec, stored } = state;
  // A lone member tells of no alarms while it is being defragmented.
  if (!(alarmsOf(state, "Nospace")?.length ?? stored.maintenance?.reclaiming)) return undefined;
  const message = `${refusing} until space is reclaimed${spec.paused ? ", which waits for spec.paused to be unset" : ""}`;
  return noSpaceTrouble(state) ?? { reason: "Reclaiming", message };
}

/** A volume that can fill before the quota is reached. etcd then crashes, where it would otherwise raise an alarm. */
export function volumeTooSmall(state: ClusterState): Explanation | undefined {
  const risks = state.voters.flatMap((member) => {
    const { claim, pod } = member;
    const capacity = bytesOf(claim?.status?.capacity?.["storage"]);
    const { quota } = spaceOf(state, member);
    return pod && capacity < volumeNeededFor(quota) ? { capacity, quota } : [];
  });
  const [risk] = risks.sort((a, b) => a.capacity - b.capacity || b.quota - a.quota);
  // The quota is known from a member's Pod, so the last finding stands while one is missing.
  const before = state.stored.conditions?.find(({ type }) => type === "VolumeTooSmall");
  if (!risk)
    return before && state.voters.every(({ pod }) => !pod)
      ? { reason: "QuotaTooLarge", message: before.message ?? "" }
      : undefined;

  const { capacity, quota } = risk;
  const fitting = quotaThatFits(capacity);
  const cures = [
    fitting > 0 && `set spec.quota to ${quantityOf(fitting)} or less`,
    Number.isFinite(quota) && `raise the claims' storage request to ${quantityOf(volumeNeededFor(quota))}`,
  ];
  const problem = `a volume of ${quantityOf(capacity)} can fill before etcd's quota is reached, and etcd then crashes`;
  return { reason: "QuotaTooLarge", message: `${problem}; ${cures.filter(Boolean).join(", or ")}` };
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

export function corruption(state: ClusterState): Explanation | undefined {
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
