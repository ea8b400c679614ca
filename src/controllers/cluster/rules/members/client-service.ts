import { canOnlyResume } from "../../model/members.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, wait } from "../../model/steps.ts";
import { setServing } from "../common/edits.ts";
import { isKeptFromClients } from "../common/member-health.ts";
import { progressReason } from "../common/progress.ts";
import { votersToStop } from "./voters-to-stop.ts";

/** For releases that do not report their connections: a little over the longest usual DNS cache. */
const dnsSettles = 35_000;
/** After this long DNS is not to blame, and a member that follows the leader is better in service than out of it. */
const longestDoubt = 300_000;

/**
 * Two members that both came back at new addresses may each still resolve the other's old one. Both follow the leader
 * and look well, yet losing it would leave them unable to elect another. So the second is not Ready until they meet.
 */
function unmetPeers({ voters }: ClusterState, { pod, answer }: Member): Member[] {
  if (pod?.start !== "resume") return [];
  return voters.filter((peer) => {
    if (!peer.healthy || !peer.pod?.serving || peer.pod.start !== "resume") return false;
    if (Math.min(pod.uptime, peer.pod.uptime) > longestDoubt) return false;
    return answer?.peersMet ? !answer.peersMet.includes(peer.id ?? "") : peer.pod.age < dnsSettles;
  });
}

/** Sends clients to voters that have caught up, unless they are about to leave. */
export function serve(state: ClusterState): Decision | undefined {
  const leaving = votersToStop(state).map(({ member }) => member);
  const wanted = state.voters.filter((member) => !isKeptFromClients(state, member));
  const due = wanted.filter(
    (member) =>
      member.healthy && member.pod && !member.pod.serving && canOnlyResume(member.pod) && !leaving.includes(member),
  );
  const met = due.flatMap((member) => (member.pod && unmetPeers(state, member).length === 0 ? member.pod : []));
  const reason = progressReason(state);
  if (met.length > 0) {
    const edits = met.map((pod) => setServing(pod, true, state.now));
    return { kind: "patch", edits, reason, message: `send clients to ${namesOf(met)}`, routine: true };
  }
  if (due.length === 0) return undefined;
  return wait(reason, `waiting for ${namesOf(due)} to reach every peer, which DNS caching can delay`, 500);
}
