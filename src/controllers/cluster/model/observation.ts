/** What was read about one cluster, from Kubernetes and from etcd, as one plain value. It holds no decision. */
import type { ClusterRecord, ClusterStatus, RosterEntry } from "../../../api/cluster-status.ts";
import type { ImageDefaults } from "../../../api/pod-policy.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { Alarm, ListedMember, MemberStatus } from "../../../etcd/admin.ts";
import type { AuthState } from "../../../etcd/auth.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import type { Space } from "../../../etcd/metrics.ts";
import type { Claim, EndpointSlice, Pod, PodDisruptionBudget, Secret, Service } from "../../../framework/index.ts";
import type { EtcdCluster, NetworkPolicy } from "../../shared/kinds.ts";
import type { Named } from "./addresses.ts";
import type { Ledger } from "./auth-ledger.ts";
import type { MaintenanceProgress, Transfer } from "./jobs.ts";
import type { Crash } from "./pod-status.ts";
import type { Tls } from "./tls.ts";

export interface Identity extends Pick<ClusterRecord, "clusterID" | "lineage" | "adopted"> {
  doubt?: Explanation;
}

export type Start = "found" | "join" | "resume";

export interface MemberPod {
  object: Pod;
  name: string;
  node?: string;
  age: number;
  /** Undefined for a Pod of the CoreOS operator. */
  start?: Start;
  usesClaim: boolean;
  /** It is being deleted, or has ended and will not be restarted. */
  ending: boolean;
  /** Its image was changed, and the old container has not gone yet. */
  restarting: boolean;
  running: boolean;
  /** How long its etcd has run, or 0. */
  uptime: number;
  /** Its name is in the peer Service, so looking it up will not be cached as a miss. */
  published: boolean;
  /** `check-dns` waits for the operator's word. */
  gated: boolean;
  /** `check-dns` runs. */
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
  crashesAtStart: boolean;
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
  /** Undefined where the operator may not read nodes. */
  cordoned?: string[];
}

export interface MemberResponse extends MemberStatus {
  endpoint: Endpoint;
  /** The member served a linearizable read. */
  quorate: boolean;
  /** Asked only of a member that has come back at a new address. */
  peersMet?: string[];
}

/** What etcd itself says. */
export interface EtcdReport {
  answers: Map<string, MemberResponse>;
  failures: Map<string, string>;
  /** `confirmed` if it was read just after a linearizable read on the same member. */
  list?: { clusterID: string; members: ListedMember[]; confirmed: boolean };
}

/** What was read, before any meaning is put on it. */
export interface Readings extends Objects, Named {
  stored: ClusterStatus;
  tls: Tls;
  etcdReport: EtcdReport;
  now: number;
  /** The source of new names and tokens. */
  entropy: string;
  /** The source of new passwords and keys. Nothing that is published derives from it. */
  secretEntropy: string;
  images?: ImageDefaults;
  /** Seeds run it to receive their snapshot. */
  operatorImage?: string;
}

export interface ObservedMember extends RosterEntry {
  pod?: MemberPod;
  /** Absent too while the claim is being deleted. */
  claim?: Claim;
  listed?: ListedMember;
  answer?: MemberResponse;
  /** It has caught up with a quorum, and is not about to stop. */
  healthy: boolean;
  leader: boolean;
}

export interface Observation extends Omit<Readings, "pods" | "claims" | "slices" | "budgets"> {
  /** The stored record, brought up to date. It is stored before any step is taken. */
  record: ClusterRecord;
  members: ObservedMember[];
  voters: ObservedMember[];
  /** The member through which changes go. Present only while etcd has confirmed the roster. */
  quorum?: ObservedMember;
  /** Ours, but of no member in the roster. */
  unlisted: { pods: MemberPod[]; claims: Claim[] };
  /** All of the cluster's claims, the retired ones too. */
  allClaims: Claim[];
  /** The names of the Pods and claims that are being deleted with an earlier EtcdCluster of this name. */
  predecessors: string[];
  predecessorPods: Pod[];
  /** Members whose kubelets were seen to report them stopped before their Pods were removed. */
  reportedStopped: string[];
  seed?: Seed;
  transfer?: Transfer;
  /** Which etcd cluster the status and the annotations say that this is. */
  identity: Identity;
  budget?: PodDisruptionBudget;
  access?: AuthReading;
  networkPolicy?: NetworkPolicyReading;
  maintenance?: MaintenanceReadings;
}

export interface AuthReading {
  ledger: Ledger;
  ledgerSecret?: Secret;
  /** Absent while no member can be asked, or none needs to be. */
  at?: Endpoint;
  rootSecret?: Secret;
  /** By user. One whose Secret is at fault is absent, and has an entry in `problems`. */
  passwords: Map<string, string>;
  problems: Explanation[];
  store?: AuthState;
  /** Whether authentication is on. Absent where etcd did not say. */
  enabled?: boolean;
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
  pod?: Pod;
  claim?: Claim;
  key?: Secret;
  answer?: SeedResponse;
  /** Why it did not answer. */
  silence?: string;
}

export interface NetworkPolicyReading {
  policy?: NetworkPolicy;
  /** Why it could not be read. */
  refusal?: string;
}

export interface MaintenanceReadings extends MaintenanceProgress {
  /** By member, from its metrics. */
  scraped?: Map<string, Space>;
}
