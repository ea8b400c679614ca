/** Gives members the claims and Pods that they lack. */
import { claims, pods } from "../../../../framework/index.ts";
import { claimOf } from "../../manifests/claim.ts";
import { podOf } from "../../manifests/pod.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import { annotationOf } from "../../model/annotations.ts";
import type { Start } from "../../model/observation.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, type Step, blocked } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { progressReason, hasEndedPod } from "../common/progress.ts";
import { majorityOf } from "../common/quorum.ts";
import { awaitsNode } from "../common/scheduling.ts";

/** A restore tool brings objects back in any order, so the claim of a member never seen to run may be on its way. */
export const claimMayArrive = ({ spec }: ClusterState, { claimed, node }: Member) =>
  spec.pod?.persistentVolumeClaimSpec !== undefined && claimed === undefined && node === undefined;

/** Whether a claim that never got a volume was made for another spec than today's. It cannot be edited to fit. */
export function hasUnfitClaim({ spec }: ClusterState, { claim }: Member): boolean {
  if (claim?.status?.phase !== "Pending") return false;
  const wanted = spec.pod?.persistentVolumeClaimSpec;
  const madeFor = annotationOf(claim, "template");
  return !wanted || (madeFor !== undefined && madeFor !== fingerprint(wanted));
}

/** As what a member's next Pod may start. Undefined where it must wait, or has lost its data and so its name. */
function nextStart(state: ClusterState, { role, claim, listed }: Member): Start | undefined {
  const { founding } = state.record;
  if (founding) return !founding.started || (claim && !bootstrapCannotFinish(state)) ? "found" : undefined;
  if (role === "joiner" && !listed?.name) return state.voters.some(awaitsNode) ? undefined : "join";
  return claim && listed?.name !== "" ? "resume" : undefined;
}

function lacking(state: ClusterState) {
  const { members, predecessors } = state;
  return members.flatMap((member) => {
    const start = member.pod || predecessors.includes(member.name) ? undefined : nextStart(state, member);
    return start ? [{ member, start, name: member.name }] : [];
  });
}

const awaitsClaim = ({ spec }: ClusterState, { claim }: Member) => spec.pod?.persistentVolumeClaimSpec && !claim;

function awaitLateClaims(state: ClusterState): Decision | undefined {
  const late = state.voters.filter((voter) => voter.listed?.name !== "" && claimMayArrive(state, voter));
  if (late.length === 0 || state.record.founding) return undefined;
  return blocked(
    "WaitingForClaims",
    `the claims ${namesOf(late)} hold members' data and are not here; bring them back`,
  );
}

/** Only a member that has never started gets a new claim. */
export function createClaims(state: ClusterState): Decision | undefined {
  const needy = lacking(state).filter(({ member }) => awaitsClaim(state, member));
  if (needy.length === 0) return awaitLateClaims(state);
  const subjects = needy.map(({ member, start }) => ({
    resource: claims,
    object: claimOf(state, member, start),
  }));
  return { kind: "create", subjects, reason: progressReason(state), message: `create claims for ${namesOf(needy)}` };
}

export function createPods(state: ClusterState): Step | undefined {
  const needy = lacking(state).filter(({ member }) => !awaitsClaim(state, member));
  if (needy.length === 0 || state.blockers.newPods) return undefined;
  const subjects = needy.map(({ member, start }) => ({ resource: pods, object: podOf(state, member, start) }));
  return { kind: "create", subjects, reason: progressReason(state), message: `create Pods for ${namesOf(needy)}` };
}

/** A Pod that was evicted, or was built never to restart, makes way for a new one on the same claim. */
export function clearEndedPods(state: ClusterState): Step | undefined {
  const ended = state.members
    .filter(hasEndedPod)
    .flatMap(({ pod, claim, role }) => (pod && (role === "joiner" || (claim && pod.usesClaim)) ? pod : []));
  if (ended.length === 0) return undefined;
  const message = `delete the ended Pods of ${namesOf(ended)}`;
  return { kind: "delete", subjects: ended.map(podSubject), reason: progressReason(state), message };
}

/** Too few of the first members have anything left of their start to form a cluster, and none may start twice. */
export function bootstrapCannotFinish({ record, voters }: ClusterState): boolean {
  const left = voters.filter(({ pod, claim }) => claim ?? pod);
  return Boolean(record.founding?.started) && left.length < majorityOf(voters.length);
}
