/** Reads every change after a revision from one member: in order, with none left out, and at the reader's pace. */
import type { Etcd3, IEvent } from "etcd3";
import { connect, type Endpoint, hexID, within } from "./connection.ts";
import { isCompacted } from "./errors.ts";
import { type Admit, watchResponses } from "./watch-grpc.ts";

export type Change =
  | { type: "put"; key: Buffer; value: Buffer; createRevision: number; version: number; lease: bigint }
  | { type: "delete"; key: Buffer };

export interface Committed {
  revision: number;
  changes: Change[];
  /** More of the same revision may follow. */
  open?: boolean;
}

export interface Watch {
  endpoint: Endpoint;
  clusterID: string;
  after: number;
  admit?: Admit;
}

/** etcd no longer has the next revision, so retrying cannot help. */
export class HistoryLost extends Error {}

export const everyKey = { key: Buffer.of(0), range_end: Buffer.of(0) };

/**
 * Yields a few hundred changes at a time, and whether they reach the member's current revision. It never ends
 * without an error. It does not ask for fragments, because etcd takes quadratic time to make them.
 */
export async function* watchChanges({ endpoint, clusterID, after, admit }: Watch, signal: AbortSignal) {
  using etcd = connect(endpoint);
  const lost = () => new HistoryLost(`etcd has compacted the changes after revision ${after}`);
  const request = { create_request: { ...everyKey, start_revision: after + 1 } };
  try {
    let catchingUp = false;
    for await (const response of watchResponses(etcd, endpoint, request, signal, admit)) {
      const { header, events } = response;
      if (Number(response.compact_revision) > 0) throw lost();
      if (response.canceled) throw new Error(`etcd ended the watch: ${response.cancel_reason}`);
      if (hexID(header.cluster_id) !== clusterID) throw new Error("another etcd cluster answers there now");
      if (response.created) catchingUp = Number(header.revision) > after;
      if (response.created && !catchingUp) yield { revisions: [], current: true };
      if (events.length === 0) continue;
      // A compaction at exactly the first revision is not reported, and some releases then leave out its deletes.
      if (catchingUp && !(await hasRevision(etcd, after))) throw lost();
      catchingUp = false;

      const revisions = groupByRevision(events, response.fragment);
      for (const { revision } of revisions) {
        if (revision > after + 1) throw lost();
        after = revision;
      }
      yield { revisions, current: !response.fragment && after >= Number(header.revision) };
    }
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  }
}

function groupByRevision(events: IEvent[], open: boolean): Committed[] {
  const revisions: Committed[] = [];
  for (const { type, kv } of events) {
    const revision = Number(kv.mod_revision);
    if (revisions.at(-1)?.revision !== revision) revisions.push({ revision, changes: [] });
    const { key, value } = kv;
    const [createRevision, version] = [Number(kv.create_revision), Number(kv.version)];
    const change: Change =
      type === "Put"
        ? { type: "put", key, value, createRevision, version, lease: BigInt(kv.lease) }
        : { type: "delete", key };
    revisions.at(-1)?.changes.push(change);
  }
  return revisions.map((committed) => (open && committed === revisions.at(-1) ? { ...committed, open } : committed));
}

const hasRevision = (etcd: Etcd3, revision: number) =>
  etcd.kv.range({ key: everyKey.key, revision, serializable: true, count_only: true }, within(10_000)).then(
    () => true,
    (error: unknown) => (isCompacted(error) ? false : Promise.reject(error as Error)),
  );
