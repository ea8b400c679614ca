/** Makes keys and certificates. It is loaded only when one is needed. */
import { createPrivateKey, randomBytes, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import type { CertificateAuthority, Generation, Side } from "../../../resources/cluster/tls/certificate-authorities.ts";
import { backdating, type Leaf } from "../../../resources/cluster/tls/issued-certificates.ts";
import { algorithm, generateKeys, pemOf, x509 } from "../../../runtime/x509.ts";

/**
 * Members load a CA only when they restart, so a CA must not expire during any outage. It is retired by rotation
 * instead.
 */
const authorityLife = 20 * 365 * 86_400_000;

async function newKeys() {
  const keys = await generateKeys();
  return { keys, key: pemOf(keys.privateKey) };
}

const validity = (now: number, life: number) => ({
  notBefore: new Date(now - backdating),
  notAfter: new Date(now + life),
});

async function newAuthority(cluster: string, side: Side, now: number): Promise<CertificateAuthority> {
  const { keys, key } = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity(now, authorityLife),
    // Some clients pick an issuer by name alone, so two CAs in one bundle must have different names.
    name: [{ O: [cluster] }, { CN: [`etcd ${side} CA ${randomBytes(4).toString("hex")}`] }],
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate: new X509Certificate(certificate.toString("pem")), key };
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
  const issuer = new x509.X509Certificate(authority.certificate.toString());
  const der = createPrivateKey(authority.key ?? "").export({ type: "pkcs8", format: "der" });
  const { keys, key } = await newKeys();
  const { clientAuth, serverAuth } = x509.ExtendedKeyUsage;
  const alternatives = names.map((value) => ({ type: isIP(value) ? x509.IP : x509.DNS, value }) as const);
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(now, life),
    subject: [{ OU: [secret.slice(-64)] }, ...(commonName ? [{ CN: [commonName] }] : [])],
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    signingKey: await crypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]),
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      // etcd's HTTP gateway dials etcd itself with the server's certificate.
      new x509.ExtendedKeyUsageExtension(names.length > 0 ? [serverAuth, clientAuth] : [clientAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternatives)] : []),
    ],
  });
  return { "tls.crt": `${certificate.toString("pem")}\n`, "tls.key": key };
}
