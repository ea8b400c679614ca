/** Finds the API server and the credentials for it. In a Pod, client-node is not loaded, to save memory. */
import { existsSync, readFileSync } from "node:fs";
import type { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { KubeConfig as ClientNodeConfig } from "@kubernetes/client-node";
import { messageOf } from "./errors.ts";

/** The part of client-node's `KubeConfig` that is used here, so one of those serves as well. */
export interface KubeConfig {
  getCurrentCluster(): { server: string; proxyUrl?: string } | null;
  getCurrentContext(): string;
  getContextObject(name: string): { namespace?: string } | null;
  applyToHTTPSOptions(options: RequestOptions): Promise<void>;
}

export interface Credentials extends Pick<
  RequestOptions,
  "ca" | "cert" | "key" | "servername" | "rejectUnauthorized" | "auth"
> {
  server: string;
  token?: string;
  headers?: Record<string, string>;
  /** Replaces the pool of connections, to go through a proxy. */
  agent?: Agent;
  /** When to log in again. Without it, credentials are kept until the API server rejects them. */
  expires?: Date;
}

export type Login = () => Credentials | Promise<Credentials>;

const serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount";
const rereadAfter = 10_000;

/** Looks at `path`, then `$KUBECONFIG`, `~/.kube/config` and the Pod's service account. */
export async function loadKubeConfig({ path, context }: { path?: string; context?: string } = {}): Promise<KubeConfig> {
  const home = join(homedir(), ".kube", "config");
  const source = path || process.env.KUBECONFIG || (existsSync(home) ? home : undefined);
  if (!source) {
    if (!context && existsSync(join(serviceAccount, "token"))) return inCluster();
    throw new Error("found no kubeconfig: pass --kubeconfig, set KUBECONFIG, or run in a Pod with a service account");
  }
  const clientNode = await import("@kubernetes/client-node/dist/config.js");
  const config = new clientNode.KubeConfig();
  try {
    if (path) config.loadFromFile(path);
    else config.loadFromOptions(merged(source.split(delimiter), () => new clientNode.KubeConfig()));
  } catch (error) {
    // After its first line, a YAML error quotes the file, which holds keys.
    throw new Error(`cannot read the kubeconfig ${source}: ${messageOf(error).split("\n")[0]}`);
  }
  if (context) config.setCurrentContext(context);
  if (config.getCurrentCluster()) return config;
  const known = config.getContexts().map(({ name }) => name);
  throw new Error(
    `the kubeconfig ${source} has no cluster for context "${config.getCurrentContext() ?? ""}"; ` +
      `pass --context with one of: ${known.join(", ") || "(it has none)"}`,
  );
}

/** Merges as kubectl does: a missing file is skipped, and the first file to define a name wins. client-node refuses both. */
function merged(files: string[], create: () => ClientNodeConfig) {
  const configs = files
    .filter((file) => existsSync(file) && readFileSync(file, "utf8").trim() !== "")
    .map((file) => {
      const config = create();
      config.loadFromFile(file);
      return config;
    });
  if (configs.length === 0) throw new Error("no such file");
  const firstOfEach = <T extends { name: string }>(entries: T[]) =>
    entries.filter(({ name }, index) => entries.findIndex((entry) => entry.name === name) === index);
  return {
    clusters: firstOfEach(configs.flatMap(({ clusters }) => clusters)),
    users: firstOfEach(configs.flatMap(({ users }) => users)),
    contexts: firstOfEach(configs.flatMap(({ contexts }) => contexts)),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext ?? "",
  };
}

function inCluster(): KubeConfig {
  const { KUBERNETES_SERVICE_HOST: host = "kubernetes.default.svc", KUBERNETES_SERVICE_PORT: port = "443" } =
    process.env;
  const read = (file: string) => readFileSync(join(serviceAccount, file), "utf8").trim();
  return {
    getCurrentCluster: () => ({ server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}` }),
    getCurrentContext: () => "in-cluster",
    getContextObject: () => ({ namespace: read("namespace") }),
    async applyToHTTPSOptions(options) {
      options.ca = read("ca.crt");
      options.headers = { Authorization: `Bearer ${read("token")}` };
    },
  };
}

/** The namespace of the current context, or the Pod's own. */
export const defaultNamespace = (config: KubeConfig) =>
  config.getContextObject(config.getCurrentContext())?.namespace || "default";

/** Credentials from a kubeconfig expire soon, so that rotated tokens and certificates are read again. */
export async function loginWith(config: KubeConfig): Promise<Credentials> {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error("the kubeconfig has no current cluster");
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized, auth } = options;
  return {
    server: cluster.server,
    headers: options.headers as Record<string, string> | undefined,
    agent: cluster.proxyUrl ? reusable(options.agent as Agent) : undefined,
    expires: new Date(Date.now() + rereadAfter),
    ca,
    cert,
    key,
    servername,
    rejectUnauthorized,
    auth,
  };
}

/** client-node's proxy agents close every connection, and pin the first certificates that they were given. */
function reusable(agent: Agent): Agent {
  const { options } = agent as Agent & { options: RequestOptions };
  for (const pinned of ["ca", "cert", "key"] as const) delete options[pinned];
  return Object.assign(agent, { keepAlive: true });
}
