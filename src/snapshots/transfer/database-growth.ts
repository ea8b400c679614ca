/**
 * Keeps a slow upload from filling a member's database. While a snapshot is open, the member cannot reuse freed pages,
 * so its file grows with every write. Once that shows, the rest of the snapshot is moved to the operator's disk. If the
 * file still gets halfway to its quota, the snapshot is given up.
 */
import type { Etcd3, IStatusResponse } from "etcd3";
import { explained, ExplainedError } from "../../api/reasons.ts";
import { connect, type Endpoint, within } from "../../etcd/connection.ts";
import { scrape, spaceIn } from "../../etcd/metrics.ts";
import { type SnapshotOptions, streamSnapshot } from "../../etcd/snapshot.ts";
import { messageOf } from "../../runtime/kube/errors.ts";
import { sleep } from "../../runtime/time.ts";
import { MiB } from "../memory/budget.ts";
import { Spool } from "./spool.ts";

/** In bytes. Pages that an open snapshot holds count as in use. */
interface Usage {
  size: number;
  inUse: number;
}

const pollInterval = 250;
const timeout = 5000;
const defaultQuota = 2048 * MiB;
const harmlessGrowth = 8 * MiB;

/** etcd 3.2 and 3.3 report only the size of the file. */
const usageIn = ({ dbSize, dbSizeInUse }: IStatusResponse): Usage => ({
  size: Number(dbSize),
  inUse: Number(dbSizeInUse) || Number(dbSize),
});

export function judgeGrowth(start: Usage, now: Usage, reportedQuota = 0): "continue" | "hurry" | "stop" {
  // A member that is over its quota already refuses writes, and needs its backup all the more.
  const quota = reportedQuota > start.size ? reportedQuota : Math.max(defaultQuota, 2 * start.size);
  // The part in use is the same at each retry, so retries do not take the file ever closer to the quota.
  const isPastHalfway = now.inUse > (start.inUse + quota) / 2 || now.size > (start.size + quota) / 2;
  if (isPastHalfway && now.size > start.size) return "stop";
  const growth = Math.max(now.size - start.size, now.inUse - start.inUse);
  return growth > Math.min(harmlessGrowth, (quota - start.size) / 8) ? "hurry" : "continue";
}

/** Streams a snapshot as `streamSnapshot` does. If it gives up, the reason is SnapshotTooSlow. */
export async function* snapshotLimitingGrowth(
  from: Endpoint,
  signal: AbortSignal,
  expected?: SnapshotOptions["expected"],
) {
  const stop = new AbortController();
  const reading = AbortSignal.any([signal, stop.signal]);
  let spooling: Promise<string> | undefined;

  async function guard(shared: Etcd3, first: IStatusResponse, closed: AbortSignal) {
    const start = usageIn(first);
    await sleep(pollInterval, closed);
    if (closed.aborted) return;
    const metrics = await scrape(from, AbortSignal.any([closed, AbortSignal.timeout(timeout)])).catch(() => "");
    const { quota } = spaceIn(metrics);
    // On the snapshot's own connection, answers would queue behind its data. But a Service may pick another member.
    using separate = connect(from);
    for (let etcd: Etcd3 = separate; !closed.aborted; await sleep(pollInterval, closed)) {
      const status = await etcd.maintenance.status(within(timeout)).catch(() => undefined);
      if (status && status.header.member_id !== first.header.member_id) etcd = shared;
      else if (!closed.aborted) await act(start, status && usageIn(status), quota);
    }
  }

  async function act(start: Usage, now: Usage | undefined, quota?: number) {
    // A member that does not answer may be defragmenting, which blocks it until the snapshot is closed.
    const verdict = now ? judgeGrowth(start, now, quota) : "hurry";
    if (verdict === "continue") return;
    const obstacle = await (spooling ??= spool.start(start.size).then(
      () => "",
      (error: unknown) => `, and cannot be kept on the operator's disk (${messageOf(error)})`,
    ));
    const problem = `the snapshot was stopped before it could fill the database of ${from.address}. It is read too slowly`;
    if (verdict === "stop")
      stop.abort(new ExplainedError("SnapshotTooSlow", explained("SnapshotTooSlow", problem + obstacle).message));
  }

  async function beforeOpening(etcd: Etcd3, closed: AbortSignal) {
    const first = await etcd.maintenance.status(within(timeout));
    guard(etcd, first, closed).catch((error: unknown) => stop.abort(error));
  }

  const spool: Spool = new Spool(streamSnapshot(from, reading, { expected, beforeOpening }), reading);
  try {
    yield* spool.read();
  } finally {
    stop.abort();
  }
}
