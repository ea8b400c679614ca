// Starts and removes a lab. A lab is removed when the process that started it ends, unless that process calls `keep`.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import type { Socket } from "node:net";
import { chooseCgroups, removeCgroups } from "./cgroups.ts";
import { labKubectl, startControlPlane, writeCredentials } from "./control-plane.ts";
import { createDisks, removeDisks } from "./disks.ts";
import { eventually } from "./eventually.ts";
import { addedImages } from "./images.ts";
import { hasPlan, ipFamily, readPlan, type Lab, type LabSettings } from "./layout.ts";
import { createNetwork, removeNetwork } from "./network.ts";
import { loadImage, startNode } from "./nodes.ts";
import { environment, script } from "./programs.ts";
import { ensureTools } from "./tools.ts";
import { isRunning, stopUnit, unitsOf } from "./units.ts";

const maxNodes = 9;

export function isUp(lab: Lab): boolean {
  return unitsOf(lab).some((unit) => isRunning(lab, unit));
}

export async function up(lab: Lab, nodeCount = 3): Promise<{ keep(): Promise<void> }> {
  if (!Number.isInteger(nodeCount) || nodeCount < 0 || nodeCount > maxNodes) {
    throw new Error(`the number of nodes must be a whole number from 0 to ${maxNodes}`);
  }
  await ensureTools();
  if (isUp(lab)) throw new Error(`lab "${lab.name}" is up already; set another LAB_NAME, or run: npm run lab -- down`);
  await down(lab); // Removes any files that an earlier lab left when the host rebooted.

  const nodes = Array.from({ length: nodeCount }, (_, index) => `n${index + 1}`);
  const plan: LabSettings = { id: randomUUID(), nodes, token: randomUUID(), ipFamily, cgroups: chooseCgroups(lab) };
  const keep = startReaper(lab, plan.id);
  fs.mkdirSync(lab.file(), { recursive: true, mode: 0o700 });
  fs.writeFileSync(lab.file("plan.json"), JSON.stringify(plan));
  for (const folder of ["log", "units", "stores", "volumes"]) fs.mkdirSync(lab.file(folder));
  try {
    await Promise.all([writeCredentials(lab), createNetwork(lab), createDisks(lab)]);
    await startControlPlane(lab);
    await Promise.all(nodes.map((node) => startNode(lab, node)));
    for (const archive of await addedImages(lab.file("images"))) await loadImage(lab, archive);
    fs.rmSync(lab.file("images"), { recursive: true, force: true });
    await eventually(() => labKubectl(lab, "get", "serviceaccount/default", "storageclass/standard"));
  } catch (error) {
    throw new Error(`${logTails(lab)}\nlab "${lab.name}" did not come up: ${String(error)}`, { cause: error });
  }
  return { keep };
}

export async function down(lab: Lab): Promise<void> {
  await Promise.all(unitsOf(lab).map((unit) => stopUnit(lab, unit)));
  if (hasPlan(lab)) {
    await removeNetwork(lab);
    await removeDisks(lab);
    await removeCgroups(readPlan(lab).cgroups);
  }
  fs.rmSync(lab.file(), { recursive: true, force: true });
}

/**
 * The reaper removes the lab when its stdin closes. The kernel closes it however this process ends, even on SIGKILL.
 */
function startReaper(lab: Lab, id: string): () => Promise<void> {
  const [program, ...args] = script("reaper.ts", lab.name, id);
  const reaper = spawn(program, args, { env: environment(), detached: true, stdio: ["pipe", "ignore", "ignore"] });
  reaper.unref();
  (reaper.stdin as Socket).unref();
  return () => new Promise((resolve) => reaper.stdin.write("keep", () => resolve(void reaper.stdin.end())));
}

/** The logs are deleted with the lab, so the error for a failed start includes their last lines. */
function logTails(lab: Lab): string {
  const tail = (name: string) => fs.readFileSync(lab.file("log", name), "utf8").trim().split("\n").slice(-4).join("\n");
  return fs
    .readdirSync(lab.file("log"))
    .map((name) => `--- ${name}\n${tail(name)}`)
    .join("\n");
}
