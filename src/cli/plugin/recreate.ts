/** `kubectl etcd recreate`: creates a cluster that is gone, with its CA and passwords, from its backup alone. */
import { isDeepStrictEqual } from "node:util";
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { clusters } from "../../controllers/shared/kinds.ts";
import { secrets } from "../../framework/index.ts";
import type { ClusterCopy } from "../../snapshots/formats/cluster-copy.ts";
import { clusterIDOption, lineageOption } from "../past/commands.ts";
import { printNote } from "../past/print.ts";
import type { Answer } from "../past/query.ts";
import { findBackups } from "./backups.ts";
import { type Cluster, readCluster, reread } from "./clusters.ts";
import { confirm } from "./confirm.ts";
import { follow, onInterrupt, type Progress, progressOf, type WaitFlags, withWaitFlags } from "./follow.ts";
import { imageFlag } from "./helper-pods.ts";
import { note, plain, print } from "./output.ts";
import { readerFor } from "./past.ts";
import { askBackup } from "./reader-pod.ts";
import { openSession, type Session } from "./session.ts";
import { parseTarget, pointOf, sourceAmong, type SourceFlags, sourceInStore } from "./source.ts";
import { withStoreFlags } from "./store.ts";

/** It never replaces a Secret, which may be newer than the backup, or belong to something else. */
async function missingSecrets({ client, namespace }: Session, copy: ClusterCopy) {
  const missing = [];
  for (const stored of copy.secrets) {
    const metadata = { ...stored.metadata, namespace };
    const existing = await client.get(secrets, metadata);
    if (!existing) missing.push({ ...stored, metadata });
    else if (
      existing.metadata.deletionTimestamp ||
      existing.metadata.ownerReferences?.some(({ kind }) => kind === clusters.kind)
    ) {
      throw new Error(
        `Secret "${metadata.name}" still belongs to an EtcdCluster, so nothing was done; wait until it is deleted`,
      );
    } else if (!isDeepStrictEqual(existing.data, stored.data)) {
      note(
        `Secret "${metadata.name}" exists and differs from the backup's. It is kept; delete it first to get the backup's.`,
      );
    }
  }
  return missing;
}

async function progressTowardsServing(session: Session, created: Cluster): Promise<Progress<Cluster>> {
  const cluster = await reread(session, created);
  const { rebuild, rebuilds: [last] = [] } = cluster.status;
  if (last?.failure)
    throw new Error(
      `${last.failure}. The operator keeps trying; correct spec.bootstrap of EtcdCluster "${cluster.name}"`,
    );
  return last && !rebuild && conditionOf(cluster.status, "Available")?.status === "True"
    ? { ended: cluster }
    : progressOf(cluster);
}

async function recreate(
  name: string,
  flags: SourceFlags & WaitFlags & { yes?: boolean; image?: string },
  command: Command,
) {
  const direct = sourceInStore(flags);
  const session = await openSession(command);
  const { client, namespace } = session;
  if (await client.get(clusters, { namespace, name })) {
    throw new Error(
      `EtcdCluster "${name}" exists in namespace ${namespace}; to replace its data, use kubectl etcd restore`,
    );
  }
  const { spec: bootstrap } = direct ?? sourceAmong(await findBackups(session), { name, namespace }, flags);
  const answers: Answer[] = [];
  const query = { kind: "clusterCopy", at: pointOf(bootstrap.target) } as const;
  await askBackup(session, await readerFor(session, bootstrap, flags.image), query, async (answer) => {
    printNote(answer);
    answers.push(answer);
  });
  const { copy, description } = answers.find((answer) => answer.kind === "clusterCopy") ?? {};
  if (copy?.cluster.metadata.name !== name) {
    throw new Error(
      `the backup holds EtcdCluster "${copy?.cluster.metadata.name}"; pass that name, which its certificates have`,
    );
  }

  // A cluster that is paused or hibernated would not start, and one with a bootstrap may not import.
  const spec = { ...copy.cluster.spec, bootstrap, paused: undefined, hibernated: undefined, import: undefined };
  const wanted = { metadata: { ...copy.cluster.metadata, namespace }, spec };
  await client.create(clusters, wanted, { dryRun: true });
  const missing = await missingSecrets(session, copy);
  const names = missing.map(({ metadata }) => metadata.name).join(", ");
  const consequence = [
    `This creates ${namespace}/${name} (context ${session.kubeConfig.getCurrentContext()}) from ${description}.`,
    ...(names
      ? [`It also creates the Secrets ${names}, so the old cluster's certificates and passwords work here.`]
      : []),
    "If the old cluster still runs anywhere, its clients cannot tell the two apart.",
  ];
  await confirm(name, consequence, flags.yes);

  // The Secrets come first, or the operator would make a new CA.
  for (const secret of missing) await client.create(secrets, secret);
  const created = await client.create(clusters, wanted);
  if (!flags.wait) return print(session, created, [`etcdcluster/${name} created`]);
  note(`etcdcluster/${name} created`);
  onInterrupt("The operator goes on creating the cluster.");
  const { object } = await follow(flags, () => progressTowardsServing(session, readCluster(created)));
  return print(session, object, [plain(`${name} serves its data again. Apply its EtcdBackup again.`)]);
}

export const recreateCommand = () =>
  withStoreFlags(
    withWaitFlags(new Command("recreate"))
      .description("bring back a cluster that is gone, from a backup with includeCluster")
      .argument("<cluster>")
      .option("--from <backup>", "the EtcdBackup, if it still exists")
      .option("--to <revision|time>", "the moment of a continuous backup (default: its last write)", parseTarget)
      .addOption(lineageOption())
      .addOption(clusterIDOption())
      .option(...imageFlag)
      .option("-y, --yes", "do not ask"),
  ).action(recreate);
