/** The input of every rule: an observation of the cluster, compared with its spec. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { AuthChange } from "../../../etcd/auth.ts";
import type { TlsSettings } from "../../../resources/cluster/tls/secrets.ts";
import type { AuthReading, Observation, ObservedMember } from "./observation.ts";

export interface Task {
  /** A description for messages, such as `set up user shop`. */
  what: string;
  changes: AuthChange[];
  /** The task's key in the auth ledger. It is set to `ledgerValue` afterwards, or removed if that is absent. */
  entry?: string;
  ledgerValue?: string;
}

export interface Target {
  version: string;
  image: string;
  /** Why the spec's release is refused. The target is then the release that already runs. */
  refusal?: string;
  /** The spec's release, while the members must first be prepared for it. The target is then the one that runs. */
  next?: string;
}

export interface Member extends ObservedMember {
  /** What it takes to bring its Pod up to date: a new image, a new Pod on the same PVC, or a new member. */
  needs?: "restart" | "recreate" | "replace";
  /** Why it must make way for a new member although its Pod is up to date. */
  leaving?: string;
  /** Its node is being drained, and it may not be evicted. */
  drained?: boolean;
}

export interface AuthPlan extends AuthReading {
  /** What must change in etcd's auth store, in order. */
  tasks: Task[];
}

/** What holds other work back. Each is also the cause that the status reports. */
export interface Blockers {
  /** No member is bootstrapped, added, stopped or treated as lost, because the operator's view cannot be trusted. */
  memberChanges?: Explanation;
  /** No Pod is created, because it could not work. */
  newPods: boolean;
  /** No member is bootstrapped or restarted with the spec's settings, because etcd would exit. Repairs go on. */
  updates?: Explanation;
  /** The spec asks for something that the installer does not allow, so nothing is started from it. */
  forbidden?: Explanation;
}

/** `spec.TLS` and `tls` are what a new Pod gets now. During a change they can differ from what the user wrote. */
export interface ClusterState extends Observation {
  /** What new Pods accept as well, during a change. */
  secondaryTls?: TlsSettings;
  tlsChange?: {
    from: TlsSettings;
    to: TlsSettings;
    /** When a stage that only waits will end. */
    until?: number;
    /** Client TLS goes on or off, and the release cannot serve both kinds of client at once. */
    lacksOverlap: boolean;
  };
  /** Why the volume size in the spec is refused. New PVCs then get the present size. */
  storageRefusal?: Explanation;
  /** Why the quota in the spec is refused. New Pods then get the present one. */
  quotaRefusal?: Explanation;
  /** The spec asks for another kind of token, and new Pods get the present kind all the same. */
  keepsTokens?: boolean;
  /** What a change to healthy members waits for. */
  postponed?: "window" | "volumes";
  target: Target;
  members: Member[];
  voters: Member[];

  access?: AuthPlan;
  blockers: Blockers;
}

export interface Pass {
  /** The delay until the next reconcile, unless a watch event comes first. */
  after?: number;
  state?: ClusterState;
  status?: ClusterStatus;
}

/** An observation with the TLS, the volume size, the quota and the kind of token that new Pods get. */
export type Assessed = Observation &
  Pick<ClusterState, "secondaryTls" | "tlsChange" | "storageRefusal" | "quotaRefusal" | "keepsTokens">;
