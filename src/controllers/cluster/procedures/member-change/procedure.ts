/** Names the ordinary change that the members are going through. Its steps are the rules in rules/members/. */
import type { Explanation } from "../../../../api/reasons.ts";
import { quantityOf } from "../../../../api/units.ts";
import { isFormed } from "../../model/members.ts";
import { type Consequences, notice, type Procedure } from "../../model/procedure.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";
import { isRolling, isSettled, isStarting } from "../../rules/common/progress.ts";
import { needsNewClaims } from "../../rules/edits/storage.ts";
import { higherDefaultOf } from "../../rules/space/raise-quota.ts";

type Phase = "Creating" | "Updating" | "Moving" | "Scaling" | "Replacing";

function phaseOf(state: ClusterState, before: Phase | undefined): Phase | undefined {
  const { spec, voters, members, stored, target } = state;
  if (voters.some(({ needs, leaving }) => needs && !leaving) || target.next) return "Updating";
  if (voters.some(({ leaving }) => leaving)) return "Moving";
  if (state.shared || voters.length === 0) return undefined;
  if (voters.length !== spec.size || members.length !== spec.size) {
    const votersBefore = stored.roster?.filter(({ role }) => role === "voter").length ?? 0;
    return before === "Replacing" || voters.length < Math.min(votersBefore, spec.size) ? "Replacing" : "Scaling";
  }
  // A change keeps its name until its last member serves and the Pods that it replaced are gone.
  const isFinishing = voters.every(({ healthy }) => healthy) ? !isSettled(state) : voters.some(isStarting);
  return isFinishing ? before : undefined;
}

function scaling(state: ClusterState): Explanation | undefined {
  const { spec, voters, shared } = state;
  if (!isFormed(state) || voters.length === 0 || voters.length === spec.size || isRolling(state) || shared)
    return undefined;
  return {
    reason: voters.length < spec.size ? "Scaling up" : "Scaling down",
    message: `Current cluster size: ${voters.length}, desired cluster size: ${spec.size}`,
  };
}

function forecast(state: ClusterState): Partial<Consequences> {
  const { voters, target, spec, tlsChange } = state;
  const those = (members: Member[], how: string) => (members.length > 0 ? [`${namesOf(members)}, ${how}`] : []);
  const needing = (wanted: Member["needs"]) => voters.filter(({ needs }) => needs === wanted);
  const difference = spec.size - voters.length;
  const resize = `${difference > 0 ? "add" : "remove"} ${Math.abs(difference)} of ${Math.max(spec.size, voters.length)} members`;
  const inPlace = difference === 0 || state.shared ? [] : [resize];
  // The rollouts of a change of TLS bring every other change with them, except for new PVCs.
  if (tlsChange) {
    const moving = voters.filter((voter) => needsNewClaims(state, voter));
    return { inPlace, replacements: those(moving, "to move to new PVCs") };
  }
  const quota = higherDefaultOf(state);
  return {
    inPlace,
    notes: quota ? [`The default quota then rises to ${quantityOf(quota)}, which takes a rollout of its own.`] : [],
    restarts: [
      ...those(needing("restart"), `in their Pods, with ${target.image}`),
      ...those(needing("recreate"), "in new Pods on their PVCs"),
    ],
    replacements: those(needing("replace"), "each by a new member that joins first"),
  };
}

export const memberChange: Procedure = {
  name: "MemberChange",
  title: "the change to the members",
  effect: "stopVoters",
  progress(state, stored) {
    const before = state.stored.founding ? "Creating" : (stored?.phase as Phase | undefined);
    const phase = isFormed(state) ? phaseOf(state, before) : undefined;
    const effect = state.voters.length < state.spec.size ? "addMembers" : undefined;
    return phase && { phase, reason: phase, effect };
  },
  conditions: (state) => notice("Scaling", scaling(state)),
  forecast,
};
