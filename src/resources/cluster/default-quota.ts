/** The quota that fits a member's volume and memory limit. */
import type { ClusterSpec } from "../../api/cluster.ts";
import { bytesOf } from "../../api/units.ts";
import type { Claim } from "../../runtime/kube/objects.ts";
import { quotaVariable } from "./etcd-container.ts";

export const MiB = 1024 ** 2;

export const etcdDefaultQuota = 2048 * MiB;

/** The WAL files that are kept, the one that is being written, and the one that etcd allocates ahead. */
const walSize = 384 * MiB;

/**
 * Allows for the database, its copy during a defragmentation, and as much again in WAL files, which etcd purges only
 * every 30 s.
 */
export const volumeNeededFor = (quota: number) => 3 * quota + walSize;

/** The free space that a defragmentation needs for its copy of the data in use. */
export const spaceToDefragment = (inUse: number) => inUse * 1.1 + 16 * MiB;

export const quotaThatFits = (volume: number) => Math.floor((volume - walSize) / 3 / MiB) * MiB;

/** A smaller quota would make the cluster useless. A volume that is too small for this one is reported instead. */
const leastDefaultQuota = 64 * MiB;

export const requestOf = (spec: Claim["spec"]) => spec?.resources?.requests?.["storage"];

export function limitsOf({ pod }: ClusterSpec) {
  const claim = pod?.persistentVolumeClaimSpec;
  const limits = pod?.resources?.limits;
  const size = (quantity: string | undefined) => bytesOf(quantity) || Infinity;
  const memory = size(limits?.["memory"]);
  if (claim) return { volume: size(requestOf(claim)), memory };
  const limit = size(pod?.emptyDir?.sizeLimit);
  if (pod?.emptyDir?.medium !== "Memory")
    return { volume: Math.min(limit, size(limits?.["ephemeral-storage"])), memory };
  // Files in a volume in memory count toward the container's memory limit.
  const volume = Math.min(limit, memory / 2);
  return { volume, memory: Number.isFinite(memory) ? memory - volume : memory };
}

/** etcd indexes every key in memory. With small keys and no values, that takes up to four times their size on disk. */
export const quotaForMemory = (memory: number) => Math.max(16, Math.floor((memory / MiB - 64) / 4)) * MiB;

export function defaultQuotaFor(spec: ClusterSpec): number {
  const { volume, memory } = limitsOf(spec);
  return Math.min(etcdDefaultQuota, Math.max(leastDefaultQuota, quotaThatFits(volume)), quotaForMemory(memory));
}

/** The variable in `etcdEnv` overrides `spec.quota`. */
export const isQuotaInEnvironment = ({ pod }: ClusterSpec) => pod?.etcdEnv?.some(({ name }) => name === quotaVariable);

export const usesDefaultQuota = (spec: ClusterSpec) => spec.quota === undefined && !isQuotaInEnvironment(spec);
