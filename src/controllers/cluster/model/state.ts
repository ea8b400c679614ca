/** An observation compared with the spec, which is all that a rule knows. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { AuthChange } from "../../../etcd/auth.ts";
import type { AuthReading, Observation, ObservedMember } from "./observation.ts";

export interface Task {
  /** In words, such as `set up user shop`. */
  what: string;
  changes: AuthChange[];
  /** Its line in the ledger, and the stamp that it has afterwards. Without a stamp the line goes. */
  entry?: string;
  ledgerValue?: string;
}

export interface Target {
  version: string;
  image: string;
  /** Why the spec's release is refused. The target is then the release that already runs. */
  refusal?: string;
}

export interface Member extends ObservedMember {
  /** What it takes to bring its Pod up to date: a new image, a new Pod on its claim, or a new member. */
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
  /** No member is bootstrapped, added, stopped or given up for lost, because the operator's view cannot be trusted. */
  memberChanges?: Explanation;
  /** No Pod is created, because it could not work. */
  newPods: boolean;
}

/** An observation, compared with the spec. This is all that a rule knows. */
export interface ClusterState extends Observation {
  target: Target;
  members: Member[];
  voters: Member[];
  quorum?: Member;
  access?: AuthPlan;
  blockers: Blockers;
}

export interface Pass {
  /** When to look again, if no event comes first. */
  after?: number;
  state?: ClusterState;
  status?: ClusterStatus;
}
