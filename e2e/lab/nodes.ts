// Controls nodes from the host: starts them, kills them, and runs commands on them.
import fs from "node:fs";
import path from "node:path";
import { removeCgroups } from "./cgroups.ts";
import { labKubectl } from "./control-plane.ts";
import { eventually } from "./eventually.ts";
import { nodeNamed, readPlan, type Lab } from "./layout.ts";
import { routeServices } from "./network.ts";
import { run, script, type RunOptions, type Command } from "./programs.ts";
import { insideUnit, isRunning, startUnit, stopUnit } from "./units.ts";

/** A lab that a test run has started for itself is gone, with its logs, by the time that anyone reads the failure. */
const endsOfLogs = (lab: Lab, node: string) =>
  fs
    .globSync(`${lab.file("log", node)}*`)
    .flatMap((file) => [`--- ${file}`, ...fs.readFileSync(file, "utf8").trim().split("\n").slice(-8)])
    .join("\n");

/** Resolves once the node's kubelet has reported it Ready since this start. */
export async function startNode(lab: Lab, name: string): Promise<void> {
  const { network } = nodeNamed(lab, name);
  if (isRunning(lab, name)) return;
  const started = Math.floor(Date.now() / 1000) * 1000;
  startUnit(lab, name, script("boot.ts", name), { network });
  await eventually(
    async () => {
      const query = '--output=jsonpath={.status.conditions[?(@.type=="Ready")]}';
      const ready = JSON.parse(await labKubectl(lab, "get", "node", name, query));
      if (ready.status !== "True" || Date.parse(ready.lastHeartbeatTime) < started) {
        throw new Error(`node ${name} is not Ready (${ready.message}). Its logs end with:\n${endsOfLogs(lab, name)}`);
      }
    },
    { interval: 1000 },
  );
  await routeServices(lab);
}

/** Like a power cut: every process on the node ends at once, and its disk stays. */
export async function killNode(lab: Lab, name: string): Promise<void> {
  nodeNamed(lab, name);
  await stopUnit(lab, name);
  await removeCgroups(readPlan(lab).cgroups.map((parent) => path.join(parent, name)));
  await routeServices(lab);
}

export function onNode(lab: Lab, name: string, command: Command, options?: RunOptions): Promise<string> {
  return run(insideUnit(lab, name, command), options);
}

/** Imports a docker-archive on every running node. If `tag` is given, nodes that already have it are skipped. */
export async function loadImage(lab: Lab, archive: string, tag?: string): Promise<void> {
  const load = async (node: string) => {
    const images: Command = ["ctr", "--namespace=k8s.io", "images"];
    if (tag && (await onNode(lab, node, [...images, "list", "--quiet"])).includes(`${tag}\n`)) return;
    await onNode(lab, node, [...images, "import", path.resolve(archive)]);
  };
  const running = readPlan(lab).nodes.filter((node) => isRunning(lab, node));
  await Promise.all(running.map(load));
}
