/** `kubectl etcd undo`: a restore of the keys that some revisions changed, which leaves later writes alone. */
import { Command } from "commander";
import type { KeyPolicy } from "../../../api/restore.ts";
import { describeRevisions, pointBefore, type Revisions } from "../../../snapshots/keys/undo/revisions.ts";
import { clusterIDOption, lineageOption } from "../../backup-reader/commands.ts";
import { parseRevisions } from "../../backup-reader/points.ts";
import { confirm } from "../../output.ts";
import { findBackups } from "../shared/backups.ts";
import { sourceAmong, type SourceFlags, sourceInStore } from "../shared/choose-backup.ts";
import { metadataFor } from "../shared/clusters.ts";
import { imageFlag } from "../shared/helper-pods.ts";
import { describePlace, openSession } from "../shared/session.ts";
import { withStoreFlags } from "../shared/store-flags.ts";
import { type WaitFlags, withWaitFlags } from "../shared/wait.ts";
import {
  describeSelection,
  endedLeasesOf,
  type KeyFlags,
  previewKeys,
  requireDryRunToPrint,
  selectionOf,
  withKeyFlags,
} from "./keys.ts";
import { clusterToRestore, submit } from "./submit.ts";

interface Flags extends SourceFlags, WaitFlags, KeyFlags {
  revision: Revisions;
  backup?: string;
  image?: string;
  yes?: boolean;
}

const wording = { fromFlag: "--backup", pointFlag: "undo" };

async function undo(name: string, flags: Flags, command: Command) {
  requireDryRunToPrint(flags);
  const [revisions, selection] = [flags.revision, selectionOf(flags)];
  const keys: KeyPolicy = { undo: { ...revisions, ...selection }, endedLeases: endedLeasesOf(flags) };
  const choice = { ...flags, from: flags.backup, to: pointBefore(revisions) };
  const direct = sourceInStore(choice);
  const session = await openSession(command);
  const cluster = await clusterToRestore(session, name);
  const { spec, description } = direct ?? sourceAmong(await findBackups(session), cluster, choice, wording);
  // The revisions say where to read, so the operator refuses a target beside them.
  const source = { ...spec, target: undefined };
  if (flags.dryRun) return previewKeys(session, { source, image: flags.image, cluster }, keys, flags);

  const which = selection ? describeSelection(selection) : "every key";
  const consequence = [
    `This undoes ${describeRevisions(revisions)} in ${describePlace(session, name)}, for ${which}.`,
    `What changed then is created, overwritten or deleted to match ${description}.`,
    "A key that was written again later is left alone. --dry-run lists the keys.",
  ];
  const ask = () => confirm(name, consequence, flags.yes);
  await submit(session, { cluster, metadata: metadataFor(cluster, Date.now()), source, keys, ask }, flags);
}

export const undoCommand = () =>
  withStoreFlags(
    withKeyFlags(
      withWaitFlags(new Command("undo"))
        .description("put back what some revisions changed, and leave later writes alone")
        .argument("<cluster>")
        .requiredOption("--revision <N|FIRST-LAST>", "what to undo, as kubectl etcd history lists it", parseRevisions)
        .option("--backup <name>", "the continuous EtcdBackup to read")
        .addOption(lineageOption())
        .addOption(clusterIDOption())
        .option(...imageFlag)
        .option("-y, --yes", "do not ask")
        .optionsGroup("Which of the changed keys (default: all), and how:"),
    ),
  ).action(undo);
