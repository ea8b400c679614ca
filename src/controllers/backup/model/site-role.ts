/** What a backup has to do because its cluster is one of several sites. */
import { readClusterStatus } from "../../../api/cluster-status.ts";
import { isStandby } from "../../../api/site.ts";
import type { EtcdCluster } from "../../../resources/kinds.ts";

export interface SiteRole {
  /** The backup stores nothing, and follows what the primary's stores. */
  isStandby: boolean;
  /** Each term begins with a snapshot, by which the other sites' backups know the path as their own. */
  term?: number;
  /** The ID of a switchover that waits for this backup's last snapshot. */
  handover?: string;
  /** The site has been replaced, and stops as soon as this backup has caught up. */
  isReplaced: boolean;
}

export function siteRoleOf(cluster: EtcdCluster | undefined, backup: string): SiteRole | undefined {
  if (!(cluster?.status as { site?: unknown } | undefined)?.site) return undefined;
  const status = readClusterStatus(cluster?.status);
  const { term, handover, replaced, backupName } = status.site ?? {};
  const isAwaited = backupName === backup && handover?.fenced && !handover.snapshot;
  return {
    isStandby: isStandby(status),
    term: status.rebuild ? undefined : term,
    handover: isAwaited ? handover.id : undefined,
    isReplaced: replaced !== undefined,
  };
}

/** A cache of clusters needs no more than this. */
export function trimmedToSite({
  metadata: { name, namespace, uid, resourceVersion },
  status,
}: EtcdCluster): EtcdCluster {
  const { site, clusterID, rebuild } = (status ?? {}) as Record<string, unknown>;
  return {
    metadata: { name, namespace, uid, resourceVersion },
    status: site ? { site, clusterID, rebuild } : undefined,
  } as EtcdCluster;
}
