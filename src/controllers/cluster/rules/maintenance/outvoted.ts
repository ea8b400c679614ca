/** Replaces a member whose data differs from the majority's, and then disarms the CORRUPT alarm. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { milliseconds } from "../../../../api/units.ts";
import { annotationKeys } from "../../../../resources/cluster/annotations.ts";
import { heldBy } from "../../model/effects.ts";
import { alarmsOf, isAlarmed } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { currentHashGroups, suspectsOf, suspicionOf } from "../common/member-health.ts";
import { annotate, maintenanceChange } from "../common/patches.ts";

const reason = "Corrupt";

/** A second case so soon suggests a fault that new members would catch too, so it waits for a person. */
const betweenReplacements = milliseconds("24h");

const mayReplace = ({ spec }: ClusterState) => spec.maintenance?.hashCheck?.replace !== false;

function recentCase({ stored, now }: ClusterState) {
  const last = stored.maintenance?.outvoted;
  return last && now - pastTime(last.time, now) < betweenReplacements ? last : undefined;
}

/** Names the member that the operator is replacing, until it is gone and any alarm has been disarmed. */
export function replacementUnderWay(state: ClusterState): string | undefined {
  const { member, disarmed } = recentCase(state) ?? {};
  const suspects = suspectsOf(state);
  const isInDoubt = suspects.some((suspect) => suspect.name !== member && suspicionOf(suspect) !== "Alarm");
  const isLeft = suspects.some(({ name }) => name === member) || (!disarmed && isAlarmed(state, "Corrupt"));
  return mayReplace(state) && isLeft && !isInDoubt && !heldBy(state, "addMembers") ? member : undefined;
}

export function replaceOutvoted(state: ClusterState): Step | undefined {
  const { voters, now } = state;
  const [member, ...others] = voters.filter((voter) => (suspicionOf(voter) ?? "Alarm") !== "Alarm");
  if (!member?.pod || others.length > 0 || suspicionOf(member) !== "Outvoted" || !mayReplace(state)) return undefined;
  const { name, pod, leaving } = member;
  const recent = recentCase(state);
  if (!recent && voters.every(({ healthy }) => healthy)) {
    const change = maintenanceChange(state, { outvoted: { member: name, time: timestamp(now) } });
    const message = `replace ${name}, as its data differs from the majority's`;
    return { kind: "record", change, reason, message, events: ["Replacing Corrupt Member"] };
  }
  if (recent?.member !== name || leaving || pod.ending) return undefined;
  const edits = [annotate(pod, { [annotationKeys.replace]: "true" })];
  return { kind: "patch", edits, reason, message: `mark ${name} for replacement` };
}

/** This happens once for each replacement, and only after a hash check has found that all members agree. */
export function disarmAfterReplacement(state: ClusterState): Step | undefined {
  const { quorum, members } = state;
  const [outvoted, alarms = [], groups] = [recentCase(state), alarmsOf(state, "Corrupt"), currentHashGroups(state)];
  const isGone = members.every(({ name }) => name !== outvoted?.member);
  const allAgree = groups?.length === 1 && groups[0]?.length === members.length;
  if (!outvoted || !replacementUnderWay(state) || !isGone || !allAgree || !quorum?.answer) return undefined;
  return {
    kind: "disarmAlarms",
    at: quorum.answer.endpoint,
    alarms,
    change: maintenanceChange(state, { outvoted: { ...outvoted, disarmed: true } }),
    reason,
    message: "disarm the CORRUPT alarm, as the members' hashes agree again",
    events: ["Alarm Disarmed"],
  };
}
