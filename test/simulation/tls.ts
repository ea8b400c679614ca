// A model of who can connect to whom, from the flags and the certificates that a Pod really gets.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { newGeneration, newLeaf } from "../../src/controllers/cluster/execute/x509.ts";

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
          ...(await newLeaf(authority, use, { names, life: 1e11 }, now)),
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
const namesIn = (pem, field) =>
  (String(pem).match(/-----BEGIN[^]+?END [A-Z ]+-----/g) ?? []).map(
    (block) => (parsed.get(block) ?? parsed.set(block, new X509Certificate(block)).get(block))[field],
  );

function read({ api }, { metadata, spec }, path) {
  const mount = spec.containers[0].volumeMounts.find(({ mountPath }) => path.startsWith(`${mountPath}/`));
  const { secret, downwardAPI } = spec.volumes.find(({ name }) => name === mount.name);
  const item = (secret ?? downwardAPI).items.find((each) => `${mount.mountPath}/${each.path}` === path);
  return secret
    ? atob(api.get("secrets", secret.secretName).data[item.key])
    : metadata.annotations[item.fieldRef.fieldPath.split("'")[1]];
}

/** What an etcd process loads when it starts. */
export function loadTls(simulation, pod, flags) {
  const names = (flag, field) => (flags[flag] ? namesIn(read(simulation, pod, flags[flag]), field) : []);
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

export function admits({ tls: { client } = {} }, { tls }) {
  if (!client) return true;
  if (!tls) return client.listens.includes("http:");
  const isMutual =
    namesIn(tls.ca, "subject").includes(client.issuer) && client.trusts.includes(namesIn(tls.cert, "issuer")[0]);
  return client.listens.includes("https:") && isMutual;
}
