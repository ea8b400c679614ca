/**
 * Rotates the CA in stages, each stored before it shows: trust the next one too, issue from it, drop the previous one.
 * etcd reads its CAs only when it starts, so the first and the last change the members' template and so roll them.
 */
import { milliseconds } from "../../../../api/duration.ts";
import { timestamp } from "../../../../api/kind.ts";
import type { Why } from "../../../../api/reasons.ts";
import { defaultCaDuration } from "../../../../api/tls-policy.ts";
import { markOf } from "../../model/annotations.ts";
import { type Authorities, canIssue, type Generation, idOf } from "../../model/certificate-authorities.ts";
import { durationOf, issuedAt, refreshDelay } from "../../model/certificates.ts";
import type { Member, Observation } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";

/** The members whose Pods were built before `generation` was trusted. */
export const unawareOf = ({ members }: Observation, { client }: Generation): Member[] =>
  members.filter(({ pod }) => pod && !markOf(pod.object, "trusts")?.split(",").includes(idOf(client.certificate)));

/** Clients must reload within the last third of a certificate's life anyway, so that long is enough for them all. */
function overlapOf(observation: Observation): number {
  const stated = observation.spec.TLS?.auto?.caOverlap;
  return stated ? milliseconds(stated) : Math.max(durationOf(observation) / 3, refreshDelay);
}

/** When the present stage has lasted long enough. */
export function stageEnds(observation: Observation, { previous, current, next, since }: Authorities): number {
  if (previous ?? next) return (since ?? observation.now) + overlapOf(observation);
  const caDuration = observation.spec.TLS?.auto?.caDuration ?? defaultCaDuration;
  return issuedAt(current.client.certificate) + milliseconds(caDuration);
}

export function isRotationDue(observation: Observation, authorities: Authorities): boolean {
  const { previous, current, next, request } = authorities;
  if (next) return false;
  if (!canIssue(current)) return true;
  const asked = markOf(observation.cluster, "rotateCa");
  return !previous && (Boolean(asked && asked !== request) || observation.now >= stageEnds(observation, authorities));
}

/** The stage to store next. `overdue` says that a certificate is wanted which the current CA has no key to issue. */
export function nextStage(
  observation: Observation,
  authorities: Authorities,
  overdue: boolean,
): { authorities: Authorities; message: string } | undefined {
  const { previous, current, next, since, request } = authorities;
  const { now, stored, blockers } = observation;
  if (!previous && !next) return undefined;
  if (!since) return { authorities: { ...authorities, since: now }, message: "start the CAs' overlap" };
  const elapsed = now >= stageEnds(observation, authorities);
  if (!next) return elapsed ? { authorities: { current, request }, message: "stop trusting the old CA" } : undefined;
  // A seed is no member yet, so what it trusts is not known here.
  const known = unawareOf(observation, next).length === 0 && !stored.rebuild;
  // With its certificates unusable and no key to renew them, no roll will ever come.
  const hopeless = overdue && blockers.memberChanges;
  if (!hopeless && !(known && (elapsed || overdue))) return undefined;
  return { authorities: { previous: current, current: next, request }, message: "issue from the new CA" };
}

export function rotationUnderWay(observation: Observation): Why | undefined {
  const authorities = observation.tls.auto?.authorities;
  if (!authorities?.since) return undefined;
  const when = `${timestamp(stageEnds(observation, authorities))} (spec.TLS.auto.caOverlap)`;
  if (!authorities.next) {
    return { reason: "IssuingFromNew", message: `certificates are from the new CA; the old is trusted until ${when}` };
  }
  const unaware = unawareOf(observation, authorities.next);
  const roll = unaware.length > 0 ? `, once ${namesOf(unaware)} have restarted` : "";
  return { reason: "TrustingBoth", message: `ca.crt holds both CAs; the new one issues from ${when}${roll}` };
}
