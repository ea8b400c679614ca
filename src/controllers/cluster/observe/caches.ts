/**
 * Reads a cluster's Kubernetes objects from the informer caches, or from the API server when a step needs fresh ones.
 */
import {
  type Cache,
  claims,
  endpointSlices,
  keyOf,
  type KubeClient,
  type KubeObject,
  nodes,
  type ObjectRef,
  type Operator,
  podDisruptionBudgets,
  pods,
  type Resource,
  services,
} from "../../../framework/index.ts";
import { annotationKeys, seedLabel, selectorOf, sentinelLabel } from "../../../resources/cluster/annotations.ts";
import { clusters, type EtcdCluster } from "../../../resources/kinds.ts";
import { type Scope, selection, watchedNamespaces } from "../../../resources/scope.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import type { Objects } from "../model/observation.ts";
import { confirmShutDown, isDraining, isShutDown, nodesOfMembers, topologyOf, trimmedNode } from "./nodes.ts";

/** The cluster that an object is labelled with. */
export function clusterOf({ metadata: { namespace, labels } }: KubeObject): ObjectRef[] {
  const name = labels?.["etcd_cluster"] ?? labels?.[sentinelLabel] ?? labels?.[seedLabel];
  return name ? [{ namespace, name }] : [];
}

const ours = "app=etcd,etcd_cluster";

export function watchObjects(operator: Operator, scope: Scope, readsNodes: boolean) {
  const watch = <T extends KubeObject>(resource: Resource<T>, labelSelector = ours, trim?: (object: T) => T) =>
    operator.cache(resource, {
      ...watchedNamespaces(scope),
      labelSelector,
      trim,
      indexes: { cluster: (object) => clusterOf(object).map(keyOf) },
    });
  const parts = {
    pods: watch(pods, ours, trimmedPod),
    claims: watch(claims),
    services: watch(services),
    slices: watch(endpointSlices),
    budgets: watch(podDisruptionBudgets),
    sentinels: watch(pods, sentinelLabel, trimmedPod),
    // This only shows which seeds there are. A rebuild reads them from the API server.
    seeds: watch(pods, seedLabel, trimmedPod),
  };
  const clusterCache = operator.cache(clusters, selection(scope));
  const nodeCache = readsNodes ? operator.cache(nodes, { trim: trimmedNode }) : undefined;

  function cached(ref: ObjectRef): Objects | undefined {
    const cluster = clusterCache.get(ref);
    const of = <T extends KubeObject>(cache: Cache<T>) => cache.byIndex("cluster", keyOf(ref));
    if (!cluster) return undefined;
    const own = { cluster, pods: of(parts.pods) };
    return {
      ...own,
      claims: of(parts.claims),
      services: of(parts.services),
      slices: of(parts.slices),
      budgets: of(parts.budgets),
      sentinels: of(parts.sentinels),
      seedPods: of(parts.seeds),
      cordoned: nodeCache?.list().flatMap((node) => (isDraining(node) ? node.metadata.name : [])),
      topology: nodeCache && topologyOf(nodeCache),
      shutDownNodes: nodeCache && nodesOfMembers(own).filter((name) => isShutDown(nodeCache.get({ name }))),
    };
  }

  function remember(resource: Resource, object: KubeObject) {
    const podCache = object.metadata.labels?.[sentinelLabel] ? parts.sentinels : parts.pods;
    const caches = new Map<Resource, Cache<KubeObject>>([
      [clusters, clusterCache],
      [pods, podCache],
      [claims, parts.claims],
      [services, parts.services],
      [podDisruptionBudgets, parts.budgets],
    ]);
    caches.get(resource)?.remember(object);
  }

  return { clusters: clusterCache, nodes: nodeCache, parts, cached, remember };
}

/**
 * Rereads the objects that hold data or decide its fate. The EtcdCluster is read first, so the rest is at least as new.
 */
export async function readUncached(client: KubeClient, known: Objects): Promise<Objects | undefined> {
  const { name, namespace } = known.cluster.metadata;
  const cluster = await client.get(clusters, { name, namespace });
  const own = { namespace, labelSelector: selectorOf(name) };
  const [podsNow, claimsNow] = await Promise.all([client.list(pods, own), client.list(claims, own)]);
  const watched = !known.cordoned && podsNow.some(({ metadata }) => metadata.annotations?.[annotationKeys.watched]);
  const sentinels = watched
    ? await client.list(pods, { namespace, labelSelector: `${sentinelLabel}=${name}` })
    : known.sentinels;
  const shutDownNodes = await confirmShutDown(client, known.shutDownNodes ?? []);
  return cluster && { ...known, cluster, pods: podsNow, claims: claimsNow, sentinels, shutDownNodes };
}

/** For a command that looks at one cluster once, and has no caches. */
export async function listObjects(client: KubeClient, cluster: EtcdCluster): Promise<Objects> {
  const { name, namespace } = cluster.metadata;
  const own = { namespace, labelSelector: selectorOf(name) };
  return {
    cluster,
    pods: await client.list(pods, own),
    claims: await client.list(claims, own),
    services: await client.list(services, own),
    slices: await client.list(endpointSlices, own),
    budgets: await client.list(podDisruptionBudgets, own),
    sentinels: await client.list(pods, { namespace, labelSelector: `${sentinelLabel}=${name}` }),
  };
}

type Container = NonNullable<Pod["spec"]>["containers"][number];
type ContainerStatus = NonNullable<NonNullable<Pod["status"]>["containerStatuses"]>[number];

function trimmedStatus(status: ContainerStatus) {
  const { volumeMounts: _mounts, resources: _resources, user: _user, ...kept } = status;
  return kept;
}

function trimmedContainer(container: Container) {
  const { ports: _ports, volumeMounts: _mounts, resources, ...kept } = container;
  return resources?.limits ? { ...kept, resources: { limits: resources.limits } } : kept;
}

/** Drops the bulky parts that no rule reads. */
export function trimmedPod({ spec, status, ...pod }: Pod): Pod {
  if (!spec) return { ...pod, status };
  const { affinity: _, tolerations: __, topologySpreadConstraints: ___, containers, initContainers, ...kept } = spec;
  return {
    ...pod,
    spec: {
      ...kept,
      containers: containers.map(trimmedContainer),
      initContainers: initContainers?.filter(({ name }) => name !== "check-dns"),
    },
    status: status && {
      ...status,
      containerStatuses: status.containerStatuses?.map(trimmedStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimmedStatus),
    },
  };
}
