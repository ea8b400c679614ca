/** Compares an observation with the spec: which release to run, which members must change, and what holds work back. */
import { wantsAuth } from "../../../api/auth-policy.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { supports } from "../../../etcd/versions.ts";
import { anyoneServes, type AuthReading, denialOf } from "../access/observe.ts";
import { declarationProblems, tasksFor } from "../access/tasks.ts";
import { hasClientTls } from "../addresses.ts";
import { compactsByDefault } from "../maintenance/compaction.ts";
import { hasCertificateVariables } from "../manifests/certificates.ts";
import { sentinelName } from "../manifests/sentinel.ts";
import { defaultQuotaOf } from "../manifests/sizing.ts";
import { templateHash } from "../manifests/template.ts";
import { markOf, marks } from "../marks.ts";
import type { Access, Blockers, Member, Observation, Observed, ObservedMember } from "../observation/observation.ts";
import type { MemberPod } from "../observation/pod.ts";
import { schemeMismatch } from "../observation/scheme.ts";
import { hasPresentDefaults, runsTarget, type Target, targetOf } from "../observation/target.ts";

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
