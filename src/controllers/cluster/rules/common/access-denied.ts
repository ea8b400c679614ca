/** Notices that etcd's authentication refuses the operator, and says how to let it in again. */
import type { Explanation } from "../../../../api/reasons.ts";
import { hasClientCertAuth } from "../../../../resources/cluster/addresses.ts";
import { memberDenyingAccess, operatorUser } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";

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
