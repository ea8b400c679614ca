/** `kubectl etcd recreate`: creates a cluster that is gone, with its CA and passwords, from its backup alone. */
import { isDeepStrictEqual } from "node:util";
import { Command } from "commander";
import { clusterSpec } from "../../api/cluster.ts";
import { conditionOf, parseSpec } from "../../api/kind.ts";
import { outcomeOf } from "../../api/rebuild.ts";
import { minorOf } from "../../etcd/versions.ts";
import { claims, type KubeObject, pods, secrets } from "../../framework/index.ts";
import { annotationOf, selectorOf } from "../../resources/cluster/annotations.ts";
import { defaultQuotaFor, etcdDefaultQuota, usesDefaultQuota } from "../../resources/cluster/default-quota.ts";
import { quotaVariable } from "../../resources/cluster/etcd-container.ts";
import { clusters } from "../../resources/kinds.ts";
import type { ClusterCopy } from "../../snapshots/formats/cluster-copy.ts";
import { clusterIDOption, lineageOption } from "../backup-reader/commands.ts";
import { parseTarget, pointOf } from "../backup-reader/points.ts";
import { confirm, note } from "../output.ts";
import { findBackups } from "./shared/backups.ts";
import { sourceAmong, type SourceFlags, sourceInStore } from "./shared/choose-backup.ts";
import { type Cluster, RequestFailed, unlessForbidden } from "./shared/clusters.ts";
import { imageFlag } from "./shared/helper-pods.ts";
import { wholeAnswer } from "./shared/read-backup.ts";
import { describePlace, openSession, type Session } from "./shared/session.ts";
import { withStoreFlags } from "./shared/store-flags.ts";
import { followCluster, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

/**
 * The fields to add to the stored spec. Where that is silent, the old cluster kept what it was created, imported or
 * adopted with, and a new one would get today's defaults instead. `writer` is the release that took the snapshot.
 */
export function pinnedFields({ cluster, defaults }: ClusterCopy, writer: string | undefined): Record<string, unknown> {
  const parsed = parseSpec(clusterSpec, cluster.spec);
  if (!parsed.ok) throw new Error(`the backup holds an invalid EtcdCluster: ${parsed.problem}`);
  const spec = parsed.value;
  const pinned: Record<string, unknown> = {};

  // A spec that is behind the snapshot asked for a downgrade, which had not happened yet or was refused.
  if (writer && !spec.image && minorOf(spec) < minorOf({ version: writer })) pinned["version"] = writer;

  // Release 1.1 stored no defaults, but an imported cluster never had compaction by default.
  const { enabled, retention, revisions } = spec.maintenance?.compaction ?? {};
  if (!(defaults?.compacts ?? !spec.import) && (enabled ?? retention ?? revisions) === undefined)
    pinned["maintenance"] = { ...spec.maintenance, compaction: { enabled: false } };

  const quota = defaults?.quota ?? etcdDefaultQuota;
  if (defaults && usesDefaultQuota(spec) && quota !== defaultQuotaFor(spec)) {
    // Only etcd's own variable can turn the quota off.
    const etcdEnv = [...(spec.pod?.etcdEnv ?? []), { name: quotaVariable, value: String(quota) }];
    Object.assign(pinned, quota > 0 ? { quota } : { pod: { ...spec.pod, etcdEnv } });
  }

  if (defaults?.adopted && !spec.recovery?.policy) pinned["recovery"] = { ...spec.recovery, policy: "Manual" };
  return pinned;
}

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

/** A new EtcdCluster takes these over, and then ignores its `bootstrap`. Those that have an owner are being deleted. */
async function leftoversOf({ client, namespace }: Session, name: string): Promise<KubeObject[]> {
  const own = { namespace, labelSelector: selectorOf(name) };
  const lists = await Promise.all([unlessForbidden(client.list(claims, own)), client.list(pods, own)]);
  return lists
    .flatMap((list): KubeObject[] => list ?? [])
    .filter((object) => !object.metadata.deletionTimestamp && !object.metadata.ownerReferences?.length);
}

/**
 * Whether the cluster will resume from its old PVCs or Pods. That is right only if they hold the cluster that was
 * backed up and its last write is wanted, because they are then the newest copy.
 */
export function resumesFrom(leftovers: KubeObject[], backedUp: string | undefined, hasTarget: boolean): boolean {
  if (leftovers.length === 0) return false;
  const inUse = leftovers.filter((object) => !annotationOf(object, "retired"));
  const isSameCluster =
    backedUp && inUse.length > 0 && inUse.every((each) => annotationOf(each, "clusterID") === backedUp);
  if (isSameCluster && !hasTarget) return true;
  const names = [...new Set(leftovers.map(({ metadata }) => metadata.name))].join(", ");
  const problem = `the PVCs or Pods ${names} are left from the old cluster, and a new one would take their data in place of the backup's, so nothing was done`;
  const cure = isSameCluster
    ? "run this without --to to resume from them, and then go back with kubectl etcd restore --to"
    : "apply the EtcdCluster yourself and then run kubectl etcd restore, or delete them if their data is not needed";
  throw new Error(`${problem}; ${cure}`);
}

function outcomeIn({ name, status }: Cluster, resumes: boolean): string | undefined {
  const [last] = status.rebuilds ?? [];
  if (last?.failure)
    throw new RequestFailed(
      `${last.failure}. The operator keeps trying; correct spec.bootstrap of EtcdCluster "${name}"`,
    );
  if (status.rebuild || conditionOf(status, "Available")?.status !== "True") return undefined;
  if (!last && !resumes) {
    throw new RequestFailed(
      `${name} serves the data on PVCs that the old cluster left, and not the backup's; to replace it, use kubectl etcd restore`,
    );
  }
  const outcome = last ? outcomeOf(last) : "resumed from its own PVCs or Pods, so the backup was not needed";
  return `${name} serves its data again: ${outcome}. Apply its EtcdBackup again.`;
}

type Flags = SourceFlags & WaitFlags & { yes?: boolean; image?: string };

async function recreate(name: string, flags: Flags, command: Command) {
  const direct = sourceInStore(flags);
  const session = await openSession(command);
  const { client, namespace } = session;
  if (await client.get(clusters, { namespace, name })) {
    throw new Error(
      `EtcdCluster "${name}" exists in namespace ${namespace}; to replace its data, use kubectl etcd restore`,
    );
  }
  const { spec: bootstrap } = direct ?? sourceAmong(await findBackups(session), { name, namespace }, flags);
  const query = { kind: "clusterCopy", at: pointOf(bootstrap.target) } as const;
  const answers = await wholeAnswer(session, { source: bootstrap, image: flags.image }, query);
  const { copy, description, clusterID, etcdVersion } = answers.find((answer) => answer.kind === "clusterCopy") ?? {};
  if (copy?.cluster.metadata.name !== name) {
    throw new Error(
      `the backup holds EtcdCluster "${copy?.cluster.metadata.name}"; pass that name, which its certificates have`,
    );
  }

  if (copy.cluster.spec["site"]) {
    const cure = `apply its manifests, which makes it a standby, and then run kubectl etcd promote ${name}`;
    throw new Error(`"${name}" was one of several sites, and the others must learn that it is back; ${cure}`);
  }

  const resumes = resumesFrom(await leftoversOf(session, name), clusterID, bootstrap.target !== undefined);
  // PVCs and Pods record their cluster's defaults themselves.
  const pinned = resumes ? {} : pinnedFields(copy, etcdVersion);
  // A cluster that is paused or hibernated would not start, and one with a bootstrap may not import.
  const spec = {
    ...copy.cluster.spec,
    ...pinned,
    bootstrap,
    paused: undefined,
    hibernated: undefined,
    import: undefined,
  };
  const wanted = { metadata: { ...copy.cluster.metadata, namespace }, spec };
  await client.create(clusters, wanted, { dryRun: true });
  const missing = await missingSecrets(session, copy);
  const names = missing.map(({ metadata }) => metadata.name).join(", ");
  const source = resumes ? `the PVCs or Pods that it left, which are no older than ${description}` : description;
  const fields = Object.keys(pinned)
    .map((field) => `spec.${field}`)
    .join(", ");
  const consequence = [
    `This creates ${describePlace(session, name)} from ${source}.`,
    fields && `It sets ${fields} to what the old cluster ran with. Add the same to your own manifest.`,
    !(resumes || copy.defaults) &&
      "This backup does not record the old default quota, so that of a new cluster applies unless the spec sets one.",
    names && `It also creates the Secrets ${names}, so the old cluster's certificates and passwords work here.`,
    "If the old cluster still runs anywhere, its clients cannot tell the two apart.",
  ].flatMap((line) => line || []);
  await confirm(name, consequence, flags.yes);

  // The Secrets come first, or the operator would make a new CA.
  for (const secret of missing) await client.create(secrets, secret);
  const [object, made] = [await client.create(clusters, wanted), `etcdcluster/${name} created`];
  if (flags.wait) note(made);
  await followCluster(session, flags, { object, made, work: "creation", outcomeIn: (now) => outcomeIn(now, resumes) });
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
