// The Kubernetes under test, from the environment variables that kubernetes.ts sets.
import http from "node:http";
import { connectApi, labApi } from "../lab/api.ts";
import { installedEtcdVersions } from "../lab/etcd-releases.ts";
import { labNamed, type Lab } from "../lab/layout.ts";
import { run, type Command, type RunOptions } from "../lab/programs.ts";

const { E2E_API_SOCKET, E2E_IMAGE, E2E_OUTSIDE_PID } = process.env;
if (!E2E_IMAGE) throw new Error("scenarios need a cluster: run them with `npm run test:e2e -- FILE`");

export const operatorImage: string = E2E_IMAGE;
export const runId = process.env.E2E_RUN ?? "manual";
export const hasLab = !E2E_API_SOCKET;

export function theLab(): Lab {
  if (!hasLab) throw new Error('this step needs control of nodes; give its test the option { tags: ["lab"] }');
  return labNamed();
}

export const api = hasLab ? labApi(theLab()) : connectApi(http, { socketPath: E2E_API_SOCKET });

/** The releases that have an image, oldest first. Give a minor version, such as "3.5", for only those. */
export function etcdVersions(minor?: string): string[] {
  const all = hasLab
    ? installedEtcdVersions()
    : (process.env.E2E_ETCD_VERSIONS ?? "3.2.21,3.3.15,3.4.16,3.5.16,3.5.33").split(",");
  return all.filter((version) => !minor || version.startsWith(`${minor}.`));
}

/** The newest release of a minor version, by default of the one that scenarios run on. */
export function etcdVersion(minor = process.env.E2E_ETCD_MINOR || "3.5"): string {
  const version = etcdVersions(minor).at(-1);
  if (!version) throw new Error(`no image of etcd ${minor}; there are ${etcdVersions().join(", ")}`);
  return version;
}

/** Wraps a command so that it runs outside the lab, which has no route to a package registry. */
export function outsideLab(command: Command, cwd = process.cwd()): Command {
  if (!hasLab) return ["sh", "-c", 'cd "$0" && exec "$@"', cwd, ...command];
  return ["nsenter", `--target=${E2E_OUTSIDE_PID}`, "--net", "--mount", `--wdns=${cwd}`, ...command];
}

export const kubectl = (args: string[], options?: RunOptions) => run(["kubectl", ...args], options);
export const helm = (args: string[], options?: RunOptions) => run(["helm", ...args], options);
