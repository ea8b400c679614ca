/** Asks a cluster, through one member and with its quorum's word, where its history stands and what it has held. */
import type { Etcd3 } from "etcd3";
import { within } from "./connection.ts";
import { type Change, everyKey, hexID, isCompacted } from "./watch.ts";

/** A place in Raft's log. It only moves forward, until a restore starts it over. */
export interface LogPosition {
  term: number;
  index: number;
}

export interface HistoryPosition {
  clusterID: string;
  /** No write that was acknowledged before the question is later. */
  revision: number;
  log: LogPosition;
}

const answerTime = 5000;

/** A linearizable read, which a member that is cut off or behind cannot answer. */
export async function currentRevision(etcd: Etcd3): Promise<Omit<HistoryPosition, "log">> {
  const { header } = await etcd.kv.range({ key: everyKey.key, count_only: true }, within(answerTime));
  return { clusterID: hexID(header.cluster_id), revision: Number(header.revision) };
}

export async function historyPositionOf(etcd: Etcd3): Promise<HistoryPosition> {
  const current = await currentRevision(etcd);
  const { header, leader, raftTerm, raftIndex } = await etcd.maintenance.status(within(answerTime));
  // Behind a Service, the second answer may be another member's.
  if (leader === "0" || hexID(header.cluster_id) !== current.clusterID) throw new Error("the member has no leader");
  return { ...current, log: { term: Number(raftTerm), index: Number(raftIndex) } };
}

/** Whether `changes` were in force at `revision`. */
export async function recalls(etcd: Etcd3, revision: number, changes: Change[]): Promise<boolean | "compacted"> {
  const read = async (key: Buffer) => (await etcd.kv.range({ key, revision }, within(answerTime))).kvs[0];
  try {
    await read(everyKey.key);
    for (const change of changes) {
      const found = await read(change.key);
      const same =
        change.type === "delete"
          ? !found
          : found?.value.equals(change.value) &&
            Number(found.version) === change.version &&
            Number(found.create_revision) === change.createRevision;
      if (!same) return false;
    }
    return true;
  } catch (error) {
    if (isCompacted(error)) return "compacted";
    throw error;
  }
}
