// Runs the real programs of docs/recipes.md in Pods, with the settings that the page shows. The lab has no image of
// them, so the Pods mount them from the host.
import assert from "node:assert/strict";
import fs from "node:fs";
import { parse } from "yaml";
import { inProject } from "../../scripts/project.ts";
import type { Json } from "../lab/api.ts";
import { unpackFromSuite } from "../lab/debian.ts";
import { cache } from "../lab/layout.ts";
import { eventually, isReady, outsideLab, run } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";

const blocks = [...fs.readFileSync(inProject("docs/recipes.md"), "utf8").matchAll(/^```\w+ ?(.*)\n([^]*?)^```$/gm)];

/** The block that has this title after its language. */
export const settingsOf = (program: string): string =>
  blocks.find(([, title]) => title === program)?.[2] ?? assert.fail(`docs/recipes.md has no settings of ${program}`);

/** The manifest of the object that has this name. */
export const manifestOf = (name: string): string =>
  blocks.find(([, title, code]) => !title && parse(code!).metadata.name === name)?.[2] ??
  assert.fail(`docs/recipes.md has no object ${name}`);

export const labPrograms = `${cache}/kubernetes`;

/** The libraries and the interpreter that the programs need. */
const system = ["/usr", "/lib", "/lib64", "/etc/passwd", "/etc/alternatives"].filter((path) => fs.existsSync(path));

/** Mounts the Secret of the Pod's name at /etcd, and `folder` at /programs. Resolves to the Ready Pod. */
export async function startProgram(ns: Objects, name: string, container: object, folder: string) {
  const volumes = [folder, ...system].map((path, index) => ({ name: `host-${index}`, hostPath: { path } }));
  const mounts = ["/programs", ...system].map((mountPath, index) => ({
    name: `host-${index}`,
    mountPath,
    readOnly: true,
  }));
  const volumeMounts = [...mounts, { name: "etcd", mountPath: "/etcd" }];
  const spec = {
    containers: [{ name: "program", image: "busybox:1.35", workingDir: "/tmp", volumeMounts, ...container }],
    volumes: [...volumes, { name: "etcd", secret: { secretName: name } }],
    restartPolicy: "Never",
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 0,
  };
  await ns.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
  return eventually(async (): Promise<Json> => {
    const pod = await ns.get("pods", name);
    return isReady(pod) ? pod : assert.fail(`${name} is not ready. Its log:\n${await ns.logs(name)}`);
  });
}

/**
 * The folder has this Debian's Patroni and PostgreSQL, and in `forky/` that release's Patroni. The packages are only
 * unpacked, because installing them would start a PostgreSQL server.
 */
export async function debiansPatroni(): Promise<string> {
  const [folder, work] = [`${cache}/patroni`, `${cache}/patroni-work`];
  if (fs.existsSync(folder)) return folder;
  fs.rmSync(work, { recursive: true, force: true });
  fs.mkdirSync(`${work}/partial`, { recursive: true });
  await run(outsideLab(["apt-get", "update"]));
  const [, major] = /postgresql-(\d+)/.exec(await run(["apt-cache", "depends", "postgresql"]))!;
  // On a host that has pyOpenSSL, the client uses it for TLS, and then needs idna.
  const packages = ["patroni", "python3-etcd", "python3-idna", `postgresql-${major}`, `postgresql-client-${major}`];
  const options = [`-oDir::Cache::archives=${work}`, "-oAPT::Sandbox::User=root", "--download-only", "--reinstall"];
  await run(outsideLab(["apt-get", "install", "--yes", "--no-install-recommends", ...options, ...packages]));
  for (const deb of fs.globSync(`${work}/*.deb`)) await run(["dpkg-deb", "--extract", deb, `${work}/files`]);
  await unpackFromSuite("forky", ["patroni"], `${work}/forky`, outsideLab);
  fs.renameSync(`${work}/forky/files`, `${work}/files/forky`);
  fs.renameSync(`${work}/files`, folder);
  fs.rmSync(work, { recursive: true });
  return folder;
}
