/** Makes keys and certificates. The library is large, so import this only when one is needed. */
import "reflect-metadata";
import { createPrivateKey, KeyObject } from "node:crypto";
import { isIP } from "node:net";

// The import is dynamic because a split bundle does not keep static imports in order, and the polyfill must come first.
const x509 = await import("@peculiar/x509");

/** Both are in PEM form. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateRequest {
  /** As in `[{ O: ["example"] }, { CN: ["name"] }]`. */
  subject: Record<string, string[]>[];
  notBefore: Date;
  notAfter: Date;
}

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

const generateKeys = () => crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);

const pemOf = (key: Parameters<typeof KeyObject.from>[0]) =>
  KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString();

export async function createCA({ subject, ...validity }: CertificateRequest): Promise<KeyPair> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity,
    name: subject,
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { cert: certificate.toString("pem"), key: pemOf(keys.privateKey) };
}

/** `hosts` are names or IP addresses. */
export async function issueCertificate(
  ca: KeyPair,
  { hosts, usages, ...request }: CertificateRequest & { hosts: string[]; usages: ("serverAuth" | "clientAuth")[] },
): Promise<KeyPair> {
  const issuer = new x509.X509Certificate(ca.cert);
  const der = createPrivateKey(ca.key).export({ type: "pkcs8", format: "der" });
  const keys = await generateKeys();
  const alternatives = hosts.map((value) => ({ type: isIP(value) ? x509.IP : x509.DNS, value }) as const);
  const certificate = await x509.X509CertificateGenerator.create({
    ...request,
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    signingKey: await crypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]),
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension(usages.map((usage) => x509.ExtendedKeyUsage[usage])),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      ...(hosts.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternatives)] : []),
    ],
  });
  return { cert: certificate.toString("pem"), key: pemOf(keys.privateKey) };
}
