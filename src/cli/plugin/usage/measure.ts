/**
 * Has a cluster's snapshot measured. A Pod beside the members does that if it can, because the snapshot then stays in
 * the Kubernetes cluster. Otherwise the plugin reads it through the API server.
 */
import { tmpdir } from "node:os";
import { conditionOf } from "../../../api/kind.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { messageOf, type Pod } from "../../../framework/index.ts";
import { podAddress, ports } from "../../../resources/cluster/addresses.ts";
import { clusterEndpoints } from "../../../resources/cluster/endpoints.ts";
import { type ClusterUsage, clusterUsage } from "../../backup-reader/cluster-usage.ts";
import { sentEndpoint } from "../../backup-reader/sent-endpoints.ts";
import { note } from "../../output.ts";
import type { ValidCluster } from "../shared/clusters.ts";
import { helperSettings, interruption } from "../shared/helper-pods.ts";
import { forward, listenFor } from "../shared/port-forward.ts";
import { askPod, collectAnswers } from "../shared/reader-pod.ts";
import type { Session } from "../shared/session.ts";

export interface MeasureFlags {
  image?: string;
  portForward?: boolean;
}

interface Measuring {
  session: Session;
  cluster: ValidCluster;
  pods: Pod[];
  endpoints: Endpoint[];
  signal: AbortSignal;
}

async function inPod({ session, cluster, endpoints, signal }: Measuring, image?: string): Promise<ClusterUsage> {
  const [helpers, request] = [await helperSettings(session, image), endpoints.map(sentEndpoint)];
  const [answer] = await collectAnswers((emit) =>
    askPod(session, { helpers, cluster, command: "read-usage", request, signal }, emit),
  );
  if (answer?.kind !== "usage") throw new Error("the Pod gave no answer");
  return answer.usage;
}

async function throughApiServer({ session, pods, endpoints, signal }: Measuring): Promise<ClusterUsage> {
  using listeners = new DisposableStack();
  const members = endpoints.flatMap((endpoint) => {
    const pod = pods.find(({ status }) => podAddress(status?.podIP ?? "") === endpoint.address);
    return pod ? { pod, endpoint } : [];
  });
  // The etcd client would report a refusal by the API server only as a closed connection.
  const tryPort = async ({ pod }: { pod: Pod }) => (await forward(session, pod, ports.client)).destroy();
  await Promise.any(members.map(tryPort)).catch(({ errors }: AggregateError) => Promise.reject(errors[0] as Error));
  const names = new Map<string, string>();
  const local = members.map(async ({ pod, endpoint }) => {
    const addressOf = async (port: number) => listeners.use(await listenFor(session, pod, port)).address;
    const address = await addressOf(ports.client);
    names.set(address, pod.metadata.name);
    return { ...endpoint, address, metricsAddress: endpoint.metricsAddress && (await addressOf(ports.metrics)) };
  });
  return await clusterUsage(await Promise.all(local), tmpdir(), note, signal).catch((cause: unknown) => {
    const message = messageOf(cause).replace(/127\.0\.0\.1:\d+/g, (address) => names.get(address) ?? address);
    throw new Error(message, { cause });
  });
}

/** `pods` are the running members. */
export async function measureUsage(session: Session, cluster: ValidCluster, pods: Pod[], flags: MeasureFlags = {}) {
  const endpoints = await clusterEndpoints(session.client, cluster.object);
  using signal = interruption();
  const measuring = { session: { ...session, namespace: cluster.namespace }, cluster, pods, endpoints, signal };
  const instead = (error: unknown) => {
    signal.throwIfAborted();
    note(`A Pod could not read the snapshot, so it is read through the API server. The cause: ${messageOf(error)}`);
    return throughApiServer(measuring);
  };
  const usage = flags.portForward ? throughApiServer(measuring) : inPod(measuring, flags.image).catch(instead);
  return await usage.catch((cause: unknown) => {
    const isLockedOut =
      endpoints.some(({ login }) => login) && conditionOf(cluster.status, "Available")?.status === "False";
    if (!isLockedOut) throw cause;
    const cure = `a login with a password needs quorum, so bring that back first; see kubectl etcd status ${cluster.name}`;
    throw new Error(`${messageOf(cause)}; ${cure}`, { cause });
  });
}
