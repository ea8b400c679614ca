/** `kubectl etcd backup`: a one-shot EtcdBackup, followed to its end. */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { backups, type EtcdBackup } from "../../controllers/shared/kinds.ts";
import { backsUp, type Backup, backupNamed, findBackups, pathOf, storageAt } from "./backups.ts";
import { type Cluster, findCluster, Gone, metadataFor } from "./clusters.ts";
import { follow, onInterrupt, type Patience, type Progress, untouched, withPatience } from "./follow.ts";
import { bytes, note, plain, print } from "./output.ts";
import { openSession, type Session } from "./session.ts";
import { type StoreFlags, storeOf, withStoreFlags } from "./store.ts";

/** A backup's default of a minute suits a schedule, but would cut off a large database that a person is waiting for. */
const longestRun = 3600;

const manualEnding = /-manual-\d{8}-\d{6}-\w{4}$/;

/** Beside the model's objects and packed as they are, under a name that its retention never deletes. */
export function specBeside(model: Backup, name: string) {
  const { storageType, compression, encryption } = model.spec;
  const path = `${pathOf(model).replace(manualEnding, "")}-manual-${name.split("-").slice(-3).join("-")}`;
  return { storageType, ...storageAt(model, path), compression, encryption };
}

/** A standing backup says where a cluster's data belongs. Where two disagree, guessing could send it unencrypted. */
export function modelFor(cluster: Pick<Cluster, "name" | "namespace">, all: Backup[], from?: string): Backup {
  if (from !== undefined) return backupNamed(all, from, cluster.namespace);
  const own = all.filter(backsUp(cluster));
  const standing = own.filter(
    ({ spec }) => spec.continuous ?? (spec.backupPolicy?.schedule || spec.backupPolicy?.backupIntervalInSecond),
  );
  const candidates = standing.length > 0 ? standing : own;
  const [model] = candidates;
  if (!model) {
    throw new Error(
      `no EtcdBackup says where to store "${cluster.name}"; pass --s3 or --abs with --secret, or --from another cluster's EtcdBackup`,
    );
  }
  if (new Set(candidates.map((backup) => JSON.stringify(specBeside(backup, "")))).size === 1) return model;
  const names = candidates.map(({ name }) => name).join(", ");
  throw new Error(`"${cluster.name}" is backed up to several places; pass --from with one of ${names}`);
}

async function progressOf({ client }: Session, { metadata }: EtcdBackup): Promise<Progress<EtcdBackup>> {
  const backup = await client.get(backups, metadata);
  if (!backup) throw new Gone(`EtcdBackup "${metadata.name}" was deleted`);
  const { status } = backup;
  if (status?.succeeded !== undefined) return { ended: backup };
  if (!status) return untouched;
  const { message = "taking a snapshot" } = conditionOf(status, "Running") ?? {};
  return { doing: status.attempt ? `uploading to ${status.attempt.path}` : message };
}

async function backUp(name: string | undefined, flags: StoreFlags & Patience, command: Command) {
  const store = storeOf(flags);
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  const metadata = metadataFor(cluster, Date.now());
  const where = store
    ? { storageType: store.type, ...store.fields }
    : specBeside(modelFor(cluster, await findBackups(session), flags.from), metadata.name);
  const spec = { etcdCluster: { name: cluster.name }, ...where, backupPolicy: { timeoutInSecond: longestRun } };
  const created = await session.client.create(backups, { metadata, spec });
  if (!flags.wait) return print(session, created, [`etcdbackup/${metadata.name} created`]);

  note(`etcdbackup/${metadata.name} created`);
  onInterrupt(`The backup goes on. To stop it: kubectl delete -n ${cluster.namespace} etcdbackup ${metadata.name}`);
  const ended = await follow(flags, () => progressOf(session, created));
  const { succeeded, Reason, lastBackup, etcdRevision } = ended.status ?? {};
  if (!succeeded) {
    // Left in place, it would keep trying, and store some later moment under this one's name.
    await session.client.delete(backups, ended).catch(() => note(`etcdbackup/${metadata.name} will try again`));
    throw new Error(`the backup failed: ${Reason}`);
  }
  const stored = `Stored revision ${etcdRevision} at ${lastBackup?.path} (${bytes(lastBackup?.size)}).`;
  return print(session, ended, [plain(stored)]);
}

export const backupCommand = () =>
  withStoreFlags(
    withPatience(new Command("backup"))
      .description("take a snapshot now, by default beside those of the cluster's EtcdBackup")
      .argument("[cluster]", "default: the namespace's only one")
      .option("--from <backup>", "the EtcdBackup whose store, compression and encryption to use"),
  ).action(backUp);
