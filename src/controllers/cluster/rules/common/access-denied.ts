/** Notices that etcd's authentication refuses the operator, and says how to let it in again. */
import type { Explanation } from "../../../../api/reasons.ts";
import { denierOf, operatorUser } from "../../model/members.ts";
import type { Observation } from "../../model/observation.ts";

/** A member that turns the operator away is alive, so nobody is replaced or restarted until that is mended. */
export function denialOf(state: Observation): Explanation | undefined {
  const denier = denierOf(state);
  return denier && accessDenied(state, `${denier.name} answers "${state.etcdReport.failures.get(denier.name)}"`);
}

export function accessDenied(state: Observation, cause: string): Explanation {
  const user = operatorUser(state);
  const cure = user
    ? `give the user ${user} the role root, or name root's present password in spec.auth.rootPasswordSecret`
    : state.tls.operator
      ? "issue the operator's certificate with the common name root"
      : "without client TLS the operator cannot log in, so turn authentication off";
  return { reason: "AccessDenied", message: `etcd's authentication turns the operator away: ${cause}; ${cure}` };
}
