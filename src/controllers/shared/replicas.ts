/** Divides the objects among the replicas. A cluster's name decides, so whatever goes with it is in the same replica. */
import {
  type Cache,
  keyOf,
  type KubeObject,
  type ObjectRef,
  type Operator,
  type Resource,
} from "../../framework/index.ts";
import { leaseName, type Scope, scopeInLease } from "../../resources/scope.ts";
import type { Shares } from "../../runtime/shares.ts";

/** The Lease under which the objects of a kind are managed. */
export const sharesOf = (operator: Operator, scope: Scope, managed: Resource) =>
  operator.shares(leaseName(scope, managed), scopeInLease(scope));

export const termKey = ({ plural }: Resource, ref: ObjectRef) => `${plural}/${keyOf(ref)}`;

/** The objects that this replica manages now. Only those belong in its metrics. */
export function managedHere<T extends KubeObject>(
  operator: Operator,
  scope: Scope,
  resource: Resource<T>,
  cache: Cache<T>,
): T[] {
  const shares = sharesOf(operator, scope, resource);
  return cache.list().filter(({ metadata }) => shares.termOf(termKey(resource, metadata)));
}

/** Returns the `lease` and `reconcile` of a controller that leaves no work behind, and whose objects need no annotation. */
export function inOneReplica<T extends KubeObject>(
  shares: Shares,
  cache: Cache<T>,
  groupOf: (object: T) => ObjectRef,
  pass: (object: T, signal: AbortSignal) => Promise<{ after: number } | undefined>,
) {
  async function reconcile(ref: ObjectRef) {
    const object = cache.get(ref);
    if (!object) return undefined;
    const [key, group] = [object.metadata.uid ?? "", keyOf(groupOf(object))];
    try {
      return await shares.run(key, group, (term) => pass(object, term));
    } finally {
      await shares.end(key);
    }
  }
  return { lease: shares, reconcile };
}
