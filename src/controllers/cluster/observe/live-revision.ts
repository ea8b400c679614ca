/** Asks a running cluster how far it has come, to show that it has written nothing since its backup's last change. */
import { EtcdSession } from "../../../etcd/admin.ts";
import { currentRevision } from "../../../etcd/history.ts";
import type { KubeClient, ObjectRef } from "../../../framework/index.ts";
import { clusters } from "../../shared/kinds.ts";
import { clusterEndpoints } from "./endpoints.ts";

/** Only an answer with quorum behind it counts. Undefined where there is none, for whatever reason. */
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
