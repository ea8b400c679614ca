/** Explains how someone can get at the data past the protections that the spec asks for. */
import { wantsAuth } from "../../../api/auth-policy.ts";
import { explained, type Explanation } from "../../../api/reasons.ts";
import { supports } from "../../../etcd/versions.ts";
import { isPeerPortOpen, ports } from "../../../resources/cluster/addresses.ts";
import type { ClusterState } from "../model/state.ts";

/** The operator closes the peer port of any other cluster by itself. */
export const openPeerPort = ({ spec, members }: ClusterState): Explanation | undefined =>
  isPeerPortOpen(spec) && members.some(({ pod }) => pod && !pod.start)
    ? explained("PeerPortOpen", `anyone who reaches port ${ports.peer} can read and write all keys`)
    : undefined;

export function unconfinedUsers({ spec, voters, access }: ClusterState): Explanation | undefined {
  const declaresAny = wantsAuth(spec) && spec.auth?.users?.some(({ roles }) => !roles?.includes("root"));
  const isAffected = voters.some(({ version }) => version && !supports(version, "confinesWhenFull"));
  return isAffected && (declaresAny || (access?.enabled && access.hasConfinedUsers))
    ? explained("ConfinementBypass", "on this etcd release, a user who fills the database can then delete any key")
    : undefined;
}
