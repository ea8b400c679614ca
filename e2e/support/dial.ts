// Finds an address at which a test can reach a Pod or Service.
import { spawn, type ChildProcess } from "node:child_process";
import type { Json } from "../lab/api.ts";
import { hostOf } from "../lab/layout.ts";
import { environment } from "../lab/programs.ts";
import { hasLab } from "./target.ts";

export interface Route {
  /** host:port */
  address: string;
  close(): void;
}

const forwards = new Set<ChildProcess>();

export function closeAllRoutes(): void {
  for (const forward of forwards) forward.kill();
}

/** Gives an address for a Pod or Service: its own in the lab, and a forwarded port on any other cluster. */
export async function dial(target: Json, port: number): Promise<Route> {
  const { name, namespace } = target.metadata;
  const isService = Boolean(target.spec.clusterIP);
  const ip = isService ? target.spec.clusterIP : target.status.podIP;
  if (!ip) throw new Error(`${name} has no address yet`);
  if (hasLab) return { address: `${hostOf(ip)}:${port}`, close: () => undefined };

  const args = ["port-forward", `--namespace=${namespace}`, `${isService ? "service" : "pod"}/${name}`, `:${port}`];
  const forward = spawn("kubectl", args, { env: environment(), stdio: ["ignore", "pipe", "ignore"] });
  forwards.add(forward.on("exit", () => forwards.delete(forward)));
  return new Promise((resolve, reject) => {
    forward.stdout.on("data", (line: Buffer) => {
      const address = /127\.0\.0\.1:\d+/.exec(line.toString())?.[0];
      if (address) resolve({ address, close: () => forward.kill() });
    });
    forward.on("error", reject).on("exit", () => reject(new Error(`could not forward a port to ${name}`)));
  });
}
