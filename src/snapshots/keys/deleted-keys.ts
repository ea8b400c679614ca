/**
 * Watches which keys are deleted while a restore of keys runs. A transaction cannot tell a key that was just deleted
 * from one that has been missing all along, so the restore would otherwise bring it back.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Etcd3 } from "etcd3";
import { within } from "../../etcd/connection.ts";
import { isCompacted } from "../../etcd/errors.ts";
import { currentRevision } from "../../etcd/revisions.ts";
import { compareVersions } from "../../etcd/versions.ts";
import { openWatch } from "../../etcd/watch-grpc.ts";
import { MiB } from "../memory/budget.ts";
import { requestTimeout } from "./live-keys.ts";
import { matcherOf, rangeEnd, rangesOf, type Selection } from "./selection.ts";

/** Trying again cannot help. */
export class CannotWrite extends Error {}

export const historyLost = () =>
  new CannotWrite(
    "etcd has compacted its history since the restore began, so the writes of clients can no longer be told apart; create another EtcdRestore",
  );

const mostBytes = 16 * MiB;
const bytesOf = (key: string) => key.length + 48;

/** Earlier releases may report a watch's progress before they have sent its events, or not at all. */
const reportsProgressSince = "3.5.13";
/** etcd brings watches up to date every 100 ms. */
const catchesUpWithin = 1000;
const askEvery = 100;

export type DeletedKeys = Awaited<ReturnType<typeof watchDeletedKeys>>;

export async function watchDeletedKeys(etcd: Etcd3, selection: Selection, after: number, signal: AbortSignal) {
  const { version } = await etcd.maintenance.status(within(requestTimeout));
  const [ranges, isSelected] = [rangesOf(selection), matcherOf(selection)];
  const keys = new Set<string>();
  const own: string[] = [];
  let [bytes, highest, passed, reached, caughtUpAt] = [0, "", "", after, -Infinity];
  let failure: unknown;
  let progress = Promise.withResolvers<void>();

  const call = await openWatch(etcd);
  const whole = { key: Buffer.from(ranges[0]?.start ?? "", "latin1"), range_end: rangeEnd(ranges.at(-1)?.end ?? "") };
  call.write({ create_request: { ...whole, start_revision: after + 1, filters: ["Noput"], fragment: true } });

  function add(key: string) {
    if (key <= passed || keys.has(key) || !isSelected(key)) return;
    keys.add(key);
    if (key > highest) highest = key;
    if ((bytes += bytesOf(key)) > mostBytes)
      throw new CannotWrite(
        "clients have deleted too many of these keys since the restore began; create another EtcdRestore",
      );
  }

  async function read() {
    for await (const { header, events, created, canceled, compact_revision, cancel_reason } of call.responses) {
      if (Number(compact_revision) > 0) throw historyLost();
      if (canceled) throw new Error(`etcd ended the watch: ${cancel_reason}`);
      for (const { kv } of events) add(kv.key.toString("latin1"));
      if (created || events.length > 0) continue;
      reached = Number(header.revision);
      progress.resolve();
    }
    throw new Error("etcd closed the watch");
  }
  read().catch((error: unknown) => (failure = error));

  /** Resolves to a revision up to which every delete has been seen. It is at most `maxAge` milliseconds old. */
  async function catchUp(maxAge = 0): Promise<number> {
    if (failure) throw failure;
    if (performance.now() - caughtUpAt < maxAge) return reached;
    caughtUpAt = performance.now();
    const { revision } = await currentRevision(etcd);
    if (compareVersions(version, reportsProgressSince) < 0) {
      if (reached === after && revision > after) await sleep(catchesUpWithin, undefined, { signal });
      reached = revision;
    }
    // etcd drops the request while the watch is behind.
    for (const deadline = Date.now() + requestTimeout; reached < revision && !failure; signal.throwIfAborted()) {
      if (Date.now() > deadline) throw new Error(`the watch for deleted keys is stuck at revision ${reached}`);
      progress = Promise.withResolvers();
      call.write({ progress_request: {} });
      await Promise.race([progress.promise, sleep(askEvery)]);
    }
    if (failure) throw failure;
    for (const key of own.splice(0)) if (keys.delete(key)) bytes -= bytesOf(key);
    return reached;
  }

  try {
    await catchUp();
    // A compaction at exactly the watch's first revision is not reported, and some releases then leave out its deletes.
    await etcd.kv.range({ key: whole.key, revision: after, count_only: true }, within(requestTimeout));
  } catch (error) {
    call.cancel();
    throw isCompacted(error) ? historyLost() : error;
  }

  return {
    catchUp,
    has: (key: Buffer) => keys.has(key.toString("latin1")),
    /** The restore has deleted this key itself, so it need not be remembered. */
    ignore: (key: Buffer) => void own.push(key.toString("latin1")),
    /** The keys up to this one are dealt with. Returns whether no later key is known to have been deleted. */
    pass(key: Buffer): boolean {
      passed = key.toString("latin1");
      if (highest > passed) return false;
      keys.clear();
      bytes = 0;
      return true;
    },
    [Symbol.dispose]: () => call.cancel(),
  };
}
