// @module-tag long
// Clusters whose clients log in with a password and present no certificate.
import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup, endpointsOf } from "../backup/verbs.ts";
import { durable, followers, noneOf } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { applyRestore, backUp, destroy, objectIn, rebuilt } from "../restore/verbs.ts";
import { etcdVersion, etcdVersions, eventually, run, sharedNamespace } from "../support/index.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import { filesIn } from "../tls/verbs.ts";
import { turnAuthenticationOn } from "./sources.ts";

const ns = sharedNamespace("passwords");
const plugin = pluginIn(ns);

async function createWithPassword(name: string, spec: object = {}, tokens?: string) {
  await ns.applySecret(`${name}-login`, { "etcd-root-password": "s3cret\r\n" });
  const auth = { rootPasswordSecret: `${name}-login`, rootPasswordKey: "etcd-root-password", tokens };
  const cluster = Object.assign(await ns.applyCluster(name, { auth, ...spec }), { rootPassword: "s3cret" });
  await cluster.settled();
  return cluster;
}

test("without TLS, a JWT token outlasts a rolling change, and lost quorum is recovered", async () => {
  const cluster = await createWithPassword("plain", { pod: durable }, "JWT");
  await cluster.condition("AuthenticationUnencrypted", "True");
  using loggedIn = await cluster.connect();
  await loggedIn.client.put("kept").value("yes");

  const before = await cluster.pods();
  await cluster.patch({ pod: { etcdEnv: [{ name: "ETCD_MAX_TXN_OPS", value: "200" }] } });
  await cluster.settled({ each: noneOf(before), timeout: 300_000 });
  expect(await eventually(() => loggedIn.client.get("kept").string())).toBe("yes");
  expect((await plugin.succeeds("ctl plain -- get kept --print-value-only")).stdout).toBe("yes\n");

  await destroy(cluster, await followers(cluster));
  await rebuilt(cluster);
  await cluster.settled();
  expect(await cluster.read("kept")).toBe("yes");
});

test("a snapshot with authentication on is backed up by endpoint, rehearsed, and restored after a new password", async () => {
  const [cluster, bucket] = [await createWithPassword("saved", { size: 1 }), await s3Bucket(ns)];
  await cluster.write("greeting", "hello");
  const backup = await applyBackup(ns, "outside", { ...endpointsOf(cluster), ...bucket.storage("outside") });
  await backup.failed("EtcdAccessDenied");
  await backup.patch({ credentialsSecret: "saved-login", passwordKey: "etcd-root-password" });
  await backup.succeeded();
  const rehearsed = await applyBackup(ns, "rehearsed", {
    etcdCluster: { name: "saved" },
    ...bucket.storage("rehearsed"),
    verify: { schedule: "@daily" },
  });
  await rehearsed.until(({ verification }) => verification?.last?.succeeded);

  await ns.applySecret("saved-login", { "etcd-root-password": "newer" });
  cluster.rootPassword = "newer";
  await cluster.write("greeting", "changed");
  await (await applyRestore(ns, "back", "saved", objectIn(bucket, "outside"))).succeeded();
  expect(await cluster.read("greeting")).toBe("hello");

  await ns.applySecret("clone-login", { password: "s3cret" });
  const clone = await ns.applyCluster("clone", {
    size: 1,
    auth: { rootPasswordSecret: "clone-login" },
    bootstrap: objectIn(bucket, "outside"),
  });
  clone.rootPassword = "s3cret";
  await clone.settled();
  expect(await clone.read("greeting")).toBe("hello");
});

test(
  "with TLS that asks for no certificate, a client needs only the CA and a password",
  { tags: ["lab"] },
  async () => {
    const cluster = await createWithPassword("open", { size: 1, TLS: { auto: {}, clientCertAuth: false } });
    using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/ca-`);
    fs.writeFileSync(`${folder.path}/ca.crt`, (await filesIn(cluster, "client-tls"))["ca.crt"]!);
    const etcdctl = [
      etcdProgram(etcdVersion(), "etcdctl"),
      `--endpoints=https://open-client.${ns.name}.svc.cluster.local:2379`,
      `--cacert=${folder.path}/ca.crt`,
    ] as const;
    expect(await eventually(() => run([...etcdctl, "--user=root:s3cret", "put", "a", "b"]))).toContain("OK");
    await expect(run([...etcdctl, "put", "a", "b"])).rejects.toThrow("user name is empty");
    await backUp(cluster, await s3Bucket(ns), "open");
  },
);

test.for([etcdVersions("3.5")[0], etcdVersion()])(
  "on %s, authentication that was turned on by hand is reported, and the password lets the operator heal again",
  async (version) => {
    const name = `by-hand-${version!.split(".")[2]}`;
    const cluster = await ns.createCluster(name, { version });
    const [follower] = await followers(cluster);
    await cluster.etcd((client) => turnAuthenticationOn(client, "theirs"));
    cluster.rootPassword = "theirs";
    await cluster.condition("Degraded", "True", /^AccessDenied.*rootPasswordSecret/);
    await ns.delete("pods", follower.metadata.name);

    await ns.applySecret(name, { password: "theirs" });
    await cluster.patch({ auth: { rootPasswordSecret: name } });

    await cluster.settled({ each: noneOf([follower]) });
    await cluster.condition("Degraded", "False");
  },
);
