// Reads a process's resource usage from /proc.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../lab/api.ts";

/** The first process in whose file of this name the text is found. */
function processWith(name: "cgroup" | "cmdline", isFound: (text: string) => boolean): number | undefined {
  function matches(file: string) {
    try {
      return isFound(fs.readFileSync(file, "utf8"));
    } catch {
      // The process has ended.
      return false;
    }
  }
  return Number(fs.globSync(`/proc/[0-9]*/${name}`).find(matches)?.split("/")[2]) || undefined;
}

/** The host PID of a Pod's container. */
export function processOf({ status }: Json): number {
  const id = status.containerStatuses[0].containerID.replace("containerd://", "");
  return processWith("cgroup", (text) => text.includes(id)) ?? NaN;
}

export const processRunning = (command: RegExp) => processWith("cmdline", (text) => command.test(text));

const mebibytes = (pid: number, field: string) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;

export const resident = (pid: number) => mebibytes(pid, "VmRSS");
export const peakResident = (pid: number) => mebibytes(pid, "VmHWM");

export const openSockets = (pid: number) =>
  fs.globSync(`/proc/${pid}/fd/*`).filter((fd) => fs.statSync(fd, { throwIfNoEntry: false })?.isSocket()).length;

export function cpuSeconds(pid: number): number {
  const [user, system] = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / 100;
}

/** In percent of one core. */
export async function cpuOver(pid: number, seconds: number): Promise<number> {
  const before = cpuSeconds(pid);
  await sleep(seconds * 1000);
  return (100 * (cpuSeconds(pid) - before)) / seconds;
}
