/** The flags that connect to Kubernetes, and those that every operator has: this one, and one started with `run`. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { pino } from "pino";
import { milliseconds } from "../api/units.ts";
import { checkNamespaces, isNamespaceName } from "../runtime/kube/namespaces.ts";
import { checked, wholeNumber } from "./command-line.ts";

export interface Connection {
  kubeconfig?: string;
  context?: string;
  requestTimeout: number;
}

export interface RuntimeFlags extends Connection {
  namespace?: string;
  namespaces?: string[];
  listenAddr?: { host?: string; port: number };
  workers: number;
  logLevel: string;
  peering?: string;
  priority?: number;
  dev?: boolean;
  standalone?: boolean;
}

function timeout(text: string): number {
  const time = milliseconds(/^[\d.]+$/.test(text) ? `${text}s` : text);
  if (time < 1 || time > 3_600_000) throw new Error("Use a time from 1ms to 1h.");
  return time;
}

function address(text: string) {
  const [, host, port] = /^(?:\[?(.*?)\]?):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError("Use HOST:PORT, such as :8080 or 127.0.0.1:8080.");
  // As in Go, 0.0.0.0 stands for every address, IPv6 included.
  return { host: host && host !== "0.0.0.0" ? host : undefined, port: Number(port) };
}

function namespaceName(text: string): string {
  if (isNamespaceName(text)) return text;
  throw new InvalidArgumentError("Use the name of one namespace, --namespaces for several, or --cluster-wide for all.");
}

function namespacePatterns(text: string, before: string[] = []): string[] {
  const patterns = [...before, ...text.split(",").map((pattern) => pattern.trim())];
  checkNamespaces(patterns);
  return patterns;
}

export const withConnectionFlags = (command: Command) =>
  command
    .option("--kubeconfig <file>", "the kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the Pod's identity)")
    .option("--context <name>", "the kubeconfig's context")
    .addOption(
      new Option("--request-timeout <time>", "how long the API server may take to answer")
        .argParser(checked(timeout))
        .default(30_000, "30s"),
    );

export const withRuntimeFlags = (command: Command, defaultAddress: string) =>
  withConnectionFlags(command)
    .addOption(
      new Option("--namespace <name>", "the namespace to manage and to keep Leases in (default: the context's)")
        .env("MY_POD_NAMESPACE")
        .argParser(namespaceName),
    )
    .option(
      "--namespaces <list>",
      "the namespaces to manage instead, as names or patterns such as team-*,!team-test",
      checked(namespacePatterns),
    )
    .option(
      "--listen-addr <host:port>",
      `where to serve /healthz, /readyz and /metrics (default: ${defaultAddress})`,
      address,
    )
    .option("--workers <count>", "how many objects of a kind are reconciled at once", wholeNumber(1, 1024), 32)
    .addOption(
      new Option("--log-level <level>", "how much to log").choices(["debug", "info", "warn", "error"]).default("info"),
    )
    .option("--peering <name>", "pause unless this peering object exists and no peer outranks this operator")
    .option("--priority <number>", "this operator's rank among its peers", wholeNumber(-1e9, 1e9))
    .option("--dev", "outrank a deployed operator, and work once it has paused")
    .option("--standalone", "ignore peering");

/** Creates the logger. It writes one JSON object on each line, with the level by name and the time in ISO format. */
export const createLog = (level: string) =>
  pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
