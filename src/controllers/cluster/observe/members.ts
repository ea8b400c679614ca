/** Matches Pods, PVCs and etcd's responses to the members. It does no I/O. */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import { seedNamesOf } from "../../../api/rebuild.ts";
import type { Claim } from "../../../framework/index.ts";
import { gatewayName, nameOfListed } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import {
  belongsTo,
  isMemberClaim,
  isMemberPod,
  isPredecessor,
  isWalClaim,
  walClaimName,
} from "../../../resources/cluster/ownership.ts";
import { isImporting } from "../model/members.ts";
import type { Readings, Objects, Observation, ObservedMember } from "../model/observation.ts";
import { identify } from "./identity.ts";
import { hasRestarted, readPod } from "./pod.ts";
import { currentRecord, type Own } from "./record.ts";

const isUsable = (claim: Claim) =>
  !claim.metadata.deletionTimestamp && claim.status?.phase !== "Lost" && !annotationOf(claim, "retired");

/** A seed's PVC has the new cluster ID before the seed is a member. It must not be taken for one of the old PVCs. */
function isStillSeed({ status }: Objects["cluster"], { metadata: { name } }: Claim): boolean {
  const { rebuild, roster = [] } = (status ?? {}) as ClusterStatus;
  const seeds = rebuild ? [...seedNamesOf(rebuild), ...(rebuild.discardedSeeds ?? [])] : [];
  return seeds.includes(name) && !roster.some((entry) => entry.name === name);
}

export function ownOf({ cluster, pods, claims, slices }: Objects, now: number): Own {
  const byName = (a: { name: string }, b: { name: string }) => (a.name < b.name ? -1 : 1);
  return {
    pods: pods
      .filter((pod) => isMemberPod(cluster, pod))
      .map((pod) => readPod(pod, cluster.metadata.name, slices, now))
      .sort(byName),
    claims: claims.filter((claim) => isMemberClaim(cluster, claim) && isUsable(claim) && !isStillSeed(cluster, claim)),
  };
}

export const identityOf = (readings: Pick<Readings, "cluster" | "stored">, own: Own, sourceID?: string) =>
  identify(readings.cluster, readings.stored, [...own.claims, ...own.pods.map(({ object }) => object)], sourceID);

export function matchMembers(readings: Readings): Observation {
  const { pods, claims, slices: _slices, budgets, ...rest } = readings;
  const { cluster, name, etcdReport, now } = readings;
  const own = ownOf(readings, now);
  const identity = identityOf(readings, own, isImporting(readings) ? readings.source?.list?.clusterID : undefined);
  const record = currentRecord(readings, own, identity);

  const walClaims = claims.filter(isWalClaim);
  const members = (record.roster ?? []).map((entry): ObservedMember => {
    const pod = own.pods.find((candidate) => candidate.name === entry.name);
    const claim = own.claims.find(({ metadata }) => metadata.name === entry.name);
    const reply = etcdReport.answers.get(entry.name);
    const answer = reply?.clusterID === record.clusterID && reply?.id === entry.id ? reply : undefined;

    return {
      ...entry,
      pod,
      claim,
      walClaim: walClaims.find((each) => each.metadata.name === walClaimName(entry.name) && isUsable(each)),
      answer,
      listed: etcdReport.list?.members.find((listed) => nameOfListed(listed) === entry.name),
      healthy: Boolean(answer?.quorate && pod && !pod.ending && hasRestarted(pod, answer.version)),
      leader: Boolean(answer?.quorate && answer.id === answer.leaderID),
    };
  });
  const peers = [...members, ...(isImporting(readings) ? (readings.source?.members ?? []) : [])];
  const healthy = etcdReport.list?.confirmed ? peers.filter((peer) => peer.healthy) : [];
  const unlisted = (holder: string) => !members.some((member) => member.name === holder);
  return {
    ...rest,
    record,
    identity,
    members,
    voters: members.filter(({ role }) => role === "voter"),
    quorum: healthy.find(({ leader }) => leader) ?? healthy[0],
    unlisted: {
      pods: own.pods.filter((pod) => unlisted(pod.name)),
      claims: own.claims.filter((claim) => unlisted(claim.metadata.name)),
    },
    allClaims: claims.filter((claim) => isMemberClaim(cluster, claim)),
    walClaims,
    predecessors: [...pods, ...claims]
      .filter((object) => isPredecessor(cluster, object))
      .map(({ metadata }) => metadata.name),
    predecessorPods: pods.filter((pod) => isPredecessor(cluster, pod)),
    reportedStopped: [],
    seeds: [],
    discardedSeeds: [],
    gateway: pods.find((pod) => pod.metadata.name === gatewayName(name) && belongsTo(cluster, pod)),
    services: readings.services.filter((service) => belongsTo(cluster, service)),
    budget: budgets.find((budget) => budget.metadata.name === name && belongsTo(cluster, budget)),
  };
}
