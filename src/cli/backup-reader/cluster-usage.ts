/** Measures a running cluster from one member's snapshot. It runs in the plugin's Pod, or in the plugin itself. */
import type { Endpoint } from "../../etcd/connection.ts";
import { scrape, spaceIn } from "../../etcd/metrics.ts";
import { snapshotOrigins } from "../../etcd/snapshot.ts";
import { observed } from "../../snapshots/formats/streams.ts";
import { snapshotLimitingGrowth } from "../../snapshots/transfer/database-growth.ts";
import { type SnapshotUsage, usageOf } from "../../snapshots/usage/snapshot-usage.ts";
import { bytes } from "../output.ts";
import { throttled } from "./progress.ts";

export interface ClusterUsage extends SnapshotUsage {
  /** Early patches of etcd 3.2 and 3.3 do not report it. */
  quotaBytes?: number;
}

const metricsTimeout = 5000;

export async function clusterUsage(
  endpoints: Endpoint[],
  scratch: string,
  progress: (text: string) => void,
  signal: AbortSignal,
): Promise<ClusterUsage> {
  const [{ endpoint }] = await snapshotOrigins(endpoints, signal);
  const metrics = scrape(endpoint, AbortSignal.timeout(metricsTimeout)).catch(() => "");
  const report = throttled(progress);
  let size = 0;
  const snapshot = observed(snapshotLimitingGrowth(endpoint, signal), ({ length }) =>
    report(`read ${bytes((size += length))} of the snapshot`),
  );
  return { ...(await usageOf(snapshot, scratch)), quotaBytes: spaceIn(await metrics).quota };
}
