/** Finds the clusters that a command is about and their Pods, and makes requests of them. */
import { type ClusterStatus, readClusterStatus } from "../../../api/cluster-status.ts";
import { clusterSpec, type ClusterSpec } from "../../../api/cluster.ts";
import { parseSpec, qualified } from "../../../api/kind.ts";
import { isStandby } from "../../../api/site.ts";
import { isForbidden, isNotFound, type KubeObject, type Pod, pods, type Resource } from "../../../framework/index.ts";
import { selectorOf } from "../../../resources/cluster/annotations.ts";
import { isMemberPod } from "../../../resources/cluster/ownership.ts";
import { isRunning } from "../../../resources/cluster/pod-status.ts";
import { clientKindOf, setupOf } from "../../../resources/cluster/tls/member-setup.ts";
import { clusters, type EtcdCluster } from "../../../resources/kinds.ts";
import { describeNamespace, type Session } from "./session.ts";

export interface Cluster {
  object: EtcdCluster;
  name: string;
  namespace: string;
  /** Undefined if the stored spec is invalid, in which case `problem` says why. */
  spec?: ClusterSpec;
  problem?: string;
  status: ClusterStatus;
}

export type ValidCluster = Cluster & { spec: ClusterSpec };

export function readCluster(object: EtcdCluster): Cluster {
  const { name, namespace = "" } = object.metadata;
  const parsed = parseSpec(clusterSpec, object.spec);
  const spec = parsed.ok ? { spec: parsed.value } : { problem: parsed.problem };
  return { object, name, namespace, ...spec, status: readClusterStatus(object.status) };
}

/** Resolves to undefined if RBAC forbids the request. It is for data that a command can do without. */
export const unlessForbidden = <T>(request: Promise<T>) =>
  request.catch((error: unknown) => (isForbidden(error) ? undefined : Promise.reject(error)));

export function withoutDefinitions(error: unknown): never {
  throw isNotFound(error)
    ? new Error("this Kubernetes has no etcd CRDs; check --context, or install the operator")
    : error;
}

/** Returns the clusters in the namespace, or in every namespace with -A. A name narrows them to that name. */
export async function findClusters(session: Session, name?: string): Promise<Cluster[]> {
  const { client, allNamespaces } = session;
  const namespace = allNamespaces ? undefined : session.namespace;
  // RBAC may allow getting one cluster by name without allowing a list.
  const named = name !== undefined && namespace ? await client.get(clusters, { namespace, name }) : undefined;
  if (named) return [readCluster(named)];
  const listing = client.list(clusters, { namespace }).catch(withoutDefinitions);
  const all = (await (name !== undefined && namespace ? unlessForbidden(listing) : listing))?.map(readCluster) ?? [];
  const found = all.filter((cluster) => cluster.name === (name ?? cluster.name));
  if (name === undefined || found.length > 0) return found;
  const others = all.length > 0 ? `; there is ${namesIn(all)}` : "";
  throw new Error(`EtcdCluster "${name}" does not exist in ${describeNamespace(session)}${others}`);
}

const namesIn = (all: Cluster[]) =>
  all
    .slice(0, 10)
    .map(({ name }) => name)
    .join(", ") + (all.length > 10 ? ` and ${all.length - 10} more` : "");

/** Returns the named cluster or, without a name, the only one in the namespace. */
export async function findCluster(session: Session, name?: string): Promise<ValidCluster> {
  const all = await findClusters(session, name);
  const [cluster] = all;
  if (!cluster) throw new Error(`there is no EtcdCluster in ${describeNamespace(session)}; pass another with -n`);
  if (all.length > 1)
    throw new Error(`${describeNamespace(session)} has several clusters; name one of ${namesIn(all)}`);
  if (!cluster.spec) throw new Error(`EtcdCluster "${cluster.name}" is invalid: ${cluster.problem}`);
  return { ...cluster, spec: cluster.spec };
}

/** Waiting any longer would not help. */
export class RequestFailed extends Error {}

/** Reads the object again, and throws if it has been deleted or replaced by another of the same name. */
export async function reread<T extends KubeObject>(
  { client }: Session,
  resource: Resource<T>,
  { metadata }: T,
): Promise<T> {
  const now = await client.get(resource, metadata);
  if (now && now.metadata.uid === metadata.uid) return now;
  throw new RequestFailed(`${resource.kind} "${metadata.name}" was deleted`);
}

export const rereadCluster = async (session: Session, { object }: Pick<Cluster, "object">) =>
  readCluster(await reread(session, clusters, object));

export async function memberPods({ client }: Session, { object, name, namespace }: Cluster): Promise<Pod[]> {
  const labelled = await client.list(pods, { namespace, labelSelector: selectorOf(name) });
  return labelled.filter((pod) => isMemberPod(object, pod));
}

/** Throws if there is none. */
export async function runningMembers(session: Session, cluster: Cluster): Promise<Pod[]> {
  const running = (await memberPods(session, cluster)).filter(isRunning);
  if (running.length > 0) return running;
  throw new Error(`no member of "${cluster.name}" is running; see kubectl etcd status ${cluster.name}`);
}

/** Refuses a request that the operator would ignore for now, and then carry out later when nobody expects it. */
export function requireActive({ name, spec, status, object }: Cluster): void {
  if (object.metadata.deletionTimestamp) throw new Error(`EtcdCluster "${name}" is being deleted`);
  const stoppedBy = (["paused", "hibernated"] as const).find((field) => spec?.[field]);
  if (stoppedBy) throw new Error(`EtcdCluster "${name}" is ${stoppedBy}; unset spec.${stoppedBy} first`);
  if (isStandby(status) && !status.site?.term) {
    const cure = `do this at the primary or, if that is gone, run kubectl etcd promote ${name}`;
    throw new Error(`EtcdCluster "${name}" is a standby site, and has no members; ${cure}`);
  }
}

/**
 * Metadata for a new EtcdBackup or EtcdRestore. It copies the cluster's scope and shard, so that the same operator
 * manages it. The name ends in the time and a few random characters.
 */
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

/** The cluster with the TLS that this member serves. That differs from the spec's while `spec.TLS` is changing. */
export function withTlsOf(cluster: ValidCluster, member: Pod): ValidCluster {
  const { primary, secondary } = setupOf(member) ?? {};
  // Between `static` and `auto`, a member shows the user's certificate.
  const policy = primary?.auto && secondary?.static?.operatorSecret ? secondary : primary;
  return policy && clientKindOf(policy) !== clientKindOf(cluster.spec.TLS ?? {})
    ? { ...cluster, spec: { ...cluster.spec, TLS: policy } }
    : cluster;
}

/** The patch includes the UID, so that it fails on a new object of the same name. */
export const annotate = <T extends KubeObject>(
  { client }: Session,
  resource: Resource<T>,
  { metadata }: T,
  annotations: object,
) => client.patch(resource, metadata, { metadata: { uid: metadata.uid, annotations } });

/** Counts members instead of reading the Progressing condition, which an unrelated fault can keep from settling. */
export const isAtFullSize = ({ spec, status: { roster = [], readyMembers } }: Cluster) =>
  readyMembers === spec?.size && roster.length === readyMembers;
