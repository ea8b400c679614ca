/** Reads and writes the `managed-by` annotations of one kind, and remembers how long each has stood. */
import {
  type Cache,
  keyOf,
  type KubeClient,
  type KubeObject,
  type ObjectRef,
  type Resource,
} from "../../framework/index.ts";
import { type ManagedBy, managedByAnnotation, managerOf } from "../../resources/managed-by.ts";

export function managers<T extends KubeObject>(resource: Resource<T>, cache: Cache<T>) {
  /** `kubectl replace` drops the annotation, which must not pass for the manager's consent. */
  const dropped = new Map<string, ManagedBy>();
  const sightings = new Map<string, { text: string; since: number; term: AbortSignal }>();

  function of(object: T): ManagedBy | undefined {
    const remembered = dropped.get(keyOf(object.metadata));
    return managerOf(object) ?? (remembered?.uid === object.metadata.uid ? remembered : undefined);
  }

  cache.onChange((now, before) => {
    if (!before) return;
    const key = keyOf(before.metadata);
    const last = now && !managerOf(now) && of(before);
    if (last) dropped.set(key, last);
    else dropped.delete(key);
    if (!now) sightings.delete(key);
  });

  return {
    of,

    /** Time counts only while our own Lease is held, because in an outage the manager could not answer either. */
    unchangedFor(ref: ObjectRef, manager: ManagedBy | undefined, term: AbortSignal): number {
      const [key, text, now] = [keyOf(ref), JSON.stringify(manager), performance.now()];
      const before = sightings.get(key);
      if (before && before.text === text && before.term === term) return now - before.since;
      sightings.set(key, { text, since: now, term });
      return 0;
    },

    /** Fails with a conflict if the object has changed. */
    write(client: KubeClient, { metadata }: T, manager: ManagedBy): Promise<T> {
      const { uid, resourceVersion } = metadata;
      const annotations = { [managedByAnnotation]: JSON.stringify({ ...manager, uid }) };
      return client.patch(resource, metadata, { metadata: { resourceVersion, annotations } });
    },
  };
}
