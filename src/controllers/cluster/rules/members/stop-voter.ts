/**
 * Stops a voter without interrupting clients: leadership moves away first, then clients, and only then is it stopped.
 */
import { supports } from "../../../../etcd/versions.ts";
import { pods } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer, superseded } from "../../../../resources/cluster/pod-status.ts";
import { podOf } from "../../manifests/pod.ts";
import { memberSubject } from "../../manifests/requests.ts";
import type { MemberPod, Peer } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, type EventReason, type Step } from "../../model/steps.ts";
import { mayLead } from "../common/member-health.ts";
import { podSubject } from "../common/patches.ts";
import { progressReason } from "../common/progress.ts";
import { allVoters } from "../common/quorum.ts";
import { awaitImage } from "./image-check.ts";
import { votersToStop } from "./voters-to-stop.ts";
import { withdraw, withdrawAll } from "./withdraw.ts";

export function removal(state: ClusterState, member: Peer, why: string, events: EventReason[] = []): Step | undefined {
  const others = allVoters(state).filter((voter) => voter.healthy && voter !== member);
  const via = others.find(({ leader }) => leader) ?? others[0];
  if (!via || !member.id) return undefined;
  const message = `remove member ${member.name}: ${why}`;
  return {
    kind: "removeMember",
    via,
    others,
    id: member.id,
    reason: progressReason(state),
    message,
    events: [...events, "Member Removed"],
  };
}

/** The Pod keeps its address and its volume, so neither DNS nor data is disturbed. */
function changeImage({ target }: ClusterState, { object }: MemberPod, answer: Member["answer"]) {
  const index = object.spec?.containers.findIndex(({ name }) => name === "etcd");
  const { image, version } = superseded(object) ?? { image: annotationOf(object, "image"), version: answer?.version };
  const running = [etcdContainer(object)?.containerID, image, version].join(" ");
  const annotations = {
    [annotationKeys.image]: target.image,
    [annotationKeys.version]: target.version,
    [annotationKeys.restartedFrom]: running,
  };
  const patch = [
    { op: "replace", path: "/metadata/resourceVersion", value: object.metadata.resourceVersion },
    { op: "replace", path: "/metadata/annotations", value: { ...object.metadata.annotations, ...annotations } },
    { op: "replace", path: `/spec/containers/${index}/image`, value: target.image },
  ];
  return { resource: pods, object, patch, type: "json" as const };
}

export function moveLeadership(state: ClusterState, leader: Member, going: Member[]): Step | undefined {
  const candidates = state.voters.filter((voter) => !going.includes(voter) && mayLead(state, voter));
  const nextLeader = candidates.find(({ needs }) => !needs) ?? candidates[0];
  // etcd 3.2 has no such call, but hands over by itself when it is told to stop.
  if (!nextLeader?.id || !supports(leader.version ?? "", "moveLeader")) return undefined;
  const message = `move leadership from ${leader.name} to ${nextLeader.name}`;
  return { kind: "moveLeader", via: leader, id: nextLeader.id, reason: progressReason(state), message };
}

export function removeFromClientService(state: ClusterState, going: Member[]): Decision | undefined {
  // A Ready Pod has clients, even if it has just missed one of the operator's checks.
  const withClients = going.flatMap(({ pod, healthy }) => (pod && (healthy || pod.ready) ? pod : []));
  return state.voters.length > 1 ? withdraw(state, withClients, progressReason(state)) : undefined;
}

export function stopNextVoter(state: ClusterState): Decision | undefined {
  const chosen = votersToStop(state);
  if (!chosen[0]) return undefined;
  const { member, how } = chosen[0];
  const going = chosen.map((each) => each.member);
  const leader = going.find((voter) => voter.leader);
  const preparation =
    awaitImage(state, member) ??
    (leader && moveLeadership(state, leader, going)) ??
    removeFromClientService(state, going);
  if (preparation) return preparation;

  const { target, spec } = state;
  const { pod } = member;
  const isUpgrade = pod && annotationOf(pod.object, "image") !== target.image && member.needs;
  if (how === "remove") {
    const why = member.leaving ?? (member.needs ? "its settings have changed" : `the size is ${spec.size}`);
    return removal(state, member, why);
  }
  if (!pod) return undefined;
  const why: Pick<Step, "reason" | "events"> = {
    reason: "Updating",
    events: [isUpgrade ? "Member Upgraded" : "Member Restarted"],
  };
  if (how === "restart") {
    const message = `restart member ${member.name} with ${target.image}`;
    return { kind: "patch", edits: [changeImage(state, pod, member.answer)], ...why, message };
  }
  const successor = memberSubject(state, podOf(state, member, "resume"));
  // An only member keeps its clients until it is known that the API server accepts its next Pod.
  const withdrawal = state.voters.length === 1 ? withdrawAll(state, [pod], why.reason) : undefined;
  if (withdrawal) return withdrawal.kind === "patch" ? { ...withdrawal, successor } : withdrawal;
  const message = `give member ${member.name} a new Pod on its PVC`;
  return { kind: "delete", subjects: [podSubject(pod)], successor, ...why, message };
}
