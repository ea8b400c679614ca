/** Fits etcd's quota, WAL and Raft log to a member's volume and memory limit. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { bytesOf } from "../../../api/units.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import {
  requestOf,
  defaultQuotaFor,
  etcdDefaultQuota,
  limitsOf,
  MiB,
} from "../../../resources/cluster/default-quota.ts";
import { quotaVariable } from "../../../resources/cluster/etcd-container.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";
import type { Identity } from "../model/observation.ts";
import type { ClusterState } from "../model/state.ts";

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
