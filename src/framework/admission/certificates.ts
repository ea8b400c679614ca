/** A CA that all replicas share through a Secret, and a serving certificate that each issues for itself. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { KubeClient } from "../../runtime/kube/client.ts";
import { isAlreadyExists, isConflict } from "../../runtime/kube/errors.ts";
import type { ObjectRef, Secret } from "../../runtime/kube/objects.ts";
import { secrets } from "../../runtime/kube/resources.ts";
import { createCA, issueCertificate, type KeyPair } from "../../runtime/x509.ts";

const day = 24 * 3600 * 1000;

/** Reads the CA, and makes a new one if it is missing, damaged or about to expire. */
export async function loadOrCreateCA(client: KubeClient, ref: ObjectRef): Promise<KeyPair> {
  const secret = await client.get(secrets, ref);
  const stored = secret && usablePair(secret);
  if (stored) return stored;
  const fresh = await createCA({
    subject: [{ CN: ["admission CA"] }],
    notBefore: new Date(Date.now() - day),
    notAfter: new Date(Date.now() + 3650 * day),
  });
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
export const issue = (ca: KeyPair, host: string) =>
  issueCertificate(ca, {
    subject: [{ CN: ["admission"] }],
    notBefore: new Date(Date.now() - day),
    notAfter: new X509Certificate(ca.cert).validToDate,
    hosts: [host],
    usages: ["serverAuth"],
  });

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
