/** What was read about one cluster, from Kubernetes and from etcd, as one plain value. It holds no decision. */
import type { ClusterRecord, ClusterStatus, RosterEntry } from "../../../api/cluster-status.ts";
import type { Why } from "../../../api/reasons.ts";
import type { ListedMember, MemberStatus } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import type { Claim, EndpointSlice, Pod, PodDisruptionBudget, Service } from "../../../framework/index.ts";
import type { EtcdCluster } from "../../kinds.ts";
import type { Fence } from "../access/network.ts";
import type { AuthReading } from "../access/observe.ts";
import type { Task } from "../access/tasks.ts";
import type { Named } from "../addresses.ts";
import type { MaintenanceFacts } from "../maintenance/facts.ts";
import type { ImageDefaults } from "../manifests/images.ts";
import type { Transfer } from "../rebuild/courier.ts";
import type { Seed } from "../rebuild/facts.ts";
import type { Identity } from "./identity.ts";
import type { MemberPod } from "./pod.ts";
import type { Target } from "./target.ts";
import type { Tls } from "./tls.ts";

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

export interface Answer extends MemberStatus {
  endpoint: Endpoint;
  /** The member served a linearizable read. */
  quorate: boolean;
  /** Asked only of a member that has come back at a new address. */
  peersMet?: string[];
}

/** What etcd itself says. */
export interface Survey {
  answers: Map<string, Answer>;
  failures: Map<string, string>;
  /** `confirmed` if it was read just after a linearizable read on the same member. */
  list?: { clusterID: string; members: ListedMember[]; confirmed: boolean };
}

/** What was read, before any meaning is put on it. */
export interface Facts extends Objects, Named {
  stored: ClusterStatus;
  tls: Tls;
  survey: Survey;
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
  answer?: Answer;
  /** It has caught up with a quorum, and is not about to stop. */
  healthy: boolean;
  leader: boolean;
}

export interface Observed extends Omit<Facts, "pods" | "claims" | "slices" | "budgets"> {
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
  fence?: Fence;
  maintenance?: MaintenanceFacts;
}

export interface Member extends ObservedMember {
  /** What it takes to bring its Pod up to date: a new image, a new Pod on its claim, or a new member. */
  needs?: "restart" | "recreate" | "replace";
  /** Why it must make way for a new member although its Pod is up to date. */
  leaving?: string;
  /** Its node is being drained, and it may not be evicted. */
  drained?: boolean;
}

export interface Access extends AuthReading {
  /** What must change in etcd's auth store, in order. */
  tasks: Task[];
}

/** What holds other work back. Each is also the cause that the status reports. */
export interface Blockers {
  /** No member is bootstrapped, added, stopped or given up for lost, because the operator's view cannot be trusted. */
  memberChanges?: Why;
  /** No Pod is created, because it could not work. */
  newPods: boolean;
}

/** An observation, compared with the spec. This is all that a rule knows. */
export interface Observation extends Observed {
  target: Target;
  members: Member[];
  voters: Member[];
  quorum?: Member;
  access?: Access;
  blockers: Blockers;
}
