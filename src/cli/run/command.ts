/** `etcd-operator run FILE`: runs a user's own operator from a file that declares handlers. */
import { Command, Option } from "commander";
import { loadKubeConfig, Operator, type OperatorOptions, peeringFromFlags } from "../../framework/index.ts";
import { wholeNumber } from "../command-line.ts";
import { createLog, type RuntimeFlags, withRuntimeFlags } from "../runtime-flags.ts";
import { loadOperatorFile } from "./load-file.ts";

interface RunFlags extends RuntimeFlags, Pick<OperatorOptions, "clusterWide" | "lease" | "eventLevel"> {
  name?: string;
  webhookService?: string;
  webhookUrl?: string;
  webhookPort?: number;
}

const eventLevels = ["debug", "info", "warn", "error", "off"];

export const runCommand = () =>
  withRuntimeFlags(new Command("run"), "nowhere")
    .description("run an operator of your own")
    .argument("<file>", "a TypeScript or JavaScript module whose default export declares handlers")
    .option("--name <name>", "the operator's name in annotations, its finalizer and metrics (default: the file's)")
    .option("--lease <name>", "work only while holding this Lease, so that replicas take turns")
    .option("--cluster-wide", "handle the objects of every namespace")
    .addOption(
      new Option("--event-level <level>", "from which level handlers' logs become Events (default: info)").choices(
        eventLevels,
      ),
    )
    .addOption(
      new Option("--webhook-service <name>", "the Service whose port 443 leads to the webhooks").conflicts(
        "webhookUrl",
      ),
    )
    .option("--webhook-url <url>", "the https:// URL at which the API server reaches the webhooks")
    .option(
      "--webhook-port <port>",
      "where to serve the webhooks (default: the URL's port, or 9443)",
      wholeNumber(1, 65_535),
    )
    .action(run);

async function run(file: string, flags: RunFlags, command: Command): Promise<void> {
  const peering = peeringFromFlags(flags);
  const { declare, options } = await loadOperatorFile(file);
  const { name, namespace, namespaces, clusterWide, lease, eventLevel, kubeconfig: path, context } = flags;
  const fromCommandLine = (flag: "workers" | "requestTimeout") =>
    command.getOptionValueSource(flag) === "cli" ? flags[flag] : undefined;
  const given = {
    name,
    namespace,
    namespaces,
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
