/** Compares two sets of keys, and decides what a restore of keys does with each. It does no I/O of its own. */
import type { KeyCounts, KeyPolicy } from "../../api/restore.ts";
import type { KeyValue } from "../formats/mvcc.ts";

interface Undone {
  /** Set in an undo, to the key's modRevision right after the undone revisions. It is 0 if they deleted the key. */
  leftAt?: number;
}

/** In an undo, a key that did not exist has version 0. */
export type BackupKey = KeyValue & Undone;

/** In the order of the keys. */
export type KeyValues = AsyncIterable<BackupKey> | Iterable<BackupKey>;

/** One key in two sets. Except in an undo, at least one of them has it. */
export interface Pair extends Undone {
  key: Buffer;
  before?: KeyValue;
  after?: KeyValue;
}

export const isSame = (a?: KeyValue, b?: KeyValue) =>
  a && b ? a.value.equals(b.value) && a.lease === b.lease : a === b;

async function* endless(keys: KeyValues): AsyncGenerator<KeyValue, undefined> {
  yield* keys;
}

export async function* pairsOf(from: KeyValues, to: KeyValues): AsyncGenerator<Pair> {
  await using befores = endless(from);
  await using afters = endless(to);
  let [before, after] = [(await befores.next()).value, (await afters.next()).value];
  for (let first; (first = before && after && after.key.compare(before.key) < 0 ? after : (before ?? after));) {
    const { key } = first;
    const [isBefore, isAfter] = [before?.key.equals(key), after?.key.equals(key)];
    yield { key, before: isBefore ? before : undefined, after: isAfter ? after : undefined };
    if (isBefore) before = (await befores.next()).value;
    if (isAfter) after = (await afters.next()).value;
  }
}

export interface Decision extends Pair {
  /** Absent for a key that is left out, or that is no concern of the restore. */
  outcome?: Exclude<keyof KeyCounts, "leaseEnded">;
  leaseEnded?: boolean;
}

export const isWrite = ({ outcome }: Decision) =>
  outcome === "created" || outcome === "updated" || outcome === "deleted";

export const noKeys = (): KeyCounts => ({
  created: 0,
  updated: 0,
  deleted: 0,
  unchanged: 0,
  kept: 0,
  changedMeanwhile: 0,
  leaseEnded: 0,
});

export function count(counts: KeyCounts, { outcome, leaseEnded }: Decision): void {
  if (outcome) counts[outcome]++;
  if (leaseEnded) counts.leaseEnded++;
}

type IsAlive = (lease: bigint) => Promise<boolean>;

/** `before` is the key in the cluster, and `after` is the key in the backup. */
export async function decide(pair: Pair, policy: KeyPolicy, isAlive: IsAlive): Promise<Decision> {
  if (!policy.undo) return decideByMode(pair, policy, isAlive);
  // An undo overwrites and deletes as Exact does, but only a key that still is as the undone revisions left it.
  const decision = await decideByMode(pair, { ...policy, mode: "Exact" }, isAlive);
  const isWrittenLater = (pair.before?.modRevision ?? 0) !== pair.leftAt;
  return isWrittenLater && decision.outcome !== "unchanged" ? { ...pair, outcome: "kept" } : decision;
}

async function decideByMode(pair: Pair, { mode, endedLeases }: KeyPolicy, isAlive: IsAlive): Promise<Decision> {
  const { before, after } = pair;
  if (isSame(before, after)) return { ...pair, outcome: "unchanged" };
  if (!after) return { ...pair, outcome: mode === "Exact" ? "deleted" : undefined };
  if (before && mode !== "Exact") return { ...pair, outcome: "kept" };
  const outcome = before ? "updated" : "created";
  if (!after.lease || (await isAlive(after.lease))) return { ...pair, outcome };
  if (endedLeases !== "Detach") return { ...pair, leaseEnded: true };
  const detached = { ...after, lease: 0n };
  return { ...pair, after: detached, outcome: isSame(before, detached) ? "unchanged" : outcome, leaseEnded: true };
}

/** Leaves out the counts that are 0. */
export function describeCounts(counts: KeyCounts, { endedLeases, undo }: KeyPolicy): string {
  const words: Record<keyof KeyCounts, string> = {
    created: "created",
    updated: "updated",
    deleted: "deleted",
    unchanged: undo ? "already as before" : "already as in the backup",
    kept: undo ? "left alone because they were written again later" : "kept with a different value",
    changedMeanwhile: "left alone because a client wrote them meanwhile",
    leaseEnded: `${endedLeases === "Detach" ? "with no lease" : "left out"} because their lease has ended`,
  };
  const parts = (Object.keys(words) as (keyof KeyCounts)[]).flatMap((name) =>
    counts[name] ? `${counts[name]} ${words[name]}` : [],
  );
  return parts.join(", ") || "no key matches";
}
