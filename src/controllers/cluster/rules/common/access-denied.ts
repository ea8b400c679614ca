/** Notices that etcd's authentication refuses the operator, and says how to let it in again. */
import type { Why } from "../../../../api/reasons.ts";
import { denierOf, operatorUser } from "../../model/members.ts";
import type { Observed } from "../../model/observation.ts";

/** A member that turns the operator away is alive, so nobody is replaced or restarted until that is mended. */
export function denialOf(observation: Observed): Why | undefined {
  const denier = denierOf(observation);
  return denier && shutOut(observation, `${denier.name} answers "${observation.survey.failures.get(denier.name)}"`);
}

export function shutOut(observation: Observed, cause: string): Why {
  const user = operatorUser(observation);
  const cure = user
    ? `give the user ${user} the role root, or name root's present password in spec.auth.rootPasswordSecret`
    : observation.tls.operator
      ? "issue the operator's certificate with the common name root"
      : "without client TLS the operator cannot log in, so turn authentication off";
  return { reason: "AccessDenied", message: `etcd's authentication turns the operator away: ${cause}; ${cure}` };
}
