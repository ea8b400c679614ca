/** One try at following a cluster: find a member with quorum, find where the store ends, and go on from there. */
import { isInFuture } from "../../../api/clock.ts";
import { connect } from "../../../etcd/connection.ts";
import { describe } from "../../../etcd/snapshot.ts";
import { HistoryLost } from "../../../etcd/watch.ts";
import { listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import { ownershipOf } from "../../../snapshots/catalog/ownership.ts";
import type { Point } from "../../../snapshots/catalog/windows.ts";
import { type Anchor, findAnchor, judge } from "../../../snapshots/continuous/continuity.ts";
import { follow, type Following } from "../../../snapshots/continuous/follow.ts";
import type { Keys } from "../../../snapshots/formats/keys.ts";
import { segmentName, windowFolder } from "../../../snapshots/formats/names.ts";
import { memoryFor } from "../../../snapshots/memory/budget.ts";
import { StorageError } from "../../../stores/error.ts";
import { findOrigins, withQuorum } from "../access/etcd-members.ts";
import { writerOf } from "../access/path-owner.ts";
import { type Assignment, packagingOf, withStore } from "../access/store.ts";
import { BackupError } from "../model/error.ts";
import { Outlet, type OutletListener } from "./segment-uploader.ts";

export interface Session extends Pick<Following, "lag" | "patience" | "leave">, Pick<OutletListener, "failed"> {
  assignment: Assignment;

  resumed(anchor: Anchor): void;
  stored(head: Point & { window: string }, changes: number): void;
}

/** The stored history cannot be continued. Only a snapshot helps. */
export class Break extends Error {
  readonly window?: string;

  constructor(message: string, window?: string) {
    super(message);
    this.window = window;
  }
}

const searchTime = 60_000;

/** Throws unless it was told to leave or the keys have changed. */
export async function runSession(session: Session, signal: AbortSignal): Promise<void> {
  const { assignment, lag } = session;
  const { job, namespace, access } = assignment;
  const origins = await findOrigins(access, namespace, job.source, signal);
  const origin = await withQuorum(origins);
  const { endpoint, clusterID } = origin;
  const [base, holder] = [job.destination.key, `${namespace}/changes`];
  const { keys } = await packagingOf(assignment);
  const writer = await writerOf(assignment, origin);
  const late = `the store did not say where the backup ends within ${searchTime / 1000} s`;
  const anchor = await withStore(assignment, searchTime, late, signal, async (store, limited) => {
    const all = await sampleRecords(store, base, await listPeriodic(store, base));
    const memory = access.memory.shareOf(holder, limited);
    using _ = await memory.reserve(memoryFor.segment);
    return await findAnchor(store, { base, clusterID, entries: all.filter(ownershipOf(writer, all)), keys, memory });
  });
  if (!anchor) throw new Break("the path holds none of this cluster's timeline");

  const etcd = connect(endpoint);
  const rekeyed = new AbortController();
  const keysRead = ({ all }: Keys) => keys?.all.some((key) => !all.includes(key)) && rekeyed.abort();
  const outlet = new Outlet(assignment, { failed: session.failed, keysRead }, signal);
  const leave = AbortSignal.any([session.leave, rekeyed.signal]);
  const { window } = anchor;
  try {
    const asked = Date.now();
    const { verdict, standing } = await judge(etcd, anchor);
    if (verdict !== "continues") throw new Break(whyNot(verdict, anchor), window);
    lag.resume(anchor.end);
    lag.sighted({ revision: standing.revision, time: asked });
    session.resumed(anchor);
    const following: Following = {
      endpoint,
      peers: origins.filter((other) => other !== origin).map((other) => other.endpoint),
      memory: access.memory,
      holder,
      etcd,
      anchor,
      standing,
      lag,
      leave,
      patience: session.patience,
      flushInterval: assignment.job.continuous?.flushInterval ?? 0,
      findMember: async () => (await findMember(assignment, signal, clusterID)).endpoint,
      async store(name, bytes, changes, mayRetry) {
        await outlet.send(windowFolder(base, window) + segmentName(name), bytes, mayRetry);
        session.stored({ window, revision: name.last, time: name.lastTime }, changes);
      },
    };
    await follow(following, signal);
  } catch (error) {
    if (error instanceof Break || error instanceof StorageError) throw error;
    if (error instanceof HistoryLost) throw new Break(error.message, window);
    if (leave.aborted) return;
    throw new BackupError("EtcdUnreachable", `cannot follow ${endpoint.address}: ${describe(error)}`);
  } finally {
    outlet.close();
    etcd.close();
  }
}

async function findMember({ access, namespace, job }: Assignment, signal: AbortSignal, clusterID: string) {
  const origins = await findOrigins(access, namespace, job.source, signal);
  return withQuorum(origins.filter((origin) => origin.clusterID === clusterID));
}

function whyNot(verdict: "gap" | "diverged", { end, witnesses }: Anchor) {
  if (verdict === "diverged") return "etcd has been restored or has started over";
  if (isInFuture(end.time, Date.now())) return "the operator's clock has been set back";
  if (!witnesses) return "encryption was turned on or off, a key is gone, or the last objects are damaged or archived";
  return `etcd has compacted the changes after revision ${end.revision}`;
}
