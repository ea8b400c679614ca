/** Makes keys and certificates. It is loaded only when one is needed. */
import { randomBytes, X509Certificate } from "node:crypto";
import type { CertificateAuthority, Generation, Side } from "./certificate-authorities.ts";
import { backdating, type Leaf } from "./issued-certificates.ts";
import { createCA, issueCertificate } from "../../../runtime/x509.ts";

/**
 * Members load a CA only when they restart, so a CA must not expire during any outage. It is retired by rotation
 * instead.
 */
const authorityLife = 20 * 365 * 86_400_000;

const validity = (now: number, life: number) => ({
  notBefore: new Date(now - backdating),
  notAfter: new Date(now + life),
});

async function newAuthority(cluster: string, side: Side, now: number): Promise<CertificateAuthority> {
  const { cert, key } = await createCA({
    ...validity(now, authorityLife),
    // Some clients pick an issuer by name alone, so two CAs in one bundle must have different names.
    subject: [{ O: [cluster] }, { CN: [`etcd ${side} CA ${randomBytes(4).toString("hex")}`] }],
  });
  return { certificate: new X509Certificate(cert), key };
}

export const newGeneration = async (cluster: string, now: number): Promise<Generation> => ({
  client: await newAuthority(cluster, "client", now),
  peer: await newAuthority(cluster, "peer", now),
});

export async function newLeaf(
  authority: CertificateAuthority,
  secret: string,
  { commonName, names, life }: Leaf,
  now: number,
) {
  const ca = { cert: authority.certificate.toString(), key: authority.key ?? "" };
  const { cert, key } = await issueCertificate(ca, {
    ...validity(now, life),
    subject: [{ OU: [secret.slice(-64)] }, ...(commonName ? [{ CN: [commonName] }] : [])],
    hosts: names,
    // etcd's HTTP gateway dials etcd itself with the server's certificate.
    usages: names.length > 0 ? ["serverAuth", "clientAuth"] : ["clientAuth"],
  });
  return { "tls.crt": `${cert}\n`, "tls.key": key };
}
