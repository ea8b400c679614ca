import "reflect-metadata";
import { KeyObject, X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { connect, createServer } from "node:tls";
import * as x509 from "@peculiar/x509";
import { expect, test } from "vitest";
import type { KubeClient } from "../../src/framework/index.ts";
import { readTls } from "../../src/resources/cluster/tls/read-secrets.ts";
import { certifiedBy } from "../../src/resources/secrets/certificates.ts";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const inDays = (days: number) => new Date(Date.now() + days * 86_400_000);

interface Issued {
  name: string;
  keys: CryptoKeyPair;
  cert: string;
  key: string;
}

/** An authority unless it has names or usages, and self-signed unless it has an issuer. */
async function issue(name: string, issuer?: Issued, options: { names?; usages?; from?; to? } = {}): Promise<Issued> {
  const { names, usages, from = -2, to = 30 } = options;
  const keys = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    notBefore: inDays(from),
    notAfter: inDays(to),
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(!names && !usages),
      ...(names ? [new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: "dns", value })))] : []),
      ...(usages ? [new x509.ExtendedKeyUsageExtension(usages)] : []),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" }).toString();
  return { name, keys, cert: `${certificate.toString("pem")}\n`, key };
}

const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
const root = await issue("root");
const stranger = await issue("stranger");
const middle = await issue("middle", root);
const lapsed = await issue("lapsed", undefined, { to: -1 });
const names = ["*.db.shop.svc", "*.db.shop.svc.cluster.local", "localhost"];
const leaf = await issue("member", root, { names });
const belowMiddle = await issue("member", middle, { names });

const files = ({ cert, key }, ca = root.cert) => ({ "tls.crt": cert, "tls.key": key, "ca.crt": ca });
const secretOf = (name: string, data: Record<string, string | Buffer>) => ({
  metadata: { name },
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value).toString("base64")])),
});

async function problemWith(changed: object, spec: object = {}) {
  const stored = { peer: files(leaf), server: files(leaf), operator: files(leaf), ...changed };
  const client = { get: async (_, { name }) => stored[name] && secretOf(name, stored[name]) } as unknown as KubeClient;
  const TLS = { static: { member: { peerSecret: "peer", serverSecret: "server" }, operatorSecret: "operator" } };
  const { problem } = await readTls(
    client,
    { name: "db", namespace: "shop", spec: { size: 3, TLS, ...spec } },
    Date.now(),
  );
  return problem && `${problem.reason}: ${problem.message}`;
}

const withOnly = async (options) => files(await issue("member", root, { names, ...options }));

test.for([
  ["one authority", {}],
  ["a chain in the certificate's file", { peer: files({ ...belowMiddle, cert: belowMiddle.cert + middle.cert }) }],
  ["an intermediate as the authority", { peer: files(belowMiddle, middle.cert) }],
  ["a bundle with a lapsed authority", { peer: files(leaf, lapsed.cert + stranger.cert + root.cert) }],
  [
    "only the usages that each needs",
    { server: await withOnly({ usages: [serverAuth] }), operator: await withOnly({ usages: [clientAuth] }) },
  ],
  ["a byte order mark that etcd never reads", { operator: files(leaf, `\uFEFF${root.cert}`) }],
] as const)("nothing is wrong with %s", async ([, changed]) => {
  expect(await problemWith(changed)).toBeUndefined();
});

test.for([
  [{ operator: undefined }, 'SecretMissing: Secret "operator" does not exist; create it in shop'],
  [{ peer: { "peer.crt": leaf.cert } }, 'SecretInvalid: Secret "peer" has no key "peer.key"; it has peer.crt'],
  [{ peer: files(leaf, "") }, 'SecretInvalid: Secret "peer" has nothing under "ca.crt"'],
  [{ peer: files({ ...leaf, key: root.key }) }, 'has a "tls.key" that is not the key of the first certificate'],
  [{ peer: files({ ...leaf, cert: new X509Certificate(leaf.cert).raw }) }, "does not hold a certificate in PEM form"],
  [{ peer: files({ ...leaf, key: leaf.key.slice(0, 100) }) }, "does not hold an unencrypted private key"],
  [{ server: files(leaf, `\uFEFF${root.cert}`) }, 'has a byte order mark in "ca.crt", which etcd cannot read'],
  [{ server: await withOnly({ to: -1 }) }, 'CertificateExpired: the certificate in Secret "server" expired at'],
  [{ operator: await withOnly({ from: 1 }) }, "CertificateNotYetValid"],
  [{ peer: files(await issue("member", lapsed, { names }), lapsed.cert) }, "CertificateExpired: the CA of"],
  [{ peer: files(belowMiddle) }, 'is not signed by "ca.crt" of Secret "peer"; add its CA (CN=middle)'],
  [{ server: files(leaf, stranger.cert) }, 'Secret "operator" is not signed by "ca.crt" of Secret "server"'],
  [{ peer: await withOnly({ usages: [serverAuth] }) }, 'Secret "peer" lacks the usage clientAuth'],
  [{ server: await withOnly({ names: ["db-client.shop.svc"] }) }, "issue it for *.db.shop.svc, db-client.shop.svc"],
  [
    { peer: await withOnly({ names: ["*.db.shop.svc"] }) },
    "issue it for *.db.shop.svc and *.db.shop.svc.cluster.local",
  ],
] as const)("a fault is named: $1", async ([changed, text]) => {
  expect(await problemWith(changed)).toContain(text);
});

test("only etcd 3.2, which is probed there, needs the name localhost", async () => {
  const server = await withOnly({ names: ["*.db.shop.svc"] });
  expect(await problemWith({ server }, { version: "3.3.15" })).toBeUndefined();
  expect(await problemWith({ server }, { version: "v3.2.21" })).toContain("CertificateNameMismatch");
});

const indented = "BEGIN or END lines that are indented";

test.for([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n"), undefined],
  ["trailing spaces", (text) => text.replaceAll("\n", " \n"), undefined],
  ["no last newline", (text) => text.trim(), undefined],
  ["a heading", (text) => `Bag Attributes\n  friendlyName: etcd\n\n${text}`, undefined],
  ["a byte order mark", (text) => `\uFEFF${text}`, "a byte order mark"],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le"), "UTF-16 text"],
  ["indentation", (text) => text.replace(/^/gm, "  "), indented],
  ["one line", (text) => text.replaceAll("\n", " "), indented],
] as const)("files saved with %s give the same credentials", ([, save, flaw]) => {
  const clean = files(leaf);
  const saved = Object.fromEntries(Object.entries(clean).map(([key, text]) => [key, save(text)]));
  const read = certifiedBy(secretOf("a", saved), "peer");
  expect(read.credentials).toEqual(certifiedBy(secretOf("a", clean), "peer").credentials);
  expect(read.flaw).toEqual(flaw && expect.stringContaining(flaw));
});

test("like etcd, the operator takes an intermediate for an authority, and no stranger", async () => {
  await using server = createServer({ cert: belowMiddle.cert, key: belowMiddle.key }, (socket) => socket.end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  async function handshake(ca: string) {
    const { credentials } = certifiedBy(secretOf("a", files(leaf, ca)), "etcd-client");
    const { port } = server.address() as AddressInfo;
    const socket = connect({ ...credentials, host: "127.0.0.1", port, servername: "localhost" });
    await once(socket, "secureConnect").finally(() => socket.destroy());
    return socket.authorized;
  }
  expect(await handshake(middle.cert)).toBe(true);
  await expect(handshake(stranger.cert)).rejects.toThrow("unable to verify");
});
