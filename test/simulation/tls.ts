// A model of who can connect to whom, from the flags and the certificates that a Pod really gets.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { newGeneration, newLeaf } from "../../src/resources/cluster/tls/issue.ts";

const secrets = { peerSecret: "own-peer", serverSecret: "own-server" };

export const tlsPolicies = {
  off: { enabled: false, auto: null, static: null },
  auto: { enabled: null, auto: {}, static: null },
  static: { enabled: null, auto: null, static: { member: secrets, operatorSecret: "own-operator" } },
  "clients only": {
    enabled: null,
    auto: null,
    static: { member: { ...secrets, peerSecret: null }, operatorSecret: "own-operator" },
  },
  "peers only": {
    enabled: false,
    auto: null,
    static: { member: { ...secrets, serverSecret: null }, operatorSecret: null },
  },
};

let issued;

/** Creates the Secrets that the static policies name. */
export async function provideCertificates({ api, now }) {
  issued ??= newGeneration("own", now).then((authorities) => {
    const names = ["*.db.ns.svc", "*.db.ns.svc.cluster.local", "localhost"];
    const leaves = { peer: authorities.peer, server: authorities.client, operator: authorities.client };
    return Promise.all(
      Object.entries(leaves).map(async ([use, authority]) => {
        const files = {
          ...(await newLeaf(
            authority,
            use,
            { names, commonName: use === "operator" ? "root" : undefined, life: 1e11 },
            now,
          )),
          "ca.crt": authority.certificate.toString(),
        };
        const data = Object.fromEntries(Object.entries(files).map(([key, text]) => [key, btoa(text)]));
        return { metadata: { name: `own-${use}` }, data };
      }),
    );
  });
  for (const secret of await issued) api.create("secrets", secret);
}

const parsed = new Map();

function namesIn(pem, field) {
  const text = String(pem);
  if (parsed.size > 1000) parsed.clear();
  if (!parsed.has(text)) {
    const blocks = text.match(/-----BEGIN[^]+?END [A-Z ]+-----/g) ?? [];
    parsed.set(
      text,
      blocks.map((block) => new X509Certificate(block)),
    );
  }
  return parsed.get(text).map((certificate) => certificate[field]);
}

/** `secrets` are the contents that the kubelet has mounted, by the Secret's name. */
export function readFile({ metadata, spec }, secrets, path) {
  const mount = spec.containers[0].volumeMounts.find(({ mountPath }) => path.startsWith(`${mountPath}/`));
  const { secret, downwardAPI } = spec.volumes.find(({ name }) => name === mount.name);
  const name = path.slice(mount.mountPath.length + 1);
  const item = (secret ?? downwardAPI).items?.find((each) => each.path === name) ?? { key: name };
  return secret
    ? atob(secrets[secret.secretName][item.key])
    : metadata.annotations[item.fieldRef.fieldPath.split("'")[1]];
}

/** What an etcd process loads when it starts. */
export function loadTls(pod, secrets, flags) {
  const names = (flag, field) => (flags[flag] ? namesIn(readFile(pod, secrets, flags[flag]), field) : []);
  return {
    peer: {
      listens: flags["listen-peer-urls"],
      issuer: names("peer-cert-file", "issuer")[0],
      trusts: names("peer-trusted-ca-file", "subject"),
    },
    client: {
      listens: flags["listen-client-urls"],
      issuer: names("cert-file", "issuer")[0],
      trusts: names("trusted-ca-file", "subject"),
      checksCertificates: flags["client-cert-auth"] === "true",
    },
  };
}

const reaches = (from, to) =>
  to.listens.startsWith("http:") || (to.trusts.includes(from.issuer) && from.trusts.includes(to.issuer));

export function checkPeers({ etcd }, started) {
  const { cluster, member } = started.disk.data;
  if (!cluster.members.includes(member) || (cluster.origin === "snapshot" && member.peerURL.includes("127.0.0.1")))
    return;
  const scheme = (url) => url.split(":")[0];
  assert.equal(
    scheme(started.tls.peer.listens),
    scheme(member.peerURL),
    `TLS: ${started.name} does not listen on its peer URL`,
  );
  for (const other of etcd.connected(cluster)) {
    if (!other.tls || other.stopping() || !cluster.leader) continue;
    const both = reaches(started.tls.peer, other.tls.peer) && reaches(other.tls.peer, started.tls.peer);
    assert.ok(both, `TLS: ${started.name} and ${other.name} cannot connect`);
  }
}

/** The user that etcd takes a caller for, if the call has no token. */
export const commonNameAt = ({ tls: own }, { tls }) =>
  tls && own?.client.checksCertificates ? /CN=(.*)/.exec(namesIn(tls.cert, "subject")[0])?.[1] : undefined;

export function admits({ tls: { client } = {} }, { tls }) {
  if (!client) return true;
  if (!tls) return client.listens.includes("http:");
  const isMutual =
    namesIn(tls.ca, "subject").includes(client.issuer) && client.trusts.includes(namesIn(tls.cert, "issuer")[0]);
  return client.listens.includes("https:") && isMutual;
}
