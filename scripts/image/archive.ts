// Writes container images as docker-archives, with no container engine. Equal files give equal digests.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

export interface Layer {
  file: string;
  sha256: string;
}

export interface ImageConfig {
  Entrypoint?: string[];
  Cmd?: string[];
  User?: string;
  Env?: string[];
}

const reproducible = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"];

export function copyInto(root: string, source: string, target: string): void {
  fs.cpSync(fs.realpathSync(source), path.join(root, target), { recursive: true });
}

/** Copies a program and the shared libraries that it loads. */
export function addProgram(root: string, program: string, target: string): void {
  copyInto(root, program, target);
  for (const library of librariesOf(program)) copyInto(root, library, library);
}

export function librariesOf(program: string): string[] {
  // ldd fails on a static program, which loads no libraries.
  const { stdout } = spawnSync("ldd", [program], { encoding: "utf8" });
  return stdout.match(/\/\S+(?= \(0x)/g) ?? [];
}

/** Packs the folder `root` as `<root>.tar`. */
export function packLayer(root: string): Layer {
  const file = `${root}.tar`;
  // Whatever the builder's umask, a non-root container must be able to read its own files.
  execFileSync("tar", [...reproducible, "--mode=a+rX", "-C", root, "-cf", file, "."]);
  return { file, sha256: createHash("sha256").update(fs.readFileSync(file)).digest("hex") };
}

export function writeArchive(file: string, image: { tag: string; layers: Layer[]; config?: ImageConfig }): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const work = fs.mkdtempSync(`${file}.`);
  try {
    const config = {
      architecture: process.arch === "x64" ? "amd64" : process.arch,
      os: "linux",
      config: { Env: ["PATH=/usr/local/bin:/usr/bin:/bin"], ...image.config },
      rootfs: { type: "layers", diff_ids: image.layers.map(({ sha256 }) => `sha256:${sha256}`) },
    };
    const manifest = {
      Config: "config.json",
      RepoTags: [image.tag],
      Layers: image.layers.map(({ sha256 }) => `${sha256}.tar`),
    };
    fs.writeFileSync(path.join(work, "config.json"), JSON.stringify(config));
    fs.writeFileSync(path.join(work, "manifest.json"), JSON.stringify([manifest]));
    for (const layer of image.layers) fs.symlinkSync(path.resolve(layer.file), path.join(work, `${layer.sha256}.tar`));
    const entries = ["manifest.json", "config.json", ...manifest.Layers];
    execFileSync("tar", [...reproducible, "--dereference", "-cf", "image", ...entries], { cwd: work });
    fs.renameSync(path.join(work, "image"), file);
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
}
