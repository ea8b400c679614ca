/** `kubectl etcd snapshots`. It lists what the backups' status records, unless the flags name a store. */
import { Command } from "commander";
import { timestamp } from "../../api/kind.ts";
import { blockOf } from "../../api/storage.ts";
import { messageOf } from "../../framework/index.ts";
import type { Point } from "../../snapshots/catalog/windows.ts";
import { bytes, type Cell, note, print, table } from "../output.ts";
import { type Backup, findBackups, isCurrent, pathOf, snapshotsOf } from "./shared/backups.ts";
import { findClusters } from "./shared/clusters.ts";
import { imageFlag } from "./shared/helper-pods.ts";
import { wholeAnswer } from "./shared/read-backup.ts";
import { describeNamespace, openSession, type Session } from "./shared/session.ts";
import { type NamedStore, type StoreFlags, storeOf, withStoreFlags } from "./shared/store-flags.ts";

type Moment = { revision: number; date: string };

const dated = ({ revision, time }: Point): Moment => ({ revision, date: timestamp(time) });

const snapshotColumns = ({ date, revision, sizeBytes }: { date: string; revision?: number; sizeBytes?: number }) => ({
  TAKEN: date,
  REVISION: revision,
  SIZE: bytes(sizeBytes),
});

const windowColumns = ({
  from,
  to,
  timeline,
  current,
}: {
  from: Moment;
  to: Moment;
  timeline: string;
  current?: boolean;
}) => ({
  FROM: from.date,
  TO: current ? "now" : to.date,
  REVISIONS: `${from.revision}-${to.revision}`,
  TIMELINE: timeline,
});

/** The keys of a row are the headings of its columns. */
function linesOf(snapshots: Record<string, Cell>[], windows: Record<string, Cell>[], flag: string): string[] {
  const tableOf = (rows: Record<string, Cell>[]) =>
    rows[0] ? table(Object.keys(rows[0]), rows.map(Object.values)) : [];
  return [
    ...tableOf(snapshots),
    ...(windows.length > 0 ? ["", `Any moment within these, with ${flag}:`, ...tableOf(windows)] : []),
  ];
}

async function listFromStatus(session: Session, name: string | undefined) {
  const backups = (await findBackups(session)).filter(({ cluster }) => cluster === (name ?? cluster));
  // A mistyped name is an error, and not an empty list.
  if (name !== undefined && backups.length === 0) {
    await findClusters(session, name).catch((error: unknown) => {
      throw new Error(
        `${messageOf(error)}. No EtcdBackup names it either; to list a store, pass --s3 BUCKET --secret NAME`,
      );
    });
  }
  const originOf = ({ namespace, name, cluster }: Backup) => ({ namespace, backup: name, cluster });
  const snapshots = backups
    .flatMap((backup) =>
      snapshotsOf(backup).map(({ size, ...rest }) => ({ ...originOf(backup), ...rest, sizeBytes: size })),
    )
    .sort((a, b) => b.date.localeCompare(a.date));
  const windows = backups.flatMap((backup) =>
    (backup.status.continuous?.windows ?? []).map((window, index) => ({
      ...originOf(backup),
      ...window,
      current: index === 0 && isCurrent(backup),
    })),
  );
  const originColumns = ({ namespace, cluster, backup }: ReturnType<typeof originOf>) => ({
    ...(session.allNamespaces && { NAMESPACE: namespace }),
    CLUSTER: cluster,
    BACKUP: backup,
  });
  const snapshotRows = snapshots.map((each) => ({
    ...originColumns(each),
    ...snapshotColumns(each),
    SNAPSHOT: each.path,
  }));
  const windowRows = windows.map((each) => ({ ...originColumns(each), ...windowColumns(each) }));
  await print(session, { snapshots, windows }, linesOf(snapshotRows, windowRows, "restore --to"));
  if (snapshots.length === 0) note(`No snapshot found in ${describeNamespace(session)}.`);
  for (const backup of backups) {
    const older = (backup.status.snapshotCount ?? 0) - snapshotsOf(backup).length;
    if (older > 0) note(`EtcdBackup ${backup.name} has ${older} older snapshots under ${pathOf(backup)}.`);
  }
}

async function listFromStore(session: Session, { type, path, fields }: NamedStore, name?: string, image?: string) {
  if (session.allNamespaces) throw new Error("a store is read with one namespace's Secrets; pass -n in place of -A");
  const [bucket = "", ...folders] = path
    .trim()
    .replace(/^(s3|gs|oss):\/\//i, "")
    .split("/");
  const prefix = folders.join("/");
  // A bucket alone may be listed, but is no valid path.
  const block = { ...fields[blockOf[type]], path: `${bucket}/${prefix || "all"}` };
  const source = { backupStorageType: type, [blockOf[type]]: block };
  const answers = await wholeAnswer(session, { source, image }, { kind: "list", prefix });

  const isWanted = (cluster?: string) => !name || !cluster || cluster.endsWith(`/${name}`);
  const snapshots = answers.flatMap((answer) =>
    answer.kind === "snapshot" && isWanted(answer.cluster) ? { ...answer, kind: undefined } : [],
  );
  const windows = answers
    .filter((answer) => answer.kind === "window")
    .filter((window) => snapshots.some((snapshot) => snapshot.path.startsWith(`${window.path}_v`)))
    .map(({ path, timeline, from, to }) => ({ path, timeline, from: dated(from), to: dated(to) }));
  const snapshotRows = snapshots.map((each) => ({
    CLUSTER: each.cluster,
    LINEAGE: each.lineage,
    ...snapshotColumns(each),
    RECREATE: each.includesCluster ? "yes" : undefined,
    SNAPSHOT: each.path,
  }));
  const windowRows = windows.map((each) => ({ PATH: each.path, ...windowColumns(each) }));
  await print(session, { snapshots, windows }, linesOf(snapshotRows, windowRows, "--to"));
  if (snapshots.length === 0) note(`No snapshot found under ${path}.`);
}

export const snapshotsCommand = () =>
  withStoreFlags(new Command("snapshots").option(...imageFlag))
    .description("list what can be restored")
    .argument("[cluster]", "default: every backup in the namespace; the cluster need not exist any more")
    .action(async (name: string | undefined, flags: StoreFlags & { image?: string }, command: Command) => {
      const store = storeOf(flags);
      const session = await openSession(command);
      await (store ? listFromStore(session, store, name, flags.image) : listFromStatus(session, name));
    });
