/** Helpers about members that both the observing code and the rules use. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { importFinalizer } from "../../../api/import.ts";
import { maintenanceDefaults } from "../../../api/maintenance.ts";
import { bytesOf } from "../../../api/units.ts";
import type { Alarm } from "../../../etcd/admin.ts";
import { isDenial } from "../../../etcd/errors.ts";
import { minorOf } from "../../../etcd/versions.ts";
import { etcdClusterOf, hasClientCertAuth } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { requestOf } from "../../../resources/cluster/default-quota.ts";
import { belongsTo } from "../../../resources/cluster/ownership.ts";
import { etcdSpecOf, hasCondition } from "../../../resources/cluster/pod-status.ts";
import type { MemberPod, Objects, Observation, ObservedMember } from "./observation.ts";
import type { ClusterState, Member, Target } from "./state.ts";

/**
 * Whether to query the Pod's etcd. etcd answers up to a second before the kubelet reports it as running, so a Pod is
 * queried as soon as it is allowed to start.
 */
export const mayAnswer = ({ running, ending, gated, published, trouble }: MemberPod) =>
  !ending && (running || (published && !gated && !trouble));

export const needsReplacing = ({ needs }: Member) => needs === "replace";

export const anyoneServes = ({ members }: Observation) => members.some(({ pod }) => pod?.serving);

export const memberDenyingAccess = ({ members, etcdReport }: Observation) =>
  members.find(({ name, answer }) => answer?.denied || isDenial(etcdReport.failures.get(name)));

/** The etcd user that the operator acts as. If its certificate has several common names, etcd uses the last. */
export const operatorUser = ({ spec, tls }: Observation) =>
  hasClientCertAuth(spec) ? [tls.operator?.certificate.toLegacyObject().subject.CN ?? []].flat().at(-1) : "root";

type ImportEvidence = Pick<Objects, "cluster"> &
  Partial<Pick<Objects, "pods" | "claims"> & Pick<Observation, "record" | "etcdReport">>;

/**
 * Whether the cluster shares its etcd cluster with a source. Either the finalizer or the status may be lost. If both
 * are, it is importing if etcd lists a member that is not its own. And a cluster that has data and whose spec still
 * awaits the cutover is importing until etcd shows otherwise.
 */
export function isImporting({ cluster, pods = [], claims = [], record, etcdReport }: ImportEvidence): boolean {
  if (cluster.metadata.finalizers?.includes(importFinalizer)) return true;
  const { import: stored, clusterID = record?.clusterID, rebuild, rebuilds } = (cluster.status ?? {}) as ClusterStatus;
  if (stored?.joined !== undefined) return stored.joined;
  const policy = (cluster.spec as Partial<ClusterSpec> | undefined)?.import;
  // A member that another EtcdCluster named may be a successor's.
  if (policy && etcdReport?.list?.members.some((listed) => !etcdClusterOf(listed))) return true;
  if (!policy || policy.cutover || policy.method === "Copy" || stored?.removed || rebuild || rebuilds) return false;
  const holders = [...pods, ...claims].filter((each) => belongsTo(cluster, each) && !each.metadata.deletionTimestamp);
  return clusterID !== undefined || holders.some((holder) => annotationOf(holder, "clusterID"));
}

/** A learner cannot check a password, so where etcd's status needs a login, its refusal is the only sign of life. */
export const responds = ({ etcdReport }: Observation, { name, answer }: ObservedMember) =>
  answer !== undefined || (etcdReport.withoutLogin?.includes(name) ?? false);

/** Returns undefined while no member with quorum reports the alarms. */
export const alarmsOf = ({ quorum }: Observation, type: Alarm["type"]) =>
  quorum?.answer?.alarms?.filter((alarm) => alarm.type === type);

export const isAlarmed = (observation: Observation, type: Alarm["type"]) =>
  Boolean(alarmsOf(observation, type)?.length);

/** Reads one of etcd's environment variables. A value that comes from a ConfigMap or a Secret reads as undefined. */
export function variableOf({ pod }: Member, variable: string): string | undefined {
  return etcdSpecOf(pod?.object)?.env?.findLast(({ name }) => name === variable)?.value;
}

export const minFragmentationOf = ({ spec }: Observation) =>
  bytesOf(spec.maintenance?.defragmentation?.minWaste ?? maintenanceDefaults.minWaste);

export const canOnlyResume = (pod: MemberPod) =>
  pod.start === undefined || annotationOf(pod.object, "gate") === "resume";

/** The minor version whose variable names Pods use. etcd 3.6 reads both those of 3.5 and those of 3.7. */
export const releaseFor = ({ version, next }: Target) => minorOf({ version: next ?? version });

export const isFormed = ({ record }: Observation) => Boolean(record.clusterID ?? record.adopted);

export const isGatewayReady = ({ gateway }: ClusterState) =>
  gateway !== undefined && !gateway.metadata.deletionTimestamp && hasCondition(gateway, "Ready");

/** The members' Pods, and those that former members have left. */
export const podsOf = ({ members, unlisted }: Observation) => [
  ...members.flatMap(({ pod }) => pod ?? []),
  ...unlisted.pods,
];

/** Pairs a member's PVCs with the parts of the spec that they are made from. */

export function boundClaimsOf({ pod }: ClusterSpec, { claim, walClaim }: ObservedMember) {
  const pairs = [
    { claim, wanted: pod?.persistentVolumeClaimSpec },
    { claim: walClaim, wanted: pod?.walPersistentVolumeClaimSpec },
  ];
  return pairs.flatMap((pair) =>
    pair.claim?.status?.phase === "Bound" && pair.wanted ? { claim: pair.claim, wanted: pair.wanted } : [],
  );
}

export const claimsToExpand = ({ spec, members }: Observation) =>
  members
    .flatMap((member) => boundClaimsOf(spec, member))
    .filter(({ claim, wanted }) => bytesOf(requestOf(claim.spec)) < bytesOf(requestOf(wanted)));

/** The PVCs that have been asked to grow, and have not yet. */
export const claimsStillGrowing = ({ members }: Pick<Observation, "members">) =>
  members
    .flatMap(({ claim, walClaim }) => [claim ?? [], walClaim ?? []].flat())
    .filter(({ spec, status }) => bytesOf(status?.capacity?.["storage"]) < bytesOf(requestOf(spec)));

export const hasLostWalClaim = ({ claim, walClaim }: ObservedMember) =>
  annotationOf(claim, "wal") === "created" && !walClaim;

/** Whether a voter that has had clients knows of no leader, although the others have quorum. */
export const isCutOff = ({ quorum }: Observation, { role, answer, pod }: ObservedMember) =>
  Boolean(quorum && role === "voter" && answer && !answer.leaderID && pod?.serving && !pod.ending);
