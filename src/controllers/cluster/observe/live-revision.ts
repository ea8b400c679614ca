/** Reads a running cluster's revision, to show that nothing was written after the last change in its backup. */
import { EtcdSession } from "../../../etcd/admin.ts";
import { currentRevision } from "../../../etcd/history.ts";
import type { KubeClient, ObjectRef } from "../../../framework/index.ts";
import { clusters } from "../../shared/kinds.ts";
import { clusterEndpoints } from "./endpoints.ts";

/** Returns undefined unless a member with quorum answers. */
export async function livePoint(client: KubeClient, ref: ObjectRef, signal: AbortSignal) {
  const time = Date.now();
  using etcd = new EtcdSession(signal);
  try {
    const cluster = await client.get(clusters, ref);
    const endpoints = cluster ? await clusterEndpoints(client, cluster) : [];
    return { ...(await Promise.any(endpoints.map((endpoint) => currentRevision(etcd.connection(endpoint))))), time };
  } catch {
    return undefined;
  }
}
