/** Removes members that will not come back. The rules in add.ts then add their replacements. */
import { defaultReplaceAfter } from "../../../../api/rebuild.ts";
import { hasLostWalClaim } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, wait } from "../../model/steps.ts";
import { graceLeft, hasProvenSettings } from "../common/downtime.ts";
import { progressReason, wantedMembers } from "../common/progress.ts";
import { mayRemove } from "../common/quorum.ts";
import { claimMayArrive } from "./create-pods.ts";
import { removal } from "./stop-voter.ts";

function dataIsGone(state: ClusterState, member: Member): string | undefined {
  const { pod, claim, claimed, healthy } = member;
  if (!healthy && !pod?.running && hasLostWalClaim(member)) return "the PVC of its WAL is gone";
  if (healthy || (claim && pod?.usesClaim !== false)) return undefined;
  if (claimed && (!pod?.running || pod.ending)) return "its PVC is gone";
  return (!pod || pod.ending) && !claimMayArrive(state, member) ? "its Pod is gone, and its data with it" : undefined;
}

/** If another member runs well with the same settings, a crash at start must be caused by this member's data. */
function dataIsDamaged(state: ClusterState, { pod, listed }: Member): string | undefined {
  if (!listed?.name || !pod?.crashesAtStart || pod.trouble?.reason !== "EtcdCrashed") return undefined;
  return !state.accessProblem && hasProvenSettings(state, pod) ? pod.trouble.message : undefined;
}

function neverJoined(state: ClusterState, { role, listed, pod, needs, healthy }: Member): string | undefined {
  const unstarted = listed?.name === "" && !healthy;
  if (role !== "learner" && !unstarted) return undefined;
  if (unstarted && (!pod || pod.ending)) return "it never started, and has no Pod";
  // After the status was lost, its PVC was taken for that of a member with data.
  if (unstarted && pod?.start === "resume" && pod.crashesAtStart)
    return "it never started, and has no data to start on";
  if (needs) return "its settings changed before it had joined";
  const unwanted = role === "learner" && state.voters.length >= wantedMembers(state);
  return unwanted ? "it is no longer needed" : undefined;
}

export function removeLost(state: ClusterState): Decision[] {
  if (!state.quorum) return [];
  const limit = state.spec.recovery?.replaceAfter ?? defaultReplaceAfter;
  return state.members.flatMap((member): Decision | Decision[] => {
    if (member.role === "joiner") return [];
    const grace = graceLeft(state, member);
    const why =
      neverJoined(state, member) ??
      dataIsGone(state, member) ??
      dataIsDamaged(state, member) ??
      (grace !== undefined && grace <= 0 ? `it has been down for ${limit}` : undefined);
    if (why && mayRemove(state, member)) {
      if (member.role !== "voter") return removal(state, member, why) ?? [];
      const step = removal(state, member, why, ["Replacing Dead Member"]);
      return step ? { ...step, reason: "Replacing" } : [];
    }
    if (grace === undefined) return [];
    const message = `waiting for ${member.name} to catch up; it is replaced after ${limit} (spec.recovery.replaceAfter)`;
    return wait(progressReason(state), message, Math.max(grace, 1000));
  });
}
