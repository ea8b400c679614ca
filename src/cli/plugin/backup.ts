/** `kubectl etcd backup`: creates a one-shot EtcdBackup and waits for it to finish. */
import { Command, Option } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { backups, type EtcdBackup } from "../../resources/kinds.ts";
import { bytes, note, plain, print } from "../output.ts";
import { backsUp, type Backup, backupNamed, findBackups, pathOf, storageAt } from "./shared/backups.ts";
import { type Cluster, findCluster, metadataFor, reread } from "./shared/clusters.ts";
import { openSession, type Session } from "./shared/session.ts";
import { type StoreFlags, storeOf, withStoreFlags } from "./shared/store-flags.ts";
import { follow, notReconciled, onInterrupt, type Progress, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

/** In seconds. It replaces the timeout of the EtcdBackup whose settings are copied, which may suit only its schedule. */
const timeoutSeconds = 3600;

const manualSuffix = /-manual-\d{8}-\d{6}-\w{4}$/;

/** A manual backup's path is empty, so the operator cannot tell that it should be encrypted. */
function encryptionOf({ name, spec, status: { failures } }: Backup) {
  if (spec.encryption || failures?.reason !== "EncryptionRemoved") return spec.encryption;
  throw new Error(`fix EtcdBackup "${name}" first: ${failures.message}`);
}

/** The cluster's scheduled and continuous EtcdBackups or, if it has none, its others. */
function mainBackups(cluster: Pick<Cluster, "name" | "namespace">, all: Backup[]): Backup[] {
  const own = all.filter(backsUp(cluster));
  const recurring = own.filter(
    ({ spec }) => spec.continuous ?? (spec.backupPolicy?.schedule || spec.backupPolicy?.backupIntervalInSecond),
  );
  return recurring.length > 0 ? recurring : own;
}

/** A backup to a store that the flags name is encrypted if the cluster's other backups are. */
export function inheritedEncryption(cluster: Pick<Cluster, "name" | "namespace">, all: Backup[]) {
  const encryptions = mainBackups(cluster, all).map(encryptionOf);
  const secrets = [...new Set(encryptions.flatMap((each) => (each?.enabled === false ? [] : (each?.secret ?? []))))];
  if (secrets.length <= 1) return secrets[0] === undefined ? undefined : { secret: secrets[0] };
  const cure = `pass --encryption-secret with one of ${secrets.join(", ")}, or --no-encryption`;
  throw new Error(`the backups of "${cluster.name}" are encrypted with several keys; ${cure}`);
}

/** Copies the store, compression and encryption of `template`, with a path that its retention never deletes. */
export function manualBackupSpec(template: Backup, name: string) {
  const [{ storageType, compression, includeCluster }, encryption] = [template.spec, encryptionOf(template)];
  const path = `${pathOf(template).replace(manualSuffix, "")}-manual-${name.split("-").slice(-3).join("-")}`;
  return { storageType, ...storageAt(template, path), compression, encryption, includeCluster };
}

/**
 * Picks the EtcdBackup whose store a manual backup uses, preferring scheduled and continuous ones. It refuses if they
 * disagree, because a guess could store the data unencrypted.
 */
export function templateFor(cluster: Pick<Cluster, "name" | "namespace">, all: Backup[], from?: string): Backup {
  if (from !== undefined) return backupNamed(all, from, cluster.namespace);
  const candidates = mainBackups(cluster, all);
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

async function progressOf(session: Session, created: EtcdBackup): Promise<Progress<EtcdBackup>> {
  const backup = await reread(session, backups, created);
  const { status } = backup;
  if (status?.succeeded !== undefined) return { ended: backup };
  if (!status) return notReconciled;
  const { message = "taking a snapshot" } = conditionOf(status, "Running") ?? {};
  return { doing: status.attempt ? `uploading to ${status.attempt.path}` : message };
}

async function backUp(
  name: string | undefined,
  flags: StoreFlags & WaitFlags & { encryption: boolean },
  command: Command,
) {
  const store = storeOf(flags);
  if (!store && !flags.encryption) throw new Error("--no-encryption needs --s3, --abs, --gcs, --oss or --volume");
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  const metadata = metadataFor(cluster, Date.now());
  const encryptionForStore = async () =>
    flags.encryption ? inheritedEncryption(cluster, await findBackups(session)) : { enabled: false };
  const where = store
    ? { storageType: store.type, ...store.fields, encryption: store.fields.encryption ?? (await encryptionForStore()) }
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
      .option("--from <backup>", "the EtcdBackup whose store, compression and encryption to use")
      .addOption(
        new Option(
          "--no-encryption",
          "store a plain snapshot, though the cluster's other backups are encrypted",
        ).conflicts("encryptionSecret"),
      ),
  ).action(backUp);
