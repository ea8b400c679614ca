// Installs the lab's tools into its cache. It runs under a lock, and resumes where an interrupted run stopped.
import fs from "node:fs";
import path from "node:path";
import { unpackFromSuite } from "./debian.ts";
import { buildImageStore } from "./images.ts";
import { cache, otherTools } from "./layout.ts";
import { run } from "./programs.ts";
import { completeMarker, missingPackages, prometheusFolder } from "./tools.ts";

const kubernetes = ["server", "node", "client"].map((part) => `kubernetes-${part}=1.34.3`);

async function step(name: string, work: () => Promise<unknown>): Promise<void> {
  const marker = path.join(cache, "steps", name);
  if (fs.existsSync(marker)) return;
  console.error(`lab: installing ${name}`);
  await work();
  fs.mkdirSync(path.dirname(marker), { recursive: true });
  fs.writeFileSync(marker, "");
}

async function fromCondaForge(folder: string, packages: string[]): Promise<void> {
  fs.rmSync(folder, { recursive: true, force: true });
  await run(["micromamba", "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", ...packages]);
}

/** Unpacks the current etcd of another Debian release. */
async function etcdFromDebian(suite: string): Promise<void> {
  const work = path.join(cache, "apt");
  await unpackFromSuite(suite, ["etcd-server", "etcd-client"], work);
  const version = /etcd Version: (\S+)/.exec(await run([`${work}/files/usr/bin/etcd`, "--version"]))?.[1];
  if (!version) throw new Error(`the etcd of Debian ${suite} does not print its version`);
  fs.cpSync(`${work}/files/usr/bin`, `${cache}/etcd/${version}/bin`, { recursive: true });
  fs.rmSync(work, { recursive: true });
}

/** The package is only unpacked, because installing it would start a Prometheus server. */
async function prometheusFromDebian(): Promise<void> {
  const work = path.join(cache, "apt");
  fs.rmSync(work, { recursive: true, force: true });
  fs.mkdirSync(work, { recursive: true });
  // From Debian 13, promtool is a package of its own.
  const needs = await run(["apt-cache", "depends", "prometheus"]);
  const packages = ["prometheus", ...(/\bpromtool$/m.test(needs) ? ["promtool"] : [])];
  await run(["apt-get", "-o", "APT::Sandbox::User=root", "download", ...packages], { cwd: work });
  for (const deb of fs.globSync(`${work}/*.deb`)) await run(["dpkg-deb", "--extract", deb, `${work}/files`]);
  fs.rmSync(prometheusFolder, { recursive: true, force: true });
  fs.renameSync(`${work}/files/usr/bin`, prometheusFolder);
  fs.rmSync(work, { recursive: true });
}

const missing = await missingPackages();
if (missing.length > 0 || ![completeMarker, prometheusFolder].every(fs.existsSync)) await run(["apt-get", "update"]);
if (missing.length > 0) {
  console.error(`lab: installing ${missing.join(", ")}`);
  const env = { DEBIAN_FRONTEND: "noninteractive" };
  await run(["apt-get", "install", "--yes", "--no-install-recommends", ...missing], { env });
}
if (!fs.existsSync(prometheusFolder)) await prometheusFromDebian();
for (const { folder, packages } of otherTools.filter(({ folder }) => !fs.existsSync(`${folder}/complete`))) {
  console.error(`lab: installing ${packages.join(", ")}`);
  await fromCondaForge(folder, packages);
  fs.writeFileSync(`${folder}/complete`, "");
}
if (!fs.existsSync(completeMarker)) {
  await step("kubernetes", () =>
    fromCondaForge(`${cache}/kubernetes`, [...kubernetes, "kubernetes-helm", "coredns", "minio-server"]),
  );
  for (const version of ["3.2.21", "3.3.15", "3.4.16"]) {
    await step(`etcd-${version}`, () => fromCondaForge(`${cache}/etcd/${version}`, [`etcd=${version}`]));
  }
  for (const suite of ["trixie", "forky"]) await step(`etcd-${suite}`, () => etcdFromDebian(suite));
  console.error("lab: assembling images");
  await buildImageStore();
  fs.writeFileSync(completeMarker, "");
}
