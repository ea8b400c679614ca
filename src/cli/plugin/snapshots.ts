/** `kubectl etcd snapshots`. It lists what the backups' status records, unless the flags name a store. */
import { Command } from "commander";
import { messageOf } from "../../framework/index.ts";
import { bytes, note, print, table } from "../output.ts";
import { type Backup, findBackups, isCurrent, pathOf, snapshotsOf } from "./shared/find-backups.ts";
import { findClusters } from "./shared/find-clusters.ts";
import { imageFlag } from "./shared/helper-pods.ts";
import { openSession, describeNamespace } from "./shared/session.ts";
import { type StoreFlags, storeOf, withStoreFlags } from "./shared/store-flags.ts";
import { listStored } from "./stored-snapshots.ts";

const originOf = ({ namespace, name, cluster }: Backup) => ({ namespace, backup: name, cluster });

function restorable(backups: Backup[]) {
  const snapshots = backups.flatMap((backup) =>
    snapshotsOf(backup).map(({ size, ...snapshot }) => ({ ...originOf(backup), ...snapshot, sizeBytes: size })),
  );
  const windows = backups.flatMap((backup) =>
    (backup.status.continuous?.windows ?? []).map((window, index) => ({
      ...originOf(backup),
      ...window,
      current: index === 0 && isCurrent(backup),
    })),
  );
  return { snapshots: snapshots.sort((a, b) => b.date.localeCompare(a.date)), windows };
}

function linesOf({ snapshots, windows }: ReturnType<typeof restorable>, allNamespaces: boolean): string[] {
  const skip = allNamespaces ? 0 : 1;
  const list = (heads: string[], rows: (string | number | undefined)[][]) =>
    rows.length === 0
      ? []
      : table(
          ["NAMESPACE", "CLUSTER", "BACKUP", ...heads].slice(skip),
          rows.map((row) => row.slice(skip)),
        );
  const snapshotRows = list(
    ["TAKEN", "REVISION", "SIZE", "SNAPSHOT"],
    snapshots.map((s) => [s.namespace, s.cluster, s.backup, s.date, s.revision, bytes(s.sizeBytes), s.path]),
  );
  const windowRows = list(
    ["FROM", "TO", "REVISIONS", "TIMELINE"],
    windows.map(({ namespace, cluster, backup, from, to, current, timeline }) => [
      namespace,
      cluster,
      backup,
      from.date,
      current ? "now" : to.date,
      `${from.revision}-${to.revision}`,
      timeline,
    ]),
  );
  return [
    ...snapshotRows,
    ...(windowRows.length > 0 ? ["", "Any moment within these, with restore --to:"] : []),
    ...windowRows,
  ];
}

export const snapshotsCommand = () =>
  withStoreFlags(new Command("snapshots").option(...imageFlag))
    .description("list what can be restored")
    .argument("[cluster]", "default: every backup in the namespace; the cluster need not exist any more")
    .action(async (name: string | undefined, flags: StoreFlags & { image?: string }, command: Command) => {
      const store = storeOf(flags);
      const session = await openSession(command);
      if (store) return listStored(session, store, { ...flags, cluster: name });
      const backups = (await findBackups(session)).filter(({ cluster }) => cluster === (name ?? cluster));
      // A mistyped name is an error, and not an empty list.
      if (name !== undefined && backups.length === 0) {
        await findClusters(session, name).catch((error: unknown) => {
          throw new Error(
            `${messageOf(error)}. No EtcdBackup names it either; to list a store, pass --s3 BUCKET --secret NAME`,
          );
        });
      }
      const found = restorable(backups);
      await print(session, found, linesOf(found, session.allNamespaces));
      if (found.snapshots.length === 0) note(`No snapshot found in ${describeNamespace(session)}.`);
      for (const backup of backups) {
        const older = (backup.status.snapshotCount ?? 0) - snapshotsOf(backup).length;
        if (older > 0) note(`EtcdBackup ${backup.name} has ${older} older snapshots under ${pathOf(backup)}.`);
      }
    });
