/**
 * Rotates the CA in stages, each stored before it shows: trust the next one too, issue from it, drop the previous one.
 * etcd reads its CAs only when it starts, so the first and the last change the members' template and so roll them.
 */
import { milliseconds } from "../../../../api/duration.ts";
import { timestamp } from "../../../../api/kind.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { defaultCaDuration } from "../../../../api/tls-policy.ts";
import { annotationOf } from "../../model/annotations.ts";
import { type CertificateAuthorities, canIssue, type Generation, idOf } from "../../model/certificate-authorities.ts";
import { durationOf, issuedAt, refreshDelay } from "../../model/certificates.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";

/** The members whose Pods were built before `generation` was trusted. */
export const unawareOf = ({ members }: ClusterState, { client }: Generation): Member[] =>
  members.filter(
    ({ pod }) => pod && !annotationOf(pod.object, "trusts")?.split(",").includes(idOf(client.certificate)),
  );

/** Clients must reload within the last third of a certificate's life anyway, so that long is enough for them all. */
function overlapOf(state: ClusterState): number {
  const stated = state.spec.TLS?.auto?.caOverlap;
  return stated ? milliseconds(stated) : Math.max(durationOf(state) / 3, refreshDelay);
}

/** When the present stage has lasted long enough. */
export function stageEnds(state: ClusterState, { previous, current, next, since }: CertificateAuthorities): number {
  if (previous ?? next) return (since ?? state.now) + overlapOf(state);
  const caDuration = state.spec.TLS?.auto?.caDuration ?? defaultCaDuration;
  return issuedAt(current.client.certificate) + milliseconds(caDuration);
}

export function isRotationDue(state: ClusterState, authorities: CertificateAuthorities): boolean {
  const { previous, current, next, request } = authorities;
  if (next) return false;
  if (!canIssue(current)) return true;
  const asked = annotationOf(state.cluster, "rotateCa");
  return !previous && (Boolean(asked && asked !== request) || state.now >= stageEnds(state, authorities));
}

/** The stage to store next. `overdue` says that a certificate is wanted which the current CA has no key to issue. */
export function nextStage(
  state: ClusterState,
  authorities: CertificateAuthorities,
  overdue: boolean,
): { authorities: CertificateAuthorities; message: string } | undefined {
  const { previous, current, next, since, request } = authorities;
  const { now, stored, blockers } = state;
  if (!previous && !next) return undefined;
  if (!since) return { authorities: { ...authorities, since: now }, message: "start the CAs' overlap" };
  const elapsed = now >= stageEnds(state, authorities);
  if (!next) return elapsed ? { authorities: { current, request }, message: "stop trusting the old CA" } : undefined;
  // A seed is no member yet, so what it trusts is not known here.
  const known = unawareOf(state, next).length === 0 && !stored.rebuild;
  // With its certificates unusable and no key to renew them, no roll will ever come.
  const hopeless = overdue && blockers.memberChanges;
  if (!hopeless && !(known && (elapsed || overdue))) return undefined;
  return { authorities: { previous: current, current: next, request }, message: "issue from the new CA" };
}

export function rotationUnderWay(state: ClusterState): Explanation | undefined {
  const authorities = state.tls.auto?.authorities;
  if (!authorities?.since) return undefined;
  const when = `${timestamp(stageEnds(state, authorities))} (spec.TLS.auto.caOverlap)`;
  if (!authorities.next) {
    return { reason: "IssuingFromNew", message: `certificates are from the new CA; the old is trusted until ${when}` };
  }
  const unaware = unawareOf(state, authorities.next);
  const roll = unaware.length > 0 ? `, once ${namesOf(unaware)} have restarted` : "";
  return { reason: "TrustingBoth", message: `ca.crt holds both CAs; the new one issues from ${when}${roll}` };
}
