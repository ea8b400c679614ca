/** Asks the API server about what is not cached, for the few clusters that need it. */
import { claims, isForbidden, type KubeClient, messageOf } from "../../../framework/index.ts";
import { requestOf } from "../../../resources/cluster/default-quota.ts";
import { networkPolicies } from "../../../resources/kinds.ts";
import { claimsToExpand } from "../model/members.ts";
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

/** Asks the API server which PVCs it would refuse to expand. That needs no permission to read StorageClasses. */

/** The PVCs that the API server would refuse to expand. Asking it needs no permission to read StorageClasses. */
export async function findUnexpandable(client: KubeClient, observation: Observation): Promise<string[]> {
  const asked = claimsToExpand(observation).map(async ({ claim: { metadata }, wanted }) => {
    const patch = { spec: { resources: { requests: { storage: requestOf(wanted) } } } };
    // Any other refusal is reported when the patch is made in earnest.
    return client.patch(claims, metadata, patch, { dryRun: true }).then(
      () => [],
      (error: unknown) => (/must support resize/.test(messageOf(error)) ? [metadata.name] : []),
    );
  });
  return (await Promise.all(asked)).flat();
}
