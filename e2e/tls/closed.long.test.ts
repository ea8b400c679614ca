// @module-tag long
// Ways around client TLS and authentication, tried as a client would.
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { patiently, tlsChanged } from "../changes/verbs.ts";
import { durable, noneOf, uidsOf } from "../cluster/verbs.ts";
import type { Cluster } from "../support/cluster.ts";
import { connectTo } from "../support/etcd.ts";
import { dial, eventually, sharedNamespace, staticTls } from "../support/index.ts";
import { filesIn, qualified } from "./verbs.ts";

const ns = sharedNamespace("closed");

/** How many members take a plain write on their peer port. */
async function openPeerPorts(cluster: Cluster) {
  const writes = (await cluster.pods()).map(async (pod) => {
    using connection = await connectTo(await dial(pod, 2380), undefined, 3000);
    await connection.client.put("through").value("the peer port");
  });
  return (await Promise.allSettled(writes)).filter(({ status }) => status === "fulfilled").length;
}

async function clientTlsOnly(name: string) {
  const TLS = await staticTls(ns, name);
  delete TLS.static.member.peerSecret;
  return TLS;
}

test("a cluster that gets client TLS gets peer TLS too, whose CA can be rotated", { timeout: 900_000 }, async () => {
  await ns.applySecret("later-ca", { of: "the user" });
  const cluster = await ns.createCluster("later", { pod: durable });
  await cluster.write("kept", "yes");
  expect(await openPeerPorts(cluster)).toBe(3);

  await cluster.patch({ TLS: await clientTlsOnly("later") });
  await tlsChanged(cluster);
  expect(await openPeerPorts(cluster)).toBe(0);
  expect(await cluster.read("kept")).toBe("yes");

  const [before, writer] = [await cluster.pods(), await cluster.startWriter()];
  await cluster.annotate({ [qualified("rotate-ca")]: "1" });
  await cluster.condition("RotatingCA", "True");
  await cluster.settled({ each: noneOf(before) });
  await writer.verify();
});

test("members whose peer certificates are lost restart together on a new CA, once a person agrees", async () => {
  const cluster = await ns.createCluster("lost", { TLS: await clientTlsOnly("lost"), pod: durable });
  await cluster.write("kept", "yes");
  expect(await openPeerPorts(cluster)).toBe(0);
  const before = await cluster.pods();
  await cluster.patch({ paused: true });
  await cluster.condition("Progressing", "False", /^Paused/);
  for (const secret of ["lost-peers-ca", "lost-peers-tls"]) await ns.delete("secrets", secret);
  await cluster.patch({ paused: false });

  const { message } = await cluster.condition("Degraded", "True", /^AuthorityLost/);
  await cluster.annotate({ [qualified("reset-ca")]: message.split("=").at(-1) });

  await cluster.settled({ each: noneOf(before), ...patiently });
  expect(await cluster.read("kept")).toBe("yes");
});

/** How many members list their users for the holder of this token. */
async function membersAccepting(cluster: Cluster, token: string) {
  const calls = (await cluster.pods()).map(async (pod) => {
    using connection = await connectTo(await dial(pod, 2379), undefined, 3000);
    await connection.client.auth.client.withConnection("Auth", ({ client, metadata }) => {
      metadata.set("token", token);
      return promisify(client.userList.bind(client))({}, metadata, { deadline: Date.now() + 3000 });
    });
  });
  return (await Promise.allSettled(calls)).filter(({ status }) => status === "fulfilled").length;
}

async function withRootPassword(name: string, auth: object, spec: object = {}) {
  await ns.applySecret(name, { password: "first" });
  const cluster = await ns.applyCluster(name, { pod: durable, auth: { rootPasswordSecret: name, ...auth }, ...spec });
  cluster.rootPassword = "first";
  await cluster.settled();
  await cluster.condition("Progressing", "False", /^Settled/);
  return cluster;
}

const tokenOf = async (cluster: Cluster) =>
  (await cluster.etcd((client) => client.auth.authenticate({ name: "root", password: cluster.rootPassword }))).token;

test("a new root password revokes the old tokens, even outside the rollout window", async () => {
  const hour = (offset: number) => new Date(Date.now() + offset * 3_600_000).toISOString().slice(11, 16);
  const cluster = await withRootPassword(
    "revoke",
    { tokens: "JWT" },
    { maintenance: { rollout: { window: { start: hour(2), end: hour(3) } } } },
  );
  expect(await openPeerPorts(cluster)).toBe(0);
  const [token, before] = [await tokenOf(cluster), await cluster.pods()];
  expect(await membersAccepting(cluster, token)).toBe(3);

  await ns.applySecret("revoke", { password: "second" });
  cluster.rootPassword = "second";

  await cluster.settled({ each: noneOf(before), ...patiently });
  expect(await membersAccepting(cluster, token)).toBe(0);
  expect(await membersAccepting(cluster, await tokenOf(cluster))).toBe(3);
  const key = await filesIn(cluster, "token-key");
  await cluster.condition("Progressing", "False", /^Settled/);
  expect(await filesIn(cluster, "token-key")).toEqual(key);
});

test("the kind of token changes only while every member is stopped", async () => {
  const cluster = await withRootPassword("switch", { tokens: "Simple" });
  const [lost, ...others] = await cluster.pods();
  await cluster.patch({ auth: { tokens: "JWT" } });
  await cluster.condition("TokensPending", "True");
  await ns.delete("pods", lost.metadata.name);
  const repaired = await cluster.settled({ each: noneOf([lost]) });
  expect(uidsOf(repaired)).toEqual(expect.arrayContaining(uidsOf(others)));
  expect(JSON.stringify(repaired.map(({ spec }) => spec))).not.toContain("jwt");

  await cluster.patch({ hibernated: true });
  await cluster.condition("Progressing", "False", /^Hibernated/);
  await cluster.patch({ hibernated: false });

  await cluster.settled(patiently);
  expect((await tokenOf(cluster)).split(".")).toHaveLength(3);
});

test("a load balancer that was made by hand is a fault, and the NetworkPolicy opens nothing that another denies", async () => {
  const cluster = await ns.createCluster("public", { size: 1, networkPolicy: { enabled: true } });
  const rulesOfPolicy = async () => (await ns.get("networkpolicies", "public"))?.spec.ingress.length;
  await eventually(async () => (await rulesOfPolicy()) === 2);
  await ns.apply({
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name: "deny" },
    spec: { podSelector: {} },
  });
  await ns.patch("services", "public-client", { spec: { type: "LoadBalancer" } });

  await cluster.condition("Degraded", "True", /^DataExposed/);
  await eventually(async () => (await rulesOfPolicy()) === 1);
  await ns.patch("services", "public-client", { spec: { loadBalancerSourceRanges: ["10.0.0.0/8"] } });
  await cluster.condition("Degraded", "False");
});
