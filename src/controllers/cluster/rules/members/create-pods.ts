/** Creates the PVCs and Pods that members lack, and deletes Pods that have ended. */
import { claims } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { Claim } from "../../../../runtime/kube/objects.ts";
import { claimOf } from "../../manifests/claim.ts";
import { podOf } from "../../manifests/pod.ts";
import { memberSubject } from "../../manifests/requests.ts";
import { fingerprint, templateHash } from "../../manifests/template-hash.ts";
import type { Start } from "../../model/observation.ts";
import { needsReplacing } from "../../model/members.ts";
import { isSpreading } from "../../model/spread.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, type Subject } from "../../model/steps.ts";
import { podSubject } from "../common/patches.ts";
import { hasEndedPod, progressReason } from "../common/progress.ts";
import { majorityOf } from "../common/quorum.ts";
import { awaitsNode, fitsAfterSwap, isVacating } from "../common/scheduling.ts";

/** A restore tool creates objects in any order, so the PVC of a member that was never seen running may still appear. */
export const claimMayArrive = ({ spec }: ClusterState, { claimed, node }: Member) =>
  spec.pod?.persistentVolumeClaimSpec !== undefined && claimed === undefined && node === undefined;

/** Whether a PVC that is still Pending was created from an earlier spec. It cannot be edited to match. */
export function hasUnfitClaim({ spec: { pod } }: ClusterState, { claim, walClaim }: Member): boolean {
  function isUnfit(pending: Claim | undefined, wanted: Claim["spec"]) {
    if (pending?.status?.phase !== "Pending") return false;
    const madeFor = annotationOf(pending, "template");
    return !wanted || (madeFor !== undefined && madeFor !== fingerprint(wanted));
  }
  return isUnfit(claim, pod?.persistentVolumeClaimSpec) || isUnfit(walClaim, pod?.walPersistentVolumeClaimSpec);
}

/**
 * How the member's next Pod may start. Returns undefined if it must wait, or has lost its data and must be replaced.
 */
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
    `the PVCs ${namesOf(late)} hold members' data and are not here; bring them back or, if they are gone for good, run: kubectl etcd recover ${state.name}`,
  );
}

/** A ResourceQuota with no room for one more member is handled like a lack of nodes: the old member goes first. */
function underQuota(state: ClusterState, missing: { member: Member }[]): Pick<Step, "ifRefused" | "optional"> {
  const { spec, voters, record, unlisted } = state;
  const [successor, ...others] = missing.map(({ member }) => member);
  if (successor?.role !== "joiner" || others.length > 0 || spec.size < 3) return {};
  if (isSpreading(state)) return { optional: true };
  const replaced = voters.length === spec.size ? voters.filter(needsReplacing) : [];
  if (successor.awaitsQuota)
    return replaced.length > 0 || isVacating(state) || unlisted.claims.length > 0 ? { optional: true } : {};
  if (replaced.length === 0) return {};

  const roster = record.roster?.map((entry) =>
    entry.name === successor.name ? { ...entry, awaitsQuota: true } : entry,
  );
  const wanted = spec.pod?.persistentVolumeClaimSpec;
  const sameResources = replaced.every(
    ({ pod, claim }) =>
      annotationOf(pod?.object, "template") === templateHash(state, wanted !== undefined) &&
      (!wanted || annotationOf(claim, "template") === fingerprint(wanted)),
  );
  return { ifRefused: ({ message }) => (fitsAfterSwap(message, sameResources) ? { roster } : undefined) };
}

/** Only a member that has never started gets a new PVC. */
export function createClaims(state: ClusterState): Decision | undefined {
  const missing = lacking(state).filter(({ member }) => awaitsClaim(state, member));
  if (missing.length === 0) return awaitLateClaims(state);
  const subjects = missing.map(({ member, start }) => ({
    resource: claims,
    object: claimOf(state, member, start),
  }));
  const message = `create PVCs for ${namesOf(missing)}`;
  return { kind: "create", subjects, ...underQuota(state, missing), reason: progressReason(state), message };
}

/**
 * A member that has data does not look its own name up. So while the others run, it need not wait until it is in DNS,
 * unless they look its address up to check its certificate.
 */
function mayResumeAtOnce({ quorum, members, tls, secondaryTls }: ClusterState, member: Member): boolean {
  const isLookedUp = [tls, secondaryTls?.tls].some((each) => each?.peer && !each.auto);
  return quorum !== undefined && !isLookedUp && members.every((other) => other === member || other.pod?.published);
}

function memberPod(state: ClusterState, member: Member, start: Start): Subject {
  const pod = podOf(state, member, start);
  const gate = start === "resume" && mayResumeAtOnce(state, member) && { [annotationKeys.gate]: "resume" };
  const annotations = { ...pod.metadata.annotations, ...gate };
  return memberSubject(state, { ...pod, metadata: { ...pod.metadata, annotations } });
}

export function createPods(state: ClusterState): Step | undefined {
  const missing = lacking(state).filter(({ member }) => !awaitsClaim(state, member));
  if (missing.length === 0 || !state.canBuildPods) return undefined;
  const subjects = missing.map(({ member, start }) => memberPod(state, member, start));
  const message = `create Pods for ${namesOf(missing)}`;
  return { kind: "create", subjects, ...underQuota(state, missing), reason: progressReason(state), message };
}

/** Deletes a Pod that was evicted or never restarts, so that a new one can be created on the same PVC. */
export function clearEndedPods(state: ClusterState): Step | undefined {
  const ended = state.members
    .filter(hasEndedPod)
    .flatMap(({ pod, claim, role }) => (pod && (role === "joiner" || (claim && pod.usesClaim)) ? pod : []));
  if (ended.length === 0) return undefined;
  const message = `delete the ended Pods of ${namesOf(ended)}`;
  return { kind: "delete", subjects: ended.map(podSubject), reason: progressReason(state), message };
}

/** Too few initial members still have a Pod or a PVC to form a cluster, and none may start empty a second time. */
export function bootstrapCannotFinish({ record, voters }: ClusterState): boolean {
  const left = voters.filter(({ pod, claim }) => claim ?? pod);
  return Boolean(record.founding?.started) && left.length < majorityOf(voters.length);
}
