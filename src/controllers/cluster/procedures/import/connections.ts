import { explained } from "../../../../api/reasons.ts";
import { nameIn } from "../../../../etcd/variables.ts";
import { hasPeerTls, peerURL } from "../../../../resources/cluster/addresses.ts";
import { releaseFor } from "../../model/members.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, namesOf, type Wait, wait } from "../../model/steps.ts";
import { progressReason } from "../../rules/common/progress.ts";
import { sourceVoters } from "./source.ts";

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
  const skip = nameIn(releaseFor(state.target), "ETCD_EXPERIMENTAL_PEER_SKIP_CLIENT_SAN_VERIFICATION");
  const problem = `${namesOf(cutOff)} cannot connect to ${url}, so it stays a learner`;
  return unreachable(state, problem, `set ${skip} to "true" in spec.pod.etcdEnv`);
}

/** etcd checks a peer's address only after the TLS handshake, so the operator's own dial cannot show this fault. */
function unreachable({ spec }: ClusterState, problem: string, cureForTranslation: string): Wait {
  const { reason, message } = explained("PeerUnreachable", problem);
  const hint = `. etcd also refuses a peer whose address is not that of its certificate, as behind address translation; if so, ${cureForTranslation}`;
  return blocked(reason, hasPeerTls(spec) ? message + hint : message, 3000);
}

/** A new member exits if no peer tells it who the members are. */
export function reportRefusedJoin(state: ClusterState): Wait | undefined {
  const refused = state.members.find(
    ({ listed, pod }) => listed?.name === "" && /cannot fetch cluster info/.test(pod?.lastCrash?.why.message ?? ""),
  );
  if (!refused || !state.quorum) return undefined;
  const cure =
    "add the address that the source sees to the certificate in peerSecret, or have the source's members skip client SAN verification";
  return unreachable(state, `${refused.name} gets no answer from the source's peer URLs`, cure);
}
