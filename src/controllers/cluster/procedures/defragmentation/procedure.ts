/**
 * Defragments one member. Leadership moves away first, then new clients, and before a long defragmentation those that
 * are connected too. The defragmentation stays recorded in the status until the member is no longer blocked.
 */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import type { Defragmented, MaintenanceRecord } from "../../../../api/maintenance.ts";
import { fullScanTimeout } from "../../../../etcd/admin.ts";
import type { Endpoint } from "../../../../etcd/connection.ts";
import { spaceToDefragment } from "../../../../resources/cluster/default-quota.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { Procedure } from "../../model/procedure.ts";
import { type ClusterState, type Member, underWay } from "../../model/state.ts";
import { type Decision, type EventReason, namesOf, type Step, wait } from "../../model/steps.ts";
import { suspectsOf } from "../../rules/common/member-health.ts";
import { maintenanceChange } from "../../rules/common/patches.ts";
import { moveLeadership, removeFromClientService } from "../../rules/members/stop-voter.ts";
import { isServing } from "../../rules/members/voters-to-stop.ts";
import { bytesToCopy, copyRateOf, needsRestart } from "./duration.ts";
import { defragmentWhenDue, isFragmented, isServingOrReturning, reason } from "./fragmentation.ts";
import { freeSpaceOf, measureFreeSpace } from "./free-space.ts";
import { recoverFromNoSpace } from "./no-space.ts";
import { clearRestartAnnotations, restartMember, restartStage } from "./restart.ts";

type Defragmentation = NonNullable<MaintenanceRecord["defragmenting"]>;

/** A running job counts too, in case the status was wiped during the defragmentation. */
const inProgress = ({ stored, maintenance }: ClusterState): Defragmentation | undefined =>
  stored.maintenance?.defragmenting ??
  (maintenance?.defragmentation?.running ? maintenance.defragmentation : undefined);

function cancel(state: ClusterState, { member }: Defragmentation, why: string): Step {
  const change = maintenanceChange(state, { defragmenting: undefined });
  return { kind: "endDefragmentation", cluster: state, change, reason, message: `leave ${member} as it is: ${why}` };
}

function end(
  state: ClusterState,
  { member }: Defragmentation,
  outcome: Defragmented["outcome"],
  { problem, copyRate = state.stored.maintenance?.copyRate }: { problem?: string; copyRate?: number } = {},
): Step {
  const { stored, record, members, now } = state;
  const { defragmented = [], reclaiming } = stored.maintenance ?? {};
  const others = defragmented.filter(
    (past) => past.member !== member && members.some(({ name }) => name === past.member),
  );
  const pending = outcome === "Failed" ? [] : (reclaiming?.pending.filter((name) => name !== member) ?? []);
  const change = maintenanceChange(state, {
    defragmenting: undefined,
    defragmented: [...others, { member, time: timestamp(now), outcome, message: problem }],
    reclaiming: reclaiming && { ...reclaiming, pending },
    copyRate,
  });
  const [event, message] = {
    Done: ["Member Defragmented", `note that ${member} is defragmented`],
    Futile: ["Member Defragmented", `note that defragmenting ${member} did not help`],
    Failed: ["Defragmentation Failed", `give up defragmenting ${member}: ${problem}`],
  }[outcome] as [EventReason, string];
  // The operator caused the member's downtime, and it has yet to catch up, so that time must not count toward replacing
  // it.
  const roster = record.roster?.map((entry) =>
    entry.name === member && outcome !== "Failed" ? { ...entry, downSince: undefined } : entry,
  );
  return {
    kind: "endDefragmentation",
    cluster: state,
    change: { ...change, roster },
    reason,
    message,
    events: [event],
  };
}

function begin(
  state: ClusterState,
  defragmentation: Defragmentation,
  member: Member,
  pod: MemberPod,
): Decision | Decision[] {
  const { quorum, voters } = state;
  if (state.stored.rebuild || underWay(state, "Hibernation")?.phase === "Stopping")
    return cancel(state, defragmentation, "the members are about to stop");
  const absent = voters.filter((voter) => voter !== member && !isServing(state, voter));
  if (
    !quorum ||
    !member.answer ||
    !absent.every((voter) => isServingOrReturning(state, voter)) ||
    suspectsOf(state).length > 0
  ) {
    return cancel(state, defragmentation, "not every member is healthy");
  }
  // If the API server refuses the measurement, the next step is taken without it.
  return [
    measureFreeSpace(state, pod, defragmentation.since, reason) ?? [],
    absent.length > 0
      ? wait(reason, `waiting for ${namesOf(absent)} to be back in the client Service`, 1000)
      : prepare(state, defragmentation, member, pod, member.answer.endpoint),
  ].flat();
}

function prepare(
  state: ClusterState,
  defragmentation: Defragmentation,
  member: Member,
  pod: MemberPod,
  endpoint: Endpoint,
): Decision | Decision[] {
  const preparation =
    (member.leader ? moveLeadership(state, member, [member]) : undefined) ?? removeFromClientService(state, [member]);
  if (preparation) return { ...preparation, reason };
  const freeSpace = freeSpaceOf(pod, defragmentation.since, state.now);
  if (freeSpace === "pending")
    return wait(reason, `waiting to learn the free space on the volume of ${member.name}`, 1000);
  const order = { ...defragmentation, endpoint, freeSpace };
  const message = `${defragmentation.compactTo ? `compact to revision ${defragmentation.compactTo} and ` : ""}defragment ${member.name}`;
  const online: Step = { kind: "defragment", cluster: state, order, reason, message };
  // A known free space also shows that this Pod can run an ephemeral container. Too little is reported by the job.
  const hasRoom = freeSpace !== undefined && freeSpace >= spaceToDefragment(bytesToCopy(state, member));
  const restarts = hasRoom && needsRestart(state, member) && !restartStage(pod, defragmentation.since);
  // If the API server refuses the restart, the member is defragmented without one.
  return restarts ? [restartMember(state, pod, defragmentation.since), online] : online;
}

/**
 * etcd keeps defragmenting when its caller dies, and serves no reads meanwhile. So a healthy member is not being
 * defragmented, while one that runs and does not answer may be. An operator that takes over defragments it again.
 */
function proceed(state: ClusterState): Decision | Decision[] {
  const defragmentation = inProgress(state);
  if (!defragmentation) return [];
  const { voters, quorum, maintenance, now } = state;
  const member = voters.find(({ name }) => name === defragmentation.member);
  const known = maintenance?.defragmentation;
  const job = known?.member === defragmentation.member && known.since === defragmentation.since ? known : undefined;
  if (!member?.pod || member.pod.ending) return cancel(state, defragmentation, "its Pod is being deleted");
  const busy = wait(reason, `waiting for ${member.name} to be defragmented`, 3000);
  const overdue = now - pastTime(defragmentation.since, now) > fullScanTimeout;
  const fail = (problem: string) => end(state, defragmentation, "Failed", { problem });
  const stage = restartStage(member.pod, defragmentation.since);
  const isStarting = stage === "Restarted" && !member.pod.running && !member.pod.lastCrash;
  // etcd still answers for some seconds after the signal, so no other voter may be stopped on the strength of that.
  if (stage === "Stopping" || isStarting) return overdue ? fail("it did not restart within 10 minutes") : busy;
  if (!member.pod.running)
    return job || stage === "Restarted"
      ? fail("etcd stopped meanwhile")
      : cancel(state, defragmentation, "it has stopped");
  if (job?.running) return busy;
  if (job && !job.problem) {
    const copyRate = job.took && member.answer ? copyRateOf(state, member, job.took) : undefined;
    return end(state, defragmentation, isFragmented(state, member) ? "Futile" : "Done", { copyRate });
  }
  // A member that reports its status is not blocked. It is unhealthy only because there is no quorum.
  const idle = member.healthy || (member.answer && !quorum);
  if (!idle) return overdue ? fail("no answer for 10 minutes") : busy;
  if (job?.problem) return fail(job.problem);
  if (stage === "Restarted" && !isFragmented(state, member)) return end(state, defragmentation, "Done");
  return overdue
    ? cancel(state, defragmentation, "it could not be started within 10 minutes")
    : begin(state, defragmentation, member, member.pod);
}

export const defragmentation: Procedure = {
  name: "Defragmentation",
  title: "the defragmentation",
  effect: "blockMember",
  progress(state) {
    const { member: subject, since } = inProgress(state) ?? {};
    return subject ? { phase: "Defragmenting", subject, since } : undefined;
  },
  resume: ({ subject: member = "", since }) => ({ maintenance: { defragmenting: { member, since } } }),
  rules: { supportingObjects: [clearRestartAnnotations], blockMember: [recoverFromNoSpace, defragmentWhenDue] },
  steps: () => ({ blockMember: [proceed] }),
};
