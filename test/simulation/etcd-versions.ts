// A model of etcd's cluster version, its downgrade mode, and the data that each release can start on.
import assert from "node:assert/strict";

export const minorOf = (version) => Number(version.split(".")[1]);

/** Gives the reason why a new member is turned away, if it is. */
export const joinProblem = (cluster, version) =>
  cluster.downgradingTo || (cluster.version >= 6 && minorOf(version) < cluster.version)
    ? "incompatible with current running cluster"
    : undefined;

/** Real etcd panics in these cases, so the operator must never let them arise. */
export function checkStart({ cluster, storage, snapshotOf = 0 }, version) {
  assert.ok(!(storage >= 6 && storage > minorOf(version)), `version: ${version} started on data of 3.${storage}`);
  if (minorOf(version) < 7) return;
  assert.ok(snapshotOf === (cluster.oldEntries ?? 0), "version: 3.7 started on Raft log entries that 3.5 wrote");
  assert.ok(!(cluster.version < 6), "version: 3.7 started in a cluster that is two minor versions behind");
}

/** What a leader's monitors do. `connected` are the processes that it reaches. */
export function monitorVersions(cluster, connected) {
  const minors = connected.map(({ version }) => minorOf(version));
  const reachesAll = connected.length === cluster.members.length;
  for (const process of connected) {
    // Before 3.6, a member announces itself with a v2 request.
    if (!process.announced && minorOf(process.version) < 6) cluster.oldEntries = (cluster.oldEntries ?? 0) + 1;
    process.announced = true;
  }
  if (reachesAll && cluster.downgradingTo) {
    if (cluster.version > cluster.downgradingTo) cluster.snapshotOf = cluster.oldEntries;
    cluster.version = cluster.downgradingTo;
    if (minors.every((minor) => minor === cluster.version)) cluster.downgradingTo = undefined;
  } else if (reachesAll) cluster.version = Math.max(cluster.version ?? 0, Math.min(...minors));
  for (const { disk } of connected)
    Object.assign(disk.data, { storage: cluster.version, snapshotOf: cluster.snapshotOf });
}
