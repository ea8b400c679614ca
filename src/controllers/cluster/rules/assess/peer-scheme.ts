import { explained, type Explanation } from "../../../../api/reasons.ts";
import { hasPeerTls } from "../../../../resources/cluster/addresses.ts";
import type { Assessed } from "../../model/state.ts";
import { hasOtherPeerScheme } from "../../model/tls-setup.ts";

/** Detects members whose data has a peer URL that no known certificates fit, as on PVCs that release 1.0.0 left. */

/** With a mismatch, members would listen with one scheme and dial each other with the other, so no Pod is created. */
export function schemeMismatch({ spec, voters, secondaryTls }: Assessed): Explanation | undefined {
  const hasBothSchemes = secondaryTls && hasPeerTls({ ...spec, TLS: secondaryTls.policy }) !== hasPeerTls(spec);
  if (hasBothSchemes || !voters.some((voter) => hasOtherPeerScheme({ spec }, voter))) return undefined;
  const was = hasPeerTls(spec) ? "without" : "with";
  return explained("TLSMismatch", `spec.TLS does not match the data, which was written ${was} peer TLS`);
}
