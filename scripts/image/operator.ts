// The operator's image: one layer with this Node.js and its libraries, and one with the operator.
// It has no shell and no package manager.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { bundle, unbundledFolders } from "../bundle.ts";
import { packageNotices, writeNotices } from "../notices.ts";
import { imageRepository, inProject, manifest } from "../project.ts";
import { addProgram, copyInto, packLayer, writeArchive, type Layer } from "./archive.ts";
import { runtimeNotices } from "./notices.ts";

const home = "/opt/etcd-operator";
const user = 65532;

export function fillRuntime(root: string): void {
  addProgram(root, process.execPath, "/usr/local/bin/node");
  fs.mkdirSync(`${root}/etc`, { recursive: true });
  fs.writeFileSync(`${root}/etc/passwd`, `nonroot:x:${user}:${user}::/nonexistent:/sbin/nologin\n`);
  fs.writeFileSync(`${root}/etc/nsswitch.conf`, "hosts: files dns\n");
  fs.mkdirSync(`${root}/tmp`, { recursive: true });
  fs.chmodSync(`${root}/tmp`, 0o1777);
}

/** Adds the operator and the notices. Resolves to the parts of the runtime whose licence text was not found. */
export async function fillProduct(root: string): Promise<{ withoutText: string[] }> {
  const bundled = await bundle(path.join(root, home, "dist"));
  const unbundled = unbundledFolders();
  const files = ["package.json", "bin", "crds"].filter((file) => fs.existsSync(inProject(file)));
  for (const file of [...files, ...unbundled]) copyInto(root, inProject(file), `${home}/${file}`);

  fs.mkdirSync(`${root}/usr/local/bin`, { recursive: true });
  for (const [command, file] of Object.entries(manifest.bin)) {
    const launcher = path.join(root, home, file);
    // The image has no /usr/bin/env.
    fs.writeFileSync(launcher, fs.readFileSync(launcher, "utf8").replace(/^#!.*/, "#!/usr/local/bin/node"));
    fs.chmodSync(launcher, 0o755);
    fs.symlinkSync(path.join(home, file), `${root}/usr/local/bin/${command}`);
  }

  const { notices, withoutText } = runtimeNotices();
  writeNotices(path.join(root, home), [...packageNotices([...bundled, ...unbundled]), ...notices]);
  return { withoutText };
}

/** Writes the archive, and resolves to its tag: the one given, or else one made from its contents. */
export async function buildImage(archive: string, tag?: string): Promise<string> {
  if (process.platform !== "linux") {
    throw new Error("the image is made of this machine's Node.js, so it takes Linux; elsewhere, run: docker build .");
  }
  const cache = inProject("node_modules/.cache/image");
  fs.mkdirSync(cache, { recursive: true });
  const work = fs.mkdtempSync(`${cache}/work-`);
  try {
    await fillProduct(`${work}/product`);
    const layers = [await runtimeLayer(cache, work), packLayer(`${work}/product`)];
    const name = `${imageRepository}:${tag ?? digest(layers.map(({ sha256 }) => sha256).join())}`;
    // No entrypoint, as in the CoreOS image: the first argument picks one of the three commands.
    const Env = ["PATH=/usr/local/bin:/usr/bin:/bin", "MALLOC_ARENA_MAX=1"];
    writeArchive(archive, { tag: name, layers, config: { User: `${user}:${user}`, Cmd: ["etcd-operator"], Env } });
    return name;
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
}

/** The layer is cached until Node.js, the machine's libraries or `fillRuntime` change. */
async function runtimeLayer(cache: string, work: string): Promise<Layer> {
  const libraries = fs.statSync("/etc/ld.so.cache", { throwIfNoEntry: false })?.mtimeMs;
  const folder = `${cache}/runtime-${digest([process.version, libraries, fillRuntime.toString()].join())}`;
  if (!fs.existsSync(folder)) {
    fillRuntime(`${work}/runtime`);
    const { file, sha256 } = packLayer(`${work}/runtime`);
    fs.mkdirSync(`${work}/kept`);
    fs.renameSync(file, `${work}/kept/${sha256}`);
    // If two builds run at once, the second rename fails, so the layer is never replaced while the first build reads it.
    await fs.promises.rename(`${work}/kept`, folder).catch((error: unknown) => {
      if (!fs.existsSync(folder)) throw error;
    });
  }
  const [sha256 = ""] = fs.readdirSync(folder);
  return { file: `${folder}/${sha256}`, sha256 };
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
