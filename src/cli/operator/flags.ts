/** The operator's flags, which may also be written as the CoreOS operator took them. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { clusterSpec, defaultVersion } from "../../api/cluster.ts";
import { type IdentityGrant, parseIdentityGrant } from "../../resources/storage/allow-lists.ts";
import { checked } from "../command-line.ts";
import { type RuntimeFlags, withRuntimeFlags } from "../runtime-flags.ts";

export const controllerNames = ["cluster", "backup", "restore"] as const;
export type ControllerName = (typeof controllerNames)[number];

export interface Flags extends RuntimeFlags {
  clusterWide: boolean;
  selector?: string;
  createCrd: boolean;
  controllers: ControllerName[];
  dryRun: boolean;
  operatorImage?: string;
  imageRegistry?: string;
  imagePullSecret: string[];
  defaultEtcdVersion?: string;
  allowImages?: string[];
  allowServiceAccounts?: string[];
  allowPrivileged: boolean;
  allowStoreEndpoints?: string[];
  allowForeignEndpoints: boolean;
  allowIdentity: IdentityGrant[];
}

/** Go's flag package takes long flags with one dash as well. */
export const withTwoDashes = (argv: string[]) => argv.map((word) => word.replace(/^-(?=[a-z][a-z-]+(=|$))/, "--"));

function parseBoolean(text: string): boolean {
  if (/^(1|t|true)$/i.test(text)) return true;
  if (/^(0|f|false)$/i.test(text)) return false;
  throw new InvalidArgumentError("Use true or false.");
}

const list = (text: string) => text.split(",").flatMap((item) => item.trim() || []);

export function etcdRelease(text: string): string {
  if (text && clusterSpec.shape.version.safeParse(text).success) return text.replace(/^v+/, "");
  throw new InvalidArgumentError(`Use an etcd 3 release such as ${defaultVersion}.`);
}

const origins = (text: string) =>
  list(text).map((url) => {
    if (/^https?:\/\//.test(url) && URL.canParse(url)) return new URL(url).origin;
    throw new InvalidArgumentError("Use URLs such as https://minio.example.com:9000 or https://*.example.com.");
  });

function controllers(text: string): ControllerName[] {
  const names = text.split(",").map((name) => name.trim());
  const picked = controllerNames.filter((name) => names.includes(name));
  if (picked.length === new Set(names).size) return picked;
  throw new InvalidArgumentError(`Use some of ${controllerNames.join(",")}.`);
}

function registry(text: string): string {
  const location = text.trim().replace(/\/+$/, "");
  const [host = "", ...path] = location.split("/");
  // To a container runtime, a first part with neither a dot nor a port is an account on Docker Hub.
  const isHost =
    /^([a-z0-9]([-.a-z0-9]*[a-z0-9])?|\[[0-9a-f:]+\])(:\d{1,5})?$/i.test(host) && /[.:]|^localhost$/.test(host);
  if (isHost && path.every((part) => /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/.test(part))) return location;
  throw new InvalidArgumentError(
    "Use a host with an optional path and no scheme, such as registry.example.com/mirror.",
  );
}

function secretNames(text: string, before: string[]): string[] {
  const names = text.split(",").map((name) => name.trim());
  if (names.every((name) => /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/.test(name))) return [...before, ...names];
  throw new InvalidArgumentError("Use the name of a Secret, without its namespace.");
}

export const registryOption = () =>
  new Option("--image-registry <host/path>", "where the default etcd and busybox images come from").argParser(registry);

const booleanOption = (name: string, help: string, byDefault = false) =>
  new Option(`--${name} [true|false]`, help).preset("true").argParser(parseBoolean).default(byDefault);

export const withOperatorFlags = (command: Command, own: readonly ControllerName[]) =>
  withRuntimeFlags(command, ":8080")
    .addOption(booleanOption("cluster-wide", "manage every namespace's objects that are annotated for it"))
    .option("--selector <labels>", "manage only the objects that this label selector matches")
    .addOption(booleanOption("create-crd", "create or update the CRDs, if they are out of date and RBAC allows", true))
    .addOption(booleanOption("dry-run", "print what would be done to each cluster, and write nothing"))
    .addOption(
      new Option("--controllers <list>", "which controllers to run").argParser(controllers).default(own, own.join()),
    )
    .option("--operator-image <image>", "the operator's own image, which restores run to receive a snapshot")
    .addOption(registryOption())
    .addOption(
      new Option("--image-pull-secret <name>", "a Secret, in each cluster's namespace, that its Pods pull images with")
        .argParser(secretNames)
        .default([], "none"),
    )
    .option(
      "--default-etcd-version <version>",
      `the release for new clusters that name none (default: ${defaultVersion})`,
      etcdRelease,
    )
    .option("--allow-images <list>", "the only repositories that specs may name (default: any)", list)
    .option("--allow-service-accounts <list>", "the only service accounts that specs may name (default: any)", list)
    .addOption(booleanOption("allow-privileged", "let specs go beyond the restricted Pod Security level", true))
    .option("--allow-store-endpoints <list>", "the only store endpoints that backups may name (default: any)", origins)
    .addOption(
      booleanOption(
        "allow-foreign-endpoints",
        "with --cluster-wide or --namespaces, let backups name etcd outside their namespace",
      ),
    )
    .addOption(
      new Option(
        "--allow-identity <namespace=prefix>",
        "let a namespace use the operator's cloud identity under a path",
      )
        .argParser(checked<IdentityGrant[]>((text, before) => [...before, parseIdentityGrant(text)]))
        .default([], "none"),
    )
    .addOption(new Option("--chaos-level <level>").hideHelp())
    .addOption(new Option("--gc-interval <time>").hideHelp());
