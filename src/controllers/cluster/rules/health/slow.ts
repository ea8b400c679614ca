/** Names the members that are slow, and keeps leadership and clients from one that is much slower than the others. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { annotationKeys } from "../../../../resources/cluster/annotations.ts";
import { variableOf } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, namesOf, type Step } from "../../model/steps.ts";
import { type Delays, type SlowCause, slowCauses } from "../../model/vitals.ts";
import { isAvoided, slownessOf } from "../common/member-health.ts";
import { annotate } from "../common/patches.ts";
import { moveLeadership, removeFromClientService } from "../members/stop-voter.ts";

/** A member is an outlier if it is this many times slower than every other. */
const outlierFactor = 4;
/** A member that has lost its clients may look well for that reason alone. */
const leastAvoidance = 120_000;

const symptoms: Record<SlowCause, string> = {
  SlowCPU: "waits for CPU",
  SlowDisk: "waits for its disk",
  SlowNetwork: "waits for the network",
};

/** Whoever raises etcd's heartbeat interval expects slower members. */
export function limitsOfDelay({ voters: [member] }: ClusterState): Required<Delays> {
  const heartbeat = Math.max(100, Number(member && variableOf(member, "ETCD_HEARTBEAT_INTERVAL")) || 0);
  // A process that is stalled some of the time answers at once in between, which halves the median.
  return { SlowCPU: heartbeat / 2, SlowDisk: heartbeat, SlowNetwork: heartbeat };
}

const delaysOf = ({ vitals }: ClusterState, { name }: Member) => vitals?.members.get(name)?.delays ?? {};

/** A stalled process lengthens its other delays too, so the first cause that is over its limit is the cause. */
function causeOf(state: ClusterState, member: Member, shareOfLimit = 1): SlowCause | undefined {
  const [delays, limits] = [delaysOf(state, member), limitsOfDelay(state)];
  return slowCauses.find((cause) => (delays[cause] ?? 0) > limits[cause] * shareOfLimit);
}

/** Missing evidence means no, so every other voter must be healthy and have been measured. */
function isOutlier(state: ClusterState, member: Member, cause: SlowCause): boolean {
  const others = state.voters.filter((voter) => voter !== member);
  const isFast = (other: Member) =>
    other.healthy &&
    !slownessOf(other) &&
    !causeOf(state, other) &&
    (delaysOf(state, other)[cause] ?? Infinity) * outlierFactor <= (delaysOf(state, member)[cause] ?? 0);
  return others.length >= 2 && others.every(isFast);
}

const actsOnSlowMembers = ({ spec }: ClusterState) => spec.maintenance?.slowMembers?.enabled !== false;

function markOutlier(state: ClusterState, member: Member): Step | undefined {
  const { pod, name } = member;
  const reason = causeOf(state, member);
  if (!actsOnSlowMembers(state) || !pod || pod.ending || !reason || !isOutlier(state, member, reason)) return undefined;
  const edits = [annotate(pod, { [annotationKeys.slow]: `${reason} ${timestamp(state.now)}` })];
  const message = `keep leadership and clients from ${name}, which ${symptoms[reason]}`;
  return { kind: "patch", edits, reason, message, events: ["Slow Member Avoided"] };
}

/** Nothing is gained by avoiding a member once all the others are slow too. */
function unmark(state: ClusterState, member: Member, { reason, since }: { reason: SlowCause; since: string }) {
  const { voters, now } = state;
  // A disk is measured only while it is written to.
  const isMeasured = delaysOf(state, member)[reason === "SlowDisk" ? "SlowCPU" : reason] !== undefined;
  const isWell = isMeasured && !causeOf(state, member, 0.5);
  const isNoWorse = voters.every((voter) => voter === member || causeOf(state, voter));
  const isOver = now - pastTime(since, now) >= leastAvoidance && (isWell || isNoWorse);
  if (!member.pod || (actsOnSlowMembers(state) && !isOver)) return undefined;
  const edits = [annotate(member.pod, { [annotationKeys.slow]: null })];
  const message = `let ${member.name} serve clients and lead again`;
  return { kind: "patch", edits, reason, message, events: isWell ? ["Slow Member Recovered"] : [] } satisfies Step;
}

export function avoidSlowMember(state: ClusterState): Decision[] {
  return state.voters.flatMap((member) => {
    const slowness = slownessOf(member);
    if (!slowness) return markOutlier(state, member) ?? [];
    const avoidance =
      isAvoided(state, member) &&
      ((member.leader ? moveLeadership(state, member, [member]) : undefined) ??
        removeFromClientService(state, [member]));
    return unmark(state, member, slowness) ?? (avoidance ? { ...avoidance, reason: slowness.reason } : []);
  });
}

export function slowMembers(state: ClusterState): Explanation | undefined {
  const { voters } = state;
  const slow = voters.flatMap((member) => {
    const cause = causeOf(state, member) ?? slownessOf(member)?.reason;
    return cause ? { ...member, cause, isAvoided: isAvoided(state, member) } : [];
  });
  const cause = slowCauses.find((each) => slow.some((member) => member.cause === each));
  if (!cause) return undefined;
  const named = slow.filter((member) => member.cause === cause);
  if (named.length === voters.length && voters.length > 1)
    return explained(cause, `all members are slow, as each ${symptoms[cause]}`);
  const remedy = named.some((member) => member.isAvoided) ? ", so it is kept from leading and from clients" : "";
  return explained(cause, `${named.length > 1 ? "each of " : ""}${namesOf(named)} ${symptoms[cause]}${remedy}`);
}
