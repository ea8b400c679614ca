import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { backupVolume } from "../backup/volumes.ts";
import { tlsChanged } from "../changes/verbs.ts";
import { statefulSet } from "../import/sources.ts";
import { awaitingCutover, finishImport } from "../import/verbs.ts";
import { loadImage } from "../lab/nodes.ts";
import { contentsOf, follow, encryptedWith } from "../restore/continuous.ts";
import { applyRestore, revisionOf } from "../restore/verbs.ts";
import { connectTo } from "../support/etcd.ts";
import {
  claimSpec,
  defer,
  dial,
  eventually,
  helm,
  kubectl,
  outsideLab,
  ownNamespace,
  run,
  staticTls,
} from "../support/index.ts";
import { theLab } from "../support/target.ts";
import { releasedCommits } from "./releases.ts";

/** Builds the release from this repository's history, and gives its folder and its image. */
async function buildRelease(commit) {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/release-`);
  defer(() => folder.remove());
  await run(["git", "archive", `--output=${folder.path}/source.tar`, commit], { cwd: inProject() });
  await run(["tar", "--extract", "--file=source.tar"], { cwd: folder.path });
  await run(outsideLab(["npm", "ci"], folder.path));
  const tag = (await run(["npm", "run", "--silent", "image"], { cwd: folder.path })).trim().split(" ").at(-1);
  await loadImage(theLab(), `${folder.path}/dist/etcd-operator.tar`);
  return { folder: folder.path, tag };
}

const runsOf = (pods) => pods.map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].containerID]);

/** A namespace with the operator and the CRDs of an earlier release. */
async function namespaceOn(release) {
  const { folder, tag } = await buildRelease(releasedCommits[release]);
  const applyCrds = (root) => kubectl(["apply", "--server-side", "--force-conflicts", `--filename=${root}/crds`]);
  defer(() => applyCrds(inProject()));
  await applyCrds(folder);
  const ns = await ownNamespace("upgrade", { operator: false });
  const [repository, version] = tag.split(":");
  const values = [`--set=image.repository=${repository},image.tag=${version}`, "--set=resources.requests.cpu=2m"];
  await helm(["install", "etcd-operator", `${folder}/deploy/helm/etcd-operator`, `--namespace=${ns.name}`, ...values]);
  return ns;
}

/** Upgrades the operator under a writer, checks that no member restarts, and restores what the old one backed up. */
async function upgradeUnder(ns, cluster, backupFields, checkUpgraded) {
  const backup = await follow(cluster, await s3Bucket(ns), { ...(await encryptedWith(ns, "key")), ...backupFields });
  const old = await backup.write("fruit", "apple");
  const before = runsOf(await cluster.pods());
  const writer = await cluster.startWriter();

  await ns.installOperator({ crds: { install: true } });

  await checkUpgraded();
  await writer.verify();
  await cluster.write("fruit", "pear");
  expect((await backup.reached(await revisionOf(cluster))).continuous).toMatchObject({ gaps: [], windows: [{}] });
  expect(runsOf(await cluster.settled())).toEqual(before);
  await (await applyRestore(ns, "undo", "db", { ...backup.source, target: { revision: old.revision } })).succeeded();
  expect(await contentsOf(cluster)).toEqual(old.contents);
}

/** Waits until the running operator has seen the cluster, and has found nothing left to do. */
async function reconciled(cluster) {
  const { metadata } = await cluster.patch({ paused: false });
  await eventually(async () => (await cluster.status()).observedGeneration === metadata.generation);
  await cluster.condition("Progressing", "False", /^Settled/);
}

const long = { tags: ["long"], timeout: 900_000 };
const durable = { persistentVolumeClaimSpec: claimSpec() };

test("an upgrade from 1.0.0 restarts no member, and its backups restore", long, async () => {
  const ns = await namespaceOn("1.0.0");
  // That release stored misspelt fields, which the CRD must not drop now.
  const pod = { ...durable, resources: { limit: { memory: "1Gi" } } };
  const cluster = await ns.createCluster("db", { TLS: { auto: {} }, pod });

  await upgradeUnder(ns, cluster, {}, async () => {
    await cluster.condition("VolumeTooSmall", "True");
    await cluster.condition("FieldsIgnored", "True", /spec.pod.resources.limit/);
  });
});

test("an upgrade from 1.1.0 restarts no member, keeps tokens valid, and its backups restore", long, async () => {
  const ns = await namespaceOn("1.1.0");
  await ns.applySecret("root", { password: "s3cret" });
  const [cluster, plain, volume] = await Promise.all([
    ns.createCluster("db", { TLS: { auto: {} }, auth: { rootPasswordSecret: "root" }, pod: durable }),
    ns.createCluster("plain", { size: 1 }),
    backupVolume(ns, "backups"),
  ]);
  await cluster.condition("Progressing", "False", /^Settled/);
  using loggedIn = await Object.assign(ns.cluster("db"), { rootPassword: "s3cret" }).connect();
  const files = await applyBackup(ns, "files", {
    etcdCluster: { name: "plain" },
    continuous: {},
    ...volume.storage("plain"),
  });
  await files.succeeded();
  const before = runsOf(await plain.pods());

  await upgradeUnder(ns, cluster, { includeCluster: true }, async () => {
    await plain.write("after", "upgrade");
    expect((await files.reached(await revisionOf(plain))).continuous).toMatchObject({ gaps: [], windows: [{}] });
    for (const each of [cluster, plain]) await reconciled(each);
    expect(await loggedIn.client.get("fruit").string()).toBe("apple");
    expect(runsOf(await plain.settled())).toEqual(before);
  });
});

/** Reads a key on a member's peer port, with no TLS and no login. */
async function readOnPeerPort(pod) {
  using connection = await connectTo(await dial(pod, 2380), undefined, 5000);
  return await connection.client.get("fruit").string();
}

test("an upgrade from 1.1.0 closes open peer ports while clients write", long, async () => {
  const ns = await namespaceOn("1.1.0");
  const { member, operatorSecret } = (await staticTls(ns, "certs")).static;
  const TLS = { static: { member: { serverSecret: member.serverSecret }, operatorSecret } };
  await ns.applySecret("root", { password: "s3cret" });
  const certs = await ns.applyCluster("certs", { TLS, pod: durable });
  const login = await ns.applyCluster("login", { size: 1, auth: { rootPasswordSecret: "root" } });
  login.rootPassword = "s3cret";
  const clusters = await Promise.all(
    [certs, login].map(async (cluster) => {
      await cluster.settled();
      await cluster.write("fruit", "apple");
      const { spec, status } = await cluster.object();
      return { cluster, spec, clusterID: status.clusterID, writer: await cluster.startWriter() };
    }),
  );
  expect(await readOnPeerPort((await certs.pods())[0])).toBe("apple");

  await ns.installOperator({ crds: { install: true } });

  for (const { cluster, spec, clusterID, writer } of clusters) {
    const hasPeerTls = async () => (await cluster.members()).every(({ peerURLs }) => peerURLs[0].startsWith("https:"));
    await eventually(hasPeerTls, { timeout: 600_000, interval: 2000 });
    expect(await tlsChanged(cluster)).toMatchObject({ clusterID });
    await writer.verify();
    expect(await cluster.read("fruit")).toBe("apple");
    expect((await cluster.object()).spec).toEqual(spec);
    for (const pod of await cluster.pods()) await expect(readOnPeerPort(pod)).rejects.toThrow(/UNAVAILABLE/);
  }
});

test("an import that 1.1.0 began is finished, and no longer needs spec.import", long, async () => {
  const ns = await namespaceOn("1.1.0");
  const source = await statefulSet(ns, "old", { size: 2, password: "s3cret" });
  const from = { endpoints: source.endpoints, credentialsSecret: "old", passwordKey: "etcd-root-password" };
  const cluster = Object.assign(await ns.applyCluster("db", { import: from, pod: durable }), {
    rootPassword: "s3cret",
  });
  await awaitingCutover(cluster);
  const before = runsOf(await cluster.pods());

  await ns.installOperator({ crds: { install: true } });

  await eventually(async () => Boolean((await cluster.status()).import?.joined));
  expect(runsOf(await cluster.pods())).toEqual(before);
  await finishImport(source, cluster);
  await cluster.patch({ import: null });
  await ns.delete("secrets", "old");
  const spec = { etcdCluster: { name: "db" }, ...(await s3Bucket(ns)).storage("db") };
  await (await applyBackup(ns, "after", spec)).succeeded();
});
