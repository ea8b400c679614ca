/** What a backup has to do because its cluster is one of several sites. */
import { readClusterStatus } from "../../../api/cluster-status.ts";
import { isStandby, sitePolicy } from "../../../api/site.ts";
import type { EtcdCluster } from "../../../resources/kinds.ts";

export interface SiteRole {
  /** The backup stores nothing, and follows what the primary's stores. */
  isStandby: boolean;
  /** It is the backup that `spec.site` names. Any other may have a path of this site's own. */
  isShared: boolean;
  /** Each term begins with a snapshot, by which the other sites' backups know the path as their own. */
  term?: number;
  /** The ID of a switchover that waits for a snapshot from this backup. */
  handover?: string;
  /** The site takes no more writes, and stops as soon as this backup has them all. */
  isAwaited: boolean;
  /** The spec names another site as the primary, and a switchover begins only while this backup works. */
  isLeaving: boolean;
  /** Another site may still need any of the snapshots and changes. */
  keepsAll: boolean;
}

export function siteRoleOf(cluster: EtcdCluster | undefined, backup: string): SiteRole | undefined {
  if (!(cluster?.status as { site?: unknown } | undefined)?.site) return undefined;
  const status = readClusterStatus(cluster?.status);
  const { name, term, primary, preload, handover, replaced, backupName } = status.site ?? {};
  const isSaving = backupName === backup && Boolean(handover?.fenced) && !handover?.snapshot;
  const ofPreload = backupName === backup && !preload?.snapshot ? preload?.id : undefined;
  const wanted = sitePolicy.safeParse((cluster?.spec as { site?: unknown } | undefined)?.site).data?.primary ?? name;
  return {
    // Until the store has been read, the cluster may be a copy whose data must not become the path's newest.
    isStandby: isStandby(status) || (backupName === backup && term !== undefined && !primary),
    isShared: backupName === backup,
    term: status.rebuild ? undefined : term,
    handover: isSaving && !handover?.preloaded ? handover?.id : ofPreload,
    isAwaited: isSaving || replaced !== undefined,
    isLeaving: backupName === backup && wanted !== name,
    keepsAll: replaced !== undefined || (backupName === backup && preload?.snapshot !== undefined),
  };
}

/** A cache of clusters needs no more than this. */
export function trimmedToSite({
  metadata: { name, namespace, uid, resourceVersion },
  spec,
  status,
}: EtcdCluster): EtcdCluster {
  const { site, clusterID, rebuild } = (status ?? {}) as Record<string, unknown>;
  return {
    metadata: { name, namespace, uid, resourceVersion },
    spec: site ? { site: (spec as { site?: unknown } | undefined)?.site } : undefined,
    status: site ? { site, clusterID, rebuild } : undefined,
  } as EtcdCluster;
}
