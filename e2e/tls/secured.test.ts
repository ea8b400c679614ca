import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable } from "../cluster/verbs.ts";
import { applyRestore, backUp } from "../restore/verbs.ts";
import { eventually, sharedNamespace } from "../support/index.ts";
import { containerIdentities } from "../takeover/coreos.ts";
import {
  anonymousWrite,
  filesIn,
  qualified,
  mayDo,
  rotatedFrom,
  served,
  startReloadingWriter,
  usersOf,
} from "./verbs.ts";

const ns = sharedNamespace("secured");

test(
  "automatic certificates renew as members run, and the CA rotates under a writing application",
  { tags: ["long"] },
  async () => {
    const auto = { duration: "1m", caOverlap: "5s", extraSANs: ["etcd.example.com", "10.1.2.3"] };
    const cluster = await ns.createCluster("auto", { TLS: { auto }, pod: durable });
    await cluster.write("first", "write");
    const finishWriting = startReloadingWriter(cluster);
    const pods = await cluster.pods();
    const files = await filesIn(cluster, "client-tls");
    expect(Object.keys(files).sort()).toEqual(["ca.crt", "tls.crt", "tls.key"]);
    const first = await served(cluster, pods[0]);
    expect(first.subjectAltName).toContain("DNS:etcd.example.com, IP Address:10.1.2.3");

    await expect(cluster.patch({ TLS: { auto: { duration: "10s" } } })).rejects.toThrow("must be from 1m");
    await expect(cluster.patch({ TLS: { auto: { extraSANs: ["etcd:2379"] } } })).rejects.toThrow("no scheme or port");

    for (const pod of pods) await eventually(async () => (await served(cluster, pod)).validToDate > first.validToDate);
    expect((await filesIn(cluster, "client-tls"))["tls.crt"]).not.toBe(files["tls.crt"]);
    expect(containerIdentities(await cluster.pods())).toEqual(containerIdentities(pods));

    await cluster.annotate({ [qualified("rotate-ca")]: "now" });
    await cluster.condition("RotatingCA", "True");
    await rotatedFrom(cluster, files["ca.crt"]!);
    expect((await finishWriting()).filter((failure) => /certificate|ssl|tls/i.test(failure))).toEqual([]);
    await ns.applySecret("outdated", files);
    using outdated = await cluster.connect(undefined, 3000, "outdated");
    await expect(outdated.client.get("key").string()).rejects.toThrow(/certificate/);
  },
);

test("declared users get just their rights, through edits and a restore, until auth is turned off", async () => {
  const oldest = { version: "3.2.21", TLS: { auto: {} }, auth: {} };
  await expect(ns.applyCluster("oldest", oldest)).rejects.toThrow("auth needs etcd 3.3");
  await ns.applySecret("shop", { password: "first-secret\r\n" });
  const shop = { name: "shop", passwordSecret: "shop", roles: ["shop"] };
  const role = (...permissions) => [{ name: "shop", permissions }];
  const roles = role({ prefix: "/shop/", access: "readwrite" }, { key: "/motd", access: "read" });
  const auth = { users: [shop, { name: "leaver", passwordSecret: "shop" }], roles };
  const spec = { size: 1, TLS: { auto: {} }, auth, networkPolicy: { enabled: true } };
  const cluster = await ns.createCluster("auth", spec);
  await expect(anonymousWrite(cluster)).rejects.toThrow("permission denied");
  await mayDo(cluster, "shop", "first-secret", { "/shop/a": "rw", "/shop": "", "/motd": "r", "/motd2": "" });
  const { password: rootPassword } = await filesIn(cluster, "root");
  await mayDo(cluster, "root", rootPassword!, { "/anything": "rw" });
  await cluster.etcd((client) => client.user("by-hand").create("theirs"));
  const snapshot = await backUp(cluster, await s3Bucket(ns), "with-auth");

  await ns.applySecret("shop", { password: "second-secret" });
  await cluster.patch({ auth: { users: [shop], roles: role({ prefix: "/shop/", access: "write" }) } });
  async function isAsEdited() {
    await mayDo(cluster, "shop", "second-secret", { "/shop/a": "w", "/motd": "" });
    await eventually(async () => expect(await usersOf(cluster)).toEqual(["by-hand", "root", "shop"]));
  }
  await isAsEdited();

  // The snapshot has the old password, the old rights and the user that has left.
  await (await applyRestore(ns, "back", "auth", snapshot)).succeeded();
  await isAsEdited();
  const told = JSON.stringify([await cluster.status(), await ns.events(), await ns.operatorLog()]);
  expect(told).not.toMatch(new RegExp(`first-secret|second-secret|${rootPassword}|PRIVATE KEY`));

  const members = { podSelector: { matchLabels: { app: "etcd", etcd_cluster: "auth" } } };
  const [peers, others] = (await ns.get("networkpolicies", "auth")).spec.ingress;
  const open = (port) => others.ports.some((range) => port >= range.port && port <= (range.endPort ?? range.port));
  expect(peers).toEqual({ from: [members], ports: [{ port: 2380, protocol: "TCP" }] });
  expect([2379, 2380, 2381, 2382].filter(open)).toEqual([2379, 2381, 2382]);

  await cluster.patch({ networkPolicy: { openOtherPorts: false } });
  await eventually(async () => expect((await ns.get("networkpolicies", "auth")).spec.ingress).toEqual([peers]));

  await cluster.patch({ auth: { enabled: false }, networkPolicy: { enabled: false } });
  await eventually(() => anonymousWrite(cluster));
  await eventually(async () => (await ns.get("networkpolicies", "auth")) === undefined);
  await cluster.delete();
  await eventually(async () => (await ns.list("secrets", "etcd_cluster=auth")).length === 0);
});
