/** Reads a cluster's current revision and past values with linearizable reads, which need quorum. */
import type { Etcd3 } from "etcd3";
import { connect, type Endpoint, hexID, within } from "./connection.ts";
import { isCompacted, stableMessage } from "./errors.ts";
import { type Change, everyKey } from "./watch.ts";

/** A place in Raft's log. It only moves forward, until a restore starts it over. */
export interface LogPosition {
  term: number;
  index: number;
}

export interface HistoryPosition {
  clusterID: string;
  /** Every write that was acknowledged before the call has this revision or a lower one. */
  revision: number;
  log: LogPosition;
}

const readTimeout = 5000;

/** A linearizable read, which a member that is cut off or behind cannot answer. */
export async function currentRevision(etcd: Etcd3): Promise<Omit<HistoryPosition, "log">> {
  const { header } = await etcd.kv.range({ key: everyKey.key, count_only: true }, within(readTimeout));
  return { clusterID: hexID(header.cluster_id), revision: Number(header.revision) };
}

/**
 * Finds the first member to serve a linearizable read, and with a `clusterID` only one of that cluster. The highest
 * revision would prove nothing, as a partitioned member can have it too.
 */
export function memberWithQuorum(endpoints: Endpoint[], clusterID?: string) {
  const asked = endpoints.map(async (endpoint) => {
    using etcd = connect(endpoint);
    const answer = await currentRevision(etcd);
    if (clusterID !== undefined && !isSameID(clusterID, answer.clusterID))
      throw new Error("it belongs to another cluster");
    return { endpoint, ...answer };
  });
  return Promise.any(asked).catch(({ errors }: AggregateError) => {
    const faults = [...new Set(errors.map(stableMessage))].sort().join("; ");
    throw new Error(`no member serves a read that needs quorum (${faults || "none is running"})`);
  });
}

/** A stored ID may have leading zeros. */
export const isSameID = (stored: string | undefined, answered: string) => stored?.replace(/^0+/, "") === answered;

/** `known` is what `currentRevision` has just returned. */
export async function historyPositionOf(etcd: Etcd3, known?: Omit<HistoryPosition, "log">): Promise<HistoryPosition> {
  const current = known ?? (await currentRevision(etcd));
  const { header, leader, raftTerm, raftIndex } = await etcd.maintenance.status(within(readTimeout));
  // Behind a Service, the second answer may be another member's.
  if (leader === "0" || hexID(header.cluster_id) !== current.clusterID) throw new Error("the member has no leader");
  return { ...current, log: { term: Number(raftTerm), index: Number(raftIndex) } };
}

/** Whether the keys at `revision` are in the state that `changes` left them in. */
export async function recalls(etcd: Etcd3, revision: number, changes: Change[]): Promise<boolean | "compacted"> {
  const read = async (key: Buffer) => (await etcd.kv.range({ key, revision }, within(readTimeout))).kvs[0];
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
