/** The input of every rule: an observation of the cluster, compared with its spec. */
import type { ClusterStatus, ProcedureRecord } from "../../../api/cluster-status.ts";
import type { Explanation, Reason } from "../../../api/reasons.ts";
import type { AuthChange } from "../../../etcd/auth.ts";
import type { TlsSettings } from "../../../resources/cluster/tls/secrets.ts";
import type { Hold } from "./effects.ts";
import type { AuthReading, Observation, ObservedMember, Peer } from "./observation.ts";
import type { Decision, Wait } from "./steps.ts";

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
  /** Those preparations wait for the rollout window. `next` is then unset. */
  postponed?: boolean;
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
  /** The same for EtcdUsers. */
  userTasks?: Task[];
}

/** A part of the spec that cannot be applied to what runs. The members keep their present setting. */
export interface Refusal extends Explanation {
  /** Whether the rest of the edit waits too, so that no member is updated. */
  stopsUpdates: boolean;
}

/** An observation whose `spec`, `tls` and `target` are what a new Pod gets now. They can differ from the user's. */
export interface Assessed extends Observation {
  target: Target;
  refusals: Refusal[];
  /** What new Pods accept as well, during a change of TLS. */
  secondaryTls?: TlsSettings;
  tlsChange?: {
    from: TlsSettings;
    to: TlsSettings;
    /** When a stage that only waits will end. */
    until?: number;
    /** Client TLS goes on or off, and the release cannot serve both kinds of client at once. */
    lacksOverlap: boolean;
  };
  /** Set while the etcd cluster also has members that are someone else's. `size` is how many are to be this cluster's. */
  shared?: { otherVoters: Peer[]; size: number };
}

/** What a check makes of an edit. `spec` has the present setting in place of one that cannot be applied. */
export type Verdict = Partial<Pick<Assessed, "spec" | "record">> & { refusal?: Refusal };

/** A procedure that is under way, or has been asked for. */
export interface UnderWay extends ProcedureRecord {
  /** The reason under which ordinary steps are reported meanwhile. */
  reason?: Reason;
  /** Says what it waits for, if it is held back. */
  waiting?: string;
}

export interface ClusterState extends Assessed {
  members: Member[];
  voters: Member[];
  access?: AuthPlan;
  procedures: UnderWay[];
  /** The rows of holds.ts that apply, in their order. */
  holds: Hold[];
  /** What a change to healthy members waits for. */
  postponed?: Wait;
  /** Why the operator cannot trust what it sees of the members: their TLS is unusable, or etcd denies it access. */
  accessProblem?: Explanation;
  /** False while a new Pod could not work. */
  canBuildPods: boolean;
  /** What the spec asks for that the operator's installer does not allow. */
  forbidden?: Explanation;
}

export type Rule = (state: ClusterState) => Decision | Decision[] | undefined;

export const underWay = ({ procedures }: ClusterState, name: string) => procedures.find((each) => each.name === name);

export const refusalFor = ({ refusals }: Assessed, reason: Reason) => refusals.find((each) => each.reason === reason);

export const refusedEdit = ({ refusals }: Assessed) => refusals.find(({ stopsUpdates }) => stopsUpdates);

export interface Pass {
  /** The delay until the next reconcile, unless a watch event comes first. */
  after?: number;
  state?: ClusterState;
  status?: ClusterStatus;
}
