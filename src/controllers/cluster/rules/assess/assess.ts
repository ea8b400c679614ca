/** Compares an observation with the spec: which release to run, which members must change, and what holds work back. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import type { ClusterStatus } from "../../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../../api/cluster.ts";
import { droppedAdvice } from "../../../../api/protections.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { invalidVariables } from "../../../../etcd/variables.ts";
import { minorOf, supports } from "../../../../etcd/versions.ts";
import type { KubeObject } from "../../../../framework/index.ts";
import { hasClientCertAuth, hasClientTls, isPeerPortOpen } from "../../../../resources/cluster/addresses.ts";
import { annotationOf, annotationKeys } from "../../../../resources/cluster/annotations.ts";
import { hidesItsTls } from "../../../../resources/cluster/tls/member-setup.ts";
import { forbiddenSetting } from "../../../../resources/tenant-limits.ts";
import { hasReleaseVariables } from "../../manifests/environment.ts";
import { sentinelName } from "../../manifests/sentinel.ts";
import { defaultQuotaOf } from "../../manifests/sizing.ts";
import { templateHash } from "../../manifests/template-hash.ts";
import { tuningVariables } from "../../manifests/tuning.ts";
import { anyoneServes, memberDenyingAccess, releaseFor } from "../../model/members.ts";
import type { AuthReading, Identity, MemberPod, Observation, ObservedMember } from "../../model/observation.ts";
import type { Assessed, AuthPlan, Blockers, ClusterState, Member, Target } from "../../model/state.ts";
import { hasLostWalClaim } from "../../model/storage.ts";
import { hasOtherPeerScheme, withSecondaryTls } from "../../model/tls-setup.ts";
import { declarationProblems, tasksFor } from "../auth/tasks.ts";
import { denialOf } from "../common/access-denied.ts";
import { sourceVersion } from "../common/source.ts";
import {
  hasPresentDefaults,
  heldUntilPrepared,
  oldestVersion,
  runsTarget,
  targetOf,
} from "../common/target-version.ts";
import { withDowntime } from "./downtime.ts";
import { schemeMismatch } from "./peer-scheme.ts";
import { chooseQuota } from "./quota.ts";
import { postpone } from "./rollout-window.ts";
import { chooseStorage, needsNewClaims } from "./storage.ts";
import { chooseTls } from "./tls-change.ts";
import { acceptsRevokedTokens, chooseTokens, hasOtherTokens } from "./tokens.ts";

/** At sizes 1 and 2, evicting a member that has no PVC would destroy the cluster. */
export const isFragile = (spec: ClusterSpec, pod: MemberPod) => spec.size <= 2 && !pod.usesClaim;

function isDrained({ spec, sentinels, cordoned }: Observation, pod: MemberPod): boolean {
  if (!isFragile(spec, pod)) return false;
  if (cordoned) return cordoned.includes(pod.node ?? "");
  const sentinel = sentinels.find(({ metadata }) => metadata.name === sentinelName(pod.name));
  return Boolean(annotationOf(pod.object, "watched") && (!sentinel || sentinel.metadata.deletionTimestamp));
}

function whyLeaving(observation: Observation, member: ObservedMember, pod: MemberPod): string | undefined {
  const { claim, claimed } = member;
  if (annotationOf(pod.object, "replace") !== undefined) return `its Pod has the annotation ${annotationKeys.replace}`;
  if (pod.usesClaim && claimed && !claim) return "its PVC is being deleted";
  if (hasLostWalClaim(member)) return "the PVC of its WAL is being deleted";
  return isDrained(observation, pod) ? `node ${pod.node} is being drained and it has no PVC` : undefined;
}

const hasAllSecrets = ({ tls, secondaryTls }: Assessed) => tls.complete && secondaryTls?.tls.complete !== false;

function updateFor(observation: Assessed, target: Target, member: ObservedMember, pod: MemberPod): Member["needs"] {
  const template = annotationOf(pod.object, "template");
  if (!template || !hasAllSecrets(observation)) return undefined;
  // In place of a refused release, quota or variable, a new Pod gets the present one. So a revocation need not wait.
  const mustRevoke =
    acceptsRevokedTokens(observation, member) && !observation.dropped?.length && !observation.storageRefusal;
  if (!mustRevoke && (target.refusal || invalidSettings(observation, target))) return undefined;
  const changesPeerURL = observation.secondaryTls && hasOtherPeerScheme(observation, member);
  const needsNewMember = changesPeerURL || needsNewClaims(observation, member);

  if (!needsNewMember) return podUpdateFor(observation, target, pod, template);
  // A member that cannot run is first given a Pod that can, because adding its successor needs quorum.
  const isStuck = pod.trouble && !member.healthy && !observation.quorum;
  const withOwnPeerScheme = changesPeerURL ? withSecondaryTls(observation) : observation;
  const update = podUpdateFor(withOwnPeerScheme, target, pod, template);
  // Without learners, a member that was just added must start before there is quorum to replace it.
  if (member.listed?.name === "" && !observation.quorum) return update;
  return (isStuck && update) || "replace";
}

function podUpdateFor(observation: Assessed, target: Target, pod: MemberPod, template: string): Member["needs"] {
  const wantsClaim = observation.spec.pod?.persistentVolumeClaimSpec !== undefined;
  // Closing the peer port is a change of TLS, which must know what each member runs with.
  const holdsPeerPortOpen = isPeerPortOpen(observation.spec) && pod.start && hidesItsTls(pod.object);
  if (template === templateHash(observation, wantsClaim) && !holdsPeerPortOpen) {
    const probeFits = !hasClientTls(observation.spec) || supports(target.version, "metricsPort");
    const fits = probeFits && hasReleaseVariables({ ...observation, target }, pod.object);
    const takesNewImage = pod.start && fits && hasPresentDefaults(observation, pod);
    // No member can join during a downgrade, so every Pod must be able to take the next image in place beforehand.
    if (runsTarget(observation, target, pod)) {
      if (takesNewImage || !target.next) return undefined;
    } else if (takesNewImage) return "restart";
  }
  if (pod.usesClaim && wantsClaim) return "recreate";
  // Adding a successor needs quorum, which may first need this member to run again on a working image.
  const onBadImage = pod.trouble?.reason === "ImagePullFailed" || pod.crashesAtStart;
  return pod.start && onBadImage && annotationOf(pod.object, "image") !== target.image ? "restart" : "replace";
}

function assessMember(observation: Assessed, target: Target, member: ObservedMember): Member {
  const { pod } = member;
  if (!pod) return member;
  const leaving = whyLeaving(observation, member, pod);
  return {
    ...member,
    leaving,
    needs: leaving ? "replace" : updateFor(observation, target, member, pod),
    drained: isDrained(observation, pod),
  };
}

function invalidSettings(
  { spec, dropped = [], storageRefusal, quotaRefusal, voters }: Assessed,
  target: Target,
): Explanation | undefined {
  if (dropped.length > 0) {
    return {
      reason: "ProtectionLeftOut",
      message: `${dropped.map(droppedAdvice).join(". ")}. Until then, nothing is rolled out`,
    };
  }
  // Members on PVCs can go on being restarted on them. Any other change would put a member on the refused volume.
  const staysOnClaims = spec.pod?.persistentVolumeClaimSpec && voters.length > 0 && voters.every(({ claim }) => claim);
  if (storageRefusal && !staysOnClaims) return storageRefusal;
  const problems = new Set(
    invalidVariables(releaseFor(target), [...tuningVariables(spec, target), ...(spec.pod?.etcdEnv ?? [])]).values(),
  );
  if (spec.maintenance?.compaction?.revisions && releaseFor(target) < 3)
    problems.add("compaction by revision needs etcd 3.3");
  if (problems.size === 0) return quotaRefusal;
  const message = `in ${spec.tuning ? "spec.tuning or " : ""}spec.pod.etcdEnv, ${[...problems].join(", and ")}; no member is restarted until that is corrected`;
  return { reason: "InvalidVariable", message };
}

function blockersOf(observation: Assessed, target: Target): Blockers {
  const mismatch = schemeMismatch(observation);
  return {
    memberChanges:
      mismatch ?? observation.tls.problem ?? observation.secondaryTls?.tls.problem ?? denialOf(observation),
    newPods: Boolean(mismatch) || !hasAllSecrets(observation),
    updates: invalidSettings(observation, target),
    forbidden: forbiddenSetting(observation.tenantLimits, observation.namespace, observation.spec),
  };
}

function assessAccess(state: ClusterState, reading: AuthReading): AuthPlan {
  const { store, ledger, passwords } = reading;
  if (!store || state.dropped?.includes("auth")) return { ...reading, tasks: [], problems: [] };
  const inputs = { store, ledger, passwords };
  const problems = [...reading.problems, ...(wantsAuth(state.spec) ? declarationProblems(state, inputs) : [])];
  const others = state.members.filter((member) => hasOtherTokens(state, state.target, member));
  // Members that are kept from clients cannot be rolled out, so they keep their kind of token unless it is mixed.
  const isMixed = others.length > 0 && others.length < state.members.filter(({ pod }) => pod).length;
  const mayEnable = anyoneServes(state) ? problems.length + others.length === 0 : !isMixed;
  return { ...reading, problems, tasks: tasksFor(state, inputs, mayEnable) };
}

/** This outlasts `spec.auth` until authentication is off, since turning it off takes a login too. */
function mayNeedPassword(observation: Observation): boolean {
  const { spec, stored, access, login } = observation;
  // An imported cluster can have authentication on without `spec.auth`.
  const hasLoggedIn = Boolean(stored.passwordLogin || (login?.acceptedPassword() ?? memberDenyingAccess(observation)));
  return !hasClientCertAuth(spec) && (wantsAuth(spec) || (hasLoggedIn && access?.enabled !== false));
}

export function assess(observed: Observation): ClusterState {
  const withChosenTls = { ...observed, ...chooseTls(observed) };
  const observation: Assessed = { ...withChosenTls, ...chooseStorage(withChosenTls) };
  const { spec, stored, identity, unlisted, source } = observation;
  const images = {
    ...observation.images,
    ...(source && { etcdVersion: sourceVersion(source) ?? observation.images?.etcdVersion }),
  };
  const pods = [...observation.members.flatMap(({ pod }) => pod ?? []), ...unlisted.pods];
  const holders = [
    ...observation.members.flatMap(({ claim }) => claim ?? []),
    ...unlisted.claims,
    ...pods.map(({ object }) => object),
  ];

  const defaults = {
    compacts: compactsByDefault(stored, identity, holders),
    defaultQuota: defaultQuotaOf(spec, stored, identity, holders),
    // An imported cluster's clients may rely on its history, and a lower quota on one member would make it read-only.
    ...(source && { compacts: undefined, defaultQuota: source.details?.quota ?? stored.defaultQuota }),
    passwordLogin: mayNeedPassword(observation) || undefined,
  };
  const known = identity.problem ? observation.record : { ...observation.record, ...defaults };
  const wanted = targetOf(spec, known, pods, images);
  // `raftLogCleared` holds for one upgrade, because a member that goes back to 3.5 writes entries that 3.7 cannot read.
  const isNoteCurrent = minorOf(wanted) === 7 && minorOf({ version: oldestVersion(known) }) === 6;
  const record = { ...known, raftLogCleared: isNoteCurrent ? known.raftLogCleared : undefined };
  const next = heldUntilPrepared({ ...observation, record }, wanted, pods);
  const withQuota = { ...observation, record, ...chooseQuota({ ...observation, record }) };
  const chosen: Assessed = { ...withQuota, ...chooseTokens(withQuota, next) };
  const assessed = chosen.members.map((member) => assessMember(chosen, next, member));
  const { members, target, postponed } = postpone(chosen, { members: assessed, target: next });
  const state = withDowntime({
    ...chosen,
    target,
    postponed,
    members,
    voters: members.filter(({ role }) => role === "voter"),
    access: undefined,
    blockers: blockersOf(chosen, target),
  });
  return { ...state, access: observation.access && assessAccess(state, observation.access) };
}

/**
 * Decided when a cluster is created and kept from then on, because clients of an existing cluster may rely on its
 * history.
 */
export function compactsByDefault(stored: ClusterStatus, { clusterID, adopted }: Identity, holders: KubeObject[]) {
  const annotated = holders.some(
    (holder) => annotationOf(holder, "compacts") && annotationOf(holder, "clusterID") === clusterID,
  );
  if (stored.clusterID || stored.founding) return stored.compacts || annotated || undefined;
  return (clusterID ? annotated : !adopted) || undefined;
}
