/** Reads what Nodes say about the members on them: their zones, that a drain is coming, or that a machine is off. */
import { readClusterStatus } from "../../../api/cluster-status.ts";
import { type Cache, type KubeClient, type Node, nodes } from "../../../framework/index.ts";
import type { Objects, Topology } from "../model/observation.ts";
import { zoneLabel } from "../model/spread.ts";

/** Karpenter and the Cluster Autoscaler taint a node that they are about to drain, and do not cordon it. */
const drainTaints = ["karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"];
const outOfService = "node.kubernetes.io/out-of-service";

/** Keeps only what is read here. */
export const trimmedNode = ({ metadata: { name, uid, resourceVersion, labels }, spec }: Node): Node => ({
  metadata: {
    name,
    uid,
    resourceVersion,
    labels: labels?.[zoneLabel] ? { [zoneLabel]: labels[zoneLabel] } : undefined,
  },
  spec: {
    unschedulable: spec?.unschedulable,
    taints: spec?.taints?.filter(({ key }) => key === outOfService || drainTaints.includes(key)),
  },
});

export const isDraining = (node: Node | undefined) =>
  Boolean(node?.spec?.unschedulable || node?.spec?.taints?.some(({ key }) => drainTaints.includes(key)));

export const isShutDown = (node: Node | undefined) =>
  !node || Boolean(node.spec?.taints?.some(({ key }) => key === outOfService));

export const topologyOf = (cache: Cache<Node>): Topology => ({
  zoneOf: (name) => cache.get({ name })?.metadata.labels?.[zoneLabel],
  usableNodes: () => cache.list().flatMap((node) => (isDraining(node) || isShutDown(node) ? [] : node.metadata.name)),
});

export function nodesOfMembers({ cluster, pods }: Pick<Objects, "cluster" | "pods">): string[] {
  const { roster = [] } = readClusterStatus({ roster: (cluster.status as { roster?: unknown } | undefined)?.roster });
  return [...new Set([...roster.map(({ node }) => node), ...pods.map(({ spec }) => spec?.nodeName)])].flatMap(
    (name) => name || [],
  );
}

/** A cache that is behind may lack a new Node, so its absence counts only once the API server confirms it. */
export async function confirmShutDown(client: KubeClient, names: string[]): Promise<string[]> {
  const found = await Promise.all(names.map((name) => client.get(nodes, { name })));
  return names.filter((_, index) => isShutDown(found[index]));
}
