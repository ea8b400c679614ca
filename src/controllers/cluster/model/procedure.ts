/** The shape of a procedure: work that takes many steps. Each has a folder in procedures/, and rows in holds.ts. */
import type { ClusterStatus, ProcedureRecord } from "../../../api/cluster-status.ts";
import type { Condition } from "../../../api/kind.ts";
import type { Explanation } from "../../../api/reasons.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { KubeClient } from "../../../framework/index.ts";
import type { Effect, Hold } from "./effects.ts";
import type { Observation } from "./observation.ts";
import type { SiteLinks } from "./sites.ts";
import type { Assessed, ClusterState, Rule, UnderWay } from "./state.ts";
import type { Decision } from "./steps.ts";

export type Rules = Partial<Record<Effect, Rule[]>>;

/** Where a procedure stands. */
export interface Progress extends Pick<UnderWay, "phase" | "subject" | "reason"> {
  /** When the phase began, if the procedure knows better than the operator's first sight of it. */
  since?: string;
  /** In place of the procedure's effect, for this phase. */
  effect?: Effect;
  /** It has nothing left to do, and so waits for nothing. */
  isComplete?: boolean;
}

/** Why there is no quorum. */
export interface Outage extends Explanation {
  /** False if there may be a quorum that the operator cannot see. */
  certain: boolean;
  /** What the condition Degraded says, if the outage is a fault. */
  fault?: Explanation;
}

/** What an edit will do, in the words of `kubectl etcd plan`. */
export type Consequences = Record<"inPlace" | "restarts" | "replacements" | "notes", string[]>;

export interface Procedure {
  /** Its name in `status.procedures`. */
  name: string;
  /** What messages call it. */
  title: string;
  /** What it does to the cluster. It waits while that effect is held back. */
  effect: Effect;
  /** Reads what only this procedure needs. Nothing else in a procedure does any I/O. */
  observe?(context: ProcedureContext, observation: Observation): Promise<Partial<Observation>>;
  /** Changes what the ordinary rules work toward, such as the release or the TLS that new Pods get. */
  assess?(state: Assessed): Partial<Assessed> | undefined;
  /** Returns undefined unless it is under way or asked for. `state.procedures` has those that come earlier. */
  progress(state: ClusterState, stored?: ProcedureRecord): Progress | undefined;
  /** The rules of a phase. The procedure's own rows in holds.ts do not apply to them. */
  steps?(phase: string): Rules;
  /** Rules that run like any other, whether or not it is under way: to begin it, or to tidy up after it. */
  rules?: Rules;
  /** Turns a request down. Only a procedure that begins as soon as it is asked for has this. */
  refuse?(state: ClusterState, why: string): Decision | undefined;
  /**
   * Puts back what a lost status held. With this, the procedure's record is copied into an annotation. Without it,
   * the phase must follow from the cluster's other objects, or be safe to forget.
   */
  resume?(record: ProcedureRecord): ClusterStatus;
  /** Explains a lack of quorum that is due to this procedure. */
  outage?(state: ClusterState): Outage | undefined;
  conditions?(state: ClusterState, decisions: Decision[], fault?: Explanation): Condition[];
  /** What it will do to the members later, which the present plan does not show. */
  forecast?(state: ClusterState): Partial<Consequences> | undefined;
}

export interface ProcedureContext {
  client: KubeClient;
  etcd: EtcdAdmin;
  sites?: SiteLinks;
}

/** A row of holds.ts: a procedure in some of its phases, or a circumstance. */
export type Row = Omit<Hold, "name"> &
  (
    | { procedure: Procedure; when?: (state: ClusterState, phase: string) => unknown }
    | { procedure?: undefined; circumstance: string; when: (state: ClusterState) => unknown }
  );

/** A condition that is present only while there is something to say. */
export const notice = (type: string, why: Explanation | undefined) => (why ? [condition(type, true, why)] : []);

export const condition = (
  type: string,
  status: boolean | undefined,
  { reason, message }: Partial<Explanation>,
): Condition => ({
  type,
  status: status === undefined ? "Unknown" : status ? "True" : "False",
  reason,
  message,
});
