/**
 * Writes a backup's keys into a running etcd. It compares them with the cluster as it was at `startRevision`, and makes
 * each write conditional on the key not having changed since. So it is safe to repeat, and replaces no newer write.
 */
import type { Etcd3, IRequestOp } from "etcd3";
import type { KeyCounts, KeyPolicy } from "../../api/restore.ts";
import { within } from "../../etcd/connection.ts";
import { isCompacted, isTooLarge } from "../../etcd/errors.ts";
import type { Space } from "../../etcd/metrics.ts";
import { count, decide, type Decision, isSame, isWrite, type KeyValues, type Pair } from "./compare.ts";
import { CannotWrite, type DeletedKeys, historyLost, watchDeletedKeys } from "./deleted-keys.ts";
import { keyValueFrom, leaseChecker, mostOperations, pairsWithCluster, requestTimeout } from "./live-keys.ts";
import { selectionIn } from "./selection.ts";

export interface Checkpoint {
  /** How many of the backup's keys have been dealt with. */
  position: number;
  counts: KeyCounts;
  /** No later key was deleted between the start of the restore and this revision. */
  watchedTo?: number;
}

export interface KeyWriting {
  etcd: Etcd3;
  space(): Promise<Space>;
  policy: KeyPolicy;
  startRevision: number;
  backup: () => KeyValues;
  from: Checkpoint;
  onCheckpoint(checkpoint: Checkpoint): void;
  signal: AbortSignal;
}

/** etcd's default limits are 128 operations and 1.5 MiB. A transaction that passes lower ones is split. */
const batch = { writes: mostOperations, bytes: 1024 * 1024, keys: 2000 };
const usableQuota = 0.9;
const measureEvery = 2000;
const confirmWatchEvery = 250;

const sizeOf = ({ key, after }: Pair) => 2 * key.length + (after?.value.length ?? 0) + 64;

const operationFor = ({ key, after }: Pair): IRequestOp =>
  after ? { request_put: { key, value: after.value, lease: String(after.lease) } } : { request_delete_range: { key } };

/** A full database would refuse the writes of every client, so the restore stops before that. */
function quotaGuard(writing: KeyWriting) {
  let [left, measured] = [0, -Infinity];
  return async (writes: Decision[]) => {
    // bbolt's pages are not full.
    const needed = 2 * writes.reduce((sum, write) => sum + (write.after ? sizeOf(write) : 0), 0);
    if (needed === 0) return;
    if (needed > left || performance.now() - measured > measureEvery) {
      const { inUse = 0, quota = Infinity } = await writing.space();
      // A negative quota turns the limit off.
      [left, measured] = [(quota > 0 ? quota : Infinity) * usableQuota - inUse, performance.now()];
    }
    if ((left -= needed) < 0)
      throw new CannotWrite("more keys would fill the database; raise the cluster's spec.quota");
  };
}

/** Makes a function that carries writes out, and resolves to what became of each. */
function committer({ etcd, policy, signal }: KeyWriting, leases: ReturnType<typeof leaseChecker>) {
  const read = async (key: Buffer) => (await etcd.kv.range({ key }, within(requestTimeout))).kvs[0];

  /** Resolves to the keys as they are now, if one of them has changed and so nothing was written. */
  async function attempt(writes: Decision[]) {
    signal.throwIfAborted();
    // A write that goes alone may be close to the limit on a request.
    const only = writes.length === 1 ? writes[0] : undefined;
    const { succeeded, responses } = await etcd.kv.txn(
      {
        compare: writes.map(({ key, before }) => ({
          key,
          target: "Mod",
          result: "Equal",
          mod_revision: before?.modRevision ?? 0,
        })),
        success: writes.map(operationFor),
        failure: only ? [] : writes.map(({ key }) => ({ request_range: { key } })),
      },
      within(requestTimeout),
    );
    if (succeeded) return undefined;
    const found = only ? [await read(only.key)] : responses.map(({ response_range }) => response_range.kvs[0]);
    return found.map((kv) => kv && keyValueFrom(kv));
  }

  async function afterRefusal(writes: Decision[], error: unknown): Promise<Decision[]> {
    if (/requested lease not found/.test(String(error))) {
      leases.forget();
      const decisions = [];
      for (const write of writes) {
        const { key, before, after, leftAt } = write;
        decisions.push(after?.lease ? await decide({ key, before, after, leftAt }, policy, leases.isAlive) : write);
      }
      return [...decisions.filter((each) => !isWrite(each)), ...(await commit(decisions.filter(isWrite)))];
    }
    if (/database space exceeded/.test(String(error)))
      throw new CannotWrite("the database is full; raise the cluster's spec.quota");
    if (!isTooLarge(error)) throw error;
    if (writes.length === 1) {
      throw new CannotWrite(
        "a value is larger than the cluster accepts; raise ETCD_MAX_REQUEST_BYTES in spec.pod.etcdEnv",
      );
    }
    const half = writes.length >> 1;
    return [...(await commit(writes.slice(0, half))), ...(await commit(writes.slice(half)))];
  }

  async function commit(writes: Decision[]): Promise<Decision[]> {
    if (writes.length === 0) return [];
    let current;
    try {
      current = await attempt(writes);
    } catch (error) {
      return afterRefusal(writes, error);
    }
    if (!current) return writes;
    const [settled, again]: [Decision[], Decision[]] = [[], []];
    for (const [index, write] of writes.entries()) {
      const now = current[index];
      if (now?.modRevision === write.before?.modRevision) again.push(write);
      // A key that is as wanted was written by this restore, before it was interrupted.
      else settled.push(isSame(now, write.after) ? write : { key: write.key, outcome: "changedMeanwhile" });
    }
    return [...settled, ...(await commit(again))];
  }
  return commit;
}

async function writeFrom(writing: KeyWriting, deleted: DeletedKeys, revision: number): Promise<KeyCounts> {
  const { etcd, policy, startRevision, from, signal } = writing;
  const leases = leaseChecker(etcd);
  const [commit, requireRoom] = [committer(writing, leases), quotaGuard(writing)];
  const counts = { ...from.counts };
  let [position, seen, bytes] = [0, 0, 0];
  const writes: Decision[] = [];

  let { watchedTo } = from;

  /** Resolves to a revision up to which the deletes of clients were taken into account. */
  async function flush(): Promise<number> {
    await requireRoom(writes);
    // A read of the present may be ahead of the watch, and would show a deleted key as missing.
    // An undo is meant for keys that clients are using, so it too asks before each transaction.
    const watched = await deleted.catchUp(revision === 0 || policy.undo ? 0 : confirmWatchEvery);
    const { true: gone = [], false: due = [] } = Object.groupBy(writes.splice(0), ({ key, before }) =>
      String(!before && deleted.has(key)),
    );
    counts.changedMeanwhile += gone.length;
    for (const decision of await commit(due)) {
      count(counts, decision);
      if (decision.outcome === "deleted") deleted.ignore(decision.key);
    }
    [seen, bytes] = [0, 0];
    return watched;
  }

  for await (const pair of pairsWithCluster(etcd, policy, revision, writing.backup())) {
    signal.throwIfAborted();
    const [isDone, isFromBackup] = [position < from.position, Boolean(pair.after ?? policy.undo)];
    if (isFromBackup) position++;
    if (isDone) continue;
    const decision = await decide(pair, policy, leases.isAlive);
    // Only a read of the present can see a key that is newer than the restore.
    if (decision.outcome === "unchanged" && (pair.before?.createRevision ?? 0) > startRevision)
      decision.outcome = "created";
    if (isWrite(decision)) {
      writes.push(decision);
      bytes += sizeOf(decision) + (pair.before?.value.length ?? 0);
    } else count(counts, decision);
    if (writes.length < batch.writes && bytes < batch.bytes && ++seen < batch.keys) continue;
    const watched = await flush();
    // A position can only stand for a key of the backup.
    if (!isFromBackup) continue;
    // A resumed watch would otherwise make etcd load everything that the restore has written.
    if (deleted.pass(pair.key)) watchedTo = watched;
    writing.onCheckpoint({ position, counts: { ...counts }, watchedTo });
  }
  await flush();
  return counts;
}

export async function writeKeys(writing: KeyWriting): Promise<KeyCounts> {
  const { etcd, policy, startRevision, signal } = writing;
  let { from } = writing;
  const onCheckpoint = (checkpoint: Checkpoint) => writing.onCheckpoint((from = checkpoint));
  using deleted = await watchDeletedKeys(etcd, selectionIn(policy), from.watchedTo ?? startRevision, signal);
  try {
    return await writeFrom({ ...writing, onCheckpoint }, deleted, startRevision);
  } catch (error) {
    if (!isCompacted(error)) throw error;
    if (policy.mode === "Exact") throw historyLost();
    // Creating missing keys replaces nothing, and an undo knows which modRevision it may replace. So both can go on as
    // long as the watch has missed no delete.
    return await writeFrom({ ...writing, from }, deleted, 0);
  }
}
