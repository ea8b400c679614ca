/** Lets Pods start etcd, by setting the `gate` annotation that their `check-dns` init container waits for. */
import { timestamp } from "../../../../api/kind.ts";
import { nameOfListed } from "../../../../resources/cluster/addresses.ts";
import { annotationOf, annotationKeys } from "../../../../resources/cluster/annotations.ts";
import { identityAnnotations } from "../../manifests/metadata.ts";
import { canOnlyResume } from "../../model/members.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { annotate } from "../common/patches.ts";
import { progressReason } from "../common/progress.ts";

export const openGate = (pod: MemberPod, annotations: Record<string, string>, now: number) =>
  annotate(pod, { ...annotations, [annotationKeys.opened]: timestamp(now) });

function gateAnnotations(
  { etcdReport: { list } }: ClusterState,
  { pod, listed }: Member,
): Record<string, string> | undefined {
  if (!pod?.published || canOnlyResume(pod)) return undefined;
  if (pod.start === "resume") return { [annotationKeys.gate]: "resume" };
  // An initial member that missed the bootstrap joins like any other, although etcd already lists it by name.
  const latecomer = pod.start === "found" && annotationOf(pod.object, "initialState") !== "new";
  if (!list || !(listed?.name === "" || (listed && latecomer))) return undefined;
  // etcd refuses to join on an outdated list, so it is kept current until the member has started.
  const peers = list.members.flatMap((peer) =>
    [peer.peerURL, ...(peer.otherPeerURLs ?? [])].map((url) => `${nameOfListed(peer)}=${url}`),
  );
  const everyone = peers.sort().join(",");
  const current = !pod.gated && (!list.confirmed || annotationOf(pod.object, "initialCluster") === everyone);
  return current ? undefined : { [annotationKeys.gate]: "lookup", [annotationKeys.initialCluster]: everyone };
}

/** Lets a Pod that has a DNS name start, either on its data or to join a cluster that lists it as not yet started. */
export function openGates(state: ClusterState): Step | undefined {
  if (state.record.founding) return undefined;
  const edits = state.members.flatMap((member) => {
    const annotations = gateAnnotations(state, member);
    return member.pod && annotations
      ? openGate(member.pod, { ...identityAnnotations(state, member), ...annotations }, state.now)
      : [];
  });
  if (edits.length === 0) return undefined;
  const message = `let ${namesOf(edits.map(({ object }) => object.metadata))} start`;
  return { kind: "patch", edits, reason: progressReason(state), message };
}

const remindAfter = [4000, 8000, 16_000, 32_000];

/**
 * Touches a Pod that is slow to start. A busy kubelet can miss the `gate` annotation, and then rereads it only after 60
 * to 90 s or another change to the Pod.
 */
export function remindKubelets({ members, now }: ClusterState): Step | undefined {
  const edits = members.flatMap(({ pod }) => {
    if (!pod?.atGate || pod.ending) return [];
    const waited = now - Date.parse(annotationOf(pod.object, "opened") ?? "");
    const due = remindAfter.filter((delay) => waited >= delay).length;
    return due > Number(annotationOf(pod.object, "reminded") ?? 0)
      ? annotate(pod, { [annotationKeys.reminded]: String(due) })
      : [];
  });
  if (edits.length === 0) return undefined;
  const message = `remind the kubelet to start ${namesOf(edits.map(({ object }) => object.metadata))}`;
  return { kind: "patch", edits, reason: "Preparing", routine: true, message };
}
