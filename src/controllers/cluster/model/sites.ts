/** What passes between a reconcile and the background job that keeps in touch with the other sites. */
import type { Explanation } from "../../../api/reasons.ts";
import type { Secret } from "../../../framework/index.ts";
import type { EtcdBackup } from "../../../resources/kinds.ts";
import type { Admission } from "../../../resources/users/admission.ts";
import type { ObjectRef } from "../../../runtime/kube/objects.ts";
import type { ClusterCopy } from "../../../snapshots/formats/cluster-copy.ts";
import type { Leases } from "../../../snapshots/formats/segment.ts";
import type { FolderContents } from "../../../snapshots/sites/folder.ts";
import type { SiteRecord, SiteReport } from "../../../snapshots/sites/records.ts";

export interface SiteOrder {
  backupName: string;
  report: SiteReport;
  /** Set at the primary, which stores its Secrets and these logins for the others. */
  publishes?: { term: number; admissions: Admission[]; hasPassword: boolean };
  /** A standby reads them. */
  isStandby: boolean;
  /** Another site is about to act, so the store is read more often. */
  isUrgent: boolean;
}

export interface SiteView extends FolderContents {
  /** At the primary, the copy that has its present Secrets. At a standby, the newest one. */
  copy?: { name: string; contents: ClusterCopy };
  /** Why the copy could not be stored or read. */
  copyProblem?: Explanation;
  /** Whether the path holds any snapshot. Only a standby looks. */
  hasSnapshots?: boolean;
}

export interface SiteContact {
  /** Says where this site runs. */
  id: string;
  /** What the store last held. It may be out of date, so it never suffices to let a site serve that did not before. */
  view?: SiteView;
  /** Why the last attempt to report and to read failed. */
  problem?: Explanation;
  /** A record is on its way to the store. */
  isAppending?: boolean;
}

export interface SiteReadings extends SiteContact {
  backup?: EtcdBackup;
  /** This site's own Secrets, among those that the primary's copy has. */
  secrets: Secret[];
  /** The state of etcd's users and roles. It is read at a primary that is to hand over, from etcd 3.5. */
  authRevision?: string;
  /** Until the handover begins: the bytes that were put since the preload's member, or else the quorum's, started. */
  written?: number;
}

export interface SiteLinks {
  contact(cluster: ObjectRef & { uid?: string }): SiteContact;
  /** Makes one attempt in the background. The view then shows whether it succeeded. */
  append(cluster: ObjectRef, record: SiteRecord): void;
  storeLeases(cluster: ObjectRef, list: { backupName: string; name: string; leases: Leases }): Promise<void>;
}
