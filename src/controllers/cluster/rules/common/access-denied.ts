/** Notices that etcd's authentication refuses the operator, and says how to let it in again. */
import type { Explanation } from "../../../../api/reasons.ts";
import { memberDenyingAccess, operatorUser } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";

/**
 * A member that denies the operator access is alive, so no member is replaced or restarted until access is restored.
 */
export function denialOf(state: Observation): Explanation | undefined {
  const denyingMember = memberDenyingAccess(state);
  return (
    denyingMember &&
    accessDenied(state, `${denyingMember.name} answers "${state.etcdReport.failures.get(denyingMember.name)}"`)
  );
}

export function accessDenied(state: Observation, cause: string): Explanation {
  const user = operatorUser(state);
  const cure = user
    ? `give the user ${user} the role root, or name root's present password in spec.auth.rootPasswordSecret`
    : state.tls.operator
      ? "issue the operator's certificate with the common name root"
      : "without client TLS the operator cannot log in, so turn authentication off";
  return { reason: "AccessDenied", message: `etcd's authentication denies the operator access: ${cause}; ${cure}` };
}
