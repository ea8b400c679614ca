/** Reads a cluster's TLS Secrets on every pass, so that a replaced one takes effect at once. */
import type { X509Certificate } from "node:crypto";
import type { Explanation } from "../../../api/reasons.ts";
import { tlsSecrets } from "../../../api/tls-policy.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { Login } from "../../../etcd/login.ts";
import { type KubeClient, type Pod, type Secret, secrets } from "../../../framework/index.ts";
import { CertificateError, certifiedBy, missingSecret } from "../../shared/certificates.ts";
import { checksClientCertificates, hasGrpcOnlyClientPort, type Named, podAddress, ports } from "../model/addresses.ts";
import { isIssued } from "../model/annotations.ts";
import { readAuthorities } from "../model/certificate-authorities.ts";
import { type Use, uses } from "../model/certificates.ts";
import type { Issued, Tls } from "../model/tls.ts";
import { carries, certificateProblem, gatewayProblem, serverNames } from "./certificate-checks.ts";

const stems = { peer: "peer", server: "server", operator: "etcd-client", client: "etcd-client" };

export async function readTls(client: KubeClient, cluster: Named, now: number): Promise<Tls> {
  const { namespace, spec } = cluster;
  const names = tlsSecrets(cluster.name, spec.TLS);
  const found: Issued["secrets"] = {};
  const reads = ([...uses, "ca"] as const).map(async (use) => {
    const name = names[use];
    const secret = name && (await client.get(secrets, { namespace, name }));
    return { use, secret };
  });
  for (const { use, secret } of await Promise.all(reads)) if (secret) found[use] = secret;

  const usable = (secret?: Secret) => (secret && (!spec.TLS?.auto || isIssued(secret)) ? secret : undefined);
  const leaves: Issued["leaves"] = {};
  let fault: Explanation | undefined;
  for (const use of uses) {
    const [name, secret] = [names[use], usable(found[use])];
    try {
      if (name && !secret) throw missingSecret(namespace, name);
      if (secret) leaves[use] = certifiedBy(secret, stems[use]);
    } catch (error) {
      if (!(error instanceof CertificateError)) throw error;
      if (use !== "client") fault ??= { reason: error.reason, message: error.message };
    }
  }
  const ca = usable(found.ca);
  const auto = spec.TLS?.auto && { secrets: found, leaves, authorities: ca && readAuthorities(ca, now) };
  const certificates = { peer: leaves.peer, server: leaves.server, operator: leaves.operator };
  const problem = fault ?? certificateProblem(cluster, certificates, now);
  return {
    ...certificates,
    complete: !fault,
    problem,
    gatewayProblem: gatewayProblem(cluster, certificates, now),
    auto,
  };
}

/** The validity period of each certificate that could be read. `ca` is the one of their CAs that expires first. */
export function certificateDates(tls: Tls) {
  const datesOf = (use: Use | "ca", secret: string, { validFromDate, validToDate }: X509Certificate) => ({
    use,
    secret,
    notBefore: validFromDate.getTime(),
    notAfter: validToDate.getTime(),
  });
  const leaves: Issued["leaves"] = tls.auto?.leaves ?? tls;
  const held = uses.flatMap((use) => (leaves[use] ? { use, ...leaves[use] } : []));
  const issuers = held
    .flatMap(({ secret, authorities }) => authorities.map((authority) => ({ secret, authority })))
    .filter(({ authority }) =>
      held.some((leaf) => (leaf.intermediates.at(-1) ?? leaf.certificate).verify(authority.publicKey)),
    )
    .map(({ secret, authority }) => datesOf("ca", secret, authority))
    .sort((a, b) => a.notAfter - b.notAfter);
  return [...held.map(({ use, secret, certificate }) => datesOf(use, secret, certificate)), ...issuers.slice(0, 1)];
}

/** Members are dialled by address, so that the operator never depends on DNS. */
export function endpointOf(cluster: Named, { server, operator }: Tls, pod: Pod, login?: Login): Endpoint {
  const names = serverNames(cluster, pod.metadata.name);
  const serverName = names.find((host) => server && carries(server, host)) ?? names[0];
  const ip = pod.status?.podIP ?? "";
  const metricsAddress = hasGrpcOnlyClientPort(pod) ? podAddress(ip, ports.metrics) : undefined;
  return {
    address: podAddress(ip),
    metricsAddress,
    tls: operator && { ...operator.credentials, serverName },
    login: checksClientCertificates(pod) ? undefined : login,
  };
}
