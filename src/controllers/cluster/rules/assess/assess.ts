/** Compares an observation with the spec: which release to run, which members must change, and what holds work back. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import type { ClusterStatus } from "../../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../../api/cluster.ts";
import { supports } from "../../../../etcd/versions.ts";
import type { KubeObject } from "../../../../framework/index.ts";
import { hasCertificateVariables } from "../../manifests/certificates.ts";
import { sentinelName } from "../../manifests/sentinel.ts";
import { defaultQuotaOf } from "../../manifests/sizing.ts";
import { templateHash } from "../../manifests/template-hash.ts";
import { hasClientTls } from "../../model/addresses.ts";
import { markOf, marks } from "../../model/annotations.ts";
import { anyoneServes } from "../../model/members.ts";
import type { AuthReading, Identity, MemberPod, Observed, ObservedMember } from "../../model/observation.ts";
import type { Access, Blockers, Member, Observation, Target } from "../../model/state.ts";
import { declarationProblems, tasksFor } from "../auth/tasks.ts";
import { denialOf } from "../common/access-denied.ts";
import { hasPresentDefaults, runsTarget, targetOf } from "../common/target-version.ts";
import { schemeMismatch } from "./peer-scheme.ts";

/** At sizes 1 and 2, evicting a member that has no claim would end the cluster. */
export const isFragile = (spec: ClusterSpec, pod: MemberPod) => spec.size <= 2 && !pod.usesClaim;

function isDrained({ spec, sentinels, cordoned }: Observed, pod: MemberPod): boolean {
  if (!isFragile(spec, pod)) return false;
  if (cordoned) return cordoned.includes(pod.node ?? "");
  const sentinel = sentinels.find(({ metadata }) => metadata.name === sentinelName(pod.name));
  return Boolean(markOf(pod.object, "watched") && (!sentinel || sentinel.metadata.deletionTimestamp));
}

function whyLeaving(observed: Observed, { claim, claimed }: ObservedMember, pod: MemberPod): string | undefined {
  if (markOf(pod.object, "replace") !== undefined) return `its Pod has the annotation ${marks.replace}`;
  if (pod.usesClaim && claimed && !claim) return "its claim is being deleted";
  return isDrained(observed, pod) ? `node ${pod.node} is being drained and it has no claim` : undefined;
}

function updateFor(observed: Observed, target: Target, pod: MemberPod): Member["needs"] {
  const template = markOf(pod.object, "template");
  if (!template || !observed.tls.complete || target.refusal) return undefined;
  const wantsClaim = observed.spec.pod?.persistentVolumeClaimSpec !== undefined;
  if (template === templateHash(observed, wantsClaim)) {
    if (runsTarget(observed, target, pod)) return undefined;
    const probeFits = !hasClientTls(observed.spec) || supports(target.version, "metricsPort");
    const fits = probeFits && hasCertificateVariables({ ...observed, target }, pod.object);
    if (pod.start && fits && hasPresentDefaults(observed, pod)) return "restart";
  }
  if (pod.usesClaim && wantsClaim) return "recreate";
  // Adding a successor needs quorum, and that may first need this member back on an image that runs.
  const onBadImage = pod.trouble?.reason === "ImagePullFailed" || pod.crashesAtStart;
  return pod.start && onBadImage && markOf(pod.object, "image") !== target.image ? "restart" : "replace";
}

function assessMember(observed: Observed, target: Target, member: ObservedMember): Member {
  const { pod } = member;
  if (!pod) return member;
  const leaving = whyLeaving(observed, member, pod);
  return {
    ...member,
    leaving,
    needs: leaving ? "replace" : updateFor(observed, target, pod),
    drained: isDrained(observed, pod),
  };
}

function blockersOf(observed: Observed): Blockers {
  const mismatch = schemeMismatch(observed);
  return {
    memberChanges: mismatch ?? observed.tls.problem ?? denialOf(observed),
    newPods: Boolean(mismatch) || !observed.tls.complete,
  };
}

function assessAccess(observation: Observation, reading: AuthReading): Access {
  const { store, ledger, passwords } = reading;
  if (!store) return { ...reading, tasks: [], problems: [] };
  const inputs = { store, ledger, passwords };
  const problems = [
    ...reading.problems,
    ...(wantsAuth(observation.spec) ? declarationProblems(observation, inputs) : []),
  ];
  return {
    ...reading,
    problems,
    tasks: tasksFor(observation, inputs, problems.length === 0 || !anyoneServes(observation)),
  };
}

export function assess(observed: Observed): Observation {
  const { spec, stored, identity, unlisted, images } = observed;
  const pods = [...observed.members.flatMap(({ pod }) => pod ?? []), ...unlisted.pods];
  const holders = [
    ...observed.members.flatMap(({ claim }) => claim ?? []),
    ...unlisted.claims,
    ...pods.map(({ object }) => object),
  ];

  const defaults = {
    compacts: compactsByDefault(stored, identity, holders),
    defaultQuota: defaultQuotaOf(spec, stored, identity, holders),
  };
  const record = identity.doubt ? observed.record : { ...observed.record, ...defaults };

  const target = targetOf(spec, record, pods, images);
  const members = observed.members.map((member) => assessMember(observed, target, member));
  const observation: Observation = {
    ...observed,
    record,
    target,
    members,
    voters: members.filter(({ role }) => role === "voter"),
    quorum: members.find(({ name }) => name === observed.quorum?.name),
    access: undefined,
    blockers: blockersOf(observed),
  };
  return { ...observation, access: observed.access && assessAccess(observation, observed.access) };
}

/** Settled when a cluster begins, and remembered from then on: clients of an older one may rely on its history. */
export function compactsByDefault(stored: ClusterStatus, { clusterID, adopted }: Identity, holders: KubeObject[]) {
  const marked = holders.some((holder) => markOf(holder, "compacts") && markOf(holder, "clusterID") === clusterID);
  if (stored.clusterID || stored.founding) return stored.compacts || marked || undefined;
  return (clusterID ? marked : !adopted) || undefined;
}
