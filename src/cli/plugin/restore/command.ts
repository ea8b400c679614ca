/** `kubectl etcd restore`: works out what to restore, and asks for confirmation. */
import { Command, Option } from "commander";
import type { KeyPolicy } from "../../../api/restore.ts";
import { clusterIDOption, lineageOption } from "../../backup-reader/commands.ts";
import { parseTarget } from "../../backup-reader/points.ts";
import { confirm } from "../../output.ts";
import { findBackups } from "../shared/backups.ts";
import { type Source, sourceAmong, type SourceFlags, sourceInStore } from "../shared/choose-backup.ts";
import { metadataFor } from "../shared/clusters.ts";
import { imageFlag } from "../shared/helper-pods.ts";
import { describePlace, openSession } from "../shared/session.ts";
import { storeFlagNames, withStoreFlags } from "../shared/store-flags.ts";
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
import { clusterToRestore, submit, v2KeysWouldBeLost } from "./submit.ts";
import { sourceInFile, type UploadFlags } from "./upload.ts";

interface Flags extends SourceFlags, WaitFlags, UploadFlags, KeyFlags {
  yes?: boolean;
  exact?: boolean;
}

function keyPolicyOf(flags: Flags): KeyPolicy | undefined {
  requireDryRunToPrint(flags);
  const [selection, { exact, detachLeases, dryRun }] = [selectionOf(flags), flags];
  if (selection) return { ...selection, mode: exact ? "Exact" : undefined, endedLeases: endedLeasesOf(flags) };
  if (!(exact ?? detachLeases ?? dryRun)) return undefined;
  throw new Error(
    "--exact, --detach-leases and --dry-run need --prefix, --key or --pattern; for every key, pass --prefix ''",
  );
}

function consequenceOf(keys: KeyPolicy | undefined, place: string, source: string): string[] {
  if (!keys)
    return [
      `This replaces all data of ${place} with ${source}.`,
      "Later writes are lost, and clients are without etcd for a moment.",
    ];
  return [
    `This restores ${describeSelection(keys)} in ${place} from ${source}.`,
    keys.mode === "Exact"
      ? "Those keys are overwritten or deleted to match it, so later writes to them are lost."
      : "It only creates keys that are missing.",
  ];
}

async function restore(name: string, flags: Flags, command: Command) {
  const [direct, keys] = [flags.file === undefined ? sourceInStore(flags) : undefined, keyPolicyOf(flags)];
  const session = await openSession(command);
  const cluster = await clusterToRestore(session, name);
  const v2Keys = !keys && Boolean(cluster.status.v2Keys);
  // --yes is written into scripts in advance, so it cannot stand for accepting a loss that nobody has seen.
  if (v2Keys && flags.yes) {
    throw new Error(
      `${v2KeysWouldBeLost}, so nothing was done; move them to the v3 API, or run this without --yes and confirm`,
    );
  }
  const metadata = metadataFor(cluster, Date.now());
  await using file = await sourceInFile(session, cluster, `${metadata.name}-upload`, flags);
  const source: Source = file ?? direct ?? sourceAmong(await findBackups(session), cluster, flags);
  if (keys && flags.dryRun) {
    await file?.upload();
    return await previewKeys(session, { source: source.spec, image: flags.image, cluster }, keys, flags);
  }

  async function ask() {
    const place = describePlace(session, name);
    const consequence = [
      ...consequenceOf(keys, place, source.description),
      ...(v2Keys ? [`Warning: ${v2KeysWouldBeLost}.`] : []),
    ];
    await confirm(name, consequence, flags.yes);
    if (
      source.newest &&
      !flags.yes &&
      sourceAmong(await findBackups(session), cluster, flags).newest !== source.newest
    ) {
      throw new Error(`a newer snapshot was stored meanwhile, so nothing was done; pass --snapshot ${source.newest}`);
    }
  }
  await submit(session, { cluster, metadata, source: source.spec, keys, file, v2Keys, ask }, flags);
}

export const restoreCommand = () =>
  withStoreFlags(
    withKeyFlags(
      withWaitFlags(new Command("restore"))
        .description("replace a cluster's data or some of its keys, by default with the newest that is backed up")
        .argument("<cluster>")
        .option("--from <backup>", "the EtcdBackup to restore from")
        .addOption(
          new Option("--snapshot <path>", "one snapshot, as kubectl etcd snapshots lists it").conflicts([
            ...storeFlagNames,
            "to",
          ]),
        )
        .option("--to <revision|time>", "the moment of a continuous backup, such as 2026-03-01T14:30:00Z", parseTarget)
        .addOption(lineageOption().conflicts(["snapshot"]))
        .addOption(clusterIDOption().conflicts(["snapshot"]))
        .addOption(
          new Option("--file <path>", "a snapshot on this machine").conflicts([
            ...storeFlagNames,
            "from",
            "snapshot",
            "to",
          ]),
        )
        .option("--storage-class <name>", "the class of the temporary PVC for --file (default: the cluster's)")
        .option("--skip-hash-check", "accept a database that has no checksum, if its pages can be read")
        .option(...imageFlag)
        .option("-y, --yes", "do not ask")
        .optionsGroup("Only some keys, while the cluster keeps serving:"),
    ).option("--exact", "also overwrite and delete keys, instead of only creating the missing ones"),
  ).action(restore);
