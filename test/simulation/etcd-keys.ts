// A model of etcd's keys. A cluster's `writes` are `{ revision, key, value }`, oldest first, and a deletion has no value.

/** The revision of a member that has applied this many writes. A restore may have bumped it past the last of them. */
export const revisionOf = ({ writes, firstRevision = 1 }, applied = writes.length) =>
  Math.max(firstRevision, writes[applied - 1]?.revision ?? 1);

/** Appends the changes as one revision, and returns them as stored. */
export function commit(cluster, changes) {
  const revision = revisionOf(cluster) + 1;
  const stored = changes.map((change) => ({ ...change, revision }));
  cluster.writes.push(...stored);
  return stored;
}

/** Maps each key that exists at the revision to its last write and the revision that created it. */
export function keysAt(writes, revision = Infinity) {
  const keys = new Map();
  for (const write of writes) {
    if (write.revision > revision) break;
    if (write.value === undefined) keys.delete(write.key);
    else keys.set(write.key, { ...write, created: keys.get(write.key)?.created ?? write.revision });
  }
  return keys;
}

/** The alarms by which a site keeps writes out. */
export const fencesOf = ({ alarms = [] }) => alarms.filter(({ memberID }) => memberID.length === 16);

/** What a member's database file holds. */
export const snapshotOf = ({ cluster, applied, auth, storage }) => ({
  cluster,
  writes: cluster.writes.slice(0, applied),
  revision: revisionOf(cluster, applied),
  fences: fencesOf(cluster),
  auth,
  storage,
});
