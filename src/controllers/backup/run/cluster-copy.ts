/** Prepares the copy of the cluster that `includeCluster` stores with a snapshot. */
import type { Explanation } from "../../../api/reasons.ts";
import { readIncluded } from "../../../resources/cluster/included.ts";
import { encodeClusterCopy } from "../../../snapshots/formats/cluster-copy.ts";
import type { BackupContext, Packaging } from "../access/store.ts";
import { faultOf } from "../model/reports.ts";

export interface PreparedCopy {
  bytes?: Buffer;
  digest?: string;
  /** Why the copy is incomplete, or why there is none. */
  fault?: Explanation;
}

/** It never throws, because the snapshot matters more than the copy. */
export async function prepareClusterCopy(context: BackupContext & Packaging): Promise<PreparedCopy | undefined> {
  const { access, namespace, config, keys, pack } = context;
  if (!config.includeCluster || !keys || !pack) return undefined;
  try {
    const { copy, absent, digest } = await readIncluded(
      access.client,
      { namespace, name: config.includeCluster },
      keys,
    );
    const message = `the copy of the cluster lacks Secrets that do not exist; create ${absent.join(", ")}`;
    const fault = absent.length > 0 ? { reason: "SecretMissing" as const, message } : undefined;
    return { bytes: await encodeClusterCopy(copy, pack), digest, fault };
  } catch (error) {
    return { fault: faultOf(error) };
  }
}
