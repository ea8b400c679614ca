/** The flags that kubectl users expect, and the connection that they describe. */
import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { promisify } from "node:util";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { type Command, InvalidArgumentError } from "commander";
import { defaultNamespace, type KubeClient, loadKubeConfig, messageOf } from "../../../framework/index.ts";
import { clientOf } from "../../../runtime/kube/client.ts";
import { loginWith } from "../../../runtime/kube/config.ts";
import { ApiServer } from "../../../runtime/kube/server.ts";
import { type Connection, withConnectionFlags } from "../../runtime-flags.ts";

type Format = "json" | "yaml";

interface Flags extends Connection {
  namespace?: string;
  allNamespaces?: boolean;
  as?: string;
  output?: Format;
}

export interface Session {
  client: KubeClient;
  /** For what is no object, such as a log. */
  server: ApiServer;
  kubeConfig: KubeConfig;
  namespace: string;
  allNamespaces: boolean;
  output?: Format;
  /** The flags that make kubectl use the same cluster, namespace and user. */
  kubectlFlags: string[];
}

/** kubectl also takes `-n=name`. */
const valueOf = (text: string) => text.replace(/^=/, "");

function format(text: string): string {
  if (["json", "yaml"].includes(valueOf(text))) return valueOf(text);
  throw new InvalidArgumentError("Use json or yaml.");
}

export const withSessionFlags = (command: Command) =>
  withConnectionFlags(command)
    .option("-n, --namespace <name>", "the namespace (default: the context's)", valueOf)
    .option("-A, --all-namespaces", "look in every namespace (status, doctor and snapshots)")
    .option("--as <user>", "the user to impersonate")
    .option("-o, --output <format>", "json or yaml", format);

/** kubectl merges several kubeconfig files by rules that client-node does not follow, so kubectl does the merging. */
async function mergedConfig(context: string | undefined): Promise<KubeConfig> {
  const view = ["config", "view", "--minify", "--flatten", ...(context ? [`--context=${context}`] : [])];
  const { stdout } = await promisify(execFile)("kubectl", view).catch((error: unknown) => {
    throw new Error(`cannot merge the files in KUBECONFIG: ${messageOf(error).trim().split("\n").at(-1)}`);
  });
  const config = new KubeConfig();
  config.loadFromString(stdout);
  return config;
}

export async function openSession(command: Command): Promise<Session> {
  const flags = command.optsWithGlobals<Flags>();
  const { kubeconfig, as, output, requestTimeout: timeout } = flags;
  if (flags.allNamespaces && !["status", "doctor", "snapshots"].includes(command.name())) {
    throw new Error(`${command.name()} works in one namespace; pass -n in place of -A`);
  }
  const loaded =
    !kubeconfig && process.env["KUBECONFIG"]?.includes(delimiter)
      ? await mergedConfig(flags.context)
      : await loadKubeConfig({ path: kubeconfig, context: flags.context });
  const kubeConfig = loaded instanceof KubeConfig ? loaded : new KubeConfig();
  if (kubeConfig !== loaded) kubeConfig.loadFromCluster();
  if (as) Object.assign(kubeConfig.getCurrentUser() ?? {}, { impersonateUser: as });
  const namespace = flags.namespace || defaultNamespace(loaded);
  // Pin the context, in case `kubectl config use-context` is run in another terminal during this command.
  const context = kubeConfig === loaded ? kubeConfig.getCurrentContext() : undefined;
  const server = new ApiServer(() => loginWith(kubeConfig), { timeout, name: "kubectl-etcd" });
  return {
    client: clientOf(server),
    server,
    kubeConfig,
    namespace,
    allNamespaces: flags.allNamespaces ?? false,
    output,
    kubectlFlags: Object.entries({ kubeconfig, context, as, namespace }).flatMap(([flag, value]) =>
      value ? `--${flag}=${value}` : [],
    ),
  };
}

export const describeNamespace = ({ allNamespaces, namespace }: Session) =>
  allNamespaces ? "any namespace" : `namespace ${namespace}`;

/** A question names the context too, because another Kubernetes may have a cluster of the same name. */
export const describePlace = ({ namespace, kubeConfig }: Session, cluster: string) =>
  `${namespace}/${cluster} (context ${kubeConfig.getCurrentContext()})`;
