// Checks that this machine can run a lab, and installs the tools that are missing.
import fs from "node:fs";
import { cache, otherTools } from "./layout.ts";
import { locate, run, runInForeground, script } from "./programs.ts";
import { explainMissing, type Machine, missingRequirements, ownClusterAdvice } from "./requirements.ts";

export const debianPackages = [
  "busybox-static",
  "catatonit",
  "conntrack",
  "containerd",
  "containernetworking-plugins",
  "debian-archive-keyring",
  "iproute2",
  "iptables",
  "lua5.1",
  "nftables",
  "openssl",
  "runc",
];

/** Raise the number when the cache's contents change. */
export const completeMarker = `${cache}/complete.1`;

/** Holds Debian's `prometheus` and `promtool`. */
export const prometheusFolder = `${cache}/prometheus`;

export function inspectMachine(): Machine {
  return {
    platform: process.platform,
    isRoot: process.getuid?.() === 0,
    isPrivileged: process.platform === "linux" && isPrivileged(),
    hasApt: locate("apt-get") !== undefined,
    hasMicromamba: locate("micromamba") !== undefined,
    hasTools: fs.existsSync(completeMarker),
  };
}

function isPrivileged(): boolean {
  const [netAdmin, sysAdmin] = [1n << 12n, 1n << 21n];
  const effective = /^CapEff:\s*(\w+)/m.exec(fs.readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  return [netAdmin, sysAdmin].every((capability) => (BigInt(`0x${effective}`) & capability) !== 0n);
}

export function checkRequirements(): void {
  const missing = missingRequirements(inspectMachine());
  if (missing.length > 0) throw new Error(explainMissing(missing));
}

export async function ensureTools(): Promise<void> {
  checkRequirements();
  const cached = fs.existsSync(completeMarker);
  const folders = [prometheusFolder, ...otherTools.map(({ folder }) => `${folder}/complete`)];
  if (cached && folders.every(fs.existsSync) && (await missingPackages()).length === 0) return;

  fs.mkdirSync(cache, { recursive: true });
  const status = await runInForeground(["flock", `${cache}/lock`, ...script("install.ts")]);
  if (status !== 0)
    throw new Error(`The lab could not install its tools; the cause is printed above.\n${ownClusterAdvice}`);
}

export async function missingPackages(): Promise<string[]> {
  const known = await run(["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"]);
  const lines = new Set(known.split("\n"));
  return debianPackages.filter((name) => !lines.has(`${name} installed`));
}
