/** Keeps the Secrets of `spec.TLS.auto`. The CA Secret is written first, and the other Secrets are derived from it. */
import type { Explanation } from "../../../../api/reasons.ts";
import { issuedSecrets, type TlsPolicy } from "../../../../api/tls-policy.ts";
import { certificateAnnotations } from "../../manifests/certificates.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import { isIssued, annotationOf, annotationKeys } from "../../model/annotations.ts";
import {
  type CertificateAuthorities,
  bundleOf,
  canIssue,
  filesOf,
  isIssuedBy,
  salvage,
  textOf,
} from "../../model/certificate-authorities.ts";
import { issuedAt, leafFor, renewalOf, type Use, uses } from "../../model/certificates.ts";
import type { ClusterState } from "../../model/state.ts";
import {
  type CertificateOrder,
  type Decision,
  type EventReason,
  namesOf,
  type Step,
  blocked,
} from "../../model/steps.ts";
import { withTls } from "../../model/tls-setup.ts";
import type { Issued, Tls } from "../../model/tls.ts";
import { annotate } from "../common/edits.ts";
import { about, secretConflict, reconcileSecretOwners, secretTarget } from "../common/secrets.ts";
import { isRotationDue, nextStage, stageEnds, membersNotTrusting } from "./ca-rotation.ts";
import { awaitCaReset, restartWithNewCa } from "./lost-ca.ts";

const reason = "Certifying";

const caSecretTarget = (state: ClusterState, { secrets }: Issued) =>
  secretTarget(state, issuedSecrets(state.name).ca, secrets.ca, "authorities");

function newAuthority(state: ClusterState, auto: Issued, kept: Partial<CertificateAuthorities>, message: string): Step {
  const { name: cluster } = state;
  const request = annotationOf(state.cluster, "rotateCa");
  const secret = caSecretTarget(state, auto);
  const events: EventReason[] = kept.current ? ["Rotating CA"] : [];
  return { kind: "newAuthority", cluster, secret, kept: { ...kept, request }, reason, message, events };
}

/** If the members' certificates still exist, a lost CA is replaced by an ordinary rotation. */
function firstAuthority(state: ClusterState, auto: Issued): Decision {
  const current = salvage(auto.leaves.server, auto.leaves.peer);
  if (current) return newAuthority(state, auto, { current }, "start to rotate the CA, since its keys are lost");
  return awaitCaReset(state, state.members) ?? newAuthority(state, auto, {}, "create the CA");
}

function orderFor(state: ClusterState, auto: Issued, authorities: CertificateAuthorities, use: Use): CertificateOrder {
  const { name, now, tlsChange } = state;
  const { current } = authorities;
  const [leaf, existing, held] = [leafFor(state, use), auto.secrets[use], auto.leaves[use]];
  const content = fingerprint(leaf);
  // Once `auto` has left the spec, its certificates are issued again only when they are due.
  const isAsOrdered = annotationOf(existing, "issued") === content || Boolean(tlsChange?.from.tls.auto);
  const good =
    held &&
    !held.flaw &&
    isAsOrdered &&
    isIssuedBy(held, current[leaf.side]) &&
    now >= held.certificate.validFromDate.getTime() &&
    now < renewalOf(state, held.certificate);
  // During a change to or from `static`, members show clients the user's certificate.
  const provided = [tlsChange?.from, tlsChange?.to].find((side) => side?.policy.static)?.tls.operator?.authorities;
  const trusted = bundleOf(authorities, leaf.side) + (use === "client" ? (provided?.join("") ?? "") : "");
  return { ...secretTarget(state, issuedSecrets(name)[use], existing, content), leaf, renew: !good, trusted };
}

/** Without a CA key nothing can be issued, but the `ca.crt` of an existing Secret can still be updated. */
const withoutRenewal = ({ existing, ...order }: CertificateOrder): CertificateOrder[] =>
  existing ? [{ ...order, existing, metadata: existing.metadata, renew: false }] : [];

function writeLeaves(
  state: ClusterState,
  auto: Issued,
  authorities: CertificateAuthorities,
  wanted: CertificateOrder[],
) {
  const { current } = authorities;
  const orders = (canIssue(current) ? wanted : wanted.flatMap(withoutRenewal)).filter(
    ({ renew, existing, trusted }) => renew || textOf(existing, "ca.crt") !== trusted,
  );
  if (orders.length === 0) return undefined;
  const begun = Object.values(auto.leaves).some((held) => isIssuedBy(held, current.client));
  const held = begun ? undefined : awaitCaReset(state, membersNotTrusting(state, current));
  const missing = orders.filter(({ existing }) => !existing);
  const batch = missing.length > 0 ? missing : orders;
  const renews = batch.some(({ renew }) => renew);
  const why = about(reason, renews ? "issue certificates into" : "update ca.crt in", batch);
  const events: EventReason[] = renews ? ["Certificates Issued"] : [];
  return held ?? ({ kind: "issue", authorities, orders: batch, ...why, events } satisfies Step);
}

/** Annotating a Pod makes its kubelet refresh the mounted Secrets at once, instead of in a minute or two. */
function refreshMounts({ members, tls }: ClusterState): Step | undefined {
  const wanted = certificateAnnotations(tls)[annotationKeys.certificates];
  const behind = members.flatMap(({ pod }) =>
    pod && !pod.ending && annotationOf(pod.object, "certificates") !== wanted ? pod : [],
  );
  if (!wanted || behind.length === 0) return undefined;
  const edits = behind.map((pod) => annotate(pod, { [annotationKeys.certificates]: wanted }));
  return { kind: "patch", edits, reason, routine: true, message: `refresh the certificates of ${namesOf(behind)}` };
}

function reconcileIssuedSecrets(
  state: ClusterState,
  auto: Issued,
  authorities: CertificateAuthorities,
): Decision | undefined {
  if (isRotationDue(state, authorities)) {
    return newAuthority(state, auto, { current: authorities.current }, "start to rotate the CA");
  }
  // One name that is taken must not keep the other certificates from being renewed.
  const orders = uses
    .map((use) => orderFor(state, auto, authorities, use))
    .filter(({ existing }) => !existing || isIssued(existing));
  const leaves = writeLeaves(state, auto, authorities, orders);
  if (leaves) return leaves;
  const overdue = orders.filter(({ renew }) => renew);
  const stage = nextStage(state, authorities, overdue.length > 0);
  if (stage) {
    const write = writeSecrets([{ ...caSecretTarget(state, auto), files: filesOf(stage.authorities) }]);
    return { ...write, reason, message: stage.message };
  }
  if (overdue.length === 0) return undefined;
  const { message } = about(
    reason,
    "the CA's keys are lost, so until the members have restarted nothing renews",
    overdue,
  );
  return blocked("RenewalDelayed", message, 1000);
}

/** Once `auto` has left the spec, only the server's certificate still shows its lifetime and its names. */
function policyOfIssued({ server }: Tls): TlsPolicy {
  if (!server) return { auto: {} };
  const { certificate } = server;
  const extraSANs = certificate.subjectAltName?.split(", ").map((name) => name.replace(/^(DNS|IP Address):/, ""));
  return {
    auto: { duration: `${Math.round((certificate.validToDate.getTime() - issuedAt(certificate)) / 1000)}s`, extraSANs },
  };
}

/** During a change of `spec.TLS`, the Secrets are kept for whichever side is `auto`, and for the members that use them. */
function withAutomaticTls(state: ClusterState): ClusterState {
  const automatic = [state.tlsChange?.from, state.tlsChange?.to].find((side) => side?.tls.auto);
  if (!automatic) return state;
  const policy = automatic === state.tlsChange?.from ? policyOfIssued(automatic.tls) : automatic.policy;
  return {
    ...withTls(state, { ...automatic, policy }),
    members: state.members.filter(({ pod }) => annotationOf(pod?.object, "trusts")),
  };
}

export function reconcileCertificates(current: ClusterState): Decision[] {
  const state = withAutomaticTls(current);
  const { auto } = state.tls;
  if (!auto) return [];
  const { authorities } = auto;
  const found = Object.values(auto.secrets);
  const obstacle = secretConflict(state, found, reason);
  if (obstacle?.kind === "delete" || !authorities) return [obstacle ?? firstAuthority(state, auto)];
  const change = reconcileIssuedSecrets(state, auto, authorities);
  const inStep = auto.leaves.server && isIssuedBy(auto.leaves.server, authorities.current.client);
  return [
    obstacle,
    change,
    reconcileSecretOwners(state, found.filter(isIssued)),
    refreshMounts(state),
    inStep ? restartWithNewCa(state, authorities.current) : undefined,
  ].filter((decision) => decision !== undefined);
}

/** The delays until the renewals and rotation stages of the next minute, which no watch event will signal. */
export function certificatesDueIn(current: ClusterState): number[] {
  const state = withAutomaticTls(current);
  const { authorities, leaves = {} } = state.tls.auto ?? {};
  if (!authorities) return [];
  const renewals = Object.values(leaves).map(({ certificate }) => renewalOf(state, certificate));
  const delays = [...renewals, stageEnds(state, authorities)].map((time) => time - state.now);
  return delays.filter((delay) => delay > 0 && delay < 60_000);
}

/** A Secret that is about to be written is not a fault. If something prevents the write, that is reported instead. */
export function tlsFault({ tls, blockers }: ClusterState, decisions: Decision[]): Explanation | undefined {
  const problem = blockers.memberChanges;
  if (!tls.auto || !problem) return problem;
  const obstacle = decisions.find((decision) => decision.kind === "wait" && decision.blocked);
  return obstacle ?? (decisions.some((decision) => decision.reason === reason) ? undefined : problem);
}
