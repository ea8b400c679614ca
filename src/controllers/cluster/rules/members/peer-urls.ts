/** Removes the temporary peer URLs with which the members of a rebuild first found each other. */
import { isTemporaryPeerURL } from "../../../../resources/cluster/addresses.ts";
import type { ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";

/** A member that joins later could not resolve a temporary name, so it is removed once the final one is in DNS. */
export function dropTemporaryPeerURLs({ quorum, voters }: ClusterState): Step | undefined {
  const members = voters.flatMap(({ name, listed, pod }) =>
    listed?.otherPeerURLs?.length && isTemporaryPeerURL(listed.peerURL, name) && pod?.published
      ? { name, id: listed.id, peerURLs: listed.otherPeerURLs }
      : [],
  );
  if (!quorum?.answer || members.length === 0) return undefined;
  const message = `remove the temporary peer URLs of ${namesOf(members)}`;
  return { kind: "setPeerURLs", at: quorum.answer.endpoint, members, reason: "Tidying", message };
}
