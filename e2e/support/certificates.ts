// Issues the CAs and certificates that TLS scenarios use.
import "reflect-metadata";
import { KeyObject } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import type { Objects } from "./objects.ts";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const day = 86_400_000;
const newKeys = () => crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
const validity = () => ({ notBefore: new Date(Date.now() - 2 * day), notAfter: new Date(Date.now() + 365 * day) });

export type CertificateAuthority = Awaited<ReturnType<typeof newCA>>;

/** Creates a CA. With `parent`, it is an intermediate CA, signed by a root of that name whose key is discarded. */
export async function newCA(name = "test authority", parent?: string) {
  const keys = await newKeys();
  const root = await x509.X509CertificateGenerator.create({
    ...validity(),
    subject: `CN=${name}`,
    issuer: `CN=${parent ?? name}`,
    publicKey: keys.publicKey,
    signingKey: (parent ? await newKeys() : keys).privateKey,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });

  async function issue(commonName: string, names: string[] = [], dates: { notAfter?: Date } = {}) {
    const leaf = await newKeys();
    const alternatives = names.map((value) => ({ type: isIP(value) ? x509.IP : x509.DNS, value }) as const);
    const certificate = await x509.X509CertificateGenerator.create({
      ...validity(),
      ...dates,
      subject: `CN=${commonName}`,
      issuer: root.subject,
      publicKey: leaf.publicKey,
      signingKey: keys.privateKey,
      signingAlgorithm: algorithm,
      extensions: [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternatives)] : []),
      ],
    });
    const key = KeyObject.from(leaf.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
    return { cert: certificate.toString("pem"), key };
  }
  return { cert: root.toString("pem"), issue };
}

/**
 * Applies the Secrets `<cluster>-peer`, `-server` and `-operator`, with only the documented names and with a
 * different CA for each, and resolves to a `spec.TLS` that uses them.
 */
export async function staticTls(namespace: Objects, cluster: string, { certManagerShape = false } = {}) {
  const [peers, servers, clients] = await Promise.all([newCA("peers"), newCA("servers"), newCA("clients")]);
  const members = `*.${cluster}.${namespace.name}.svc`;

  async function secret(
    role: string,
    stem: string,
    { cert, key }: { cert: string; key: string },
    trusted: CertificateAuthority,
  ) {
    const name = `${cluster}-${role}`;
    await (certManagerShape
      ? namespace.applySecret(name, { "tls.crt": cert, "tls.key": key, "ca.crt": trusted.cert }, "kubernetes.io/tls")
      : namespace.applySecret(name, { [`${stem}.crt`]: cert, [`${stem}.key`]: key, [`${stem}-ca.crt`]: trusted.cert }));
    return name;
  }

  const peer = await peers.issue("peer", [members, `${members}.cluster.local`]);
  const server = await servers.issue("server", [members, `${cluster}-client.${namespace.name}.svc`, "localhost"]);
  return {
    static: {
      member: {
        peerSecret: await secret("peer", "peer", peer, peers),
        serverSecret: await secret("server", "server", server, clients),
      },
      operatorSecret: await secret("operator", "etcd-client", await clients.issue("operator"), servers),
    },
  };
}
