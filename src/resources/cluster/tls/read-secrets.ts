/** Reads a cluster's TLS Secrets on every pass, so that a replaced one takes effect at once. */
import type { X509Certificate } from "node:crypto";
import { ExplainedError, type Explanation } from "../../../api/reasons.ts";
import { secretsIssuedFor, tlsSecrets } from "../../../api/tls-policy.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { Login } from "../../../etcd/login.ts";
import { type KubeClient, type Pod, secrets } from "../../../framework/index.ts";
import type { Claim } from "../../../runtime/kube/objects.ts";
import { certifiedBy, missingSecret } from "../../secrets/certificates.ts";
import { checksClientCertificates, hasGrpcOnlyClientPort, type Named, podAddress, ports } from "../addresses.ts";
import { isIssued } from "../annotations.ts";
import { readAuthorities } from "./certificate-authorities.ts";
import { carries, certificateProblem, gatewayProblem, serverNames } from "./certificate-checks.ts";
import { type Use, uses } from "./issued-certificates.ts";
import { clientKindOf, kindsOf, settingsFor, setupOf, shownToClients } from "./member-setup.ts";
import type { Issued, Tls } from "./secrets.ts";

const stems = { peer: "peer", server: "server", operator: "etcd-client", client: "etcd-client" };

/** `holders` are the Pods and PVCs whose members may still run with other kinds of TLS than the spec's. */
export async function readTls(
  client: KubeClient,
  cluster: Named,
  now: number,
  holders: (Pod | Claim)[] = [],
): Promise<Tls> {
  const policies = holders.flatMap((holder) => Object.values({ ...setupOf(holder) }).flatMap((policy) => policy ?? []));
  const others = new Map(policies.map((policy) => [kindsOf(policy), policy]));
  others.delete(kindsOf(cluster.spec.TLS));
  const reads = [...others.values()].map(async (policy) => ({
    policy,
    tls: await readSecrets(client, { ...cluster, spec: { ...cluster.spec, TLS: policy } }, now),
  }));
  const [tls, earlier] = await Promise.all([readSecrets(client, cluster, now), Promise.all(reads)]);
  return { ...tls, earlier };
}

async function readSecrets(client: KubeClient, cluster: Named, now: number): Promise<Tls> {
  const { namespace, spec } = cluster;
  const names = tlsSecrets(cluster.name, spec.TLS);
  const found: Issued["secrets"] = {};
  const reads = ([...uses, "ca"] as const).map(async (use) => {
    const name = names[use];
    const secret = name && (await client.get(secrets, { namespace, name }));
    return { use, secret };
  });
  for (const { use, secret } of await Promise.all(reads)) if (secret) found[use] = secret;

  const issued = secretsIssuedFor(cluster.name, spec.TLS);
  const usable = (use: Use | "ca") => {
    const secret = found[use];
    return secret && (!issued?.[use] || isIssued(secret)) ? secret : undefined;
  };
  const onlyIssued = <T extends object>(all: T) =>
    Object.fromEntries(Object.entries(all).filter(([use]) => issued && use in issued)) as T;
  const leaves: Issued["leaves"] = {};
  let fault: Explanation | undefined;
  for (const use of uses) {
    const [name, secret] = [names[use], usable(use)];
    try {
      if (name && !secret) throw missingSecret(namespace, name);
      if (secret) leaves[use] = certifiedBy(secret, stems[use]);
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      if (use !== "client") fault ??= { reason: error.reason, message: error.message };
    }
  }
  const ca = usable("ca");
  const auto = issued && {
    names: issued,
    secrets: onlyIssued(found),
    leaves: onlyIssued(leaves),
    authorities: ca && readAuthorities(ca, now),
  };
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
  const leaves: Issued["leaves"] = { ...tls, ...tls.auto?.leaves };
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

/** Explains why the operator lacks the certificate that this Pod's member demands. */
export function missingCertificate(cluster: Named, tls: Tls, pod: Pod): Explanation | undefined {
  const own = settingsFor({ ...cluster, tls }, setupOf(pod)?.primary);
  return clientKindOf(own.policy) !== "off" && !own.tls.operator ? own.tls.problem : undefined;
}

/** Members are dialled by address, so that the operator never depends on DNS. */
export function endpointOf(cluster: Named, tls: Tls, pod: Pod, login?: Login): Endpoint {
  const { primary, secondary } = setupOf(pod) ?? {};
  const own = settingsFor({ ...cluster, tls }, primary).tls;
  const { server, operator: verifier } = shownToClients(
    own,
    secondary && settingsFor({ ...cluster, tls }, secondary).tls,
  );
  const names = serverNames(cluster, pod.metadata.name);
  const serverName = names.find((host) => server && carries(server, host)) ?? names[0];
  const ip = pod.status?.podIP ?? "";
  const metricsAddress = hasGrpcOnlyClientPort(pod) ? podAddress(ip, ports.metrics) : undefined;
  return {
    address: podAddress(ip),
    metricsAddress,
    tls: own.operator && { ...own.operator.credentials, ca: (verifier ?? own.operator).credentials.ca, serverName },
    login: own.operator && checksClientCertificates(pod) ? undefined : login,
  };
}
