/** Fits etcd's quota, WAL and Raft log to a member's volume and memory limit. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { bytesOf } from "../../../api/units.ts";
import { supports } from "../../../etcd/versions.ts";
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
import { releaseFor } from "../model/members.ts";
import type { Identity } from "../model/observation.ts";
import type { ClusterState, Target } from "../model/state.ts";

/**
 * Chosen when a cluster is created, and from then on only raised: a default that followed the spec could fall below the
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

/** etcd 3.6 reads both names. */
export const catchUpVariable = (target: Target) =>
  `ETCD_${releaseFor(target) < 7 ? "EXPERIMENTAL_" : ""}SNAPSHOT_CATCHUP_ENTRIES`;

export const isCatchUpVariable = ({ name }: { name: string }) => name.endsWith("_SNAPSHOT_CATCHUP_ENTRIES");

/**
 * Returns nothing for a cluster with neither `spec.quota` nor a default quota. Variables in `etcdEnv` take precedence.
 */
export function sizingVariables({ spec, record, target }: Pick<ClusterState, "spec" | "record" | "target">) {
  const quota = spec.quota === undefined ? record.defaultQuota : Math.floor(bytesOf(spec.quota));
  if (!quota) return [];
  const { volume: dataVolume, memory } = limitsOf(spec);
  const volume = bytesOf(requestOf(spec.pod?.walPersistentVolumeClaimSpec)) || dataVolume;
  // The Raft log in memory holds the writes since the last Raft snapshot, and 5,000 more for slow followers. With values
  // of 200 KB, this many of each take a fifth of the limit.
  const entries = Math.max(100, Math.floor(memory / 2 / MiB));
  const setsCatchUp = supports(target.version, "catchUpEntries") && !spec.pod?.etcdEnv?.some(isCatchUpVariable);
  const values = {
    [quotaVariable]: quota,
    // The WAL is trimmed only at a Raft snapshot. With values of 100 KB, this count keeps it to a tenth of the volume.
    ETCD_SNAPSHOT_COUNT: Math.min(entries, 10_000, Math.max(500, Math.floor(volume / MiB))),
    [catchUpVariable(target)]: entries < 5000 && setsCatchUp ? entries : undefined,
    ETCD_MAX_WALS: volume < 4096 * MiB ? 2 : undefined,
    // Go would let the heap grow to twice its live data, whatever the container's limit.
    GOMEMLIMIT: Number.isFinite(memory) ? Math.floor(memory * 0.75) : undefined,
  };
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined || spec.pod?.etcdEnv?.some((own) => own.name === name) ? [] : { name, value: String(value) },
  );
}
