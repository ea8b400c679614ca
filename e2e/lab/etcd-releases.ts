// The etcd releases that the lab has: those that it installed, and those in the folder that LAB_ETCD_RELEASES names.
import fs from "node:fs";
import path from "node:path";
import { cache } from "./layout.ts";

/** The folder of each release's programs, by version. */
export const packagedReleases = () =>
  new Map(fs.readdirSync(`${cache}/etcd`).map((version) => [version, `${cache}/etcd/${version}/bin`]));

/** A release is a folder with its version in its name, such as an unpacked `etcd-v3.6.14-linux-amd64`. */
export function addedReleases(): Map<string, string> {
  const folder = process.env.LAB_ETCD_RELEASES;
  if (!folder) return new Map();
  const releases = fs.globSync("*/etcd", { cwd: folder }).flatMap((program) => {
    const version = /\d+\.\d+\.\d+/.exec(program)?.[0];
    return version ? [[version, path.resolve(folder, path.dirname(program))] as const] : [];
  });
  if (releases.length > 0) return new Map(releases);
  throw new Error(`LAB_ETCD_RELEASES names ${folder}, which has no program such as etcd-v3.6.14-linux-amd64/etcd`);
}

const allReleases = () => new Map([...packagedReleases(), ...addedReleases()]);

/** Oldest first. */
export const installedEtcdVersions = () =>
  [...allReleases().keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

export function etcdProgram(version: string, name: "etcd" | "etcdctl" | "etcdutl"): string {
  const folder = allReleases().get(version);
  if (!folder) throw new Error(`the lab has no etcd ${version}; it has ${installedEtcdVersions().join(", ")}`);
  return path.join(folder, name);
}
