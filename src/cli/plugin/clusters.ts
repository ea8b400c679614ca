/** Finds the clusters that a command is about, and their Pods. */
import { type ClusterStatus, readClusterStatus } from "../../api/cluster-status.ts";
import { type ClusterSpec, clusterSpec } from "../../api/cluster.ts";
import { parseSpec, qualified } from "../../api/kind.ts";
import { selectorOf } from "../../controllers/cluster/model/annotations.ts";
import { isMemberPod } from "../../controllers/cluster/model/ownership.ts";
import { clusters, type EtcdCluster } from "../../controllers/shared/kinds.ts";
import { isForbidden, isNotFound, type Pod, pods } from "../../framework/index.ts";
import { placeOf, type Session } from "./session.ts";

export interface Cluster {
  object: EtcdCluster;
  name: string;
  namespace: string;
  /** Undefined where the stored spec is invalid, as `problem` then says. */
  spec?: ClusterSpec;
  problem?: string;
  status: ClusterStatus;
}

export function readCluster(object: EtcdCluster): Cluster {
  const { name, namespace = "" } = object.metadata;
  const parsed = parseSpec(clusterSpec, object.spec);
  const spec = parsed.ok ? { spec: parsed.value } : { problem: parsed.problem };
  return { object, name, namespace, ...spec, status: readClusterStatus(object.status) };
}

/** For what a command can do without. */
export const unlessForbidden = <T>(request: Promise<T>) =>
  request.catch((error: unknown) => (isForbidden(error) ? undefined : Promise.reject(error)));

export function withoutDefinitions(error: unknown): never {
  throw isNotFound(error)
    ? new Error("this Kubernetes has no etcd CRDs; check --context, or install the operator")
    : error;
}

/** All that are in reach, or those of one name. */
export async function findClusters(session: Session, name?: string): Promise<Cluster[]> {
  const { client, allNamespaces } = session;
  const namespace = allNamespaces ? undefined : session.namespace;
  // RBAC may grant one cluster by name, and no list.
  const named = name !== undefined && namespace ? await client.get(clusters, { namespace, name }) : undefined;
  if (named) return [readCluster(named)];
  const listing = client.list(clusters, { namespace }).catch(withoutDefinitions);
  const all = (await (name !== undefined && namespace ? unlessForbidden(listing) : listing))?.map(readCluster) ?? [];
  const found = all.filter((cluster) => cluster.name === (name ?? cluster.name));
  if (name === undefined || found.length > 0) return found;
  const others = all.length > 0 ? `; there is ${namesIn(all)}` : "";
  throw new Error(`EtcdCluster "${name}" does not exist in ${placeOf(session)}${others}`);
}

const namesIn = (all: Cluster[]) =>
  all
    .slice(0, 10)
    .map(({ name }) => name)
    .join(", ") + (all.length > 10 ? ` and ${all.length - 10} more` : "");

/** The one that is named, or else the namespace's only one. */
export async function findCluster(session: Session, name?: string): Promise<Cluster & { spec: ClusterSpec }> {
  const all = await findClusters(session, name);
  const [cluster] = all;
  if (!cluster) throw new Error(`there is no EtcdCluster in ${placeOf(session)}; pass another with -n`);
  if (all.length > 1) throw new Error(`${placeOf(session)} has several clusters; name one of ${namesIn(all)}`);
  if (!cluster.spec) throw new Error(`EtcdCluster "${cluster.name}" is invalid: ${cluster.problem}`);
  return { ...cluster, spec: cluster.spec };
}

/** The same object as it is now. */
export async function reread({ client }: Session, { object, name }: Cluster): Promise<Cluster> {
  const now = await client.get(clusters, object.metadata);
  if (now && now.metadata.uid === object.metadata.uid) return readCluster(now);
  throw new Gone(`EtcdCluster "${name}" was deleted`);
}

export class Gone extends Error {}

export async function memberPods({ client }: Session, { object, name, namespace }: Cluster): Promise<Pod[]> {
  const labelled = await client.list(pods, { namespace, labelSelector: selectorOf(name) });
  return labelled.filter((pod) => isMemberPod(object, pod));
}

/** A request that the operator would leave lying now, and carry out at some surprising time, is not made. */
export function requireAwake({ name, spec, object }: Cluster): void {
  if (object.metadata.deletionTimestamp) throw new Error(`EtcdCluster "${name}" is being deleted`);
  const resting = (["paused", "hibernated"] as const).find((field) => spec?.[field]);
  if (resting) throw new Error(`EtcdCluster "${name}" is ${resting}; unset spec.${resting} first`);
}

/** For an object that the cluster's own operator is to take up. Its name ends in the time and a few random letters. */
export function metadataFor({ name, namespace, object }: Cluster, now: number) {
  const scope = object.metadata.annotations?.[qualified("scope")];
  const shard = object.metadata.labels?.[qualified("shard")];
  const time = new Date(now).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return {
    name: `${name}-${time}-${crypto.randomUUID().slice(0, 4)}`,
    namespace,
    ...(shard && { labels: { [qualified("shard")]: shard } }),
    ...(scope && { annotations: { [qualified("scope")]: scope } }),
  };
}
