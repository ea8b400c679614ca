// Helpers for inspecting a cluster's members, Pods and status.
import { expect } from "vitest";
import type { Json } from "../lab/api.ts";
import type { Cluster } from "../support/cluster.ts";
import { api, claimSpec, eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";

export const durable = { persistentVolumeClaimSpec: claimSpec() };

export const nameOf = (object: Json): string => object.metadata.name;
export const namesOf = (objects: Json[]) => objects.map(nameOf).sort();
export const uidsOf = (objects: Json[]) => objects.map(({ metadata }): string => metadata.uid).sort();
export const nodesOf = (pods: Json[]) => pods.map(({ spec }): string => spec.nodeName).sort();

/** For `settled({ each })`: none of these Pods is left, though one of the same name may be. */
export const noneOf = (old: Json[]) => (pod: Json) => !uidsOf(old).includes(pod.metadata.uid);

export const memberIDs = async (cluster: Cluster) =>
  Object.fromEntries((await cluster.members()).map(({ name, ID }) => [name, ID]));

export async function followers(cluster: Cluster): Promise<Json[]> {
  const leader = nameOf(await cluster.leader());
  return (await cluster.pods()).filter((pod) => nameOf(pod) !== leader);
}

/** Waits until the status describes the present spec and has nothing left to do. `notices` are its further conditions. */
export function atRest(cluster: Cluster, { notices = [] as string[] } = {}): Promise<Json> {
  return eventually(async () => {
    const { metadata, status } = await cluster.object();
    expect(status.observedGeneration).toBe(metadata.generation);
    // The scenarios' static certificates come from separate CAs, which etcd's JSON gateway cannot work with.
    // Scenarios that take a node away leave two members on another.
    const ignored = ["GatewayUnavailable", "Colocated"];
    expect(status.conditions.filter(({ type }: Json) => !ignored.includes(type))).toMatchObject([
      { type: "Available", status: "True" },
      { type: "Progressing", status: "False", reason: "Settled" },
      { type: "Degraded", status: "False" },
      ...notices.map((type) => ({ type })),
    ]);
    return status;
  });
}

/** The steps that the operator has logged for a cluster, oldest first. */
export async function stepsTaken(namespace: Namespace, cluster: Cluster): Promise<string[]> {
  const lines = (await namespace.operatorLog()).split("\n").filter((line) => line.startsWith("{"));
  return lines
    .map((line) => JSON.parse(line))
    .filter((entry) => entry.step && entry.cluster === `${namespace.name}/${cluster.name}`)
    .map(({ msg }): string => msg);
}

/** Whether the API server would let a drain evict the Pod now. Nothing is evicted. */
export async function mayEvict({ metadata: { name, namespace } }: Json): Promise<boolean> {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
  try {
    await api.request("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`, eviction);
    return true;
  } catch (error) {
    if (/disruption budget/.test(String(error))) return false;
    throw error;
  }
}

export const budgetKeeps = (cluster: Cluster, minAvailable: number) =>
  eventually(async () => {
    const budget = await cluster.namespace.get("poddisruptionbudgets", cluster.name);
    expect(budget.status.desiredHealthy).toBe(minAvailable);
  });
