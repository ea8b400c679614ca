/** The entry point of `kubectl etcd`. The plugin connects only to the API server. */
import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { isForbidden, messageOf } from "../../framework/index.ts";
import { note } from "../output.ts";
import { backupCommand } from "./backup.ts";
import { ctlCommand } from "./ctl/command.ts";
import { doctorCommand } from "./doctor/command.ts";
import { hibernateCommand, wakeCommand } from "./hibernate-wake.ts";
import { historyCommands } from "./history-get-diff.ts";
import { importCommand } from "./import/command.ts";
import { planCommand } from "./plan/command.ts";
import { promoteCommand } from "./promote.ts";
import { recoverCommand } from "./recover.ts";
import { recreateCommand } from "./recreate.ts";
import { moveLeaderCommand, replaceCommand, restartCommand } from "./restart-replace-move-leader.ts";
import { restoreCommand } from "./restore/command.ts";
import { undoCommand } from "./restore/undo.ts";
import { withSessionFlags } from "./shared/session.ts";
import { snapshotsCommand } from "./snapshots.ts";
import { statusCommand } from "./status.ts";
import { topCommand } from "./top/command.ts";
import { usageCommand } from "./usage/command.ts";

const kubectlSpellings = new Map([
  ["--wait=false", "--no-wait"],
  ["--wait=true", "--wait"],
]);

function explain(error: unknown): string {
  const message = messageOf(error);
  if (!isForbidden(error) || !/ cannot \w+ resource /.test(message)) return message;
  const role = /"etcdrestores"/.test(message)
    ? "Restoring is granted apart from editing: ask to be bound to the operator's ClusterRole for restores"
    : `Ask for that right; Kubernetes' role ${/cannot (get|list) resource "(?!secrets)/.test(message) ? "view" : "edit"} has it once the operator's roles are installed`;
  return `${message}. ${role}`;
}

export function programOf(etcdctlArguments: string[] = []): Command {
  const program = withSessionFlags(new Command("kubectl etcd"))
    .description("Looks after the etcd clusters of etcd-operator.")
    .version(manifest.version, "--version");
  const commands = [
    statusCommand(),
    doctorCommand(),
    usageCommand(),
    topCommand(),
    backupCommand(),
    snapshotsCommand(),
    ...historyCommands(),
    restoreCommand(),
    undoCommand(),
    recreateCommand(),
    ctlCommand(etcdctlArguments),
    restartCommand(),
    replaceCommand(),
    recoverCommand(),
    promoteCommand(),
    moveLeaderCommand(),
    hibernateCommand(),
    wakeCommand(),
    planCommand(),
    importCommand(),
  ];
  for (const command of commands) program.addCommand(command.configureHelp({ showGlobalOptions: true }));
  return program;
}

export async function main(argv: string[]): Promise<void> {
  // It is not a failure if a reader such as `head` closes the pipe early.
  let isPipeClosed = false;
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    isPipeClosed = error.code === "EPIPE";
    // A command that listens too has a Pod to delete first.
    if (process.stdout.listenerCount("error") === 1) process.exit(isPipeClosed ? undefined : 1);
  });
  const dashes = argv.includes("ctl") && argv.includes("--") ? argv.indexOf("--") : argv.length;
  const own = argv.slice(0, dashes).map((word) => kubectlSpellings.get(word) ?? word);
  try {
    await programOf(argv.slice(dashes + 1)).parseAsync(own, { from: "user" });
    process.exit();
  } catch (error) {
    if (isPipeClosed) process.exit();
    note(`error: ${explain(error)}`);
    process.exit(1);
  }
}
