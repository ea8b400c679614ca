// Reads from each member in turn, and records any revision that is lower than one already seen.
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { defer } from "../support/index.ts";

export function watchRevisions(cluster: Cluster, clusterID: string) {
  const seen = { reads: 0, highest: 0, wentBack: [] as string[] };
  let watching = true;

  async function read(pod: Json) {
    using connection = await cluster.connect(pod, 500);
    const { header } = await connection.client.kv.range({ key: Buffer.from("revision"), count_only: true });
    // The Pod's IP may have been reused by a member of the other cluster.
    if (BigInt(header.cluster_id).toString(16) !== clusterID) return;
    const revision = Number(header.revision);
    if (revision < seen.highest) seen.wentBack.push(`${pod.metadata.name} said ${revision} after ${seen.highest}`);
    seen.highest = Math.max(seen.highest, revision);
    seen.reads++;
  }

  async function keepReading() {
    let pods: Json[] = [];
    // oxlint-disable-next-line no-unmodified-loop-condition -- the clean-up below ends it
    while (watching) {
      pods = await cluster.pods().catch(() => pods);
      for (const pod of pods) await read(pod).catch(() => undefined);
      await sleep(1000);
    }
  }

  const done = keepReading();
  defer(() => ((watching = false), done));
  return seen;
}
