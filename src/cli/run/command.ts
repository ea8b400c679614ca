/** `etcd-operator run FILE`: runs a user's own operator from a file that declares handlers. */
import { Command, InvalidArgumentError, Option } from "commander";
import { loadKubeConfig, Operator, type OperatorOptions, peeringFromFlags } from "../../framework/index.ts";
import { createLog } from "../log.ts";
import { type Flags, withConnectionFlags, withOperatorFlags } from "../operator/flags.ts";
import { loadOperatorFile } from "./load-file.ts";

type RunFlags = Pick<
  Flags,
  | "kubeconfig"
  | "context"
  | "requestTimeout"
  | "namespace"
  | "listenAddr"
  | "logLevel"
  | "workers"
  | "peering"
  | "priority"
  | "dev"
  | "standalone"
> &
  Pick<OperatorOptions, "clusterWide" | "lease" | "eventLevel"> & {
    name?: string;
    webhookService?: string;
    webhookUrl?: string;
    webhookPort?: number;
  };

/** The flags that this command shares with the etcd operator. A value replaces the flag's help text. */
const sharedFlags: Record<string, string | undefined> = {
  "--namespace": undefined,
  "--cluster-wide": "handle the objects of every namespace",
  "--listen-addr": "where to serve /healthz, /readyz and /metrics (default: nowhere)",
  "--workers": undefined,
  "--log-level": undefined,
  "--peering": undefined,
  "--priority": undefined,
  "--dev": undefined,
  "--standalone": undefined,
};

export function runCommand(): Command {
  const command = withConnectionFlags(new Command("run"))
    .description("run an operator of your own")
    .argument("<file>", "a TypeScript or JavaScript module whose default export declares handlers")
    .option("--name <name>", "the operator's name in annotations, its finalizer and metrics (default: the file's)")
    .option("--lease <name>", "work only while holding this Lease, so that replicas take turns");
  for (const option of withOperatorFlags(new Command(), []).options) {
    if (!option.long || !(option.long in sharedFlags)) continue;
    option.description = sharedFlags[option.long] ?? option.description;
    // A flag with an optional value would consume the file argument, so here it takes no value.
    command.addOption(option.optional ? new Option(option.long, option.description) : option);
  }
  return command
    .addOption(
      new Option("--event-level <level>", "from which level handlers' logs become Events (default: info)").choices([
        "debug",
        "info",
        "warn",
        "error",
        "off",
      ]),
    )
    .addOption(
      new Option("--webhook-service <name>", "the Service whose port 443 leads to the webhooks").conflicts(
        "webhookUrl",
      ),
    )
    .option("--webhook-url <url>", "the https:// URL at which the API server reaches the webhooks")
    .option("--webhook-port <port>", "where to serve the webhooks (default: the URL's port, or 9443)", port)
    .action((file: string) => run(file, command));
}

function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Use a port from 1 to 65535.");
}

async function run(file: string, command: Command): Promise<void> {
  const flags = command.opts<RunFlags>();
  const peering = peeringFromFlags(flags);
  const { declare, options } = await loadOperatorFile(file);
  const { name, namespace, clusterWide, lease, eventLevel, kubeconfig: path, context } = flags;
  const fromCommandLine = (flag: "workers" | "requestTimeout") =>
    command.getOptionValueSource(flag) === "cli" ? flags[flag] : undefined;
  const given = {
    name,
    namespace,
    clusterWide,
    lease,
    eventLevel,
    workers: fromCommandLine("workers"),
    requestTimeout: fromCommandLine("requestTimeout"),
    identity: process.env["MY_POD_NAME"],
    admission: admission(flags),
    kubeConfig: path || context ? await loadKubeConfig({ path, context }) : undefined,
  };
  const operator = new Operator({
    log: createLog(flags.logLevel),
    ...options,
    ...defined(given),
    peering: peering && { ...options.peering, ...defined(peering) },
  });
  if (flags.listenAddr) operator.serve(flags.listenAddr);
  await declare(operator);
  await operator.run();
}

function admission({ webhookService: service, webhookUrl: url, webhookPort }: RunFlags): OperatorOptions["admission"] {
  if (service) return { service, port: webhookPort ?? 9443 };
  if (!url) return undefined;
  const { hostname, port } = URL.parse(url) ?? {};
  // If the API server is on this machine, listen on loopback only.
  const host = hostname === "127.0.0.1" || hostname === "localhost" ? hostname : undefined;
  return { url, host, port: webhookPort ?? (Number(port) || 9443) };
}

/** Drops undefined values, so that only the flags that were given override the file's options. */
const defined = <T extends object>(values: T) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
