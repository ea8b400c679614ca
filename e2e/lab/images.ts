// The lab reaches no registry, so it assembles stand-ins for upstream images from real programs. They are unpacked
// once, into a containerd store that every node starts from.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { addProgram, packLayer, writeArchive, type ImageConfig } from "../../scripts/image/archive.ts";
import { addedReleases, packagedReleases } from "./etcd-releases.ts";
import { eventually } from "./eventually.ts";
import { cache } from "./layout.ts";
import { run } from "./programs.ts";

export const sandboxImage = "lab.invalid/pause:1";
const store = `${cache}/image-store`;

interface Recipe {
  tag: string;
  config?: ImageConfig;
  fill(root: string): void | Promise<void>;
}

async function addBusybox(root: string): Promise<void> {
  addProgram(root, "/bin/busybox", "/bin/busybox");
  const applets = (await run(["/bin/busybox", "--list"])).trim().split("\n");
  for (const applet of applets.filter((name) => name !== "busybox")) fs.symlinkSync("busybox", `${root}/bin/${applet}`);
}

/**
 * In busybox 1.28, nslookup uses the C library and so follows search domains. Newer releases do not, so it is emulated.
 */
async function addOldBusybox(root: string): Promise<void> {
  await addBusybox(root);
  // Busybox's own shell would run its built-in nslookup whatever PATH holds.
  for (const applet of ["sh", "nslookup"]) fs.rmSync(`${root}/bin/${applet}`);
  addProgram(root, "/bin/dash", "/bin/sh");
  addProgram(root, "/usr/bin/getent", "/usr/bin/getent");
  fs.writeFileSync(`${root}/bin/nslookup`, '#!/bin/sh\nexec getent ahosts "$1"\n', { mode: 0o755 });
}

async function addEtcd(root: string, version: string, folder: string): Promise<void> {
  for (const program of fs.globSync(`${folder}/etcd{,ctl,utl}`)) {
    addProgram(root, program, `/usr/local/bin/${path.basename(program)}`);
  }
  const upstreamHasShell = /^3\.[234]\./.test(version);
  if (upstreamHasShell) await addBusybox(root);
}

const etcdRecipes = (releases: Map<string, string>): Recipe[] =>
  [...releases].map(([version, folder]) => ({
    tag: `quay.io/coreos/etcd:v${version}`,
    config: { Cmd: ["/usr/local/bin/etcd"] },
    fill: (root) => addEtcd(root, version, folder),
  }));

function recipes(): Recipe[] {
  return [
    {
      tag: sandboxImage,
      config: { Entrypoint: ["/pause", "-P"] },
      fill: (root) => addProgram(root, "/usr/bin/catatonit", "/pause"),
    },
    { tag: "docker.io/library/busybox:1.35", fill: addBusybox },
    { tag: "docker.io/library/busybox:1.28.0-glibc", fill: addOldBusybox },
    ...etcdRecipes(packagedReleases()),
  ];
}

async function assemble(recipe: Recipe, root: string, archive: string): Promise<void> {
  fs.mkdirSync(`${root}/tmp`, { recursive: true });
  fs.chmodSync(`${root}/tmp`, 0o1777);
  await recipe.fill(root);
  writeArchive(archive, { ...recipe, layers: [packLayer(root)] });
}

/** Assembles the images of the releases in LAB_ETCD_RELEASES, which are not in the store that nodes start from. */
export async function addedImages(work: string): Promise<string[]> {
  const archives: string[] = [];
  for (const [index, recipe] of etcdRecipes(addedReleases()).entries()) {
    archives.push(`${work}/${index}.tar`);
    await assemble(recipe, `${work}/${index}`, `${work}/${index}.tar`);
  }
  return archives;
}

export async function buildImageStore(): Promise<void> {
  const work = `${cache}/image-work`;
  for (const folder of [store, work]) fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(work);
  const socket = `${work}/socket`;
  const config = `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]`;
  fs.writeFileSync(`${work}/config.toml`, config);
  const options = [`--config=${work}/config.toml`, `--root=${store}`, `--state=${work}/state`, `--address=${socket}`];
  const containerd = spawn("setpriv", ["--pdeathsig=KILL", "unshare", "--net", "containerd", ...options], {
    stdio: "ignore",
  });
  const ended = once(containerd, "exit");
  try {
    await eventually(() => run(["ctr", `--address=${socket}`, "version"]));
    for (const [index, recipe] of recipes().entries()) {
      await assemble(recipe, `${work}/${index}`, `${work}/image.tar`);
      await run(["ctr", `--address=${socket}`, "--namespace=k8s.io", "images", "import", `${work}/image.tar`]);
    }
  } finally {
    containerd.kill();
    await ended;
    fs.rmSync(work, { recursive: true });
  }
}

/**
 * Gives a node its own containerd store. Layers never change, so they are hard links. The databases change, so they are
 * copies.
 */
export async function copyImageStore(target: string): Promise<void> {
  fs.mkdirSync(target, { recursive: true });
  const sameDisk = fs.statSync(store).dev === fs.statSync(target).dev;
  await run(["cp", sameDisk ? "-al" : "-a", `${store}/.`, target]);
  for (const database of fs.globSync("*/*.db", { cwd: store })) {
    fs.rmSync(path.join(target, database));
    fs.copyFileSync(path.join(store, database), path.join(target, database));
  }
}
