/** `kubectl etcd restore`: an EtcdRestore, confirmed first and followed to its end. */
import { Command, Option } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { type EtcdRestore, restores } from "../../controllers/shared/kinds.ts";
import { findBackups } from "./backups.ts";
import { findCluster, Gone, metadataFor, requireAwake } from "./clusters.ts";
import { confirm } from "./confirm.ts";
import { follow, onInterrupt, type Patience, type Progress, Unfinished, untouched, withPatience } from "./follow.ts";
import { note, plain, print } from "./output.ts";
import { openSession, type Session } from "./session.ts";
import { parseTarget, sourceAmong, type SourceFlags, sourceInStore } from "./source.ts";
import { withStoreFlags } from "./store.ts";

async function progressOf({ client }: Session, { metadata }: EtcdRestore): Promise<Progress<EtcdRestore>> {
  const restore = await client.get(restores, metadata);
  if (!restore) throw new Gone(`EtcdRestore "${metadata.name}" was deleted`);
  const { phase } = restore.status ?? {};
  if (!phase) return untouched;
  if (["Succeeded", "Failed", "Refused"].includes(phase)) return { ended: restore };
  return { doing: `${phase}: ${conditionOf(restore.status, "Progressing")?.message ?? "under way"}` };
}

/** One that has not begun is withdrawn, or it would rewind the data whenever an operator came back. */
async function giveUp({ client }: Session, { metadata }: EtcdRestore, { message }: Unfinished): Promise<never> {
  const restore = await client.get(restores, metadata);
  if (!restore || (restore.status?.phase ?? "Pending") !== "Pending")
    throw new Error(`${message}. The restore goes on`);
  await client.delete(restores, restore);
  throw new Error(`${message}. The restore had not begun, and was withdrawn`);
}

async function restore(name: string, flags: SourceFlags & Patience & { yes?: boolean }, command: Command) {
  const direct = sourceInStore(flags);
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireAwake(cluster);
  const { rebuild } = cluster.status;
  if (rebuild) throw new Error(`"${name}" is being rebuilt from ${rebuild.source}; wait until that has ended`);
  const source = direct ?? sourceAmong(await findBackups(session), cluster, flags);
  const wanted = { metadata: metadataFor(cluster, Date.now()), spec: { etcdCluster: { name }, ...source.spec } };
  // Nobody is asked to confirm what RBAC or the schema would then refuse.
  await session.client.create(restores, wanted, { dryRun: true });
  const place = `${cluster.namespace}/${name} (context ${session.kubeConfig.getCurrentContext()})`;
  const consequence = [
    `This replaces all data of ${place} with ${source.words}.`,
    "Later writes are lost, and clients are without etcd for a moment.",
  ];
  await confirm(name, consequence, flags.yes);
  if (source.newest && !flags.yes && sourceAmong(await findBackups(session), cluster, flags).newest !== source.newest) {
    throw new Error(`a newer snapshot was stored meanwhile, so nothing was done; pass --snapshot ${source.newest}`);
  }

  const created = await session.client.create(restores, wanted);
  const subject = `etcdrestore/${created.metadata.name}`;
  if (!flags.wait) return print(session, created, [`${subject} created`]);
  note(`${subject} created`);
  onInterrupt(
    `The restore goes on. Until Stopping, this calls it off: kubectl delete -n ${cluster.namespace} ${subject}`,
  );
  const ended = await follow(flags, () => progressOf(session, created)).catch((error: unknown) =>
    error instanceof Unfinished ? giveUp(session, created, error) : Promise.reject(error),
  );
  const { succeeded, reason = "" } = ended.status ?? {};
  if (!succeeded)
    throw new Error(
      `the restore failed: ${reason.replace("Set etcdBackup.lineage to", "Pass --lineage with").replace("Set etcdBackup.clusterID to", "Pass --cluster-id with")}`,
    );
  return print(session, ended, [plain(`${name}: ${conditionOf(ended.status, "Succeeded")?.message}.`)]);
}

const inStore = ["s3", "abs"];

export const restoreCommand = () =>
  withStoreFlags(
    withPatience(new Command("restore"))
      .description("replace a cluster's data, by default with the newest that is backed up")
      .argument("<cluster>")
      .option("--from <backup>", "the EtcdBackup to restore from")
      .addOption(
        new Option("--snapshot <path>", "one snapshot, as kubectl etcd snapshots lists it").conflicts([
          ...inStore,
          "to",
        ]),
      )
      .option("--to <revision|time>", "the moment of a continuous backup, such as 2026-03-01T14:30:00Z", parseTarget)
      .addOption(
        new Option("--lineage <id>", "whose data, where a backup holds several clusters'").conflicts([
          ...inStore,
          "snapshot",
        ]),
      )
      .addOption(
        new Option("--cluster-id <id>", "whose data, where clusters of one lineage share a path").conflicts([
          ...inStore,
          "snapshot",
        ]),
      )
      .option("-y, --yes", "do not ask"),
  ).action(restore);
