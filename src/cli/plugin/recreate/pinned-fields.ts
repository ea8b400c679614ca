/** Works out the spec under which a recreated cluster behaves as the old one did. It does no I/O. */
import { clusterSpec } from "../../../api/cluster.ts";
import { parseSpec } from "../../../api/kind.ts";
import { minorOf } from "../../../etcd/versions.ts";
import { defaultQuotaFor, etcdDefaultQuota, usesDefaultQuota } from "../../../resources/cluster/default-quota.ts";
import { quotaVariable } from "../../../resources/cluster/etcd-container.ts";
import type { ClusterCopy } from "../../../snapshots/formats/cluster-copy.ts";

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
