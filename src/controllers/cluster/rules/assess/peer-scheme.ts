/**
 * Detects that peer TLS was turned on or off despite the CRD's rule, as by re-creating the EtcdCluster over its PVCs.
 */
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { hasPeerTls, schemeOf } from "../../model/addresses.ts";
import { annotationOf } from "../../model/annotations.ts";
import type { Observation, ObservedMember } from "../../model/observation.ts";

/** The scheme of the peer URL that is stored in the member's data. */
export const peerSchemeOf = ({ listed, claim }: ObservedMember) =>
  listed?.peerURL.split(":")[0] || annotationOf(claim, "peerScheme");

/** With a mismatch, members would listen with one scheme and dial each other with the other, so no Pod is created. */
export function schemeMismatch({ spec, voters }: Observation): Explanation | undefined {
  const wanted = schemeOf(hasPeerTls(spec));
  if (!voters.some((voter) => (peerSchemeOf(voter) ?? wanted) !== wanted)) return undefined;
  const was = hasPeerTls(spec) ? "without" : "with";
  return explained("TLSMismatch", `spec.TLS does not match the data, which was written ${was} peer TLS`);
}
