/** A CA that all replicas share through a Secret, and a serving certificate that each issues for itself. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import type { KubeClient } from "../../runtime/kube/client.ts";
import { isAlreadyExists, isConflict } from "../../runtime/kube/errors.ts";
import type { ObjectRef, Secret } from "../../runtime/kube/objects.ts";
import { secrets } from "../../runtime/kube/resources.ts";
import { algorithm, generateKeys, pemOf, x509 } from "../../runtime/x509.ts";

export interface KeyPair {
  cert: string;
  key: string;
}

const day = 24 * 3600 * 1000;
const subject = "CN=admission CA";

/** Reads the CA, and makes a new one if it is missing, damaged or about to expire. */
export async function loadOrCreateCA(client: KubeClient, ref: ObjectRef): Promise<KeyPair> {
  const secret = await client.get(secrets, ref);
  const stored = secret && usablePair(secret);
  if (stored) return stored;
  const fresh = await createCA();
  const data = { "tls.crt": btoa(fresh.cert), "tls.key": btoa(fresh.key) };
  try {
    if (secret) await client.replace(secrets, { ...secret, data });
    else await client.create(secrets, { metadata: ref, type: "kubernetes.io/tls", data });
    return fresh;
  } catch (error) {
    if (isAlreadyExists(error) || isConflict(error)) return loadOrCreateCA(client, ref);
    throw error;
  }
}

/** Issues a serving certificate. It can be valid for as long as the CA, because its key never leaves this process. */
export async function issue(issuingCA: KeyPair, host: string): Promise<KeyPair> {
  const issuer = new x509.X509Certificate(issuingCA.cert);
  const der = createPrivateKey(issuingCA.key).export({ type: "pkcs8", format: "der" });
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: "CN=admission",
    issuer: issuer.subject,
    notBefore: new Date(Date.now() - day),
    notAfter: issuer.notAfter,
    publicKey: keys.publicKey,
    signingKey: await crypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]),
    signingAlgorithm: algorithm,
    extensions: [
      new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    ],
  });
  return { cert: certificate.toString("pem"), key: pemOf(keys.privateKey) };
}

async function createCA(): Promise<KeyPair> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: subject,
    notBefore: new Date(Date.now() - day),
    notAfter: new Date(Date.now() + 3650 * day),
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return { cert: certificate.toString("pem"), key: pemOf(keys.privateKey) };
}

function usablePair({ data = {} }: Secret): KeyPair | undefined {
  try {
    const pair = { cert: atob(data["tls.crt"] ?? ""), key: atob(data["tls.key"] ?? "") };
    const certificate = new X509Certificate(pair.cert);
    const notExpiring = certificate.validToDate.getTime() > Date.now() + 30 * day;
    return notExpiring && certificate.ca && certificate.checkPrivateKey(createPrivateKey(pair.key)) ? pair : undefined;
  } catch {
    return undefined;
  }
}
