// @module-tag long
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { durable, memberIDs, uidsOf } from "../cluster/verbs.ts";
import { revisionOf } from "../restore/verbs.ts";
import { etcdVersion, etcdVersions, eventually, sharedNamespace, staticTls } from "../support/index.ts";
import { changeTls, patiently, refuses, stage, tlsChanged, writerAs } from "./verbs.ts";

const ns = sharedNamespace("tls-changes");
const slow = { timeout: 1_200_000 };

test("three members on PVCs go from static to auto and back, and keep their member IDs", slow, async () => {
  const provided = await staticTls(ns, "kinds");
  const cluster = await ns.createCluster("kinds", { TLS: provided, pod: durable });
  const before = await memberIDs(cluster);
  await changeTls(cluster, { static: null, auto: {} }, { before: "kinds-operator", after: "kinds-client-tls" });
  await refuses(cluster, "kinds-operator");
  await changeTls(cluster, { auto: null, ...provided }, { before: "kinds-client-tls", after: "kinds-operator" });
  await refuses(cluster, "kinds-client-tls");
  expect(await memberIDs(cluster)).toEqual(before);
});

test("three members without PVCs turn TLS off, and their continuous backup follows", slow, async () => {
  const cluster = await ns.createCluster("opened", { TLS: { auto: {} } });
  const bucket = await s3Bucket(ns);
  const backup = await applyBackup(ns, "opened", {
    etcdCluster: { name: "opened" },
    ...bucket.storage("opened"),
    continuous: {},
  });
  await changeTls(cluster, { enabled: false, auto: null }, { before: "opened-client-tls" });
  await refuses(cluster, "opened-client-tls");
  expect((await backup.reached(await revisionOf(cluster))).continuous.windows).toHaveLength(1);
});

test("missing Secrets change nothing, and a change is reverted half-way although the operator dies", slow, async () => {
  const cluster = await ns.createCluster("undone", { pod: durable });
  const [{ clusterID }, before, writer] = [
    await cluster.status(),
    uidsOf(await cluster.pods()),
    await writerAs(cluster),
  ];
  await cluster.patch({
    TLS: {
      static: {
        member: { peerSecret: "undone-peer", serverSecret: "undone-server" },
        operatorSecret: "undone-operator",
      },
    },
  });
  await cluster.condition("Degraded", "True", /^SecretMissing.*keep their present TLS/);
  expect(uidsOf(await cluster.pods())).toEqual(before);

  await staticTls(ns, "undone");
  await stage(cluster, "SwitchingTLS");
  await eventually(
    async () =>
      (await cluster.members()).some(({ peerURLs, isLearner }) => !isLearner && peerURLs[0]!.startsWith("https:")),
    patiently,
  );
  await cluster.patch({ TLS: { enabled: false, auto: null, static: null } });
  for (const { metadata } of await ns.operatorPods()) await ns.delete("pods", metadata.name, { gracePeriodSeconds: 1 });

  expect(await tlsChanged(cluster)).toMatchObject({ clusterID });
  await writer.verify();
});

const releases = [etcdVersion("3.3"), etcdVersion("3.4"), ...etcdVersions("3.7").slice(-1)];

test.for(releases)("on %s, a cluster with a root password gets TLS, and loses it again", slow, async (version) => {
  const name = `login${version.split(".")[1]}`;
  await ns.applySecret(name, { password: "s3cret" });
  const cluster = await ns.applyCluster(name, {
    size: 1,
    version,
    auth: { rootPasswordSecret: name },
    pod: { ...durable, ClusterDomain: ".cluster.local" },
  });
  cluster.rootPassword = "s3cret";
  await cluster.settled();
  await cluster.write("kept", "yes");
  for (const TLS of [{ auto: {} }, { enabled: false, auto: null }]) {
    await cluster.patch({ TLS });
    await cluster.condition("ChangingTLS", "True");
    await tlsChanged(cluster);
    expect(await cluster.read("kept")).toBe("yes");
  }
});
