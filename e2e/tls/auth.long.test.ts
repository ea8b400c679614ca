// @module-tag long
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { atRest, durable, followers, noneOf, stepsTaken, uidsOf } from "../cluster/verbs.ts";
import { defragmented, fill, quota, takesWrites } from "../maintenance/verbs.ts";
import { applyRestore, backUp, destroy, rebuilt } from "../restore/verbs.ts";
import { eventually, newCA, sharedNamespace } from "../support/index.ts";
import { containerIdentities } from "../takeover/coreos.ts";
import { anonymousWrite, filesIn, mayDo, usersOf } from "./verbs.ts";

const ns = sharedNamespace("auth");

async function declare(user: string) {
  await ns.applySecret(user, { password: `of ${user}` });
  const roles = [{ name: user, permissions: [{ prefix: `/${user}/`, access: "readwrite" }] }];
  return { users: [{ name: user, passwordSecret: user, roles: [user] }], roles };
}

test("auth that is turned on later lasts through a restore from before, growth and lost quorum", async () => {
  const cluster = await ns.createCluster("later", { size: 1, TLS: { auto: {} } });
  await anonymousWrite(cluster);
  const snapshot = await backUp(cluster, await s3Bucket(ns), "open");
  const auth = await declare("shop");
  await ns.delete("secrets", "shop");
  await cluster.patch({ auth });
  await cluster.condition("Degraded", "True", /SecretMissing: user shop: .*authentication is off until then/);
  await anonymousWrite(cluster);
  await declare("shop");
  await mayDo(cluster, "shop", "of shop", { "/shop/a": "rw", other: "" });

  await (await applyRestore(ns, "open", "later", snapshot)).succeeded();
  await expect(anonymousWrite(cluster)).rejects.toThrow("permission denied");
  const steps = await stepsTaken(ns, cluster);
  const last = (text: RegExp) => steps.findLastIndex((step) => text.test(step));
  expect(steps.slice(last(/only member/), last(/send clients/)).join()).toContain("turn authentication on");

  await cluster.patch({ size: 3 });
  await cluster.settled();
  await destroy(cluster, await followers(cluster));
  await rebuilt(cluster);
  await cluster.settled();
  expect(await cluster.read("anonymous")).toBe("write");

  // A new password needs no edit of the cluster, and then nothing is written.
  await cluster.condition("Progressing", "False", /Settled/);
  await ns.applySecret("shop", { password: "rotated" });
  await mayDo(cluster, "shop", "rotated", { "/shop/a": "rw", other: "" });
  await cluster.condition("Progressing", "False", /Settled/);
  const state = async () => [
    (await cluster.etcd((client) => client.auth.authStatus())).authRevision,
    (await ns.list("secrets", "etcd_cluster=later")).map(({ metadata }) => metadata.resourceVersion),
    await stepsTaken(ns, cluster),
  ];
  const before = await state();
  expect(Number(before[0])).toBeGreaterThan(1);
  await sleep(45_000);
  expect(await state()).toEqual(before);
});

test("another cluster's snapshot gets this cluster's root password and users, and keeps its own", async () => {
  const source = await ns.createCluster("source", { size: 1, TLS: { auto: {} }, auth: await declare("theirs") });
  const bootstrap = await backUp(source, await s3Bucket(ns), "theirs");
  const copy = await ns.createCluster("copy", { size: 1, TLS: { auto: {} }, auth: await declare("ours"), bootstrap });
  await mayDo(copy, "root", (await filesIn(copy, "root")).password!, { any: "rw" });
  await mayDo(copy, "ours", "of ours", { "/ours/a": "rw", "/theirs/a": "" });
  expect(await usersOf(copy)).toEqual(["ours", "root", "theirs"]);

  const unaware = await ns.createCluster("unaware", { size: 1, TLS: { auto: {} }, bootstrap });
  await unaware.condition("AuthenticationOn", "True", /enabled: false/);
  await unaware.patch({ auth: { enabled: false } });
  await eventually(() => anonymousWrite(unaware));
});

test("under static TLS an operator that is denied access replaces no member, and root's password lets it in", async () => {
  const issuer = await newCA();
  async function certify(secret: string, commonName: string) {
    const { cert, key } = await issuer.issue(commonName, [`*.static.${ns.name}.svc`, `static-client.${ns.name}.svc`]);
    await ns.applySecret(secret, { "tls.crt": cert, "tls.key": key, "ca.crt": issuer.cert });
  }
  await Promise.all([certify("server", "server"), certify("operator", "operator")]);
  await ns.applySecret("root", { password: "right" });
  const TLS = { static: { member: { serverSecret: "server" }, operatorSecret: "operator" } };
  const auth = { ...(await declare("app")), rootPasswordSecret: "root" };
  const cluster = await ns.createCluster("static", { TLS, pod: durable });
  const before = await cluster.pods();
  await cluster.patch({ auth });
  await cluster.settled({ each: noneOf(before), timeout: 300_000 });
  await cluster.patch({ recovery: { replaceAfter: "15s" } });
  await mayDo(cluster, "app", "of app", { "/app/a": "rw", other: "" });
  await atRest(cluster, { notices: ["UsersNotConfined"] });
  const pods = await cluster.pods();
  expect(pods.flatMap(({ spec }) => spec.volumes.flatMap(({ secret }) => secret?.secretName ?? []))).toEqual(
    Array(3).fill(["static-peers-tls", "server"]).flat(),
  );

  await cluster.patch({ paused: true });
  await eventually(async () => (await cluster.status()).controlPaused === true);
  await Promise.all([certify("operator", "renamed"), ns.applySecret("root", { password: "wrong" })]);
  await cluster.patch({ paused: false });
  await cluster.condition("Degraded", "True", /AccessDenied: .*give the user renamed the role root/);
  await sleep(30_000);
  const { conditions, roster, readyMembers } = await cluster.status();
  expect([conditions[0].status, readyMembers]).toEqual([expect.not.stringMatching("False"), 3]);
  expect(roster.filter(({ downSince }) => downSince)).toEqual([]);
  expect(containerIdentities(await cluster.pods())).toEqual(containerIdentities(pods));

  await ns.applySecret("root", { password: "right" });
  await atRest(cluster, { notices: ["UsersNotConfined"] });
  expect(await usersOf(cluster)).toEqual(["app", "renamed", "root"]);
  await backUp(cluster, await s3Bucket(ns), "static");
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(pods));
});

test("under auth a full database recovers, and a member that etcdctl probes is Ready", async () => {
  const moved = { name: "ETCD_LISTEN_METRICS_URLS", value: "http://0.0.0.0:9379" };
  const secured = { size: 1, TLS: { auto: {} }, auth: {} };
  const [probed] = await (await ns.createCluster("probed", { ...secured, pod: { etcdEnv: [moved] } })).pods();
  expect(probed.spec.containers[0].readinessProbe).toHaveProperty("exec");
  const cluster = await ns.createCluster("full", { ...secured, pod: { etcdEnv: [quota(8)] } });
  await fill(cluster, "history");
  await takesWrites(cluster);
  expect(await defragmented(cluster)).toHaveLength(1);
  await ns.cluster("probed").settled();
});
