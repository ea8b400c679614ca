/**
 * Rotates the CA in three stages, each stored before it takes effect: trust the next CA, issue from it, and stop
 * trusting the previous one. etcd reads its CAs only at start, so the first and last stages change the template hash
 * and restart the members one by one. The stage is stored in the CA Secret, because it must change in the same write
 * as the keys.
 */
import { timestamp } from "../../../../api/kind.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { isStandby } from "../../../../api/site.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import {
  canIssue,
  type CertificateAuthorities,
  filesOf,
} from "../../../../resources/cluster/tls/certificate-authorities.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { notice, type Procedure } from "../../model/procedure.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf } from "../../model/steps.ts";
import { secretConflict } from "../../rules/common/secrets.ts";
import { caSecretTarget, issuingSides, newAuthority, pendingLeaves, stageEnds } from "../../rules/tls/certificates.ts";
import { membersNotTrusting } from "../../rules/tls/lost-ca.ts";

function isRotationDue(state: ClusterState, authorities: CertificateAuthorities): boolean {
  const { previous, current, next, request } = authorities;
  if (next) return false;
  if (!canIssue(current)) return true;
  const asked = annotationOf(state.cluster, "rotateCa");
  return !previous && (Boolean(asked && asked !== request) || state.now >= stageEnds(state, authorities));
}

/**
 * Returns the stage to store next. `overdue` means that a certificate is due and the current CA has no key to issue it.
 */
function nextStage(
  state: ClusterState,
  authorities: CertificateAuthorities,
  overdue: boolean,
): { authorities: CertificateAuthorities; message: string } | undefined {
  const { current, next, since, request } = authorities;
  const { now, stored, accessProblem } = state;
  if (!since) return { authorities: { ...authorities, since: now }, message: "start the CAs' overlap" };
  const elapsed = now >= stageEnds(state, authorities);
  if (!next) return elapsed ? { authorities: { current, request }, message: "stop trusting the old CA" } : undefined;
  // A seed is not a member yet, so it is unknown here which CAs it trusts.
  const known = membersNotTrusting(state, next).length === 0 && !stored.rebuild;
  // If the certificates are unusable and cannot be renewed, the members will never be restarted, so do not wait for
  // that.
  const cannotRestart = overdue && accessProblem;
  if (!cannotRestart && !(known && (elapsed || overdue))) return undefined;
  return { authorities: { previous: current, current: next, request }, message: "issue from the new CA" };
}

function rotationUnderWay(state: ClusterState): Explanation | undefined {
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

function rotate(state: ClusterState): Decision[] {
  const { auto } = state.tls;
  const authorities = auto?.authorities;
  // A standby site gets each stage from the primary.
  if (isStandby(state.record) && !state.record.site?.term) return [];
  if (!authorities || secretConflict(state, Object.values(auto.secrets), "Certifying")?.kind === "delete") return [];
  if (isRotationDue(state, authorities))
    return [newAuthority(state, auto, { current: authorities.current }, "start to rotate the CA")];
  if (!authorities.previous && !authorities.next) return [];
  const { write, overdue } = pendingLeaves(state, auto, authorities);
  const stage = !write && nextStage(state, authorities, overdue.length > 0);
  if (!stage) return [];
  const step = writeSecrets([{ ...caSecretTarget(state, auto), files: filesOf(stage.authorities) }]);
  return [{ ...step, reason: "Certifying", message: stage.message }];
}

export const caRotation: Procedure = {
  name: "CARotation",
  title: "the rotation of the CA",
  effect: "stopVoters",
  progress({ tls }) {
    const { since, next } = tls.auto?.authorities ?? {};
    return since ? { phase: next ? "TrustingBoth" : "IssuingFromNew", since: timestamp(since) } : undefined;
  },
  // A cluster whose members cannot restart still needs certificates, so the stages do not wait as rollouts do.
  rules: { supportingObjects: [(state) => issuingSides(state).flatMap(rotate)] },
  conditions: (state) => notice("RotatingCA", rotationUnderWay(state)),
};
