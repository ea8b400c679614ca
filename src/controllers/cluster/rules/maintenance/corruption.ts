/** Decides when the members' hashes are compared, and keeps those that may be corrupt from clients and as evidence. */
import { crc32 } from "node:zlib";
import { maintenanceDefaults } from "../../../../api/maintenance.ts";
import { milliseconds } from "../../../../api/units.ts";
import { supports } from "../../../../etcd/versions.ts";
import { claims, type KubeObject, pods } from "../../../../framework/index.ts";
import {
  annotationKeys,
  annotationOf,
  evidenceLabel,
  memberLabels,
} from "../../../../resources/cluster/annotations.ts";
import { replacing } from "../../manifests/secrets.ts";
import { heldBy } from "../../model/effects.ts";
import type { HashCheck } from "../../model/jobs.ts";
import { alarmsOf, isAlarmed } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, type Decision, type Edit, namesOf, type Step } from "../../model/steps.ts";
import {
  conditionsKeyOf,
  currentHashGroups,
  isQuarantined,
  suspectsOf,
  type Suspicion,
  suspicionOf,
} from "../common/member-health.ts";
import { mergeEdit } from "../common/patches.ts";
import { majorityOf } from "../common/quorum.ts";
import { moveLeadership, removeFromClientService } from "../members/stop-voter.ts";
import { replacementUnderWay } from "./outvoted.ts";
import { corruption } from "./problems.ts";

export const checksHashes = ({ spec, voters }: ClusterState) =>
  spec.maintenance?.hashCheck?.enabled !== false &&
  voters.length > 1 &&
  voters.every(({ version }) => version === undefined || supports(version, "hashKV"));

/** Returns undefined if no check can be made at the moment. */
export function hashCheckOf(state: ClusterState): HashCheck | undefined {
  const { cluster, spec, stored, quorum, voters, now } = state;
  if (!checksHashes(state) || !quorum || heldBy(state, "checkData") || stored.maintenance?.defragmenting)
    return undefined;
  const members = voters.flatMap(({ name, healthy, answer }) => (healthy && answer ? { ...answer, name } : []));
  // Different etcd releases hash different things.
  if (members.length < 2 || new Set(members.map(({ version }) => version)).size > 1) return undefined;
  const interval = milliseconds(spec.maintenance?.hashCheck?.interval ?? maintenanceDefaults.hashInterval);
  const staggered = now + crc32(cluster.metadata.uid ?? "");
  return {
    slot: Math.floor(staggered / interval),
    nextIn: interval - (staggered % interval),
    conditionsKey: conditionsKeyOf(state),
    urgent: suspectsOf(state).length > 0 || isAlarmed(state, "Corrupt"),
    members,
  };
}

const reason = "Corrupt";

function byHashes(state: ClusterState, { name }: Member): Suspicion | "Sound" | undefined {
  const groups = currentHashGroups(state);
  if (!groups?.flat().includes(name)) return undefined;
  const majority = groups.find(({ length }) => length >= majorityOf(state.voters.length));
  if (!majority) return groups.length > 1 ? "Disputed" : undefined;
  return majority.includes(name) ? "Sound" : "Outvoted";
}

/** A member stays suspected until a check clears it, or until hash checks can no longer be run. */
function currentSuspicion(state: ClusterState, member: Member): Suspicion | undefined {
  const alarms = alarmsOf(state, "Corrupt");
  const hashes = byHashes(state, member);
  const before = suspicionOf(member);
  if (hashes === "Outvoted" || (before === "Outvoted" && !hashes && checksHashes(state))) return "Outvoted";
  if (alarms?.some(({ memberID }) => memberID === member.id)) return "Alarm";
  if (hashes === "Disputed") return before ?? hashes;
  if (!alarms) return before;
  if (hashes === "Sound") return undefined;
  // etcd names no member where it cannot tell which is wrong.
  if (alarms.some(({ memberID }) => memberID === "0")) return before ?? "Disputed";
  return checksHashes(state) ? before : undefined;
}

const subjectsOf = (edits: Edit[]) => namesOf(edits.map(({ object }) => object.metadata));

function annotateSuspects(state: ClusterState): Step | undefined {
  const edits = state.voters.flatMap((member) => {
    const suspicion = currentSuspicion(state, member);
    const patch = { metadata: { annotations: { [annotationKeys.evidence]: suspicion ?? null } } };
    const isBehind = (object: KubeObject) => annotationOf(object, "evidence") !== suspicion;
    const { claim, pod } = member;
    return [
      ...(claim && isBehind(claim) ? [mergeEdit(claims, claim, patch)] : []),
      ...(pod && isBehind(pod.object) ? [mergeEdit(pods, pod.object, patch)] : []),
    ];
  });
  if (edits.length === 0) return undefined;
  return { kind: "patch", edits, reason, message: `note whether the data of ${subjectsOf(edits)} is in doubt` };
}

/** A new member copies the leader's data, so a suspect must not lead. */
function quarantine(state: ClusterState): Decision | undefined {
  const quarantined = suspectsOf(state).filter((member) => isQuarantined(state, member));
  const leader = quarantined.find((member) => member.leader);
  const decision =
    (leader && moveLeadership(state, leader, quarantined)) ?? removeFromClientService(state, quarantined);
  return decision && { ...decision, reason };
}

/**
 * Removes the cluster's labels from a former suspect's data, so that no rule deletes it and it does not block its
 * successor.
 */
function keepAsEvidence({ name, quorum, unlisted, allClaims }: ClusterState): Step | undefined {
  if (!quorum) return undefined;
  const labels = replacing(memberLabels(name, ""), { [evidenceLabel]: name });
  const retired = allClaims.filter((claim) => annotationOf(claim, "retired"));
  const edits = [
    ...[...unlisted.claims, ...retired].map((claim) => mergeEdit(claims, claim, { metadata: { labels } })),
    ...unlisted.pods.flatMap((pod) => (pod.usesClaim ? [] : mergeEdit(pods, pod.object, { metadata: { labels } }))),
  ].filter(({ object }) => annotationOf(object, "evidence") && !object.metadata.deletionTimestamp);
  if (edits.length === 0) return undefined;
  const message = `keep the data of ${subjectsOf(edits)} as evidence, under the label ${evidenceLabel}=${name}`;
  return { kind: "patch", edits, reason, message, events: ["Evidence Kept"] };
}

export function handleCorruption(state: ClusterState): Decision[] {
  const why = corruption(state);
  return [
    why && !replacementUnderWay(state) ? blocked(why.reason, why.message) : undefined,
    annotateSuspects(state),
    quarantine(state),
    keepAsEvidence(state),
  ].filter((decision) => decision !== undefined);
}
