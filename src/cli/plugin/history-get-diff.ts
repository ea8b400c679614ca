/** `kubectl etcd history`, `get` and `diff`. They read the backup, and not the cluster's history. */
import { type Command, Option } from "commander";
import { clusters } from "../../resources/kinds.ts";
import { readingCommands } from "../backup-reader/commands.ts";
import { printAnswer, type PrintFlags } from "../backup-reader/print-keys.ts";
import type { Query } from "../backup-reader/query.ts";
import { findBackups } from "./shared/backups.ts";
import { sourceAmong, type SourceFlags, sourceInStore } from "./shared/choose-backup.ts";
import { readCluster } from "./shared/clusters.ts";
import { imageFlag } from "./shared/helper-pods.ts";
import { askBackup } from "./shared/read-backup.ts";
import { openSession } from "./shared/session.ts";
import { storeFlagNames, withStoreFlags } from "./shared/store-flags.ts";

type Flags = SourceFlags & PrintFlags & { backup?: string; image?: string };

const needsChanges = (query: Query) => query.kind !== "get" || Object.keys(query.at).length > 0;

async function ask(name: string, query: Query, command: Command) {
  const { backup: from, image, ...given } = command.opts<Flags>();
  const flags = { ...given, from, to: undefined };
  const direct = sourceInStore(flags);
  const session = await openSession(command);
  const { client, namespace, output } = session;
  // Any target makes the choice fall on a continuous backup. The query has the real one.
  const choice = { ...flags, to: needsChanges(query) ? { revision: 1 } : undefined };
  const wording = { fromFlag: "--backup", pointFlag: query.kind === "get" ? "--at" : query.kind };
  const { spec } = direct ?? sourceAmong(await findBackups(session), { name, namespace }, choice, wording);
  const cluster = await client.get(clusters, { namespace, name });
  const reader = { source: spec, image, cluster: cluster && readCluster(cluster) };
  await printAnswer((emit) => askBackup(session, reader, query, emit), { ...given, output });
}

export const historyCommands = () =>
  readingCommands(["<cluster>", "the cluster whose backup to read; it need not exist any more"], ask).map((command) => {
    command.option("--backup <name>", "the EtcdBackup to read").option(...imageFlag);
    if (command.name() === "get") {
      const snapshot = new Option("--snapshot <path>", "one snapshot, as kubectl etcd snapshots lists it");
      command.addOption(snapshot.conflicts([...storeFlagNames, "at"]));
    }
    return withStoreFlags(command);
  });
