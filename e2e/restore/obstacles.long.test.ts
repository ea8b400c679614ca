// @module-tag long
// @module-tag lab
import fs from "node:fs";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup, endpointsOf, unmanagedEtcd } from "../backup/verbs.ts";
import { durable, followers, nameOf } from "../cluster/verbs.ts";
import { databaseOf } from "../maintenance/verbs.ts";
import { accountWith, runCommand } from "../operator/command.ts";
import {
  api,
  apiVersion,
  claimFolder,
  claimSpec,
  conditionOf,
  defer,
  eventually,
  ownNamespace,
  sharedNamespace,
} from "../support/index.ts";
import { injectSidecars } from "../support/sidecars.ts";
import { applyRestore, backUp, destroy, objectIn, rebuilt } from "./verbs.ts";

const ns = sharedNamespace("obstacles");
const variables = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));

/** Runs the command at the end of the cluster's advice, once that matches. */
async function followAdvice(cluster, text) {
  const { message } = await cluster.condition("Degraded", "True", text, { timeout: 180_000 });
  await cluster.namespace.kubectl(message.split(": kubectl ").at(-1).split(" "));
}

test("recovery works beside an injected sidecar and a LimitRange", async () => {
  const meshed = await ownNamespace("meshed");
  const least = { cpu: "50m", memory: "64Mi" };
  const limits = [{ type: "Container", min: least, defaultRequest: least }];
  await meshed.apply({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "least" }, spec: { limits } });
  await injectSidecars(meshed);
  const cluster = await meshed.createCluster("db");
  await cluster.write("fruit", "apple");
  expect((await cluster.pods())[0].spec.containers).toHaveLength(2);

  await destroy(cluster, await followers(cluster), { gracePeriodSeconds: 0 });

  await rebuilt(cluster);
  await cluster.settled();
  expect(await cluster.read("fruit")).toBe("apple");
});

test("a cluster with its WAL and its HTTP port elsewhere is restored, despite a finalizer on a member", async () => {
  const etcdEnv = variables({ ETCD_WAL_DIR: "/var/etcd/wal", ETCD_LISTEN_CLIENT_HTTP_URLS: "http://0.0.0.0:8080" });
  const cluster = await ns.createCluster("moved", { size: 2, pod: { ...durable, etcdEnv } });
  await cluster.write("fruit", "apple");
  const source = await backUp(cluster, await s3Bucket(ns), "moved");
  await cluster.write("fruit", "pear");
  const held = nameOf((await cluster.pods())[0]);
  await ns.patch("pods", held, { metadata: { finalizers: ["example.com/theirs"] } });

  await (await applyRestore(ns, "moved", "moved", source)).succeeded();

  expect(await cluster.read("fruit")).toBe("apple");
  await ns.patch("pods", held, { metadata: { finalizers: null } });
  await cluster.settled();
});

test.for([1, 3])("with every WAL of %i members damaged, recovery takes the best database file", async (size) => {
  const cluster = await ns.createCluster(`wal-${size}`, { size, pod: durable });
  await cluster.write("fruit", "apple");
  const claims = await cluster.claims();
  for (const claim of claims) await eventually(() => fs.readFileSync(databaseOf(claim)).includes("apple"));
  await cluster.patch({ hibernated: true });
  await eventually(async () => (await cluster.pods()).length === 0);
  const overwrite = (file, at) => fs.writeFileSync(file, fs.readFileSync(file).fill(0x55, at, at + 20_000));
  for (const claim of claims)
    for (const file of fs.globSync(`${claimFolder(claim)}/data/member/wal/*.wal`)) overwrite(file, 0);
  if (size > 1) overwrite(databaseOf(claims[0]), 0);
  await cluster.patch({ hibernated: false });

  await followAdvice(cluster, /best database file/);

  await rebuilt(cluster);
  await cluster.settled();
  expect(await cluster.read("fruit")).toBe("apple");
});

test("a cluster that loses its only member after a restore can go back to its retired PVC", async () => {
  const cluster = await ns.createCluster("retired", { size: 1, pod: durable });
  const source = await backUp(cluster, await s3Bucket(ns), "retired");
  await cluster.write("fruit", "pear");
  await (await applyRestore(ns, "retired", "retired", source)).succeeded();
  await destroy(cluster, await cluster.settled());

  await followAdvice(cluster, /hold the data from before the last rebuild/);

  await eventually(async () => (await rebuilt(cluster)).cause === "LostQuorum");
  expect(await cluster.read("fruit")).toBe("pear");
});

test("v2 keys are reported, and a restore drops them only once it is confirmed", async () => {
  const cluster = await ns.createCluster("patroni", {
    size: 1,
    pod: { etcdEnv: variables({ ETCD_ENABLE_V2: "true" }) },
  });
  const source = await backUp(cluster, await s3Bucket(ns), "patroni");
  expect(conditionOf(await cluster.object(), "V2Keys")).toBeUndefined();
  const [pod] = await cluster.pods();
  await fetch(`http://${pod.status.podIP}:2379/v2/keys/service/leader`, {
    method: "PUT",
    body: new URLSearchParams({ value: "a" }),
  });
  await cluster.condition("V2Keys", "True");

  const restore = await applyRestore(ns, "patroni", "patroni", source);
  const { reason } = await restore.reaches("Refused");
  await ns.kubectl(reason.split("run: kubectl ")[1].split(" "));

  await restore.succeeded();
  await eventually(async () => expect(conditionOf(await cluster.object(), "V2Keys")).toBeUndefined());
});

test("a snapshot that is larger than the default quota is restored writable", async () => {
  const [large, bucket] = await Promise.all([unmanagedEtcd(ns, "large", { megabytes: 70 }), s3Bucket(ns)]);
  await (await applyBackup(ns, "large", { ...endpointsOf(large), ...bucket.storage("large") })).succeeded();
  const pod = { persistentVolumeClaimSpec: claimSpec("500Mi") };

  const cluster = await ns.createCluster("small", { size: 1, pod, bootstrap: objectIn(bucket, "large") });

  await cluster.write("fruit", "apple");
  expect((await cluster.status()).defaultQuota).toBeGreaterThan(70e6);
});

test("a status that is too large to store is reported by an Event", async () => {
  const sized = (length) => ({
    apiVersion,
    kind: "EtcdCluster",
    metadata: { name: "huger" },
    spec: { size: 1, paused: true, image: "x".repeat(length) },
  });
  const path = await ns.path("etcdclusters");
  defer(() => ns.delete("etcdclusters", "huger"));

  // The largest object that can be stored leaves no space for a status.
  for (let length = 1.5 * 2 ** 20; !(await api.request("POST", path, sized(length)).catch(() => false));) length -= 200;

  await eventually(async () => (await ns.events("huger")).some(({ reason }) => reason === "ObjectTooLarge"));
});

test("--dry-run foretells a recovery and a restore, and starts neither", async () => {
  const idle = await ownNamespace("dry");
  const [broken, sound] = await Promise.all([idle.createCluster("broken"), idle.createCluster("sound", { size: 1 })]);
  const source = await backUp(sound, await s3Bucket(idle), "sound");
  const lost = await followers(broken);
  await idle.uninstallOperator();
  for (const pod of lost) await idle.delete("pods", nameOf(pod));
  await eventually(async () => (await broken.pods()).length === 1);
  await applyRestore(idle, "sound", "sound", source);
  const account = await accountWith(idle, "admin", [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]);

  const { output } = await runCommand(idle, "dry", account, ["etcd-operator", "--dry-run"]);

  expect(output).toMatch(/EtcdCluster \S+\/broken\n( {2}.*\n)*? {2}would .*(rebuild|stopped)/);
  expect(output).toMatch(/would replace the data of sound/);
  expect([(await broken.status()).rebuild, (await sound.status()).rebuild]).toEqual([undefined, undefined]);
});
