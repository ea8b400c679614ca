/** One member's turn: leadership moves, then clients, and the turn ends only once the member is blocked no more. */
import { pastTime } from "../../../../api/clock.ts";
import { timestamp } from "../../../../api/kind.ts";
import type { Defragmented, MaintenanceRecord } from "../../../../api/maintenance.ts";
import { sweepWithin } from "../../../../etcd/admin.ts";
import type { Endpoint } from "../../../../etcd/connection.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, type EventReason, type Step, wait } from "../../model/steps.ts";
import { suspectsOf } from "../common/member-health.ts";
import { hibernates } from "../common/progress.ts";
import { handOver, withdraw } from "../members/stop-voter.ts";
import { isWell } from "../members/voters-to-stop.ts";
import { amended, isWasteful, reason } from "./fragmentation.ts";
import { freeSpaceOf, measureFreeSpace } from "./free-space.ts";

type Turn = NonNullable<MaintenanceRecord["defragmenting"]>;

/** Memory counts too, for a status that was wiped in the middle of a turn. */
export const turnOf = ({ stored, maintenance }: Observation): Turn | undefined =>
  stored.maintenance?.defragmenting ??
  (maintenance?.defragmentation?.running ? maintenance.defragmentation : undefined);

function callOff(observation: Observation, { member }: Turn, why: string): Step {
  const change = amended(observation, { defragmenting: undefined });
  return { kind: "endTurn", cluster: observation, change, reason, message: `leave ${member} as it is: ${why}` };
}

function end(observation: Observation, { member }: Turn, outcome: Defragmented["outcome"], problem?: string): Step {
  const { stored, record, members, now } = observation;
  const { defragmented = [], reclaiming } = stored.maintenance ?? {};
  const others = defragmented.filter(
    (past) => past.member !== member && members.some(({ name }) => name === past.member),
  );
  const pending = outcome === "Failed" ? [] : (reclaiming?.pending.filter((name) => name !== member) ?? []);
  const change = amended(observation, {
    defragmenting: undefined,
    defragmented: [...others, { member, time: timestamp(now), outcome, message: problem }],
    reclaiming: reclaiming && { ...reclaiming, pending },
  });
  const [event, message] = {
    Done: ["Member Defragmented", `note that ${member} is defragmented`],
    Futile: ["Member Defragmented", `note that defragmenting ${member} did not help`],
    Failed: ["Defragmentation Failed", `give up defragmenting ${member}: ${problem}`],
  }[outcome] as [EventReason, string];
  // The member was silent at our bidding, and has yet to catch up. That time must not count toward replacing it.
  const roster = record.roster?.map((entry) =>
    entry.name === member && outcome !== "Failed" ? { ...entry, downSince: undefined } : entry,
  );
  return { kind: "endTurn", cluster: observation, change: { ...change, roster }, reason, message, events: [event] };
}

function begin(observation: Observation, turn: Turn, member: Member, pod: MemberPod): Decision | Decision[] {
  const { stored, quorum, voters } = observation;
  if (stored.rebuild || hibernates(observation)) return callOff(observation, turn, "the members are about to stop");
  const othersWell = voters.every((voter) => voter === member || isWell(observation, voter));
  if (!quorum || !member.answer || !othersWell || suspectsOf(observation).length > 0) {
    return callOff(observation, turn, "not every member is well");
  }
  // If the API server refuses the measurement, the next step is taken without it.
  return [
    measureFreeSpace(observation, pod, turn.since, reason) ?? [],
    prepare(observation, turn, member, pod, member.answer.endpoint),
  ].flat();
}

function prepare(observation: Observation, turn: Turn, member: Member, pod: MemberPod, endpoint: Endpoint): Decision {
  const preparation =
    (member.leader ? handOver(observation, member, [member]) : undefined) ?? withdraw(observation, [member]);
  if (preparation) return { ...preparation, reason };
  const freeSpace = freeSpaceOf(pod, turn.since, observation.now);
  if (freeSpace === "pending")
    return wait(reason, `waiting to learn the free space on the volume of ${member.name}`, 1000);
  const order = { ...turn, endpoint, freeSpace };
  const message = `${turn.compactTo ? `compact to revision ${turn.compactTo} and ` : ""}defragment ${member.name}`;
  return { kind: "defragment", cluster: observation, order, reason, message };
}

/**
 * etcd goes on defragmenting when its caller dies, and serves no read meanwhile. So a member that is healthy is not
 * being defragmented, and one that runs and is silent may be. An operator that takes over simply does it again.
 */
export function takeTurn(observation: Observation, turn: Turn): Decision | Decision[] {
  const { voters, quorum, maintenance, now } = observation;
  const member = voters.find(({ name }) => name === turn.member);
  const known = maintenance?.defragmentation;
  const job = known?.member === turn.member && known.since === turn.since ? known : undefined;
  if (!member?.pod || member.pod.ending) return callOff(observation, turn, "its Pod is going");
  if (!member.pod.running) {
    return job
      ? end(observation, turn, "Failed", "etcd stopped meanwhile")
      : callOff(observation, turn, "it has stopped");
  }
  const busy = wait(reason, `waiting for ${member.name} to be defragmented`, 3000);
  if (job?.running) return busy;
  if (job && !job.problem) return end(observation, turn, isWasteful(observation, member) ? "Futile" : "Done");
  // A member that tells its status is not blocked, and is unhealthy only for want of the others.
  const idle = member.healthy || (member.answer && !quorum);
  if (job && idle) return end(observation, turn, "Failed", job.problem);
  const overdue = now - pastTime(turn.since, now) > sweepWithin;
  if (!idle) return overdue ? end(observation, turn, "Failed", "no answer for 10 minutes") : busy;
  return overdue ? callOff(observation, turn, "its turn has run out") : begin(observation, turn, member, member.pod);
}
