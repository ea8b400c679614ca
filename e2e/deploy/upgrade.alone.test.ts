import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { s3Bucket } from "../backup/buckets.ts";
import { loadImage } from "../lab/nodes.ts";
import { contentsOf, follow, encryptedWith } from "../restore/continuous.ts";
import { applyRestore, revisionOf } from "../restore/verbs.ts";
import { claimSpec, defer, helm, kubectl, outsideLab, ownNamespace, run } from "../support/index.ts";
import { theLab } from "../support/target.ts";

const releasedCommit = "32859e5";

/** Builds the release from this repository's history, and gives its folder and its image. */
async function buildRelease() {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/release-`);
  defer(() => folder.remove());
  await run(["git", "archive", `--output=${folder.path}/source.tar`, releasedCommit], { cwd: inProject() });
  await run(["tar", "--extract", "--file=source.tar"], { cwd: folder.path });
  await run(outsideLab(["npm", "ci"], folder.path));
  const tag = (await run(["npm", "run", "--silent", "image"], { cwd: folder.path })).trim().split(" ").at(-1);
  await loadImage(theLab(), `${folder.path}/dist/etcd-operator.tar`);
  return { folder: folder.path, tag };
}

const runsOf = (pods) => pods.map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].containerID]);

test("an upgrade from the last release restarts no member, and its backups restore", { tags: ["long"] }, async () => {
  const { folder, tag } = await buildRelease();
  const applyCrds = (root) => kubectl(["apply", "--server-side", "--force-conflicts", `--filename=${root}/crds`]);
  defer(() => applyCrds(inProject()));
  await applyCrds(folder);
  const ns = await ownNamespace("upgrade", { operator: false });
  const [repository, version] = tag.split(":");
  const values = [`--set=image.repository=${repository},image.tag=${version}`, "--set=resources.requests.cpu=2m"];
  await helm(["install", "etcd-operator", `${folder}/deploy/helm/etcd-operator`, `--namespace=${ns.name}`, ...values]);
  // That release stored misspelt fields, which the CRD must not drop now.
  const pod = { persistentVolumeClaimSpec: claimSpec(), resources: { limit: { memory: "1Gi" } } };
  const cluster = await ns.createCluster("db", { TLS: { auto: {} }, pod });
  const backup = await follow(cluster, await s3Bucket(ns), await encryptedWith(ns, "key"));
  const old = await backup.write("fruit", "apple");
  const before = runsOf(await cluster.pods());
  const writer = await cluster.startWriter();

  await ns.installOperator({ crds: { install: true } });

  await cluster.condition("VolumeTooSmall", "True");
  await cluster.condition("FieldsIgnored", "True", /spec.pod.resources.limit/);
  await writer.verify();
  await cluster.write("fruit", "pear");
  expect((await backup.reached(await revisionOf(cluster))).continuous).toMatchObject({ gaps: [], windows: [{}] });
  expect(runsOf(await cluster.settled())).toEqual(before);
  await (await applyRestore(ns, "undo", "db", { ...backup.source, target: { revision: old.revision } })).succeeded();
  expect(await contentsOf(cluster)).toEqual(old.contents);
});
