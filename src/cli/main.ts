/** The commands `etcd-operator`, `etcd-backup-operator` and `etcd-restore-operator`. */
import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { definitionOf, kinds } from "../api/crd.ts";
import { createClient, loadKubeConfig } from "../framework/index.ts";
import { installDefinitions } from "./operator/crds.ts";
import { endOwnJob } from "./end-job.ts";
import {
  type Connection,
  controllerNames,
  type Flags,
  withConnectionFlags,
  withOperatorFlags,
  withTwoDashes,
} from "./operator/flags.ts";
import { imagesCommand } from "./operator/images.ts";
import { inPodCommands } from "./helper-pod-commands.ts";
import { runAndExit } from "./command-line.ts";
import { runCommand } from "./run/command.ts";
import { unpackCommand } from "./unpack.ts";

const controllersOf = {
  "etcd-operator": controllerNames,
  "etcd-backup-operator": ["backup"],
  "etcd-restore-operator": ["restore"],
} as const;

const crdsCommand = () =>
  new Command("crds").description("print the CRDs, for kubectl apply -f -").action(async () => {
    const list = { apiVersion: "v1", kind: "List", items: kinds.map(definitionOf) };
    await new Promise((written) => process.stdout.write(`${JSON.stringify(list, null, 2)}\n`, written));
  });

const installCrdsCommand = () =>
  withConnectionFlags(new Command("install-crds"))
    .description("create the CRDs or bring them up to date")
    .addOption(new Option("--end-job").hideHelp())
    .action(async ({ kubeconfig: path, context, requestTimeout: timeout, endJob }: Connection & { endJob?: true }) => {
      const client = createClient(await loadKubeConfig({ path, context }), { timeout });
      for (const line of await installDefinitions(client)) console.log(line);
      if (endJob) await endOwnJob(client);
    });

export function programOf(command: keyof typeof controllersOf): Command {
  const program = withOperatorFlags(new Command(command), controllersOf[command])
    .description("Runs etcd clusters on Kubernetes, and backs them up and restores them.")
    .version(manifest.version, "--version")
    .enablePositionalOptions()
    .addCommand(runCommand())
    .addCommand(crdsCommand())
    .addCommand(installCrdsCommand())
    .addCommand(imagesCommand())
    .addCommand(unpackCommand())
    .action(async (flags: Flags) => (await import("./operator/start.ts")).operate(flags));
  for (const inPod of inPodCommands()) program.addCommand(inPod, { hidden: true });
  return program;
}

export const main = (argv: string[], command: keyof typeof controllersOf) =>
  runAndExit(programOf(command), withTwoDashes(argv));
