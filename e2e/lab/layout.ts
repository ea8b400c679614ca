// Where a lab keeps its files, and which addresses it uses. Every lab has its own network, so all use the same
// addresses.
import fs from "node:fs";
import path from "node:path";

export const cache = process.env.LAB_CACHE ?? "/var/cache/etcd-operator-lab";
export const toolPath = [`${cache}/kubernetes/bin`, process.env.PATH, "/usr/sbin", "/sbin"].join(":");

export const controlAddress = "10.77.0.1";
export const serviceRange = "10.96.0.0/16";
export const podRange = "10.244.0.0/16";
export const apiPort = 6443;

export interface Lab {
  name: string;
  /** The network namespace of the control plane, in which tests and stores run too. */
  network: string;
  file(...parts: string[]): string;
}

export interface LabNode {
  name: string;
  network: string;
  address: string;
  podRange: string;
}

/** The settings of a running lab. `up` saves them to a file for the other processes that use the lab. */
export interface LabSettings {
  id: string;
  nodes: string[];
  token: string;
  /** The folder, in each hierarchy, that holds the nodes' cgroups. */
  cgroups: string[];
}

export function labNamed(name = process.env.LAB_NAME || "default"): Lab {
  if (!/^[a-z0-9][a-z0-9-]{0,39}$/.test(name)) {
    throw new Error(`LAB_NAME "${name}" must be 1 to 40 lowercase letters, digits and dashes`);
  }
  return {
    name,
    network: `etcd-lab.${name}`,
    file: (...parts) => path.join("/var/tmp/etcd-operator-lab", name, ...parts),
  };
}

export function readPlan(lab: Lab): LabSettings {
  if (!hasPlan(lab)) throw new Error(`lab "${lab.name}" is not up; start it with: npm run lab -- up`);
  return JSON.parse(fs.readFileSync(lab.file("plan.json"), "utf8")) as LabSettings;
}

export function hasPlan(lab: Lab): boolean {
  return fs.existsSync(lab.file("plan.json"));
}

export function nodesOf(lab: Lab): LabNode[] {
  return readPlan(lab).nodes.map((name, index) => ({
    name,
    network: `${lab.network}.${name}`,
    address: `10.77.0.${11 + index}`,
    podRange: `10.244.${index + 1}.0/24`,
  }));
}

export function nodeNamed(lab: Lab, name: string): LabNode {
  const node = nodesOf(lab).find((candidate) => candidate.name === name);
  if (!node) throw new Error(`lab "${lab.name}" has no node "${name}"; it has ${readPlan(lab).nodes.join(", ")}`);
  return node;
}
