/**
 * Finds the part of a continuous backup that an undo reads. It runs from before the undone revisions to the backup's
 * end, because a key that was created and deleted again since then leaves no trace in the cluster.
 */
import type { Etcd3 } from "etcd3";
import type { Replay } from "../../../api/storage.ts";
import { currentRevision, isSameID, recalls } from "../../../etcd/revisions.ts";
import { StorageError, type StorageReason } from "../../../stores/error.ts";
import { mostRevisions } from "../../catalog/list-segments.ts";
import { pointOf, type Window, windowsOf } from "../../catalog/windows.ts";
import { describe, linksOf, Unrestorable } from "../../replay/chain.ts";
import type { Archive, Chain } from "../../replay/restore-point.ts";
import { describeRevisions, lastOf, pointBefore, type Revisions } from "./revisions.ts";

const refusal = (undo: Revisions, problem: string, cure: string, reason: StorageReason = "OutsideWindow") =>
  new StorageError(reason, `${describeRevisions(undo)} cannot be undone, because ${problem}; ${cure}`);

/** A restore that only creates missing keys needs no knowledge of later writes. */
const restoreInstead = (undo: Revisions, reachable = Infinity) =>
  `to bring back deleted keys, run kubectl etcd restore --to ${Math.min(pointBefore(undo).revision, reachable)} with --prefix, --key or --pattern`;

const checkBackup = "check that the EtcdBackup is Streaming";

/** Returns the cluster's newest window, and throws unless that holds the revisions. `windows` is newest first. */
function windowToUndo(windows: Window[], undo: Revisions, clusterID: string): Window {
  const before = pointBefore(undo).revision;
  if (windows.length === 0)
    throw refusal(undo, "the backup is not continuous", "restore the keys from a snapshot with kubectl etcd restore");
  const newest = windows.find((window) => isSameID(clusterID, window.clusterID));
  if (newest && newest.from.revision <= before) {
    if (lastOf(undo) <= newest.to.revision) return newest;
    const cure = `a new write is stored within the backup's flushInterval, so try again, or ${checkBackup}`;
    throw refusal(undo, `the backup ends at ${describe(newest.to)}`, cure);
  }

  const earlier = windows.find(({ from, to }) => from.revision <= before && before <= to.revision);
  if (earlier && earlier.timeline === newest?.timeline) {
    const problem = `the backup was interrupted after ${describe(earlier.to)}, so later writes may be missing from it`;
    throw refusal(undo, problem, restoreInstead(undo));
  }
  if (earlier) {
    const problem = "the cluster has been restored or rebuilt since then, or the backup is another cluster's";
    throw refusal(undo, problem, restoreInstead(undo));
  }
  const problem = `the backup does not hold revision ${before}, whose keys would be put back`;
  const oldest = newest ? `revisions from ${newest.from.revision + 1} on can be undone, and ` : "";
  throw refusal(undo, problem, `${oldest}kubectl etcd snapshots lists what can be restored`);
}

/** It lists the whole chain, so that a missing segment is found before a Pod is started for nothing. */
export async function chainToUndo(archive: Archive, undo: Revisions, clusterID: string): Promise<Required<Chain>> {
  const { store, base, entries } = archive;
  const { id, snapshots, to } = windowToUndo(await windowsOf(store, base, entries), undo, clusterID);
  const snapshot = snapshots.findLast(({ revision }) => revision < undo.firstRevision) ?? entries[0];
  const replay = { base, window: id, from: pointOf(snapshot), to };
  try {
    for await (const _ of linksOf(store, replay, to.revision));
  } catch (error) {
    if (!(error instanceof Unrestorable)) throw error;
    const { nearest, reason } = error;
    const problem = `the backup has lost the segment that follows ${describe(nearest)}`;
    throw refusal(undo, problem, restoreInstead(undo, nearest.revision), reason);
  }
  return { snapshot, replay };
}

/**
 * Resolves to the cluster's revision. The writes after the backup's end must come from etcd's history, which etcd loads
 * into memory, so this throws if there are more of them than a backup that keeps up would lack.
 */
export async function startOfUndo(etcd: Etcd3, undo: Revisions, { to }: Pick<Replay, "to">): Promise<number> {
  const { revision } = await currentRevision(etcd);
  const ends = `the backup ends at ${describe(to)}`;
  const cure = `${checkBackup} and try again, or, ${restoreInstead(undo)}`;
  if (revision < to.revision)
    throw refusal(undo, `${ends}, and the cluster has gone back to revision ${revision}`, restoreInstead(undo));
  if (revision - to.revision > mostRevisions)
    throw refusal(undo, `${ends}, which is too far behind the cluster's revision ${revision}`, cure);
  if ((await recalls(etcd, to.revision, [])) === "compacted")
    throw refusal(undo, `${ends}, and etcd has compacted the history of the writes since then`, cure);
  return revision;
}
