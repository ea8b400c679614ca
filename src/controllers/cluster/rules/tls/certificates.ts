/** Keeps the certificates that the operator issues. The CA Secret is written first, and the other Secrets are derived from it. */
import type { Explanation } from "../../../../api/reasons.ts";
import { defaultCaDuration, type TlsPolicy } from "../../../../api/tls-policy.ts";
import { milliseconds } from "../../../../api/units.ts";
import { annotationKeys, annotationOf, isIssued } from "../../../../resources/cluster/annotations.ts";
import {
  bundleOf,
  canIssue,
  type CertificateAuthorities,
  type Generation,
  isIssuedBy,
  salvage,
  textOf,
} from "../../../../resources/cluster/tls/certificate-authorities.ts";
import {
  durationOf,
  issuedAt,
  leafFor,
  refreshDelay,
  renewalOf,
  type Use,
  uses,
} from "../../../../resources/cluster/tls/issued-certificates.ts";
import { kindsOf, setupOf } from "../../../../resources/cluster/tls/member-setup.ts";
import type { Issued, Tls } from "../../../../resources/cluster/tls/secrets.ts";
import { certificateAnnotations, issuedToMembers } from "../../manifests/certificates.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import {
  blocked,
  type CertificateOrder,
  type Decision,
  type EventReason,
  namesOf,
  type Step,
} from "../../model/steps.ts";
import { withTls } from "../../model/tls-setup.ts";
import { annotate } from "../common/patches.ts";
import { about, reconcileSecretOwners, secretConflict, secretTarget } from "../common/secrets.ts";
import { awaitCaReset, membersNotTrusting, restartWithNewCa } from "./lost-ca.ts";

const reason = "Certifying";

export const caSecretTarget = (state: ClusterState, { names, secrets }: Issued) =>
  secretTarget(state, names.ca, secrets.ca, "authorities");

export function newAuthority(
  state: ClusterState,
  auto: Issued,
  kept: Partial<CertificateAuthorities>,
  message: string,
): Step {
  const { name: cluster } = state;
  const request = annotationOf(state.cluster, "rotateCa");
  const secret = caSecretTarget(state, auto);
  const events: EventReason[] = kept.current ? ["Rotating CA"] : [];
  return { kind: "newAuthority", cluster, secret, kept: { ...kept, request }, reason, message, events };
}

/** If the members' certificates still exist, a lost CA is replaced by an ordinary rotation. */
function firstAuthority(state: ClusterState, auto: Issued): Decision {
  const current = salvage(auto.names.server ? auto.leaves.server : auto.leaves.peer, auto.leaves.peer);
  if (current) return newAuthority(state, auto, { current }, "start to rotate the CA, since its keys are lost");
  return awaitCaReset(state, state.members) ?? newAuthority(state, auto, {}, "create the CA");
}

const hasLeftSpec = ({ tls, tlsChange, dropped }: ClusterState) =>
  tls === tlsChange?.from.tls || Boolean(dropped?.includes("TLS"));

/** Whether the members' Secrets have been written since this CA became the current one. */
const isInUse = (auto: Issued, current: Generation) =>
  uses.some((use) => auto.leaves[use] && isIssuedBy(auto.leaves[use], current[use === "peer" ? "peer" : "client"]));

function orderFor(
  state: ClusterState,
  auto: Issued,
  authorities: CertificateAuthorities,
  use: Use,
  name: string,
): CertificateOrder {
  const { now, tlsChange } = state;
  const { current } = authorities;
  const [leaf, existing, held] = [leafFor(state, use), auto.secrets[use], auto.leaves[use]];
  const content = fingerprint(leaf);
  // Once `auto` has left the spec, its certificates are issued again only when they are due.
  const isAsOrdered = annotationOf(existing, "issued") === content || hasLeftSpec(state);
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
  return { ...secretTarget(state, name, existing, content), leaf, renew: !good, trusted };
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
  const held = isInUse(auto, current) ? undefined : awaitCaReset(state, membersNotTrusting(state, current));
  const missing = orders.filter(({ existing }) => !existing);
  const batch = missing.length > 0 ? missing : orders;
  const renews = batch.some(({ renew }) => renew);
  const why = about(reason, renews ? "issue certificates into" : "update ca.crt in", batch);
  const events: EventReason[] = renews ? ["Certificates Issued"] : [];
  return held ?? ({ kind: "issue", authorities, orders: batch, ...why, events } satisfies Step);
}

/** Annotating a Pod makes its kubelet refresh the mounted Secrets at once, instead of in a minute or two. */
function refreshMounts(state: ClusterState): Step | undefined {
  const wanted = certificateAnnotations(state)[annotationKeys.certificates];
  const behind = state.members.flatMap(({ pod }) =>
    pod && !pod.ending && annotationOf(pod.object, "trusts") && annotationOf(pod.object, "certificates") !== wanted
      ? pod
      : [],
  );
  if (!wanted || behind.length === 0) return undefined;
  const edits = behind.map((pod) => annotate(pod, { [annotationKeys.certificates]: wanted }));
  return { kind: "patch", edits, reason, routine: true, message: `refresh the certificates of ${namesOf(behind)}` };
}

/** What the members' and the clients' Secrets lack: the write that is due, and the certificates that are overdue. */
export function pendingLeaves(state: ClusterState, auto: Issued, authorities: CertificateAuthorities) {
  // One name that is taken must not keep the other certificates from being renewed.
  const orders = uses
    .flatMap((use) => (auto.names[use] ? orderFor(state, auto, authorities, use, auto.names[use]) : []))
    .filter(({ existing }) => !existing || isIssued(existing));
  return { write: writeLeaves(state, auto, authorities, orders), overdue: orders.filter(({ renew }) => renew) };
}

function reconcileLeaves(state: ClusterState, auto: Issued, authorities: CertificateAuthorities): Decision | undefined {
  const { write, overdue } = pendingLeaves(state, auto, authorities);
  if (write || overdue.length === 0) return write;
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

/** During a change of `spec.TLS`, the Secrets are kept for each side that has any, and for the members that use them. */
export function issuingSides(state: ClusterState): ClusterState[] {
  const { tlsChange, spec, tls } = state;
  const sides = tlsChange ? [tlsChange.from, tlsChange.to] : [{ policy: spec.TLS ?? {}, tls }];
  return sides
    .filter((side) => side.tls.auto)
    .map((side) => {
      const policy = side.policy.auto && hasLeftSpec(withTls(state, side)) ? policyOfIssued(side.tls) : side.policy;
      const usesSide = ({ pod }: Member) =>
        Object.values({ ...setupOf(pod?.object) }).some((own) => own && kindsOf(own) === kindsOf(policy));
      return {
        ...withTls(state, { ...side, policy }),
        members: state.members.filter((member) => !tlsChange || usesSide(member)),
      };
    });
}

export function reconcileCertificates(state: ClusterState): Decision[] {
  const sides = issuingSides(state);
  const decisions = [...sides.flatMap(reconcileSide), refreshMounts(state), ...sides.map(restartIfStranded)];
  return decisions.filter((decision) => decision !== undefined);
}

function restartIfStranded(state: ClusterState): Decision | undefined {
  const current = state.tls.auto?.authorities?.current;
  const [mounted] = issuedToMembers(state.tls);
  const inStep = current && mounted && Object.values(current).some((authority) => isIssuedBy(mounted, authority));
  return inStep ? restartWithNewCa(state, current) : undefined;
}

function reconcileSide(state: ClusterState): (Decision | undefined)[] {
  const { auto } = state.tls;
  if (!auto) return [];
  const { authorities } = auto;
  const found = Object.values(auto.secrets);
  const obstacle = secretConflict(state, found, reason);
  if (obstacle?.kind === "delete" || !authorities) return [obstacle ?? firstAuthority(state, auto)];
  const change = reconcileLeaves(state, auto, authorities);
  return [obstacle, change, reconcileSecretOwners(state, found.filter(isIssued))];
}

/** The delays until the renewals and rotation stages of the next minute, which no watch event will signal. */
export const certificatesDueIn = (state: ClusterState) => issuingSides(state).flatMap(delaysOf);

function delaysOf(state: ClusterState): number[] {
  const { authorities, leaves = {} } = state.tls.auto ?? {};
  if (!authorities) return [];
  const renewals = Object.values(leaves).map(({ certificate }) => renewalOf(state, certificate));
  const delays = [...renewals, stageEnds(state, authorities)].map((time) => time - state.now);
  return delays.filter((delay) => delay > 0 && delay < 60_000);
}

/** A Secret that is about to be written is not a fault. If something prevents the write, that is reported instead. */
export function tlsFault(
  { tls, accessProblem: problem }: ClusterState,
  decisions: Decision[],
): Explanation | undefined {
  if (!tls.auto || !problem) return problem;
  const obstacle = decisions.find((decision) => decision.kind === "wait" && decision.blocked);
  return obstacle ?? (decisions.some((decision) => decision.reason === reason) ? undefined : problem);
}

/** Clients must reload within the last third of a certificate's life anyway, so that is long enough for the default. */
function overlapOf(state: ClusterState): number {
  if (!state.spec.TLS?.auto) return refreshDelay;
  const stated = state.spec.TLS.auto.caOverlap;
  return stated ? milliseconds(stated) : Math.max(durationOf(state) / 3, refreshDelay);
}

/** When the present stage of a rotation has lasted long enough or, outside one, when the CA is due for rotation. */
export function stageEnds(state: ClusterState, { previous, current, next, since }: CertificateAuthorities): number {
  if (previous ?? next) return (since ?? state.now) + overlapOf(state);
  const caDuration = state.spec.TLS?.auto?.caDuration ?? defaultCaDuration;
  return issuedAt(current.client.certificate) + milliseconds(caDuration);
}
