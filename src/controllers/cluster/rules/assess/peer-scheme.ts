/** Notices peer TLS that was switched past the CRD's rule, as by re-creating the EtcdCluster over its claims. */
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { hasPeerTls, schemeOf } from "../../model/addresses.ts";
import { annotationOf } from "../../model/annotations.ts";
import type { Observation, ObservedMember } from "../../model/observation.ts";

/** How the member's data says that its peers reach it. */
export const peerSchemeOf = ({ listed, claim }: ObservedMember) =>
  listed?.peerURL.split(":")[0] || annotationOf(claim, "peerScheme");

/** No Pod is built while the spec would have members listen one way and dial another. */
export function schemeMismatch({ spec, voters }: Observation): Explanation | undefined {
  const wanted = schemeOf(hasPeerTls(spec));
  if (!voters.some((voter) => (peerSchemeOf(voter) ?? wanted) !== wanted)) return undefined;
  const was = hasPeerTls(spec) ? "without" : "with";
  return explained("TLSMismatch", `spec.TLS does not match the data, which was written ${was} peer TLS`);
}
