/** Raises the default quota after the volumes and the memory limit, and grows the quota where the spec allows that. */
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import {
  defaultQuotaFor,
  isQuotaInEnvironment,
  limitsOf,
  quotaForMemory,
  quotaThatFits,
  usesDefaultQuota,
  volumeNeededFor,
} from "../../../../resources/cluster/default-quota.ts";
import { wantedQuota } from "../../manifests/sizing.ts";
import { claimsStillGrowing, claimsToExpand } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { useOf } from "../common/database-size.ts";
import { memoryLimitOf } from "../health/memory.ts";

const reason = "Growing";
/** Growing takes minutes, so it begins well before the database is full. */
const growsAt = 0.7;

/** A slip in an edit must be safe to revert, so nothing is raised until the members really have what the spec asks. */
const matchesSpec = (state: ClusterState) =>
  state.quorum !== undefined &&
  state.refusals.length === 0 &&
  !state.postponed &&
  state.members.length === state.spec.size &&
  state.members.every(({ healthy, needs }) => healthy && !needs) &&
  claimsToExpand(state).length + claimsStillGrowing(state).length === 0;

/** The higher default that the spec's volumes and memory limit fit. An imported cluster may have no quota at all. */
export function higherDefaultOf({ spec, record }: ClusterState): number | undefined {
  const { defaultQuota = Infinity, fittingQuota = Infinity } = record;
  const fitting = Math.min(defaultQuotaFor(spec), quotaThatFits(limitsOf(spec).volume));
  return usesDefaultQuota(spec) && defaultQuota > 0 && fitting > Math.max(defaultQuota, fittingQuota)
    ? fitting
    : undefined;
}

export function raiseDefaultQuota(state: ClusterState): Step | undefined {
  const fitting = higherDefaultOf(state);
  if (!fitting || !matchesSpec(state)) return undefined;
  const message = `raise the default quota to ${quantityOf(fitting)}, as the volumes and the memory limit now fit it`;
  const change = { defaultQuota: fitting, fittingQuota: fitting };
  return { kind: "record", change, reason, message, events: ["Quota Raised"] };
}

/** The largest quota that growth may reach, and what to change to go further. */
export function growthLimitOf(state: ClusterState): { quota: number; cure: string } | undefined {
  const { spec, voters } = state;
  if (!spec.maintenance?.growth) return undefined;
  if (isQuotaInEnvironment(state.spec))
    return { quota: 0, cure: "set the quota in spec.quota instead of spec.pod.etcdEnv" };
  const { volume, memory } = limitsOf(spec);
  const limits = [
    { quota: Math.floor(bytesOf(spec.maintenance.growth.maxQuota)), cure: "raise spec.maintenance.growth.maxQuota" },
    { quota: quotaForMemory(Math.min(memory, ...voters.map(memoryLimitOf))), cure: "raise the memory limit" },
    { quota: spec.pod?.persistentVolumeClaimSpec ? Infinity : quotaThatFits(volume), cure: "move the data to PVCs" },
  ];
  return limits.sort((a, b) => a.quota - b.quota || 0)[0];
}

/** The observation applies `grownQuota` to the spec, so the ordinary rules then expand the PVCs and roll it out. */
export function growQuota(state: ClusterState): Step | undefined {
  const [use, limit] = [useOf(state), growthLimitOf(state)];
  if (!use || !limit || use.inUse < growsAt * use.quota || use.quota !== wantedQuota(state)) return undefined;
  const grownQuota = Math.min(2 * use.quota, limit.quota);
  if (grownQuota <= use.quota || !matchesSpec(state)) return undefined;
  const needed = volumeNeededFor(grownQuota);
  const first = limitsOf(state.spec).volume < needed ? `the PVCs to ${quantityOf(needed)}, and then ` : "";
  const message = `grow ${first}the quota from ${quantityOf(use.quota)} to ${quantityOf(grownQuota)}`;
  return { kind: "record", change: { grownQuota }, reason, message, events: ["Quota Raised"] };
}
