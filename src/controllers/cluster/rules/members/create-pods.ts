/** Gives members the claims and Pods that they lack. */
import { claims, pods } from "../../../../framework/index.ts";
import { claimOf } from "../../manifests/claim.ts";
import { podOf } from "../../manifests/pod.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import { markOf } from "../../model/annotations.ts";
import type { Start } from "../../model/observation.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, namesOf, type Step, stuck } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { goalOf, hasEndedPod } from "../common/progress.ts";
import { majorityOf } from "../common/quorum.ts";
import { awaitsNode } from "../common/scheduling.ts";

/** A restore tool brings objects back in any order, so the claim of a member never seen to run may be on its way. */
export const claimMayArrive = ({ spec }: Observation, { claimed, node }: Member) =>
  spec.pod?.persistentVolumeClaimSpec !== undefined && claimed === undefined && node === undefined;

/** Whether a claim that never got a volume was made for another spec than today's. It cannot be edited to fit. */
export function hasUnfitClaim({ spec }: Observation, { claim }: Member): boolean {
  if (claim?.status?.phase !== "Pending") return false;
  const wanted = spec.pod?.persistentVolumeClaimSpec;
  const madeFor = markOf(claim, "template");
  return !wanted || (madeFor !== undefined && madeFor !== fingerprint(wanted));
}

/** As what a member's next Pod may start. Undefined where it must wait, or has lost its data and so its name. */
function nextStart(observation: Observation, { role, claim, listed }: Member): Start | undefined {
  const { founding } = observation.record;
  if (founding) return !founding.started || (claim && !foundingIsHopeless(observation)) ? "found" : undefined;
  if (role === "joiner" && !listed?.name) return observation.voters.some(awaitsNode) ? undefined : "join";
  return claim && listed?.name !== "" ? "resume" : undefined;
}

function lacking(observation: Observation) {
  const { members, predecessors } = observation;
  return members.flatMap((member) => {
    const start = member.pod || predecessors.includes(member.name) ? undefined : nextStart(observation, member);
    return start ? [{ member, start, name: member.name }] : [];
  });
}

const awaitsClaim = ({ spec }: Observation, { claim }: Member) => spec.pod?.persistentVolumeClaimSpec && !claim;

function awaitLateClaims(observation: Observation): Decision | undefined {
  const late = observation.voters.filter((voter) => voter.listed?.name !== "" && claimMayArrive(observation, voter));
  if (late.length === 0 || observation.record.founding) return undefined;
  return stuck("WaitingForClaims", `the claims ${namesOf(late)} hold members' data and are not here; bring them back`);
}

/** Only a member that has never started gets a new claim. */
export function createClaims(observation: Observation): Decision | undefined {
  const needy = lacking(observation).filter(({ member }) => awaitsClaim(observation, member));
  if (needy.length === 0) return awaitLateClaims(observation);
  const subjects = needy.map(({ member, start }) => ({
    resource: claims,
    object: claimOf(observation, member, start),
  }));
  return { kind: "create", subjects, reason: goalOf(observation), message: `create claims for ${namesOf(needy)}` };
}

export function createPods(observation: Observation): Step | undefined {
  const needy = lacking(observation).filter(({ member }) => !awaitsClaim(observation, member));
  if (needy.length === 0 || observation.blockers.newPods) return undefined;
  const subjects = needy.map(({ member, start }) => ({ resource: pods, object: podOf(observation, member, start) }));
  return { kind: "create", subjects, reason: goalOf(observation), message: `create Pods for ${namesOf(needy)}` };
}

/** A Pod that was evicted, or was built never to restart, makes way for a new one on the same claim. */
export function clearEndedPods(observation: Observation): Step | undefined {
  const ended = observation.members
    .filter(hasEndedPod)
    .flatMap(({ pod, claim, role }) => (pod && (role === "joiner" || (claim && pod.usesClaim)) ? pod : []));
  if (ended.length === 0) return undefined;
  const message = `delete the ended Pods of ${namesOf(ended)}`;
  return { kind: "delete", subjects: ended.map(podSubject), reason: goalOf(observation), message };
}

/** Too few of the first members have anything left of their start to form a cluster, and none may start twice. */
export function foundingIsHopeless({ record, voters }: Observation): boolean {
  const left = voters.filter(({ pod, claim }) => claim ?? pod);
  return Boolean(record.founding?.started) && left.length < majorityOf(voters.length);
}
