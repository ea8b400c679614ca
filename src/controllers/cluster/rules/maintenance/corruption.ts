/** Marks members whose data is in doubt, keeps them from clients, and keeps their data once they are replaced. */
import { claims, type KubeObject, pods } from "../../../../framework/index.ts";
import { replacing } from "../../manifests/secrets.ts";
import { evidenceLabel, markOf, marks, memberLabels } from "../../model/annotations.ts";
import { alarmsOf } from "../../model/members.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, type Edit, namesOf, type Step, stuck } from "../../model/steps.ts";
import { mergeEdit } from "../common/edits.ts";
import { isShunned, suspectsOf, type Suspicion, suspicionOf } from "../common/member-health.ts";
import { majorityOf } from "../common/quorum.ts";
import { handOver, withdraw } from "../members/stop-voter.ts";
import { checksHashes, circumstancesOf } from "./hash-check.ts";
import { corruption } from "./problems.ts";

const reason = "Corrupt";

function byHashes(observation: Observation, { name }: Member): Suspicion | "Sound" | undefined {
  const { circumstances, camps } = observation.maintenance?.verdict ?? {};
  if (circumstances !== circumstancesOf(observation) || !camps?.flat().includes(name)) return undefined;
  const majority = camps.find(({ length }) => length >= majorityOf(observation.voters.length));
  if (!majority) return camps.length > 1 ? "Disputed" : undefined;
  return majority.includes(name) ? "Sound" : "Outvoted";
}

/** A suspicion stands until there is evidence against it, or no way is left to get any. */
function judge(observation: Observation, member: Member): Suspicion | undefined {
  const alarms = alarmsOf(observation, "Corrupt");
  const hashes = byHashes(observation, member);
  const before = suspicionOf(member);
  if (hashes === "Outvoted" || (before === "Outvoted" && !hashes && checksHashes(observation))) return "Outvoted";
  if (alarms?.some(({ memberID }) => memberID === member.id)) return "Alarm";
  if (hashes === "Disputed") return before ?? hashes;
  if (!alarms) return before;
  if (hashes === "Sound") return undefined;
  // etcd names no member where it cannot tell which is wrong.
  if (alarms.some(({ memberID }) => memberID === "0")) return before ?? "Disputed";
  return checksHashes(observation) ? before : undefined;
}

const subjectsOf = (edits: Edit[]) => namesOf(edits.map(({ object }) => object.metadata));

function markSuspects(observation: Observation): Step | undefined {
  const edits = observation.voters.flatMap((member) => {
    const suspicion = judge(observation, member);
    const patch = { metadata: { annotations: { [marks.evidence]: suspicion ?? null } } };
    const isBehind = (object: KubeObject) => markOf(object, "evidence") !== suspicion;
    const { claim, pod } = member;
    return [
      ...(claim && isBehind(claim) ? [mergeEdit(claims, claim, patch)] : []),
      ...(pod && isBehind(pod.object) ? [mergeEdit(pods, pod.object, patch)] : []),
    ];
  });
  if (edits.length === 0) return undefined;
  return { kind: "patch", edits, reason, message: `note whether the data of ${subjectsOf(edits)} is in doubt` };
}

/** A new member copies the leader, so a suspect that led would pass its data on. */
function shun(observation: Observation): Decision | undefined {
  const shunned = suspectsOf(observation).filter((member) => isShunned(observation, member));
  const leader = shunned.find((member) => member.leader);
  const decision = (leader && handOver(observation, leader, shunned)) ?? withdraw(observation, shunned);
  return decision && { ...decision, reason };
}

/** Without the cluster's labels, the data is out of every rule's sight, and in no successor's way. */
function setAside({ name, quorum, unlisted, allClaims }: Observation): Step | undefined {
  if (!quorum) return undefined;
  const labels = replacing(memberLabels(name, ""), { [evidenceLabel]: name });
  const retired = allClaims.filter((claim) => markOf(claim, "retired"));
  const edits = [
    ...[...unlisted.claims, ...retired].map((claim) => mergeEdit(claims, claim, { metadata: { labels } })),
    ...unlisted.pods.flatMap((pod) => (pod.usesClaim ? [] : mergeEdit(pods, pod.object, { metadata: { labels } }))),
  ].filter(({ object }) => markOf(object, "evidence") && !object.metadata.deletionTimestamp);
  if (edits.length === 0) return undefined;
  const message = `keep the data of ${subjectsOf(edits)} as evidence, under the label ${evidenceLabel}=${name}`;
  return { kind: "patch", edits, reason, message, events: ["Evidence Kept"] };
}

export function guardEvidence(observation: Observation): Decision[] {
  const why = corruption(observation);
  return [
    why && stuck(why.reason, why.message),
    markSuspects(observation),
    shun(observation),
    setAside(observation),
  ].filter((decision) => decision !== undefined);
}
