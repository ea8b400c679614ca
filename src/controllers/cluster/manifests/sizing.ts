/** Fits etcd's quota, WAL and Raft log to a member's volume and memory limit. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { bytesOf } from "../../../api/quantity.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";
import { annotationOf } from "../model/annotations.ts";
import { quotaVariable } from "../model/members.ts";
import type { Identity } from "../model/observation.ts";
import type { ClusterState } from "../model/state.ts";
import { requestOf } from "../model/storage.ts";

const MiB = 1024 ** 2;

export const etcdDefaultQuota = 2048 * MiB;

/** The WAL files that are kept, the one that is being written, and the one that etcd allocates ahead. */
const walSize = 384 * MiB;

/**
 * Allows for the database, its copy during a defragmentation, and as much again in WAL files, which etcd purges only
 * every 30 s.
 */
export const volumeNeededFor = (quota: number) => 3 * quota + walSize;
export const quotaThatFits = (volume: number) => Math.floor((volume - walSize) / 3 / MiB) * MiB;

/** A smaller quota would make the cluster useless. A volume that is too small for this one is reported instead. */
const leastDefaultQuota = 64 * MiB;

function limitsOf({ pod }: ClusterSpec) {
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

/** Until the quota is reached, everything that was written may still be in the Raft log, which is held in memory. */
function defaultQuotaFor(spec: ClusterSpec): number {
  const { volume, memory } = limitsOf(spec);
  return Math.max(
    leastDefaultQuota,
    Math.min(etcdDefaultQuota, quotaThatFits(volume), Math.floor(memory / 2 / MiB) * MiB),
  );
}

/**
 * Chosen when a cluster is created, and kept from then on: a default that followed the spec could fall below the
 * size of the data. A cluster that began without one keeps etcd's own.
 */
export function defaultQuotaOf(
  spec: ClusterSpec,
  stored: ClusterStatus,
  { clusterID, adopted }: Identity,
  holders: KubeObject[],
): number | undefined {
  if (
    !clusterID &&
    !adopted &&
    !stored.rebuild &&
    !stored.founding?.started &&
    holders.every((holder) => !annotationOf(holder, "gate"))
  ) {
    return defaultQuotaFor(spec);
  }
  const annotated = holders.find(
    (holder) => annotationOf(holder, "defaultQuota") && annotationOf(holder, "clusterID") === clusterID,
  );
  return stored.defaultQuota ?? (Number(annotationOf(annotated, "defaultQuota")) || undefined);
}

export const usesDefaultQuota = ({ quota, pod }: ClusterSpec) =>
  quota === undefined && !pod?.etcdEnv?.some(({ name }) => name === quotaVariable);

/** The quota that a new Pod gets, or undefined if that comes from a ConfigMap or a Secret. */
export function wantedQuota({ spec, record }: Pick<ClusterState, "spec" | "record">): number | undefined {
  const own = spec.pod?.etcdEnv?.findLast(({ name }) => name === quotaVariable);
  if (own?.valueFrom) return undefined;
  const stated = own
    ? Number(own.value)
    : spec.quota === undefined
      ? record.defaultQuota
      : Math.floor(bytesOf(spec.quota));
  return stated && stated < 0 ? Infinity : stated || etcdDefaultQuota;
}

/**
 * Returns nothing for a cluster with neither `spec.quota` nor a default quota. Variables in `etcdEnv` take precedence.
 */
export function sizingVariables({ spec, record }: Pick<ClusterState, "spec" | "record">) {
  const quota = spec.quota === undefined ? record.defaultQuota : Math.floor(bytesOf(spec.quota));
  if (!quota) return [];
  const { volume: dataVolume, memory } = limitsOf(spec);
  const volume = bytesOf(requestOf(spec.pod?.walPersistentVolumeClaimSpec)) || dataVolume;
  const values = {
    [quotaVariable]: quota,
    // The WAL and the Raft log are trimmed only at a Raft snapshot. With values of 100 KB, this count keeps them to a
    // tenth of the volume and of the memory.
    ETCD_SNAPSHOT_COUNT: Math.max(500, Math.min(10_000, Math.floor(Math.min(volume, memory) / MiB))),
    ETCD_MAX_WALS: volume < 4096 * MiB ? 2 : undefined,
    // Go would let the heap grow to twice its live data, whatever the container's limit.
    GOMEMLIMIT: Number.isFinite(memory) ? Math.floor(memory * 0.75) : undefined,
  };
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined || spec.pod?.etcdEnv?.some((own) => own.name === name) ? [] : { name, value: String(value) },
  );
}
