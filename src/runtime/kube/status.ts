/** The one way in which controllers write a status. */
import { isDeepStrictEqual } from "node:util";
import type { KubeClient } from "./client.ts";
import type { KubeObject } from "./objects.ts";
import type { Resource } from "./resources.ts";

/**
 * Writes by compare-and-swap, so that nothing is done on the strength of an outdated object: that throws a conflict.
 * Returns the object as it is afterwards, which is `object` itself if it already had this status.
 */
export async function writeStatus<T extends KubeObject & { status?: unknown }>(
  client: KubeClient,
  resource: Resource<T>,
  object: T,
  status: T["status"],
): Promise<T> {
  if (isDeepStrictEqual(JSON.parse(JSON.stringify(status)), object.status)) return object;
  return client.replace(resource, { ...object, status }, { subresource: "status" });
}
