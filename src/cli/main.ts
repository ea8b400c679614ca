/** The commands `etcd-operator`, `etcd-backup-operator` and `etcd-restore-operator`. */
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { runAndExit } from "./command-line.ts";
import { helperPodCommands } from "./helper-pod-commands.ts";
import { crdsCommand, installCrdsCommand } from "./operator/crds.ts";
import { controllerNames, type Flags, withOperatorFlags, withTwoDashes } from "./operator/flags.ts";
import { imagesCommand } from "./operator/images.ts";
import { runCommand } from "./run/command.ts";
import { unpackCommand } from "./unpack.ts";

const controllersOf = {
  "etcd-operator": controllerNames,
  "etcd-backup-operator": ["backup"],
  "etcd-restore-operator": ["restore"],
} as const;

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
  for (const hidden of helperPodCommands()) program.addCommand(hidden, { hidden: true });
  return program;
}

export const main = (argv: string[], command: keyof typeof controllersOf) =>
  runAndExit(programOf(command), withTwoDashes(argv));
