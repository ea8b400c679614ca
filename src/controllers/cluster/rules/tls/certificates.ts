/** Keeps the Secrets of `TLS.auto`. The CA Secret is written first and alone, and the others follow from it. */
import type { Why } from "../../../../api/reasons.ts";
import { issuedSecrets } from "../../../../api/tls-policy.ts";
import { certificateMarks } from "../../manifests/certificates.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import { isIssued, markOf, marks } from "../../model/annotations.ts";
import {
  type Authorities,
  bundleOf,
  canIssue,
  filesOf,
  isIssuedBy,
  salvage,
  textOf,
} from "../../model/certificate-authorities.ts";
import { leafFor, renewalOf, type Use, uses } from "../../model/certificates.ts";
import type { Observation } from "../../model/state.ts";
import {
  type CertificateOrder,
  type Decision,
  type EventReason,
  namesOf,
  type Step,
  stuck,
} from "../../model/steps.ts";
import type { Issued } from "../../model/tls.ts";
import { annotate } from "../common/edits.ts";
import { about, clearWayFor, keepOwners, slotFor } from "../common/secrets.ts";
import { isRotationDue, nextStage, stageEnds, unawareOf } from "./ca-rotation.ts";
import { awaitConsent, restartStranded } from "./lost-ca.ts";

const reason = "Certifying";

const authoritySlot = (observation: Observation, { secrets }: Issued) =>
  slotFor(observation, issuedSecrets(observation.name).ca, secrets.ca, "authorities");

function newAuthority(observation: Observation, auto: Issued, kept: Partial<Authorities>, message: string): Step {
  const { name: cluster } = observation;
  const request = markOf(observation.cluster, "rotateCa");
  const slot = authoritySlot(observation, auto);
  const events: EventReason[] = kept.current ? ["Rotating CA"] : [];
  return { kind: "newAuthority", cluster, slot, kept: { ...kept, request }, reason, message, events };
}

/** While the members' certificates are there, a lost CA is replaced by an ordinary rotation. */
function firstAuthority(observation: Observation, auto: Issued): Decision {
  const current = salvage(auto.leaves.server, auto.leaves.peer);
  if (current) return newAuthority(observation, auto, { current }, "start to rotate the CA, since its keys are lost");
  return awaitConsent(observation, observation.members) ?? newAuthority(observation, auto, {}, "create the CA");
}

function orderFor(observation: Observation, auto: Issued, { current }: Authorities, use: Use): CertificateOrder {
  const { name, now } = observation;
  const [leaf, existing, held] = [leafFor(observation, use), auto.secrets[use], auto.leaves[use]];
  const content = fingerprint(leaf);
  const good =
    held &&
    !held.flaw &&
    markOf(existing, "issued") === content &&
    isIssuedBy(held, current[leaf.side]) &&
    now >= held.certificate.validFromDate.getTime() &&
    now < renewalOf(observation, held.certificate);
  return { ...slotFor(observation, issuedSecrets(name)[use], existing, content), leaf, renew: !good };
}

/** With no key to issue with, a Secret that exists can still learn of the next CA. */
const withoutRenewal = ({ existing, ...order }: CertificateOrder): CertificateOrder[] =>
  existing ? [{ ...order, existing, metadata: existing.metadata, renew: false }] : [];

function writeLeaves(observation: Observation, auto: Issued, authorities: Authorities, wanted: CertificateOrder[]) {
  const { current } = authorities;
  const orders = (canIssue(current) ? wanted : wanted.flatMap(withoutRenewal)).filter(
    ({ renew, existing, leaf }) => renew || textOf(existing, "ca.crt") !== bundleOf(authorities, leaf.side),
  );
  if (orders.length === 0) return undefined;
  const begun = Object.values(auto.leaves).some((held) => isIssuedBy(held, current.client));
  const held = begun ? undefined : awaitConsent(observation, unawareOf(observation, current));
  const missing = orders.filter(({ existing }) => !existing);
  const batch = missing.length > 0 ? missing : orders;
  const renews = batch.some(({ renew }) => renew);
  const why = about(reason, renews ? "issue certificates into" : "update ca.crt in", batch);
  const events: EventReason[] = renews ? ["Certificates Issued"] : [];
  return held ?? ({ kind: "issue", authorities, orders: batch, ...why, events } satisfies Step);
}

/** A change to a Pod has its kubelet refresh the mounted files now, and not in a minute or two. */
function refreshMounts({ members, tls }: Observation): Step | undefined {
  const wanted = certificateMarks(tls)[marks.certificates];
  const behind = members.flatMap(({ pod }) =>
    pod && !pod.ending && markOf(pod.object, "certificates") !== wanted ? pod : [],
  );
  if (!wanted || behind.length === 0) return undefined;
  const edits = behind.map((pod) => annotate(pod, { [marks.certificates]: wanted }));
  return { kind: "patch", edits, reason, routine: true, message: `refresh the certificates of ${namesOf(behind)}` };
}

function keepIssued(observation: Observation, auto: Issued, authorities: Authorities): Decision | undefined {
  if (isRotationDue(observation, authorities)) {
    return newAuthority(observation, auto, { current: authorities.current }, "start to rotate the CA");
  }
  // One name that is taken must not keep the other certificates from being renewed.
  const orders = uses
    .map((use) => orderFor(observation, auto, authorities, use))
    .filter(({ existing }) => !existing || isIssued(existing));
  const leaves = writeLeaves(observation, auto, authorities, orders);
  if (leaves) return leaves;
  const overdue = orders.filter(({ renew }) => renew);
  const stage = nextStage(observation, authorities, overdue.length > 0);
  if (stage) {
    const write = writeSecrets([{ ...authoritySlot(observation, auto), files: filesOf(stage.authorities) }]);
    return { ...write, reason, message: stage.message };
  }
  if (overdue.length === 0) return undefined;
  const { message } = about(
    reason,
    "the CA's keys are lost, so until the members have restarted nothing renews",
    overdue,
  );
  return stuck("RenewalDelayed", message, 1000);
}

export function keepCertificates(observation: Observation): Decision[] {
  const { auto } = observation.tls;
  if (!auto) return [];
  const { authorities } = auto;
  const found = Object.values(auto.secrets);
  const obstacle = clearWayFor(observation, found, reason);
  if (obstacle?.kind === "delete" || !authorities) return [obstacle ?? firstAuthority(observation, auto)];
  const change = keepIssued(observation, auto, authorities);
  const inStep = auto.leaves.server && isIssuedBy(auto.leaves.server, authorities.current.client);
  return [
    obstacle,
    change,
    keepOwners(observation, found.filter(isIssued)),
    refreshMounts(observation),
    inStep ? restartStranded(observation, authorities.current) : undefined,
  ].filter((decision) => decision !== undefined);
}

/** In how long something falls due, which no event will tell. */
export function certificatesDueIn(observation: Observation): number[] {
  const { authorities, leaves = {} } = observation.tls.auto ?? {};
  if (!authorities) return [];
  const renewals = Object.values(leaves).map(({ certificate }) => renewalOf(observation, certificate));
  const delays = [...renewals, stageEnds(observation, authorities)].map((time) => time - observation.now);
  return delays.filter((delay) => delay > 0 && delay < 60_000);
}

/** A Secret that is about to be written is no fault, and what keeps it from being written says more than its absence. */
export function tlsFault({ tls, blockers }: Observation, decisions: Decision[]): Why | undefined {
  const problem = blockers.memberChanges;
  if (!tls.auto || !problem) return problem;
  const obstacle = decisions.find((decision) => decision.kind === "wait" && decision.stuck);
  return obstacle ?? (decisions.some((decision) => decision.reason === reason) ? undefined : problem);
}
