/** `kubectl etcd history`, `get` and `diff`, and `restore --dry-run`. They read the backup, and not the cluster's history. */
import { type Command, Option } from "commander";
import { decryptionOf } from "../../api/backup.ts";
import type { KeyPolicy } from "../../api/restore.ts";
import type { SnapshotSource } from "../../api/storage.ts";
import { clusterEndpoints } from "../../resources/cluster/endpoints.ts";
import { clusters } from "../../resources/kinds.ts";
import { destinationOf } from "../../resources/storage/destination.ts";
import { formatPath } from "../../stores/path.ts";
import { pastCommands } from "../backup-reader/commands.ts";
import { printAnswer, type PrintFlags } from "../backup-reader/print-keys.ts";
import type { Query } from "../backup-reader/query.ts";
import { pointOf, sourceAmong, type SourceFlags, sourceInStore } from "./shared/choose-backup.ts";
import { backupNamed, findBackups, pathOf, storageAt } from "./shared/find-backups.ts";
import { type Cluster, readCluster } from "./shared/find-clusters.ts";
import { imageFlag, helperSettings } from "./shared/helper-pods.ts";
import { askBackup, type Reader } from "./shared/read-backup.ts";
import { openSession, type Session } from "./shared/session.ts";
import { storeFlagNames, withStoreFlags } from "./shared/store-flags.ts";

/** Works out what an EtcdRestore with this source would read. The cluster need not exist. */
export async function readerFor(
  session: Session,
  source: SnapshotSource,
  image?: string,
  cluster?: Cluster,
): Promise<Reader> {
  const { etcdBackup, encryption, skipHashCheck } = source;
  const backup = etcdBackup && backupNamed(await findBackups(session), etcdBackup.name, session.namespace);
  const location = backup
    ? {
        backupStorageType: backup.spec.storageType,
        ...storageAt(backup, pathOf(backup)),
        encryption: decryptionOf(backup.spec),
      }
    : { ...source, backupStorageType: source.backupStorageType ?? "S3", encryption, skipHashCheck };
  const { lineage, clusterID } = etcdBackup ?? source;
  const wanted = {
    subject: backup
      ? `EtcdBackup "${backup.name}"`
      : `"${formatPath(destinationOf(location.backupStorageType, location))}"`,
    asked: { lineage, clusterID },
    backup: backup && { kubernetes: "", namespace: backup.namespace, name: backup.name, uid: backup.uid },
    target: { name: cluster?.name, clusterID: cluster?.status.clusterID },
    ownOnly: backup?.status.failures?.reason === "PathInUse",
  };
  return { location, wanted, helpers: await helperSettings(session, image), like: cluster?.spec?.pod };
}

export async function previewKeys(
  session: Session,
  cluster: Cluster,
  source: SnapshotSource,
  policy: KeyPolicy,
  flags: { image?: string },
) {
  const reader = await readerFor(session, source, flags.image, cluster);
  const members = await clusterEndpoints(session.client, cluster.object);
  const live = {
    endpoints: members.map((member) => ({ ...member, login: member.login?.credentials() })),
    clusterID: cluster.status.clusterID ?? "",
  };
  await printAnswer(
    (emit) => askBackup(session, reader, { kind: "preview", policy, at: pointOf(source.target), ...live }, emit),
    session,
  );
}

const needsChanges = (query: Query) => query.kind !== "get" || Object.keys(query.at).length > 0;

async function ask(name: string, query: Query, command: Command) {
  const {
    backup: from,
    image,
    printValueOnly,
    ...given
  } = command.opts<SourceFlags & PrintFlags & { backup?: string; image?: string }>();
  const flags = { ...given, from, to: undefined };
  const direct = sourceInStore(flags);
  const session = await openSession(command);
  const { client, namespace, output } = session;
  // Any target makes the choice fall on a continuous backup. The query has the real one.
  const choice = { ...flags, to: needsChanges(query) ? { revision: 1 } : undefined };
  const wording = { fromFlag: "--backup", pointFlag: query.kind === "get" ? "--at" : query.kind };
  const { spec } = direct ?? sourceAmong(await findBackups(session), { name, namespace }, choice, wording);
  const cluster = await client.get(clusters, { namespace, name });
  const reader = await readerFor(session, spec, image, cluster && readCluster(cluster));
  await printAnswer((emit) => askBackup(session, reader, query, emit), { output, printValueOnly });
}

export const readingCommands = () =>
  pastCommands(["<cluster>", "the cluster whose backup to read; it need not exist any more"], ask).map((command) => {
    command.option("--backup <name>", "the EtcdBackup to read").option(...imageFlag);
    if (command.name() === "get") {
      const snapshot = new Option("--snapshot <path>", "one snapshot, as kubectl etcd snapshots lists it");
      command.addOption(snapshot.conflicts([...storeFlagNames, "at"]));
    }
    return withStoreFlags(command);
  });
