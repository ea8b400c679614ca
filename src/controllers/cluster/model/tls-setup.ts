/** The state as one member sees it while TLS is turned on or off, or changes its kind. */
import { hasPeerTls, schemeOf } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import type { TlsSettings } from "../../../resources/cluster/tls/secrets.ts";
import type { ObservedMember, Readings } from "./observation.ts";
import type { Assessed, ClusterState } from "./state.ts";

export const withTls = <State extends Pick<Readings, "spec" | "tls">>(
  state: State,
  { policy, tls }: TlsSettings,
): State => ({
  ...state,
  spec: { ...state.spec, TLS: policy },
  tls,
});

/** The state as it is for a member whose primary and secondary TLS are the other way round. */
export const withSecondaryTls = <State extends Assessed>(state: State): State =>
  state.secondaryTls
    ? { ...withTls(state, state.secondaryTls), secondaryTls: { policy: state.spec.TLS ?? {}, tls: state.tls } }
    : state;

/** The scheme of the peer URL that is stored in the member's data. */
export const peerSchemeOf = ({ listed, claim }: Pick<ObservedMember, "listed" | "claim">) =>
  listed?.peerURL.split(":")[0] || annotationOf(claim, "peerScheme");

/** A member keeps its peer URL for life, so it can take on another scheme only by being replaced. */
export function hasOtherPeerScheme(
  { spec }: Pick<Readings, "spec">,
  member: Pick<ObservedMember, "listed" | "claim">,
): boolean {
  const wanted = schemeOf(hasPeerTls(spec));
  return (peerSchemeOf(member) ?? wanted) !== wanted;
}

export const stateForMember = (state: ClusterState, member: Pick<ObservedMember, "listed" | "claim">) =>
  hasOtherPeerScheme(state, member) ? withSecondaryTls(state) : state;
