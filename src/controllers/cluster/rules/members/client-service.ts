/** Decides when a member is put into the client Service, by setting its Pod's readiness gate. */
import { heldBy } from "../../model/effects.ts";
import { canOnlyResume } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { type Decision, namesOf, wait } from "../../model/steps.ts";
import { isKeptFromClients } from "../common/member-health.ts";
import { setServing } from "../common/patches.ts";
import { progressReason } from "../common/progress.ts";
import { awaitImage } from "./image-check.ts";
import { votersToStop } from "./voters-to-stop.ts";

/**
 * How long to wait on releases that do not report their peer connections. It is a little over the usual DNS cache time.
 */
const dnsSettles = 35_000;
/**
 * After this long DNS caching cannot be the cause, and a member that follows the leader is better used than left out.
 */
const longestDnsWait = 300_000;

/**
 * Two members that both returned at new IPs may each still resolve the other's old one. Both follow the leader and look
 * healthy, but could not elect a new leader. So the second is not made Ready until the two are connected.
 */
function unconnectedPeers({ voters }: ClusterState, { pod, answer }: Member): Member[] {
  if (pod?.start !== "resume") return [];
  return voters.filter((peer) => {
    if (!peer.healthy || !peer.pod?.serving || peer.pod.start !== "resume") return false;
    if (Math.min(pod.uptime, peer.pod.uptime) > longestDnsWait) return false;
    return answer?.peersMet ? !answer.peersMet.includes(peer.id ?? "") : peer.pod.age < dnsSettles;
  });
}

/** Sends clients to voters that have caught up, unless they are about to leave. */
export function serve(state: ClusterState): Decision | undefined {
  const stopping = heldBy(state, "stopVoters") ? [] : votersToStop(state);
  const leaving = stopping.flatMap(({ member }) => (awaitImage(state, member) ? [] : member));
  const wanted = state.voters.filter((member) => !isKeptFromClients(state, member));
  const due = wanted.filter(
    (member) =>
      member.healthy && member.pod && !member.pod.serving && canOnlyResume(member.pod) && !leaving.includes(member),
  );
  const connected = due.flatMap((member) =>
    member.pod && unconnectedPeers(state, member).length === 0 ? member.pod : [],
  );
  const reason = progressReason(state);
  if (connected.length > 0) {
    const edits = connected.map((pod) => setServing(pod, true, state.now));
    return { kind: "patch", edits, reason, message: `send clients to ${namesOf(connected)}`, routine: true };
  }
  if (due.length === 0) return undefined;
  return wait(reason, `waiting for ${namesOf(due)} to reach every peer, which DNS caching can delay`, 500);
}
