/** Finds problems that would keep the members and the operator from accepting each other's certificates. */
import type { X509Certificate } from "node:crypto";
import type { Explanation } from "../../../api/reasons.ts";
import { supports } from "../../../etcd/versions.ts";
import type { Certified } from "../../secrets/certificates.ts";
import { clientServiceName, hasClientCertAuth, memberHost, type Named } from "../addresses.ts";
import type { Certificates } from "./secrets.ts";

const purposes = { serverAuth: "1.3.6.1.5.5.7.3.1", clientAuth: "1.3.6.1.5.5.7.3.2" };
const anyPurpose = "2.5.29.37.0";

const describe = ({ secret }: Certified) => `the certificate in Secret "${secret}"`;

export const carries = ({ certificate }: Certified, host: string) => certificate.checkHost(host) !== undefined;

/** The names under which a member's server certificate may be checked, best first. */
export const serverNames = (cluster: Named, member: string) => [
  memberHost(cluster, member),
  `${member}.${cluster.name}.${cluster.namespace}.svc`,
];

const unreadable = ({ flaw }: Certified) => (flaw ? { reason: "SecretInvalid" as const, message: flaw } : undefined);

function outOfDate(
  { validFromDate, validToDate }: X509Certificate,
  what: string,
  now: number,
): Explanation | undefined {
  if (now > validToDate.getTime()) {
    return { reason: "CertificateExpired", message: `${what} expired at ${validToDate.toISOString()}; renew it` };
  }
  if (now >= validFromDate.getTime()) return undefined;
  return { reason: "CertificateNotYetValid", message: `${what} is not valid until ${validFromDate.toISOString()}` };
}

/** Returns the chain of issuers from `certificate` up to one of the trusted CAs, or undefined if there is none. */
function pathTo(
  authorities: X509Certificate[],
  [certificate, ...intermediates]: X509Certificate[],
): X509Certificate[] | undefined {
  if (!certificate) return undefined;
  if (authorities.some(({ raw }) => raw.equals(certificate.raw))) return [];
  const signed = (issuer: X509Certificate) => certificate.verify(issuer.publicKey);
  // A bundle may hold both a CA certificate and its renewal, so prefer the one that expires last.
  const [anchor] = authorities.filter(signed).sort((a, b) => b.validToDate.getTime() - a.validToDate.getTime());
  if (anchor) return [anchor];
  const issuer = intermediates.find(signed);
  const above = issuer && pathTo(authorities, [issuer, ...intermediates.filter((other) => other !== issuer)]);
  return above && [issuer, ...above];
}

/** Explains why a party that trusts the CAs in `verifier` would refuse the `presented` certificate for this purpose. */
function refusal(
  presented: Certified,
  verifier: Certified,
  purpose: keyof typeof purposes,
  now: number,
): Explanation | undefined {
  const { certificate, intermediates } = presented;
  const dated = outOfDate(certificate, describe(presented), now);
  if (dated) return dated;
  // Node.js gives no list where the certificate does not limit its use.
  const allowed = certificate.keyUsage as string[] | undefined;
  if (allowed && !allowed.includes(purposes[purpose]) && !allowed.includes(anyPurpose)) {
    return {
      reason: "CertificateUsage",
      message: `${describe(presented)} lacks the usage ${purpose}; issue it with that`,
    };
  }
  const issuers = pathTo(verifier.authorities, [certificate, ...intermediates]);
  if (issuers) return issuers.map((issuer) => outOfDate(issuer, `the CA of ${describe(presented)}`, now)).find(Boolean);
  const issuer = certificate.issuer.replaceAll("\n", ", ");
  return {
    reason: "CertificateUntrusted",
    message: `${describe(presented)} is not signed by "${verifier.keys.ca}" of Secret "${verifier.secret}"; add its CA (${issuer}) there`,
  };
}

function misnamed(certified: Certified, needs: string): Explanation {
  const has = certified.certificate.subjectAltName?.slice(0, 500) ?? "no names";
  return { reason: "CertificateNameMismatch", message: `${describe(certified)} has ${has}; issue it for ${needs}` };
}

/** A member accepts a peer whose address is in its certificate, or resolves back to a full name that is. */
function passesReverseLookup({ certificate }: Certified, { spec }: Named): boolean {
  const names = certificate.subjectAltName?.split(", ") ?? [];
  const unchecked = spec.pod?.etcdEnv?.some(({ name }) => name.endsWith("PEER_SKIP_CLIENT_SAN_VERIFICATION"));
  const full = names.some((name) => /^(IP Address:|DNS:\*.*(?<!\.svc)$)/.test(name));
  return full || names.length === 0 || Boolean(unchecked) || spec.size === 1;
}

function peerProblem(cluster: Named, peer: Certified, now: number): Explanation | undefined {
  const [short, wildcard] = [`*.${cluster.name}.${cluster.namespace}.svc`, memberHost(cluster, "*")];
  const needs = wildcard === short ? `${short} and ${short}.cluster.local, or your own cluster domain` : wildcard;
  const named = carries(peer, memberHost(cluster, "any-member")) && passesReverseLookup(peer, cluster);
  return (
    unreadable(peer) ??
    refusal(peer, peer, "serverAuth", now) ??
    refusal(peer, peer, "clientAuth", now) ??
    (named ? undefined : misnamed(peer, needs))
  );
}

function clientProblem(cluster: Named, server: Certified, operator: Certified, now: number): Explanation | undefined {
  const { name, namespace, spec } = cluster;
  // A release without a metrics port is probed by etcdctl, which connects to localhost with the operator's certificate.
  const probedByEtcdctl = spec.version && !supports(spec.version, "metricsPort");
  const named =
    serverNames(cluster, "any-member").some((host) => carries(server, host)) &&
    (!probedByEtcdctl || carries(server, "localhost"));
  const needs = `*.${name}.${namespace}.svc, ${clientServiceName(name)}.${namespace}.svc and localhost`;
  return (
    unreadable(server) ??
    (probedByEtcdctl ? unreadable(operator) : undefined) ??
    refusal(server, operator, "serverAuth", now) ??
    (hasClientCertAuth(spec) ? refusal(operator, server, "clientAuth", now) : undefined) ??
    (named ? undefined : misnamed(server, needs))
  );
}

/** etcd's JSON gateway connects to etcd itself, with the server's certificate as a client certificate. */
export function gatewayProblem({ spec }: Named, { server }: Certificates, now: number): Explanation | undefined {
  const isArranged = spec.pod?.etcdEnv?.some(({ name, value = "" }) =>
    name === "ETCD_ENABLE_GRPC_GATEWAY" ? /^(0|f|false)$/i.test(value) : name === "ETCD_CLIENT_CERT_FILE",
  );
  const problem =
    server && hasClientCertAuth(spec) && !isArranged ? refusal(server, server, "clientAuth", now) : undefined;
  if (problem?.reason !== "CertificateUsage" && problem?.reason !== "CertificateUntrusted") return undefined;
  return { ...problem, message: `etcd's JSON gateway refuses every request, because ${problem.message}` };
}

export const certificateProblem = (cluster: Named, { peer, server, operator }: Certificates, now: number) =>
  (peer && peerProblem(cluster, peer, now)) ?? (server && operator && clientProblem(cluster, server, operator, now));
