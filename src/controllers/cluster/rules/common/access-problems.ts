/** Notices that the operator cannot get through to the members, and says how to let it in again. */
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { hasClientCertAuth, hasPeerTls } from "../../../../resources/cluster/addresses.ts";
import { memberDenyingAccess, operatorUser } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";
import type { Assessed } from "../../model/state.ts";
import { hasOtherPeerScheme } from "../../model/tls-setup.ts";

/**
 * A member that denies the operator access is alive, so no member is replaced or restarted until access is restored.
 */
export function denialOf(state: Observation): Explanation | undefined {
  const denyingMember = memberDenyingAccess(state);
  if (!denyingMember) return undefined;
  const answer = state.etcdReport.failures.get(denyingMember.name) ?? "permission denied";
  return accessDenied(state, `${denyingMember.name} answers "${answer}"`);
}

export function accessDenied(state: Observation, cause: string): Explanation {
  const user = operatorUser(state);
  const byPassword = "name root's present password in spec.auth.rootPasswordSecret";
  const byCertificate = user
    ? `give the user ${user} the role root, or ${byPassword}`
    : "issue the operator's certificate with the common name root";
  const cure = hasClientCertAuth(state.spec) ? byCertificate : byPassword;
  return { reason: "AccessDenied", message: `etcd's authentication denies the operator access: ${cause}; ${cure}` };
}

/** Detects members whose data has a peer URL that no known certificates fit, as on PVCs that release 1.0.0 left. */

/**
 * Detects members whose data has a peer URL that no known certificates fit, as on PVCs that release 1.0.0 left. They
 * would listen with one scheme and dial each other with the other, so no Pod is created.
 */
export function schemeMismatch({ spec, voters, secondaryTls }: Assessed): Explanation | undefined {
  const hasBothSchemes = secondaryTls && hasPeerTls({ ...spec, TLS: secondaryTls.policy }) !== hasPeerTls(spec);
  if (hasBothSchemes || !voters.some((voter) => hasOtherPeerScheme({ spec }, voter))) return undefined;
  const was = hasPeerTls(spec) ? "without" : "with";
  return explained("TLSMismatch", `spec.TLS does not match the data, which was written ${was} peer TLS`);
}
