/** What was read about one cluster, from Kubernetes and from etcd, as one plain value. It holds no decision. */
import type { AuthPolicy } from "../../../api/auth-policy.ts";
import type { ClusterRecord, ClusterStatus, RosterEntry } from "../../../api/cluster-status.ts";
import type { ImageDefaults } from "../../../api/pod-policy.ts";
import type { Protection } from "../../../api/protections.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { Alarm, ListedMember, MemberStatus } from "../../../etcd/admin.ts";
import type { AuthState } from "../../../etcd/auth.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { Login } from "../../../etcd/login.ts";
import type { Space } from "../../../etcd/metrics.ts";
import type { Claim, EndpointSlice, Pod, PodDisruptionBudget, Secret, Service } from "../../../framework/index.ts";
import type { Named } from "../../../resources/cluster/addresses.ts";
import type { Ledger } from "../../../resources/cluster/auth-ledger.ts";
import type { Crash } from "../../../resources/cluster/pod-status.ts";
import type { Tls } from "../../../resources/cluster/tls/secrets.ts";
import type { AssignedIDs } from "../../../resources/helper-pods/assigned-ids.ts";
import type { EtcdCluster, EtcdUser, NetworkPolicy } from "../../../resources/kinds.ts";
import type { TenantLimits } from "../../../resources/tenant-limits.ts";
import type { Admission } from "../../../resources/users/admission.ts";
import type { MaintenanceProgress, Transfer } from "./jobs.ts";
import type { SiteReadings } from "./sites.ts";
import type { Vitals } from "./vitals.ts";

export interface Identity extends Pick<ClusterRecord, "clusterID" | "lineage" | "adopted"> {
  /** Why it cannot be told which etcd cluster this is. */
  problem?: Explanation;
}

/** `found` bootstraps a new cluster, `join` joins a running one, and `resume` starts on existing data. */
export type Start = "found" | "join" | "resume";

export interface MemberPod {
  object: Pod;
  name: string;
  node?: string;
  age: number;
  /** Undefined for a Pod of the CoreOS operator. */
  start?: Start;
  /** Its data is on a PVC, not in an emptyDir. */
  usesClaim: boolean;
  /** It is being deleted, or has ended and will not be restarted. */
  ending: boolean;
  /** Its image was changed, and the old container has not gone yet. */
  restarting: boolean;
  running: boolean;
  /** How long its etcd has run, or 0. */
  uptime: number;
  /** The Pod's name is in the peer Service's endpoints, so a DNS lookup will not be cached as a miss. */
  published: boolean;
  /** The operator has not yet set the `gate` annotation, which the `check-dns` init container waits for. */
  gated: boolean;
  /** The `check-dns` init container is running. */
  atGate: boolean;
  /** The operator has opened its readiness gate. */
  serving: boolean;
  ready: boolean;
  /** The client Service sends new connections to it. */
  inService: boolean;
  /** The scheduler finds no node for it because of the Pods that are there. */
  blockedByOtherPods: boolean;
  trouble?: Explanation;
  lastCrash?: Crash;
  /** A container keeps exiting, although it may be running at the moment. */
  crashLoop?: Explanation;
  /** A container beside etcd has only just started, so it is too early to tell whether it stays up. */
  hasNewSidecar?: boolean;
  crashesAtStart: boolean;
}

export interface Topology {
  zoneOf(node: string): string | undefined;
  /** The nodes that are neither cordoned nor shut down. */
  usableNodes(): string[];
}

/** The Kubernetes objects that carry a cluster's labels. */
export interface Objects {
  cluster: EtcdCluster;
  pods: Pod[];
  claims: Claim[];
  services: Service[];
  slices: EndpointSlice[];
  budgets: PodDisruptionBudget[];
  sentinels: Pod[];
  seedPods?: Pod[];
  /** The EtcdUsers that name the cluster. Undefined where they are not watched, and their logins are then left alone. */
  users?: EtcdUser[];
  /** The nodes that are cordoned or about to be drained. Undefined where the operator may not read nodes. */
  cordoned?: string[];
  /** The members' nodes that were deleted or are tainted `out-of-service`, which declares that they are shut down. */
  shutDownNodes?: string[];
  /** Lists the Nodes. Undefined where the operator may not read them. */
  topology?: Topology;
}

export interface MemberResponse extends MemberStatus {
  endpoint: Endpoint;
  /** The member served a linearizable read. */
  quorate: boolean;
  /**
   * The IDs of the peers that it is connected to. They are read only from a member that has returned at a new address.
   */
  peersMet?: string[];
  /** etcd's authentication refused the read. */
  denied?: boolean;
}

/** What etcd itself says. */
export interface EtcdReport {
  answers: Map<string, MemberResponse>;
  failures: Map<string, string>;
  /** The members that demand a login and cannot check one. */
  withoutLogin?: string[];
  /** `confirmed` if it was read just after a linearizable read on the same member. */
  list?: { clusterID: string; members: ListedMember[]; confirmed: boolean };
}

/** A member of the etcd cluster, whether it is one of the operator's or one of an import's source. */
export interface Peer {
  name: string;
  id?: string;
  answer?: MemberResponse;
  /** It has caught up with a quorum, and is not about to stop. */
  healthy: boolean;
  leader: boolean;
}

export interface SourceMember extends Peer {
  listed: ListedMember;
  /** The members whose peer URLs it has reached. It is read only while there is a learner. */
  peersReached?: string[];
}

/** What the etcd in `spec.import` says. */
export interface Source {
  members: SourceMember[];
  list?: EtcdReport["list"];
  /** Why an endpoint could not be used. */
  problem?: Explanation;
  /** These are read only before the import begins. */
  details?: { quota?: number; hasV2Keys: boolean; peerProblem?: string };
}

/** What is read for an import, besides the source's members. */
export interface ImportReadings {
  /** With `spec.import`: the cluster's own Secret for root's password, and the Secret that `caSecret` names. */
  importSecrets?: { root?: Secret; ca?: Secret };
  /** The EtcdCluster that is importing this one, as `namespace/name`. */
  successor?: string;
  /** An address at which a member of the source answers, even if there is no quorum to list the members. */
  answeringSource?: string;
  /** These are read until the cutover has removed a member. Each is absent if it could not be found out. */
  sourceSetup?: { authentication?: boolean; tokens?: AuthPolicy["tokens"]; onVolumes?: boolean };
}

/** The raw readings, before they are matched to members. */
export interface Readings extends Objects, Named, ImportReadings {
  stored: ClusterStatus;
  /** The protections that the user's spec leaves out, and that `spec` has been completed with. */
  dropped?: Protection[];
  /** The quota that `maintenance.growth` has reached. `spec` has been enlarged to it. */
  grownQuota?: number;
  /** One of those could not be put back into `spec`, so a new Pod would lack it. */
  lacksProtection?: boolean;
  tls: Tls;
  etcdReport: EtcdReport;
  /** Root's passwords, for members that do not know the operator by its certificate. */
  login?: Login;
  /** The Secret with the key that signs JWT tokens. */
  tokenKey?: Secret;
  /** The Secret of `TLS.auto.signer`. */
  signer?: Secret;
  /** What each of `users` gets under this spec. */
  admissions?: Admission[];
  source?: Source;
  now: number;
  /** A random value from which new names and tokens are derived. */
  entropy: string;
  /** A separate random value for new passwords and keys, so that no published name reveals anything about them. */
  secretEntropy: string;
  images?: ImageDefaults;
  /** Seeds run it to receive their snapshot. */
  operatorImage?: string;
  tenantLimits?: TenantLimits;
  assignedIDs?: AssignedIDs;
}

export interface ObservedMember extends RosterEntry, Peer {
  pod?: MemberPod;
  /** The member's PVC. It is also absent while the PVC is being deleted. */
  claim?: Claim;
  walClaim?: Claim;
  listed?: ListedMember;
}

export interface Observation extends Omit<Readings, "pods" | "claims" | "slices" | "budgets"> {
  /** The stored record, brought up to date. It is stored before any step is taken. */
  record: ClusterRecord;
  members: ObservedMember[];
  voters: ObservedMember[];
  /** The member to send membership changes to. It is present only while a quorum has confirmed the member list. */
  quorum?: Peer;
  /** The Pod that passes clients on to an import's source, while none of the cluster's own members may vote. */
  gateway?: Pod;
  /** The cluster's Pods and PVCs that belong to no member in the roster. */
  unlisted: { pods: MemberPod[]; claims: Claim[] };
  /** All of the cluster's PVCs, including the retired ones. */
  allClaims: Claim[];
  /** The PVCs for WALs, which are in none of the other lists. */
  walClaims: Claim[];
  /** The PVCs that are smaller than the spec asks, and that Kubernetes refuses to expand. */
  unexpandable?: string[];
  /** The names of the Pods and PVCs that are being deleted along with an earlier EtcdCluster of the same name. */
  predecessors: string[];
  predecessorPods: Pod[];
  /** Members whose kubelets were seen to report them stopped before their Pods were removed. */
  reportedStopped: string[];
  /** The members that the rebuild under way restores. */
  seeds: Seed[];
  discardedSeeds: Seed[];
  /** The seeds that are there although the status has no rebuild. */
  straySeeds?: Seed[];
  transfer?: Transfer;
  /** Which etcd cluster the status and the annotations say that this is. */
  identity: Identity;
  budget?: PodDisruptionBudget;
  /** The EtcdBackups that may hold the cluster's data. They are read only without quorum, or to compact early. */
  backups?: KnownBackup[];
  access?: AuthReading;
  networkPolicy?: NetworkPolicyReading;
  maintenance?: MaintenanceReadings;
  vitals?: Vitals;
  sites?: SiteReadings;
}

/** The EtcdUsers whose roles, and those whose users, were read from etcd in this pass. */
export interface UserSample {
  roles: Admission[];
  users: Admission[];
}

export interface AuthReading {
  ledger: Ledger;
  ledgerSecret?: Secret;
  /** The member to send auth requests to. It is absent while no member can be asked, or none needs to be. */
  at?: Endpoint;
  rootSecret?: Secret;
  /**
   * The passwords by user name. A user whose Secret is missing or invalid has an entry in `problems` instead, and one
   * whose password there was no time to check is left for the next pass.
   */
  passwords: Map<string, string>;
  sample?: UserSample;
  problems: Explanation[];
  store?: AuthState;
  /** Whether authentication is on. Absent where etcd did not say. */
  enabled?: boolean;
  hasConfinedUsers?: boolean;
  /** Why the store could not be read. */
  failure?: string;
}

export interface SeedResponse extends MemberStatus {
  endpoint: Endpoint;
  members: ListedMember[];
  alarms: Alarm[];
  quorate: boolean;
}

export interface Seed {
  name: string;
  pod?: Pod;
  claim?: Claim;
  /** Seeds that start together all use the key of the first. */
  key?: Secret;
  answer?: SeedResponse;
  /** The error that was returned in place of an answer. */
  error?: string;
}

export interface NetworkPolicyReading {
  policy?: NetworkPolicy;
  /** The namespace's other policies. */
  others?: NetworkPolicy[];
  /** Why it could not be read. */
  refusal?: string;
}

interface MaintenanceReadings extends MaintenanceProgress {
  /** The database sizes that were read from members' metrics, by member name. */
  scraped?: Map<string, Space>;
}

export interface KnownBackup {
  name: string;
  /** It stores changes between its snapshots, and its status reports them only every few seconds. */
  continuous: boolean;
  suspended?: boolean;
  /** The newest revision that it reports, which may be from before a rebuild. Absent if it reports none of this data. */
  revision?: number;
  /** The lineage under which it stores this data. A backup of `etcdEndpoints` uses the cluster ID. */
  lineage?: string;
}
