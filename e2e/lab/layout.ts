// Where a lab keeps its files, and which addresses it uses. Every lab has its own network, so all use the same
// addresses.
import fs from "node:fs";
import path from "node:path";

export const cache = process.env.LAB_CACHE ?? "/var/cache/etcd-operator-lab";
export const apiPort = 6443;

/** Each folder holds one release of one tool, where the environment asks for another release than the usual one. */
export const otherTools = [
  { name: "kubernetes-server", version: process.env.LAB_KUBERNETES, with: ["kubernetes-node", "kubernetes-client"] },
  { name: "kubernetes-helm", version: process.env.LAB_HELM, with: [] },
].flatMap(({ name, version, with: others }) =>
  version ? { folder: `${cache}/${name}-${version}`, packages: [name, ...others].map((it) => `${it}=${version}`) } : [],
);

export const toolPath = [
  ...otherTools.map(({ folder }) => `${folder}/bin`),
  `${cache}/kubernetes/bin`,
  process.env.PATH,
  "/usr/sbin",
  "/sbin",
].join(":");

const ipv4 = {
  controlAddress: "10.77.0.1",
  prefixLength: 24,
  serviceRange: "10.96.0.0/16",
  apiService: "10.96.0.1",
  podRange: "10.244.0.0/16",
  nodeAddress: (index: number) => `10.77.0.${11 + index}`,
  nodePodRange: (index: number) => `10.244.${index + 1}.0/24`,
};

const ipv6 = {
  controlAddress: "fd77::1",
  prefixLength: 64,
  serviceRange: "fd96::/112",
  apiService: "fd96::1",
  podRange: "fd44::/48",
  nodeAddress: (index: number) => `fd77::${11 + index}`,
  nodePodRange: (index: number) => `fd44:0:0:${index + 1}::/64`,
};

function familiesNamed(name: string): [typeof ipv4, ...(typeof ipv4)[]] {
  if (name === "ipv4") return [ipv4];
  if (name === "ipv6") return [ipv6];
  if (name === "dual") return [ipv4, ipv6];
  throw new Error(`LAB_IP_FAMILY "${name}" must be ipv4, ipv6 or dual`);
}

export const usualNodes = Number(process.env.LAB_NODES || 3);

export const ipFamily = process.env.LAB_IP_FAMILY || "ipv4";
/** The lab's address families, the primary one first. */
export const families = familiesNamed(ipFamily);
export const { controlAddress } = families[0];

/** An address as it is written in a URL or before a port. */
export const hostOf = (address: string) => (address.includes(":") ? `[${address}]` : address);
export const controlHost = hostOf(controlAddress);

export interface Lab {
  name: string;
  /** The network namespace of the control plane, in which tests and stores run too. */
  network: string;
  file(...parts: string[]): string;
}

export interface LabNode {
  name: string;
  network: string;
  /** One entry for each address family. */
  ranges: { address: string; podRange: string; prefixLength: number; gateway: string; serviceRange: string }[];
}

/** The settings of a running lab. `up` saves them to a file for the other processes that use the lab. */
export interface LabSettings {
  id: string;
  nodes: string[];
  token: string;
  ipFamily: string;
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
    ranges: families.map((family) => ({
      address: family.nodeAddress(index),
      podRange: family.nodePodRange(index),
      prefixLength: family.prefixLength,
      gateway: family.controlAddress,
      serviceRange: family.serviceRange,
    })),
  }));
}

export function nodeNamed(lab: Lab, name: string): LabNode {
  const node = nodesOf(lab).find((candidate) => candidate.name === name);
  if (!node) throw new Error(`lab "${lab.name}" has no node "${name}"; it has ${readPlan(lab).nodes.join(", ")}`);
  return node;
}
