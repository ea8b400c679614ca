/** Says what would make room in a database: deleting, compacting, defragmenting or growing. It does no I/O. */
import { quantityOf } from "../../../api/units.ts";
import type { Pod } from "../../../framework/index.ts";
import { MiB, volumeNeededFor } from "../../../resources/cluster/default-quota.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import type { ClusterUsage } from "../../backup-reader/cluster-usage.ts";
import { bytes, counted, grouped } from "../../output.ts";
import { labelOf } from "./names.ts";

export interface Advice {
  action: "delete" | "compact" | "defragment" | "grow";
  /** The most that it can free. */
  bytes?: number;
  message: string;
}

export interface Circumstances {
  name: string;
  /** Whether the members compact their history by themselves. */
  compacts: boolean;
}

/** Asks the Pods, because `pod.etcdEnv` and the cluster's age decide as much as `spec.maintenance` does. */
export const circumstancesOf = ({ name }: { name: string }, members: Pod[]): Circumstances => ({
  name,
  compacts: members.some((pod) =>
    etcdSpecOf(pod)?.env?.some(({ name, value }) => name === "ETCD_AUTO_COMPACTION_RETENTION" && value !== "0"),
  ),
});

/** Each key and lease takes memory in every member, however small it is. */
const [manyKeys, manyLeases] = [100_000, 1000];

export const isNearQuota = (fileBytes: number, quotaBytes = Infinity) => fileBytes >= 0.8 * quotaBytes;

/** A few megabytes are not worth anybody's work, unless the quota is that small. */
const matters = (amount: number, { fileBytes, quotaBytes }: ClusterUsage) =>
  amount >= fileBytes / 5 && (amount >= 4 * MiB || isNearQuota(fileBytes, quotaBytes));

const most = <T>(items: T[], size: (item: T) => number) => items.toSorted((a, b) => size(b) - size(a))[0];

function deleteKeys(usage: ClusterUsage): Advice[] {
  const large = usage.groups.filter(
    ({ liveBytes, keys }) => matters(liveBytes, usage) || (keys >= manyKeys && keys >= usage.keys / 5),
  );
  return large.slice(0, 3).map((group) => ({
    action: "delete",
    bytes: group.liveBytes,
    message: `${labelOf(group)} holds ${bytes(group.liveBytes)} in ${counted(group.keys, "key")}. Ask its client's owner which are still needed, and take a backup before you delete any. Their space is freed by the next compaction.`,
  }));
}

function revokeLeases({ groups, leases, leasesWithoutKeys }: ClusterUsage): Advice[] {
  const group = most(groups, (each) => each.leases);
  const holders = [
    group && group.leases >= manyLeases && `${grouped(group.leases)} hold keys in ${labelOf(group)}`,
    leasesWithoutKeys >= manyLeases && `${grouped(leasesWithoutKeys)} hold no key`,
  ].filter(Boolean);
  if (holders.length === 0) return [];
  const message = `Of ${counted(leases, "lease")}, ${holders.join(", and ")}. If the client leaks them, have it revoke its leases, share one, or ask for a shorter TTL.`;
  return [{ action: "delete", message }];
}

function compact(usage: ClusterUsage, { name, compacts }: Circumstances): Advice[] {
  const { historyBytes, groups, revision } = usage;
  const group = most(groups, (each) => each.historyBytes);
  if (!group || !matters(historyBytes, usage)) return [];
  const lasting = compacts
    ? "Shorten spec.maintenance.compaction.retention."
    : "Compaction is off, so unless a client such as kube-apiserver compacts, set spec.maintenance.compaction.enabled.";
  const message = `History takes ${bytes(historyBytes)}, of which ${bytes(group.historyBytes)} is in ${labelOf(group)}. ${lasting} To discard it now, once any continuous backup has stored it, run: kubectl etcd ctl ${name} -- compact ${revision}`;
  return [{ action: "compact", bytes: historyBytes, message }];
}

function defragment(usage: ClusterUsage): Advice[] {
  const { freeBytes } = usage;
  if (!matters(freeBytes, usage)) return [];
  const message = `${bytes(freeBytes)} of the file is free, and still counts toward the quota. Set spec.maintenance.defragmentation.enabled, and lower its thresholdPercent and minWaste.`;
  return [{ action: "defragment", bytes: freeBytes, message }];
}

/** A database that is nearly full with no single cause has to grow too. */
function grow(usage: ClusterUsage, isOnlyWay: boolean): Advice[] {
  const { fileBytes, freeBytes, liveBytes, historyBytes, quotaBytes } = usage;
  // The history takes its share of the overhead with it.
  const needed = (fileBytes - freeBytes) * (1 - (historyBytes / (liveBytes + historyBytes) || 0));
  if (!quotaBytes || (needed < 0.6 * quotaBytes && !(isOnlyWay && isNearQuota(fileBytes, quotaBytes)))) return [];
  const quota = Math.ceil((2 * Math.max(quotaBytes, needed)) / MiB) * MiB;
  const message = `Without history and free space, the data takes ${bytes(needed)} of the quota of ${bytes(quotaBytes)}. If all of it is needed, raise spec.quota to ${quantityOf(quota)}. That needs volumes of ${quantityOf(volumeNeededFor(quota))}, and a memory limit to match.`;
  return [{ action: "grow", message }];
}

/** What frees the most comes first, and growing comes last. */
export function adviceFor(usage: ClusterUsage, circumstances: Circumstances): Advice[] {
  const freeing = [...deleteKeys(usage), ...compact(usage, circumstances), ...defragment(usage)];
  return [
    ...freeing.sort((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0)),
    ...revokeLeases(usage),
    ...grow(usage, freeing.length === 0),
  ];
}
