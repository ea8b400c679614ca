// @module-tag long
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { atRest, durable, uidsOf } from "../cluster/verbs.ts";
import { etcdVersion, eventually, sharedNamespace } from "../support/index.ts";
import { containerIdentities } from "../takeover/coreos.ts";
import { filesIn, qualified, rotatedFrom, served, startApplication, startReloadingWriter } from "./verbs.ts";

const ns = sharedNamespace("certificates");

test("an application that mounts two-minute certificates fails no write", async () => {
  const cluster = await ns.createCluster("short", { size: 2, TLS: { auto: { duration: "2m" } } });
  const pods = await cluster.pods();
  const [application, writer] = await Promise.all([startApplication(cluster), cluster.startWriter("short-client-tls")]);
  const seen = new Set<string>();
  await eventually(async () => seen.add((await filesIn(cluster, "client-tls"))["tls.crt"]!).size === 5, {
    timeout: 400_000,
  });
  await writer.verify();
  expect([await application.failures(), writer.failures]).toEqual([[], []]);
  expect(await application.written()).toBeGreaterThan(100);
  expect(containerIdentities(await cluster.pods())).toEqual(containerIdentities(pods));
});

test("a deleted CA Secret is replaced by a rotation, under an application that mounts its certificate", async () => {
  const cluster = await ns.createCluster("deleted", { TLS: { auto: { caOverlap: "2m" } } });
  const application = await startApplication(cluster);
  const finishWriting = startReloadingWriter(cluster);
  const { "ca.crt": old } = await filesIn(cluster, "client-tls");
  await ns.delete("secrets", "deleted-ca");
  await rotatedFrom(cluster, old!, 400_000);
  expect([await finishWriting(), await application.failures()]).toEqual([[], []]);
});

test("certificates that expired while the operator was paused heal with no restart", async () => {
  const cluster = await ns.createCluster("lapsed", { size: 2, TLS: { auto: { duration: "1m" } } });
  await cluster.write("key", "kept");
  const pods = await cluster.pods();
  await cluster.patch({ paused: true });
  await cluster.condition("Degraded", "True", /CertificateExpired/, { timeout: 240_000 });
  await expect(served(cluster, pods[0])).rejects.toThrow("expired");
  await cluster.patch({ paused: false });
  expect(containerIdentities(await cluster.settled())).toEqual(containerIdentities(pods));
  expect(await cluster.read("key")).toBe("kept");
  await atRest(cluster);
});

test("members without PVCs keep their data when every Secret is lost", async () => {
  const cluster = await ns.createCluster("bare", { size: 2, TLS: { auto: {} } });
  await cluster.write("key", "kept");
  const pods = await cluster.pods();
  await cluster.patch({ paused: true });
  await eventually(async () => (await cluster.status()).controlPaused === true);
  await ns.kubectl(["delete", "secrets", "--selector=etcd_cluster=bare"]);
  await cluster.patch({ paused: false });
  const { message } = await cluster.condition("Degraded", "True", /AuthorityLost/);
  await sleep(5000);
  expect(containerIdentities(await cluster.pods())).toEqual(containerIdentities(pods));

  await ns.kubectl(/kubectl (.*)/.exec(message)![1]!.split(" "));
  await cluster.settled({ each: (pod) => !uidsOf(pods).includes(pod.metadata.uid) });
  expect(await cluster.read("key")).toBe("kept");
  await atRest(cluster);
});

test("retained PVCs resume under the same CA, and under a new one if the Secrets are gone", async () => {
  const spec = { size: 1, TLS: { auto: {} }, auth: {}, pod: durable, retainClaims: true };
  const cluster = await ns.createCluster("kept", spec);
  await cluster.write("key", "kept");
  const files = () => Promise.all([filesIn(cluster, "client-tls"), filesIn(cluster, "root")]);
  const before = await files();
  async function comesBack(meanwhile: () => unknown) {
    await atRest(cluster);
    await cluster.delete();
    await eventually(async () => (await cluster.pods()).length === 0);
    await meanwhile();
    await ns.createCluster("kept", spec);
    expect(await cluster.read("key")).toBe("kept");
  }
  await comesBack(() => undefined);
  expect(await files()).toEqual(before);
  await comesBack(() => ns.kubectl(["delete", "secrets", "--selector=etcd_cluster=kept"]));
  expect((await files())[0]["ca.crt"]).not.toBe(before[0]["ca.crt"]);

  // With no member to restart, a rotation completes while the cluster is hibernated.
  await cluster.patch({ hibernated: true, TLS: { auto: { caOverlap: "1s" } } });
  await eventually(async () => (await cluster.pods()).length === 0);
  const { "ca.crt": old } = await filesIn(cluster, "client-tls");
  await cluster.annotate({ [qualified("rotate-ca")]: "asleep" });
  await eventually(async () => !(await filesIn(cluster, "client-tls"))["ca.crt"]!.includes(old!));
  await cluster.patch({ hibernated: false });
  await cluster.settled();
  expect(await cluster.read("key")).toBe("kept");
});

test("older releases run on automatic certificates, and take up a new name", async () => {
  for (const [minor, size, auth] of [
    ["3.2", 1],
    ["3.3", 2, {}],
    ["3.4", 2, {}],
  ] as const) {
    const spec = { size, version: etcdVersion(minor), TLS: { auto: {} }, auth };
    const cluster = await ns.createCluster(`old-${minor.at(-1)}`, spec);
    await cluster.patch({ TLS: { auto: { extraSANs: ["late.example.com"] } } });
    const [pod] = await cluster.pods();
    await eventually(async () => expect((await served(cluster, pod)).subjectAltName).toContain("late.example.com"));
    await cluster.delete();
  }
});

test("TLS that is switched by re-creating the cluster over its PVCs is changed as on a running cluster", async () => {
  const spec = { size: 1, pod: durable, retainClaims: true };
  const cluster = await ns.createCluster("switched", spec);
  await cluster.write("key", "kept");
  await atRest(cluster);
  await cluster.delete();
  await eventually(async () => (await cluster.pods()).length === 0);
  await ns.applyCluster("switched", { ...spec, TLS: { auto: {} } });
  await cluster.condition("ChangingTLS", "True");
  await eventually(async () => !(await cluster.status()).tlsChange, { timeout: 300_000 });
  await cluster.settled();
  expect(await cluster.read("key")).toBe("kept");
});
