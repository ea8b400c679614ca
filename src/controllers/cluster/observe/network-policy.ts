/** Reads the cluster's NetworkPolicy, and those beside it. */
import { isForbidden, type KubeClient, messageOf } from "../../../framework/index.ts";
import { networkPolicies } from "../../../resources/kinds.ts";
import type { NetworkPolicyReading, Observation } from "../model/observation.ts";

/** The status records that a policy may exist, so that a cluster which never had one costs no API request. */
export async function readNetworkPolicy(
  client: KubeClient,
  observation: Observation,
): Promise<NetworkPolicyReading | undefined> {
  const { name, namespace, spec, stored } = observation;
  if (!spec.networkPolicy?.enabled && !stored.networkPolicy) return undefined;
  try {
    const all = await client.list(networkPolicies, { namespace });
    const policy = all.find(({ metadata }) => metadata.name === name);
    return { policy, others: all.filter((other) => other !== policy) };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { refusal: messageOf(error) };
  }
}
