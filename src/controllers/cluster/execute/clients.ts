/** What a step is executed with. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";
import type { Resource } from "../../../runtime/kube/resources.ts";
import type { SiteLinks } from "../model/sites.ts";
import type { MaintenanceJobs } from "./maintenance-jobs.ts";
import type { SnapshotTransfers } from "./snapshot-transfers.ts";

export interface Clients {
  client: KubeClient;
  etcd: EtcdAdmin;
  now: () => number;
  namespace: string;
  transfers: SnapshotTransfers;
  maintenanceJobs?: MaintenanceJobs;
  sites?: SiteLinks;
  /** Merges a change into the stored status. */
  record: (change: ClusterStatus) => Promise<unknown>;
  /** Puts a write's result into the cache, so that the next reconcile does not repeat the write. */
  remember: (resource: Resource, object: KubeObject) => void;
}
