/** `kubectl etcd backup`: creates a one-shot EtcdBackup and waits for it to finish. */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { backups, type EtcdBackup } from "../../controllers/shared/kinds.ts";
import { backsUp, type Backup, backupNamed, findBackups, pathOf, storageAt } from "./backups.ts";
import { type Cluster, findCluster, ObjectDeleted, metadataFor } from "./clusters.ts";
import { follow, onInterrupt, type WaitFlags, type Progress, notReconciled, withWaitFlags } from "./follow.ts";
import { bytes, note, plain, print } from "./output.ts";
import { openSession, type Session } from "./session.ts";
import { type StoreFlags, storeOf, withStoreFlags } from "./store.ts";

/** In seconds. It replaces the timeout of the EtcdBackup whose settings are copied, which may suit only its schedule. */
const timeoutSeconds = 3600;

const manualSuffix = /-manual-\d{8}-\d{6}-\w{4}$/;

/** Copies the store, compression and encryption of `template`, with a path that its retention never deletes. */
export function manualBackupSpec(template: Backup, name: string) {
  const { storageType, compression, encryption, includeCluster } = template.spec;
  // The new path is empty, so the operator could not tell that the copy should be encrypted.
  if (!encryption && template.status.failures?.reason === "EncryptionRemoved")
    throw new Error(`fix EtcdBackup "${template.name}" first: ${template.status.failures.message}`);
  const path = `${pathOf(template).replace(manualSuffix, "")}-manual-${name.split("-").slice(-3).join("-")}`;
  return { storageType, ...storageAt(template, path), compression, encryption, includeCluster };
}

/**
 * Picks the EtcdBackup whose store a manual backup uses, preferring scheduled and continuous ones. It refuses if they
 * disagree, because a guess could store the data unencrypted.
 */
export function templateFor(cluster: Pick<Cluster, "name" | "namespace">, all: Backup[], from?: string): Backup {
  if (from !== undefined) return backupNamed(all, from, cluster.namespace);
  const own = all.filter(backsUp(cluster));
  const recurring = own.filter(
    ({ spec }) => spec.continuous ?? (spec.backupPolicy?.schedule || spec.backupPolicy?.backupIntervalInSecond),
  );
  const candidates = recurring.length > 0 ? recurring : own;
  const [template] = candidates;
  if (!template) {
    throw new Error(
      `no EtcdBackup says where to store "${cluster.name}"; pass a store such as --s3 with --secret, or --from another cluster's EtcdBackup`,
    );
  }
  if (new Set(candidates.map((backup) => JSON.stringify(manualBackupSpec(backup, "")))).size === 1) return template;
  const names = candidates.map(({ name }) => name).join(", ");
  throw new Error(`"${cluster.name}" is backed up to several places; pass --from with one of ${names}`);
}

async function progressOf({ client }: Session, { metadata }: EtcdBackup): Promise<Progress<EtcdBackup>> {
  const backup = await client.get(backups, metadata);
  if (!backup) throw new ObjectDeleted(`EtcdBackup "${metadata.name}" was deleted`);
  const { status } = backup;
  if (status?.succeeded !== undefined) return { ended: backup };
  if (!status) return notReconciled;
  const { message = "taking a snapshot" } = conditionOf(status, "Running") ?? {};
  return { doing: status.attempt ? `uploading to ${status.attempt.path}` : message };
}

async function backUp(name: string | undefined, flags: StoreFlags & WaitFlags, command: Command) {
  const store = storeOf(flags);
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  const metadata = metadataFor(cluster, Date.now());
  const where = store
    ? { storageType: store.type, ...store.fields }
    : manualBackupSpec(templateFor(cluster, await findBackups(session), flags.from), metadata.name);
  const spec = { etcdCluster: { name: cluster.name }, ...where, backupPolicy: { timeoutInSecond: timeoutSeconds } };
  const created = await session.client.create(backups, { metadata, spec });
  if (!flags.wait) return print(session, created, [`etcdbackup/${metadata.name} created`]);

  note(`etcdbackup/${metadata.name} created`);
  onInterrupt(
    `The backup continues in the cluster. To stop it: kubectl delete -n ${cluster.namespace} etcdbackup ${metadata.name}`,
  );
  const ended = await follow(flags, () => progressOf(session, created));
  const { succeeded, Reason, lastBackup, etcdRevision } = ended.status ?? {};
  if (!succeeded) {
    // If it stayed, it would keep retrying, and store a later snapshot under a name that gives this time.
    await session.client.delete(backups, ended).catch(() => note(`etcdbackup/${metadata.name} will try again`));
    throw new Error(`the backup failed: ${Reason}`);
  }
  const stored = `Stored revision ${etcdRevision} at ${lastBackup?.path} (${bytes(lastBackup?.size)}).`;
  return print(session, ended, [plain(stored)]);
}

export const backupCommand = () =>
  withStoreFlags(
    withWaitFlags(new Command("backup"))
      .description("take a snapshot now, by default beside those of the cluster's EtcdBackup")
      .argument("[cluster]", "default: the namespace's only one")
      .option("--from <backup>", "the EtcdBackup whose store, compression and encryption to use"),
  ).action(backUp);
