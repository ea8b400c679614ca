/**
 * Rotates the CA in three stages, each stored before it takes effect: trust the next CA, issue from it, and stop
 * trusting the previous one. etcd reads its CAs only at start, so the first and last stages change the template hash
 * and restart the members one by one.
 */
import { timestamp } from "../../../../api/kind.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { defaultCaDuration } from "../../../../api/tls-policy.ts";
import { milliseconds } from "../../../../api/units.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import {
  type CertificateAuthorities,
  canIssue,
  type Generation,
  idOf,
} from "../../../../resources/cluster/tls/certificate-authorities.ts";
import { durationOf, issuedAt, refreshDelay } from "../../../../resources/cluster/tls/issued-certificates.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";

/** The members whose Pods were built before `generation` was trusted. */
export const membersNotTrusting = ({ members }: ClusterState, { peer }: Generation): Member[] =>
  members.filter(({ pod }) => pod && !annotationOf(pod.object, "trusts")?.split(",").includes(idOf(peer.certificate)));

/** Clients must reload within the last third of a certificate's life anyway, so that is long enough for the default. */
function overlapOf(state: ClusterState): number {
  if (!state.spec.TLS?.auto) return refreshDelay;
  const stated = state.spec.TLS.auto.caOverlap;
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

/**
 * Returns the stage to store next. `overdue` means that a certificate is due and the current CA has no key to issue it.
 */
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
  // A seed is not a member yet, so it is unknown here which CAs it trusts.
  const known = membersNotTrusting(state, next).length === 0 && !stored.rebuild;
  // If the certificates are unusable and cannot be renewed, the members will never be restarted, so do not wait for
  // that.
  const cannotRestart = overdue && blockers.memberChanges;
  if (!cannotRestart && !(known && (elapsed || overdue))) return undefined;
  return { authorities: { previous: current, current: next, request }, message: "issue from the new CA" };
}

export function rotationUnderWay(state: ClusterState): Explanation | undefined {
  const authorities = state.tls.auto?.authorities;
  if (!authorities?.since) return undefined;
  const when = timestamp(stageEnds(state, authorities)) + (state.spec.TLS?.auto ? " (spec.TLS.auto.caOverlap)" : "");
  if (!authorities.next) {
    return { reason: "IssuingFromNew", message: `certificates are from the new CA; the old is trusted until ${when}` };
  }
  const unaware = membersNotTrusting(state, authorities.next);
  const roll = unaware.length > 0 ? `, once ${namesOf(unaware)} have restarted` : "";
  return { reason: "TrustingBoth", message: `ca.crt holds both CAs; the new one issues from ${when}${roll}` };
}
