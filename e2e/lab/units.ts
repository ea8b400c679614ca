// A unit, as in systemd, is one long-running part of a lab. It has its own PID namespace, so stopping it stops all its
// children.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { eventually } from "./eventually.ts";
import type { Lab } from "./layout.ts";
import { environment, type Command } from "./programs.ts";

interface ProcessRecord {
  pid: number;
  /** The process's start time, which distinguishes it from a later process that reuses its PID. */
  started: string | undefined;
}

export function startUnit(
  lab: Lab,
  name: string,
  command: Command,
  { network = lab.network, env }: { network?: string; env?: NodeJS.ProcessEnv } = {},
): void {
  if (isRunning(lab, name)) return;
  const log = fs.openSync(lab.file("log", name), "a");
  const isolated = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--uts", "catatonit", "--"];
  const child = spawn("nsenter", [`--net=/run/netns/${network}`, ...isolated, ...command], {
    cwd: lab.file(),
    // With the default GOGC, Go's garbage collector takes a fifth of the lab's CPU. The lab is short of CPU, not
    // memory.
    env: environment({ LAB_NAME: lab.name, GOGC: "400", ...env }),
    detached: true,
    stdio: ["ignore", log, log],
  });
  fs.closeSync(log);
  child.unref();
  if (child.pid === undefined) throw new Error(`could not start ${name}: nsenter, of util-linux, is missing`);
  const record: ProcessRecord = { pid: child.pid, started: startTime(child.pid) };
  fs.writeFileSync(lab.file("units", name), JSON.stringify(record));
}

export async function stopUnit(lab: Lab, name: string): Promise<void> {
  const pid = livePid(lab, name);
  if (pid !== undefined) {
    const init = firstChild(pid);
    process.kill(pid, "SIGKILL");
    // A PID namespace's init process ends only after all the others have, so waiting for it waits for them all.
    if (init !== undefined) await eventually(() => startTime(init) === undefined, { interval: 20 });
  }
  fs.rmSync(lab.file("units", name), { force: true });
}

export function unitsOf(lab: Lab): string[] {
  return fs.existsSync(lab.file("units")) ? fs.readdirSync(lab.file("units")) : [];
}

export function isRunning(lab: Lab, name: string): boolean {
  return livePid(lab, name) !== undefined;
}

/** Wraps a command so that it sees the unit's mounts, processes and network. */
export function insideUnit(lab: Lab, name: string, command: Command): Command {
  const pid = livePid(lab, name);
  const init = pid && firstChild(pid);
  if (!init) throw new Error(`${name} is not running; its log is ${lab.file("log", name)}`);
  return ["nsenter", `--target=${init}`, "--mount", "--pid", "--net", ...command];
}

function livePid(lab: Lab, name: string): number | undefined {
  const text = readIfThere(lab.file("units", name));
  if (!text) return undefined;
  const { pid, started } = JSON.parse(text) as ProcessRecord;
  return started !== undefined && startTime(pid) === started ? pid : undefined;
}

function firstChild(pid: number): number | undefined {
  const child = fs.readdirSync("/proc").find((entry) => /^\d+$/.test(entry) && stat(entry)?.parent === String(pid));
  return child === undefined ? undefined : Number(child);
}

function startTime(pid: number): string | undefined {
  const found = stat(pid);
  return found?.state === "Z" ? undefined : found?.started;
}

function stat(pid: number | string) {
  const fields = readIfThere(`/proc/${pid}/stat`)?.split(") ").at(-1)?.split(" ");
  return fields && { state: fields[0], parent: fields[1], started: fields[19] };
}

function readIfThere(file: string): string | undefined {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return undefined;
  }
}
