import { requestOf } from "../../../resources/cluster/default-quota.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import { messageOf } from "../../../runtime/kube/errors.ts";
import { claims } from "../../../runtime/kube/resources.ts";
import type { Observation } from "../model/observation.ts";
import { claimsToExpand } from "../model/storage.ts";

/** Asks the API server which PVCs it would refuse to expand. That needs no permission to read StorageClasses. */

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
