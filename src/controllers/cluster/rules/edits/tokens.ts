/**
 * Keeps members with JWT tokens and members with simple tokens from running side by side. A login at the first kind
 * makes the second kind accept a token that anyone can guess, so the kind changes only while no login can happen.
 */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { explained } from "../../../../api/reasons.ts";
import { supports } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { isSwitchedOn } from "../../../../resources/cluster/auth-ledger.ts";
import { isJwt, tokenVariable, tokenVariableIn } from "../../../../resources/cluster/etcd-container.ts";
import { etcdSpecOf, issuesJwtTokens } from "../../../../resources/cluster/pod-status.ts";
import { mountsTokenKey, tokenKeyFingerprint } from "../../manifests/tokens.ts";
import { variableOf } from "../../model/members.ts";
import type { Observation, ObservedMember } from "../../model/observation.ts";
import type { Assessed, Target, Verdict } from "../../model/state.ts";

const usesJwt = ({ pod }: ObservedMember) => issuesJwtTokens(pod?.object);

export const issuesJwt = ({ members }: Observation) => members.some(usesJwt);

function wantsJwt(observation: Observation, { version }: Target): boolean {
  const own = tokenVariableIn(observation.spec.pod?.etcdEnv);
  if (own) return isJwt(own);
  return (
    supports(version, "jwt") && (observation.spec.auth?.tokens === "JWT" || Boolean(tokenKeyFingerprint(observation)))
  );
}

export const hasOtherTokens = (observation: Observation, target: Target, member: ObservedMember) =>
  member.pod !== undefined && usesJwt(member) !== wantsJwt(observation, target);

function mayHaveLogins({ access, spec, stored }: Observation): boolean {
  if (!access) return wantsAuth(spec) || Boolean(stored.passwordLogin);
  return access.enabled ?? isSwitchedOn(access.ledger);
}

export function checkTokens(observation: Assessed): Verdict {
  const { spec, members, record, target } = observation;
  const running = members.filter(({ pod, role, listed }) => pod && role !== "joiner" && listed?.name !== "");
  const [example] = running;
  // The only member stops before its next Pod starts.
  const isAlone = members.length === 1 && spec.size === 1 && example?.claim;
  const wouldMix = example && !isAlone && running.every((member) => hasOtherTokens(observation, target, member));
  // The variable itself may be what keeps etcd from starting, and then reverting it must heal.
  const allCrash = running.every(({ pod }) => pod?.crashesAtStart);
  if (!wouldMix || allCrash || record.founding || !mayHaveLogins(observation)) return {};

  const fromOperator = mountsTokenKey(example.pod?.object);
  const own = fromOperator ? undefined : tokenVariableIn(etcdSpecOf(example.pod?.object)?.env);
  const etcdEnv = [...(spec.pod?.etcdEnv?.filter(({ name }) => name !== tokenVariable) ?? []), ...(own ? [own] : [])];
  const auth = spec.auth && { ...spec.auth, tokens: fromOperator ? ("JWT" as const) : ("Simple" as const) };
  const why = explained("TokensNeedStop", "the members keep their kind of token while any of them runs");
  return { spec: { ...spec, auth, pod: { ...spec.pod, etcdEnv } }, refusal: { ...why, stopsUpdates: false } };
}

/** The value of the annotation `issued` on a key that took the place of another. */
export const replacementKey = "replacement token key";

export const acceptsRevokedTokens = (observation: Observation, member: ObservedMember) =>
  annotationOf(observation.tokenKey, "issued") === replacementKey &&
  variableOf(member, tokenVariable) !== undefined &&
  annotationOf(member.pod?.object, "tokenKey") !== tokenKeyFingerprint(observation);
