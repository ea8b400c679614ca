// Each node has one small disk, in memory, for volumes that a test wants to fill. Its data survives `killNode`.
import fs from "node:fs";
import { readPlan, type Lab } from "./layout.ts";
import { run } from "./programs.ts";

export const smallDisk = (lab: Lab, node: string) => lab.file("disks", node);

export async function createDisks(lab: Lab): Promise<void> {
  for (const node of readPlan(lab).nodes) {
    fs.mkdirSync(smallDisk(lab, node), { recursive: true });
    await run(["mount", "-t", "tmpfs", "-o", "size=1g", "small-disk", smallDisk(lab, node)]);
  }
}

export async function removeDisks(lab: Lab): Promise<void> {
  const mounts = fs.readFileSync("/proc/self/mounts", "utf8");
  const disks = readPlan(lab).nodes.map((node) => smallDisk(lab, node));
  for (const disk of disks) if (mounts.includes(` ${disk} `)) await run(["umount", "--lazy", disk]);
}

/** Resolves to a function that frees the space again. */
export async function fillDisk(lab: Lab, node: string): Promise<() => void> {
  const ballast = `${smallDisk(lab, node)}/ballast`;
  await run(["dd", "if=/dev/zero", `of=${ballast}`, "bs=1M"]).catch((error: unknown) => {
    if (!/No space left/.test(String(error))) throw error;
  });
  return () => fs.rmSync(ballast, { force: true });
}
