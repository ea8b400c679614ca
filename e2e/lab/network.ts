// One bridge in the control plane's namespace, with a veth to each node. No namespace has a route to the outside.
import fs from "node:fs";
import { controlAddress, families, ipFamily, type Lab, type LabNode, nodeNamed, nodesOf } from "./layout.ts";
import { run, type Command } from "./programs.ts";
import { isRunning } from "./units.ts";

function ip(network: string, lines: string[]): Promise<string> {
  return run(["ip", "-netns", network, "-batch", "-"], { input: `${lines.join("\n")}\n` });
}

function inNetwork(network: string, command: Command): Command {
  return ["nsenter", `--net=/run/netns/${network}`, ...command];
}

const routesTo = (node: LabNode) => node.ranges.map(({ address, podRange }) => `route add ${podRange} via ${address}`);

export async function createNetwork(lab: Lab): Promise<void> {
  const nodes = nodesOf(lab);
  for (const { network } of [lab, ...nodes]) {
    await run(["ip", "netns", "add", network]);
    await ip(network, ["link set lo up"]);
    const set = (value: string, ...files: string[]) => run(inNetwork(network, ["tee", ...files]), { input: value });
    await set("1", "/proc/sys/net/ipv4/ip_forward");
    // A node would send the tests redirects, which use up the ICMP errors that say that a Service has no endpoint.
    await set("0", ...["all", "default"].map((device) => `/proc/sys/net/ipv4/conf/${device}/send_redirects`));
    if (ipFamily === "ipv4") continue;
    await set("1", "/proc/sys/net/ipv6/conf/all/forwarding");
    // Duplicate address detection would keep every new address unusable for a second or two.
    await set("0", "/proc/sys/net/ipv6/conf/default/accept_dad");
  }
  // A bridge with no MAC address of its own takes one from its ports, so its address would change as nodes start and
  // stop.
  await ip(lab.network, [
    "link add lab0 address 02:00:00:00:77:01 up type bridge",
    ...families.map((family) => `address add ${family.controlAddress}/${family.prefixLength} dev lab0`),
  ]);
  for (const node of nodes) {
    await ip(lab.network, [
      `link add ${node.name} type veth peer name eth0 netns ${node.network}`,
      `link set ${node.name} master lab0 up`,
      ...routesTo(node),
    ]);
    await ip(node.network, [
      ...node.ranges.map(({ address, prefixLength }) => `address add ${address}/${prefixLength} dev eth0`),
      "link set eth0 up",
      ...node.ranges.map(({ gateway }) => `route add default via ${gateway}`),
      ...nodes.filter((other) => other !== node).flatMap(routesTo),
    ]);
  }
  const search = "search default.svc.cluster.local svc.cluster.local cluster.local";
  fs.writeFileSync(lab.file("resolv.conf"), `nameserver ${controlAddress}\n${search}\noptions ndots:5\n`);
}

export async function removeNetwork(lab: Lab): Promise<void> {
  for (const { network } of [...nodesOf(lab), lab]) {
    if (fs.existsSync(`/run/netns/${network}`)) await run(["ip", "netns", "delete", network]);
  }
}

/** Wraps a command so that it reaches Pods and Services, by address and by name. */
export function insideLab(lab: Lab, command: Command): Command {
  const withClusterDns = 'mount --bind "$0" /etc/resolv.conf && exec "$@"';
  return inNetwork(lab.network, [
    "unshare",
    "--mount",
    "sh",
    "-c",
    withClusterDns,
    lab.file("resolv.conf"),
    ...command,
  ]);
}

/**
 * The control plane runs no kube-proxy, so its traffic to Services is routed through a node that is up and reachable.
 */
export async function routeServices(lab: Lab): Promise<void> {
  const node = nodesOf(lab).find(({ name }) => isRunning(lab, name) && !fs.existsSync(partitionFile(lab, name)));
  if (!node) return;
  await ip(
    lab.network,
    node.ranges.map(({ address, serviceRange }) => `route replace ${serviceRange} via ${address}`),
  );
}

const partitionFile = (lab: Lab, name: string) => lab.file("nodes", name, "partition.nft");

/** Silently drops every packet to and from a node and its Pods, which keep running. */
export async function partitionNode(lab: Lab, name: string): Promise<void> {
  const { network } = nodeNamed(lab, name);
  const rules = `table inet partition {
    chain arriving { type filter hook prerouting priority raw; iifname "eth0" drop; }
    chain leaving { type filter hook postrouting priority raw; oifname "eth0" drop; }
  }\n`;
  fs.writeFileSync(partitionFile(lab, name), rules);
  await run(inNetwork(network, ["nft", "--file", partitionFile(lab, name)]));
  await routeServices(lab);
}

export async function rejoinNode(lab: Lab, name: string): Promise<void> {
  const { network } = nodeNamed(lab, name);
  if (!fs.existsSync(partitionFile(lab, name))) return;
  await run(inNetwork(network, ["nft", "delete table inet partition"]));
  fs.rmSync(partitionFile(lab, name));
  await routeServices(lab);
}
