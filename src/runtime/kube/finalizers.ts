/** Finalizers change by compare-and-swap, so that those of other controllers are never lost. */
import type { KubeClient } from "./client.ts";
import { isConflict, isNotFound } from "./errors.ts";
import type { KubeObject } from "./objects.ts";
import type { Resource } from "./resources.ts";

export const hasFinalizer = ({ metadata }: KubeObject, name: string) => metadata.finalizers?.includes(name) ?? false;

/** Returns the object as it is afterwards. Throws a conflict if `object` is out of date. */
export async function addFinalizer<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  object: T,
  name: string,
): Promise<T> {
  if (hasFinalizer(object, name)) return object;
  return setFinalizers(client, resource, object, [...(object.metadata.finalizers ?? []), name]);
}

/** Returns the object as it is afterwards, or `undefined` if it was gone already. */
export async function removeFinalizer<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  object: T,
  name: string,
): Promise<T | undefined> {
  if (!hasFinalizer(object, name)) return object;
  try {
    return await setFinalizers(
      client,
      resource,
      object,
      object.metadata.finalizers?.filter((other) => other !== name),
    );
  } catch (error) {
    if (isNotFound(error)) return undefined;
    if (!isConflict(error)) throw error;
    // The cleanup is already done, so retry here. Throwing the conflict would make the caller repeat it.
    const fresh = await client.get(resource, object.metadata);
    if (!fresh || fresh.metadata.uid !== object.metadata.uid) return undefined;
    if (fresh.metadata.resourceVersion === object.metadata.resourceVersion) throw error;
    return removeFinalizer(client, resource, fresh, name);
  }
}

function setFinalizers<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  { metadata }: T,
  finalizers: string[] = [],
) {
  return client.patch(resource, metadata, { metadata: { resourceVersion: metadata.resourceVersion, finalizers } });
}
