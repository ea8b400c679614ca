// Gives each node its own cgroup tree. Otherwise each kubelet would kill the other nodes' Pods as orphans.
import fs from "node:fs";
import path from "node:path";
import { eventually } from "./eventually.ts";
import type { Lab } from "./layout.ts";
import { run } from "./programs.ts";

const root = "/sys/fs/cgroup";
const isVersion2 = () => fs.existsSync(`${root}/cgroup.controllers`);

interface Hierarchy {
  mountPoint: string;
  type: string;
  controllers: string[];
  /** This process's cgroup. */
  own: string;
}

function hierarchies(): Hierarchy[] {
  const mounts = lines("/proc/self/mounts").map((line) => line.split(" "));
  return lines("/proc/self/cgroup").flatMap((line) => {
    const [, list = "", own = "/"] = line.split(":");
    const controllers = list ? list.split(",") : [];
    const type = list ? "cgroup" : "cgroup2";
    const mountPoint = mounts.find(
      ([, at, kind, options]) =>
        at?.startsWith(root) && kind === type && controllers.every((name) => options?.split(",").includes(name)),
    )?.[1];
    return mountPoint ? [{ mountPoint, type, controllers, own }] : [];
  });
}

/**
 * With cgroup v1 the lab goes under the caller's cgroup, so the caller's limits apply. With v2 it goes under the root,
 * because any other cgroup that has processes cannot enable controllers for its children.
 */
export function chooseCgroups(lab: Lab): string[] {
  if (isVersion2()) return [path.join(root, lab.network)];
  return hierarchies().map(({ mountPoint, own }) => path.join(mountPoint, own, lab.network));
}

export function joinCgroups(parents: string[], node: string): void {
  for (const parent of parents) {
    createCgroup(parent);
    // With the default weight, all nodes together get as much CPU as one test thread, and starved etcd members start
    // elections.
    for (const [file, weight] of Object.entries({ "cpu.shares": "4096", "cpu.weight": "400" })) {
      if (fs.existsSync(path.join(parent, file))) fs.writeFileSync(path.join(parent, file), weight);
    }
    createCgroup(path.join(parent, node));
    fs.writeFileSync(path.join(parent, node, "cgroup.procs"), "0");
  }
}

function createCgroup(folder: string): void {
  fs.mkdirSync(folder, { recursive: true });
  if (isVersion2()) return delegate(path.dirname(folder));
  // A new cpuset has no CPUs or memory nodes and accepts no process until it does, so copy its parent's.
  for (const file of ["cpuset.cpus", "cpuset.mems"].filter((name) => fs.existsSync(path.join(folder, name)))) {
    fs.writeFileSync(path.join(folder, file), fs.readFileSync(path.join(folder, "..", file)));
  }
}

function delegate(folder: string): void {
  const controllers = fs.readFileSync(`${folder}/cgroup.controllers`, "utf8").trim().split(" ");
  fs.writeFileSync(`${folder}/cgroup.subtree_control`, controllers.map((name) => `+${name}`).join(" "));
}

/** Remounts /sys so that it shows the node's own network and cgroup. Call it in the new cgroup and mount namespaces. */
export async function remountSys(): Promise<void> {
  const [version2, found] = [isVersion2(), hierarchies()];
  await run(["umount", "--lazy", "/sys"]);
  await run(["mount", "-t", "sysfs", "sysfs", "/sys"]);
  if (!version2) await run(["mount", "-t", "tmpfs", "cgroups", root]);
  for (const { mountPoint, type, controllers } of found) {
    fs.mkdirSync(mountPoint, { recursive: true });
    const named = controllers.some((name) => name.startsWith("name="));
    await run(["mount", "-t", type, "-o", ["rw", ...(named ? ["none"] : []), ...controllers].join(), type, mountPoint]);
  }
  if (version2) {
    fs.mkdirSync(`${root}/system`, { recursive: true });
    fs.writeFileSync(`${root}/system/cgroup.procs`, "0");
    delegate(root);
  }
}

export async function removeCgroups(folders: string[]): Promise<void> {
  // A cgroup stays busy for a moment after its last process has ended.
  for (const folder of folders) await eventually(() => removeTree(folder), { timeout: 30_000, interval: 50 });
}

function removeTree(folder: string): void {
  if (!fs.existsSync(folder)) return;
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(path.join(folder, entry.name));
  }
  fs.rmdirSync(folder);
}

function lines(file: string): string[] {
  return fs.readFileSync(file, "utf8").trim().split("\n");
}
