import { explained } from "../../../../api/reasons.ts";
import { peerURL } from "../../model/addresses.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, namesOf, type Wait, wait } from "../../model/steps.ts";
import { progressReason } from "../common/progress.ts";
import { sourceVoters } from "../common/source.ts";

/** etcd reports on its probes every 5 s, and a name that it looked up too early is cached as missing for 30 s. */
const connectsWithin = 45_000;

/**
 * Only a learner can show that the source reaches the new members. It may catch up over connections that it opened
 * itself, so that is no proof.
 */
export function awaitSourceConnections(state: ClusterState, learner: Member): Wait | undefined {
  const cutOff = sourceVoters(state).filter(
    ({ peersReached }) => peersReached && !peersReached.includes(learner.id ?? ""),
  );
  if (cutOff.length === 0) return undefined;
  const url = peerURL(state, learner.name);
  if ((learner.pod?.uptime ?? 0) < connectsWithin) {
    return wait(progressReason(state), `waiting for ${namesOf(cutOff)} to connect to ${url}`, 500);
  }
  const { reason, message } = explained(
    "PeerUnreachable",
    `${namesOf(cutOff)} cannot connect to ${url}, so it stays a learner`,
  );
  return blocked(reason, message, 3000);
}
