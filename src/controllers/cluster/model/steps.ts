/** Everything that the planner can ask for. Each step is safe to repeat, and says why it is taken. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { Reason, Explanation } from "../../../api/reasons.ts";
import type { Rebuild } from "../../../api/rebuild.ts";
import type { SnapshotSource } from "../../../api/storage.ts";
import type { Alarm } from "../../../etcd/admin.ts";
import type { AuthChange } from "../../../etcd/auth.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import type { KubeObject, ObjectRef, Resource, Secret } from "../../../framework/index.ts";
import type { CertificateAuthorities } from "../../../resources/cluster/tls/certificate-authorities.ts";
import type { Leaf } from "../../../resources/cluster/tls/issued-certificates.ts";
import type { FoundSnapshot, Search } from "../../../resources/storage/locate.ts";
import type { SiteRecord } from "../../../snapshots/sites/records.ts";
import type { StorageReason } from "../../../stores/error.ts";
import type { TransferRequest, DefragmentationRequest } from "./jobs.ts";
import type { Peer } from "./observation.ts";

/** A Secret that is to be written: the metadata that it should have, and the existing object if there is one. */
export interface SecretTarget {
  metadata: Secret["metadata"];
  type?: string;
  existing?: Secret;
}

/** One object that a step creates, changes or deletes. */
export interface Subject {
  resource: Resource;
  object: KubeObject;
  /** The objects to try instead, in order, if the API server does not admit `object`. */
  alternatives?: KubeObject[];
  /** The same Pod with resource requests. It is tried first if its namespace would give `object` none. */
  withRequests?: KubeObject;
}

export interface Edit extends Subject {
  patch: object;
  type?: "merge" | "json";
  subresource?: "status" | "ephemeralcontainers";
}

export interface SnapshotSearch {
  source: SnapshotSource;
  search: Search;
}

export interface SearchFailure extends Explanation {
  reason: StorageReason;
}

export type Finding = { found: FoundSnapshot; failure?: undefined } | { found?: undefined; failure: SearchFailure };

export type RebuildAction =
  /** Searches the stores, and records the rebuild that `choose` makes of the findings, which are in the same order. */
  | { kind: "requestRebuild"; searches: SnapshotSearch[]; choose: (findings: Finding[]) => Rebuild | Wait }
  | { kind: "sendSnapshot"; cluster: ObjectRef; transferRequest: TransferRequest }
  | { kind: "disarm"; at: Endpoint; alarms: Alarm[] }
  | { kind: "setPeerURLs"; at: Endpoint; members: { id: string; peerURLs: string[] }[] };

export type Action =
  | RebuildAction
  | IssueAction
  | AccessAction
  | MaintenanceAction
  | SiteAction
  | { kind: "record"; change: ClusterStatus }
  | { kind: "create"; subjects: Subject[] }
  /** A step with a `successor` is taken only if the API server would accept that object. */
  | { kind: "patch"; edits: Edit[]; successor?: Subject }
  | { kind: "delete"; subjects: Subject[]; gracePeriodSeconds?: number; successor?: Subject }
  | MembershipAction;

export type SiteAction =
  | { kind: "appendSiteRecord"; cluster: ObjectRef; record: SiteRecord }
  /** Raises or disarms the alarms that keep writes out. */
  | { kind: "fence"; at: Endpoint; raise: boolean; alarms: Alarm[] }
  /** Stores the list of etcd's leases as `name`, and then records `change`. It is blocked if there are too many. */
  | { kind: "storeLeases"; cluster: ObjectRef; at: Endpoint; backupName: string; name: string; change: ClusterStatus };

export type MembershipAction = {
  via: Peer;
  /** The members to ask next if `via` refuses. */
  others?: Peer[];
} & (
  | { kind: "addMember"; peerURL: string; role: "learner" | "voter" }
  | { kind: "promote" | "removeMember" | "moveLeader"; id: string }
  | { kind: "enableDowngrade"; minor: number }
  | { kind: "cancelDowngrade" }
);

/** The reasons and types of the Events that steps post. They have spaces because the CoreOS operator's reasons do. */
export const eventTypes = {
  "New Member Added": "Normal",
  "Member Removed": "Normal",
  "Member Upgraded": "Normal",
  "Member Restarted": "Normal",
  "Replacing Dead Member": "Normal",
  "Member Defragmented": "Normal",
  "Defragmentation Failed": "Warning",
  "Reclaiming Space": "Normal",
  "Alarm Disarmed": "Normal",
  "Evidence Kept": "Normal",
  "Replacing Corrupt Member": "Warning",
  "Compacted Early": "Warning",
  "Quota Raised": "Normal",
  "Slow Member Avoided": "Normal",
  "Slow Member Recovered": "Normal",
  "Clients Disconnected": "Normal",
  "Moving Member": "Normal",
  "Access Changed": "Normal",
  "Certificates Issued": "Normal",
  "Rotating CA": "Normal",
  Recovering: "Normal",
  Recovered: "Normal",
  Restored: "Normal",
  "Rebuild Failed": "Warning",
  "Switching Over": "Normal",
  "Switchover Cancelled": "Warning",
  "Handed Over": "Normal",
  "Site Replaced": "Warning",
  Imported: "Normal",
  BackOutFailed: "Warning",
} as const;
export type EventReason = keyof typeof eventTypes;

export type Step = Action &
  Explanation & {
    /** The step is harmless even if the cache is stale. Any other step is first checked against uncached reads. */
    routine?: boolean;
    /** The step only keeps the operator's own records, so a preview of a change leaves it out. */
    bookkeeping?: boolean;
    /** The step is no progress toward the spec, so the condition Progressing does not report it. */
    unreported?: boolean;
    /** A refusal of the step is expected and is no fault, so the status does not report it. */
    optional?: boolean;
    /** What to record instead of reporting the fault, if the API server or etcd refuses the step. */
    ifRefused?: (why: Explanation) => ClusterStatus | undefined;
    /** Reasons of the Events to post once the step is taken. */
    events?: EventReason[];
  };

export interface Wait extends Explanation {
  kind: "wait";
  /** True where only a person can end the wait. */
  blocked: boolean;
  /** The delay until the next reconcile, for a wait whose end no watch event will signal. */
  after?: number;
}

export type Decision = Step | Wait;

export type Result =
  | { outcome: "taken" }
  /** What was observed no longer holds, or it is unknown whether the step took effect. */
  | { outcome: "outdated" }
  /** etcd returned an error, and the step may have taken effect all the same. */
  | { outcome: "failed"; error: unknown }
  /** Nothing was changed that another rule depends on, so the next step may be tried. */
  | { outcome: "refused"; wait: Wait };

export const soon = 200;

export const wait = (reason: Reason, message: string, after?: number): Wait => ({
  kind: "wait",
  reason,
  message,
  blocked: false,
  after,
});

export const retryRefusalAfter = 3000;

export const blocked = (reason: Reason, message: string, after?: number): Wait => ({
  ...wait(reason, message, after),
  blocked: true,
});

/** Lists names without duplicates, because a member's Pod and PVC have the same name. */
export const namesOf = (members: { name: string }[]) => [...new Set(members.map(({ name }) => name))].join(", ");

export interface AccessAction {
  kind: "changeAccess";
  at: Endpoint;
  changes: AuthChange[];
  rootPassword?: string;
  /** The write that records the changes in the auth ledger once etcd has accepted them. */
  afterwards?: Action;
  /** What to report if etcd refuses. */
  refusal?: Wait;
}

export interface CertificateOrder extends SecretTarget {
  leaf: Leaf;
  /** Whether to issue a new certificate. If false, only `ca.crt` changes. */
  renew: boolean;
  /** What `ca.crt` is to hold. */
  trusted: string;
}

export type IssueAction =
  /** The new CAs become `next` if `kept.current` exists, and `current` otherwise. */
  | { kind: "newAuthority"; cluster: string; secret: SecretTarget; kept: Partial<CertificateAuthorities> }
  | { kind: "issue"; authorities: CertificateAuthorities; orders: CertificateOrder[] };

export type MaintenanceAction =
  | { kind: "defragment"; cluster: ObjectRef; order: DefragmentationRequest }
  | { kind: "endDefragmentation"; cluster: ObjectRef; change: ClusterStatus }
  | { kind: "compact"; at: Endpoint; revision: number; change: ClusterStatus }
  | { kind: "disarmAlarms"; at: Endpoint; alarms: Alarm[]; change: ClusterStatus };
