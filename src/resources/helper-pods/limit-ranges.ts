import type { KubeClient } from "../../runtime/kube/client.ts";
import { isForbidden } from "../../runtime/kube/errors.ts";
import type { KubeObject, Pod } from "../../runtime/kube/objects.ts";
import type { Resource } from "../../runtime/kube/resources.ts";

/** Gets a helper Pod past a namespace's LimitRange, which the operator has no permission to read. */
type Resources = NonNullable<Pod["spec"]>["containers"][number]["resources"];

/**
 * Returns the variants to try in order: the Pod as it is, with the namespace's default resources for one container, and
 * with the members' resources, which the namespace is known to admit.
 */
export function resourceVariants(pod: Pod, container: string, ofMembers: Resources): [Pod, ...Pod[]] {
  const withResources = (resources: Resources): Pod => {
    const containers = pod.spec?.containers.map((each) => (each.name === container ? { ...each, resources } : each));
    return { ...pod, spec: { ...pod.spec, containers: containers ?? [] } };
  };
  return [pod, withResources(undefined), ...(ofMembers ? [withResources(ofMembers)] : [])];
}

/** Creates the first object that the API server admits. If it admits none, throws the last refusal. */
export async function createFirstAdmitted<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  [object, next, ...rest]: [T, ...T[]],
): Promise<T> {
  try {
    return await client.create(resource, object);
  } catch (error) {
    if (!next || !isForbidden(error)) throw error;
    return createFirstAdmitted(client, resource, [next, ...rest]);
  }
}
