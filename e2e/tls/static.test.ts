import { once } from "node:events";
import { connect as connectTls } from "node:tls";
import { expect, test } from "vitest";
import { claimSpec, dial, etcdVersion, eventually, newCA, sharedNamespace, staticTls } from "../support/index.ts";
import { connect } from "../support/etcd.ts";
import { containerIdentities } from "../takeover/coreos.ts";

const namespace = sharedNamespace("tls");

const flagsOf = (pod) => pod.spec.containers[0].command.join(" ");

async function servedName(pod, credentials) {
  const route = await dial(pod, 2379);
  const [host, port] = route.address.split(":");
  const socket = connectTls({ ...credentials, host, port: Number(port), servername: "localhost" });
  try {
    await once(socket, "secureConnect");
    return socket.getPeerCertificate().subject.CN;
  } finally {
    socket.destroy();
    route.close();
  }
}

test("peer and client TLS, under three CAs, last through growth and a broken Secret", async () => {
  const TLS = await staticTls(namespace, "both");
  const cluster = await namespace.createCluster("both", { size: 2, TLS });
  const writer = await cluster.startWriter();

  await cluster.patch({ size: 3 });
  const [pod] = await cluster.settled();
  const members = await cluster.members();
  expect(members.flatMap(({ peerURLs, clientURLs }) => [...peerURLs, ...clientURLs])).toEqual(
    Array(6).fill(expect.stringMatching(/^https:/)),
  );
  using plain = await connect(pod, undefined, 3000);
  await expect(plain.client.get("key").string()).rejects.toThrow();

  // A fault in a Secret is named, and holds up changes but not clients.
  const { data } = await namespace.get("secrets", "both-peer");
  await namespace.patch("secrets", "both-peer", { data: { "peer.key": null } });
  await cluster.patch({ size: 2 });
  await cluster.condition("Degraded", "True", /SecretInvalid: Secret "both-peer" has no key "peer.key"/);
  await writer.progress();
  expect(await cluster.members()).toHaveLength(3);

  await namespace.patch("secrets", "both-peer", { data });
  await cluster.settled();
  await cluster.condition("Degraded", "False");
  await writer.verify();
});

test(
  "each fault in cert-manager's Secrets is named, and the cluster forms once they are fixed",
  { tags: ["long"] },
  async () => {
    const TLS = { static: { member: { serverSecret: "mended-server" }, operatorSecret: "mended-operator" } };
    const cluster = await namespace.applyCluster("mended", {
      size: 1,
      TLS,
      pod: { persistentVolumeClaimSpec: claimSpec() },
    });
    const [issuer, untrusted] = await Promise.all([newCA(), newCA("stranger")]);
    const names = [`*.mended.${namespace.name}.svc`, `mended-client.${namespace.name}.svc`, "localhost"];
    const store = (name, { cert, key }, ca: object = { "ca.crt": issuer.cert }) =>
      namespace.applySecret(name, { "tls.crt": cert, "tls.key": key, ...ca }, "kubernetes.io/tls");
    const reports = (text) => cluster.condition("Degraded", "True", text);
    const yesterday = { notAfter: new Date(Date.now() - 86_400_000) };

    await reports(/SecretMissing: Secret "mended-server" does not exist/);
    await store("mended-operator", await issuer.issue("operator"));
    await store("mended-server", await issuer.issue("server", names), {});
    await reports(/SecretInvalid: Secret "mended-server" has no key "ca.crt"; it has tls.crt, tls.key/);
    await store("mended-server", await issuer.issue("server", ["etcd.example.com"]));
    await reports(/CertificateNameMismatch: .*"mended-server" has DNS:etcd.example.com; issue it for \*\.mended\./);
    await store("mended-server", await issuer.issue("server", names, yesterday));
    await reports(/CertificateExpired: .*"mended-server" expired at/);
    await store("mended-server", await untrusted.issue("server", names));
    await reports(/CertificateUntrusted: .*"mended-server" is not signed by "ca.crt" of Secret "mended-operator"/);
    expect(await cluster.pods()).toEqual([]);

    await store("mended-server", await issuer.issue("server", names));
    const [before] = await cluster.settled();
    expect(flagsOf(before)).toContain("--listen-peer-urls=https://");
    await cluster.write("key", "kept");

    // The operator's own certificate runs out and is renewed. The annotation only spares the wait for a resync.
    const [operator] = await namespace.operatorPods();
    await store("mended-operator", await issuer.issue("operator", [], yesterday));
    await cluster.annotate({ looked: "again" });
    await reports(/CertificateExpired: .*"mended-operator"/);
    await store("mended-operator", await issuer.issue("operator"));
    await cluster.condition("Degraded", "False");
    await cluster.condition("Available", "True");

    // etcd takes up a renewed certificate as it runs. Touching the Pod has the kubelet refresh the files now.
    const client = await issuer.issue("client");
    await store("mended-server", await issuer.issue("renewed", names));
    await eventually(
      async () => {
        await namespace.patch("pods", before.metadata.name, {
          metadata: { annotations: { touched: `${Date.now()}` } },
        });
        expect(await servedName(before, { ...client, ca: issuer.cert })).toBe("renewed");
      },
      { interval: 1000 },
    );
    expect(containerIdentities(await cluster.pods())).toEqual(containerIdentities([before]));

    // Secrets with other names, keys and CAs reach the member through a new Pod on the same PVC.
    const next = await newCA("next");
    const classic = (stem, { cert, key }) =>
      namespace.applySecret(`next-${stem}`, {
        [`${stem}.crt`]: cert,
        [`${stem}.key`]: key,
        [`${stem}-ca.crt`]: next.cert,
      });
    await classic("server", await next.issue("server", names));
    await classic("etcd-client", await next.issue("operator"));
    await cluster.patch({
      TLS: { static: { member: { serverSecret: "next-server" }, operatorSecret: "next-etcd-client" } },
    });
    await cluster.settled({ each: (pod) => pod.metadata.uid !== before.metadata.uid });
    expect(await cluster.read("key")).toBe("kept");
    const [after] = await namespace.operatorPods();
    expect(after.status.containerStatuses[0].containerID).toBe(operator.status.containerStatuses[0].containerID);
  },
);

test("peer TLS alone leaves clients on plain HTTP", async () => {
  const { peerSecret } = (await staticTls(namespace, "peers", { certManagerShape: true })).static.member;
  const spec = { size: 2, version: etcdVersion("3.3"), TLS: { static: { member: { peerSecret } } } };
  const cluster = await namespace.createCluster("peers", spec);
  await cluster.write("key", "value");
  for (const { peerURLs, clientURLs } of await cluster.members()) {
    expect([peerURLs[0], clientURLs[0]]).toEqual([expect.stringMatching(/^https:/), expect.stringMatching(/^http:/)]);
  }
  await eventually(async () => expect((await cluster.status()).readyMembers).toBe(2));
});

test("etcd 3.2, which has no plain port to probe, runs under TLS and upgrades", { tags: ["long"] }, async () => {
  const TLS = await staticTls(namespace, "oldest", { certManagerShape: true });
  const pod = { persistentVolumeClaimSpec: claimSpec() };
  const cluster = await namespace.createCluster("oldest", { size: 1, version: etcdVersion("3.2"), TLS, pod });
  const writer = await cluster.startWriter();
  await cluster.patch({ version: etcdVersion("3.3") });
  await cluster.settled();
  await writer.verify();
});
