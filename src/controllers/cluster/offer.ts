/** Describes a cluster to its EtcdUsers: how to connect to it, and which logins it has. */
import { explained, type Explanation } from "../../api/reasons.ts";
import { isStandby } from "../../api/site.ts";
import {
  clientServiceName,
  hasClientCertAuth,
  hasClientTls,
  ports,
  schemeOf,
} from "../../resources/cluster/addresses.ts";
import { memberServiceNames } from "../../resources/cluster/client-service.ts";
import { isIssuedBy } from "../../resources/cluster/tls/certificate-authorities.ts";
import { carries } from "../../resources/cluster/tls/certificate-checks.ts";
import { leafFor, renewalAge } from "../../resources/cluster/tls/issued-certificates.ts";
import { issuesForClients } from "../../resources/cluster/tls/secrets.ts";
import type { Admission } from "../../resources/users/admission.ts";
import { isNoted, linesFor } from "../../resources/users/ledger-lines.ts";
import type { Connection, Issuer, Offer } from "../../resources/users/offer.ts";
import { heldBy } from "./model/effects.ts";
import { isImporting } from "./model/members.ts";
import type { ClusterState } from "./model/state.ts";
import { issuingSides } from "./rules/tls/certificates.ts";

/** During a change of TLS, a member may show the certificate of either side. */
const sidesOf = ({ tls, tlsChange }: ClusterState) => (tlsChange ? [tlsChange.from.tls, tlsChange.to.tls] : [tls]);

/** With an address for each member, a client holds a connection to each, and loses only one when a member stops. */
function endpointsOf(state: ClusterState): string[] {
  const { name, namespace, spec } = state;
  const hostOf = (service: string) => `${service}.${namespace}.svc`;
  const perMember = memberServiceNames(state).map(hostOf);
  // The operator's own certificate gets these names before the Services get members.
  const provided = sidesOf(state).flatMap((tls) => (issuesForClients(tls) ? [] : (tls.server ?? [])));
  const helps = perMember.length > 1 && provided.every((server) => perMember.every((host) => carries(server, host)));
  const hosts = helps ? perMember : [hostOf(clientServiceName(name))];
  return hosts.map((host) => `${schemeOf(hasClientTls(spec))}://${host}:${ports.client}`);
}

/** A CA issues to users only once it has issued to the operator, which waits until the members trust it. */
function issuerOf(state: ClusterState): Issuer | undefined {
  const side = issuingSides(state).find(({ tls }) => issuesForClients(tls));
  const { auto, operator } = side?.tls ?? {};
  const current = auto?.authorities?.current.client;
  if (!side || !current) return undefined;
  const authority = operator && isIssuedBy(operator, current) ? current : { certificate: current.certificate };
  return { authority, life: leafFor(side, "client").life, renewalAge: renewalAge(side) };
}

function connectionOf(state: ClusterState): Connection {
  const { spec } = state;
  const trusted = new Set(sidesOf(state).flatMap(({ operator }) => operator?.authorities.map(String) ?? []));
  return {
    endpoints: endpointsOf(state),
    trusted: [...trusted].join(""),
    issuer: issuerOf(state),
    demands: hasClientCertAuth(spec) ? (spec.TLS?.auto ? "issued" : "provided") : undefined,
  };
}

function holdOf(state: ClusterState): Explanation | undefined {
  const { name, spec, tls, dropped } = state;
  const notReady = (problem: string) => ({ reason: "ClusterNotReady" as const, message: `${name} ${problem}` });
  if (dropped?.includes("auth")) return explained("ProtectionLeftOut", `the spec of ${name} leaves out auth`);
  const hold = heldBy(state, "supportingObjects");
  if (hold) return notReady(`changes no Secret while ${hold.while}`);
  const lacksCertificates = hasClientTls(spec) && (!tls.operator || (spec.TLS?.auto && !tls.auto?.authorities));
  return lacksCertificates ? notReady("does not have its certificates; see its status") : undefined;
}

function closedOf(state: ClusterState): Explanation | undefined {
  const { name, access, members } = state;
  if (access?.enabled && members.some(({ pod }) => pod?.inService)) return undefined;
  if (isStandby(state.record))
    return { reason: "ClusterNotReady", message: `${name} is a standby site; apply this EtcdUser at the primary too` };
  const until = isImporting(state) ? "its import has ended" : "it serves clients, with authentication on";
  return { reason: "ClusterNotReady", message: `${name} takes no new user until ${until}; see its status` };
}

export function offerOf(state: ClusterState): Offer {
  const { admissions = [], access, record } = state;
  function isApplied(admission: Admission) {
    if (access?.enabled === undefined) return undefined;
    const lines = Object.values(linesFor(admission, record.clusterID));
    return access.enabled && lines.every((line) => isNoted(access.ledger, line));
  }
  return {
    grants: new Map(admissions.map((each) => [each.user.metadata.uid ?? "", { ...each, isApplied: isApplied(each) }])),
    connection: connectionOf(state),
    hold: holdOf(state),
    closed: closedOf(state),
  };
}
