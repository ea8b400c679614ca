/** Reads a certificate, its key and its CA certificates from a Secret, and says what is wrong with them. */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { ExplainedError } from "../../api/reasons.ts";
import type { ClientCredentials } from "../../etcd/connection.ts";
import { type KubeClient, type Secret, secrets } from "../../framework/index.ts";
import { keysOf } from "../../stores/credentials/secret-files.ts";
import { asTrustAnchor, type PemBlock, readPem, writePem } from "./pem.ts";

export interface KeyNames {
  cert: string;
  key: string;
  ca: string;
}

export interface Certified {
  secret: string;
  /** The Secret's keys that hold the three parts. */
  keys: KeyNames;
  credentials: ClientCredentials;
  certificate: X509Certificate;
  /** The certificates that follow it in its file. */
  intermediates: X509Certificate[];
  authorities: X509Certificate[];
  /** Why etcd could not read these files, although the operator can. */
  flaw?: string;
}

export const classicKeys = (stem: string): KeyNames => ({
  cert: `${stem}.crt`,
  key: `${stem}.key`,
  ca: `${stem}-ca.crt`,
});
const standardKeys: KeyNames = { cert: "tls.crt", key: "tls.key", ca: "ca.crt" };

function certificatesIn(blocks: PemBlock[]): [X509Certificate, ...X509Certificate[]] {
  const [first, ...rest] = blocks.flatMap(({ label, der }) =>
    label === "CERTIFICATE" ? new X509Certificate(der) : [],
  );
  if (!first) throw new Error("no certificate");
  return [first, ...rest];
}

const keyIn = (blocks: PemBlock[]) =>
  createPrivateKey(writePem(blocks.filter(({ label }) => /^((RSA|EC) )?PRIVATE KEY$/.test(label))));

export function certifiedBy({ metadata: { name }, data = {} }: Secret, stem: string): Certified {
  const invalid = (fault: string) => new ExplainedError("SecretInvalid", `Secret "${name}" ${fault}`);
  const present = ({ cert, key, ca }: KeyNames) => [cert, key, ca].filter((part) => data[part]).length;
  const keys = present(standardKeys) > present(classicKeys(stem)) ? standardKeys : classicKeys(stem);
  const flaws: string[] = [];
  function read<T>(key: string, what: string, parse: (blocks: PemBlock[]) => T): T {
    if (data[key] === "") throw invalid(`has nothing under "${key}"; put ${what} there`);
    if (!data[key]) throw invalid(`has no key "${key}"; it has ${keysOf(data)}`);
    const { blocks, flaw } = readPem(Buffer.from(data[key], "base64"));
    if (flaw) flaws.push(`Secret "${name}" has ${flaw} in "${key}", which etcd cannot read; save it as plain PEM`);
    try {
      return parse(blocks);
    } catch {
      throw invalid(`does not hold ${what} in PEM form under "${key}"`);
    }
  }
  const chain = read(keys.cert, "a certificate", certificatesIn);
  const key = read(keys.key, "an unencrypted private key", keyIn);
  const authorities = read(keys.ca, "a CA certificate", certificatesIn);
  const [certificate, ...intermediates] = chain;
  if (!certificate.checkPrivateKey(key)) {
    throw invalid(`has a "${keys.key}" that is not the key of the first certificate in "${keys.cert}"`);
  }
  const credentials = {
    cert: Buffer.from(chain.join("")),
    key: Buffer.from(key.export({ type: "pkcs8", format: "pem" })),
    ca: writePem(authorities.map(asTrustAnchor)),
  };
  return { secret: name, keys, credentials, certificate, intermediates, authorities, flaw: flaws[0] };
}

export const missingSecret = (namespace: string, name: string) =>
  new ExplainedError("SecretMissing", `Secret "${name}" does not exist; create it in ${namespace}`);

export async function readCertified(client: KubeClient, namespace: string, name: string, stem: string) {
  const secret = await client.get(secrets, { namespace, name });
  if (!secret) throw missingSecret(namespace, name);
  return certifiedBy(secret, stem);
}

export async function readClientCredentials(client: KubeClient, namespace: string, name: string) {
  return (await readCertified(client, namespace, name, "etcd-client")).credentials;
}
