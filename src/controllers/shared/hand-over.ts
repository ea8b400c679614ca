/**
 * Decides which release manages an object, from its `managed-by` annotation. Releases may be unable to read each
 * other's Leases, so they talk through the object, by compare-and-swap: one asks, and the manager answers or loses it.
 */
import type { ManagedBy } from "../../resources/managed-by.ts";

/** This is longer than a watch on a dead connection can go unnoticed, with the default `--request-timeout`. */
export const answerWithin = 60_000;

/** A manager that is handing the object over needs a moment, and one that has answered may be uninstalled at any time. */
const askEvery = 30_000;

export interface Standing {
  manager: ManagedBy | undefined;
  /** This release's Lease, as `namespace/name`. */
  lease: string;
  /** The cluster that the object's spec goes with. Undefined if the object is not in this release's scope. */
  cluster: string | undefined;
  /** For how many milliseconds this process has seen `manager` as it is. */
  unchangedFor: number;
  now: number;
}

export type Move =
  | { kind: "act" }
  /** Writes the annotation, and acts if that succeeds. */
  | { kind: "take"; write: ManagedBy }
  /** Stops all work on the object, and then writes the annotation. */
  | { kind: "letGo"; write: ManagedBy }
  | { kind: "wait"; after: number; write?: ManagedBy }
  | { kind: "ignore" };

export function nextMove({ manager, lease, cluster, unchangedFor, now }: Standing): Move {
  const isOurs = manager?.lease === lease;
  if (isOurs && manager.cluster !== cluster) return { kind: "letGo", write: cluster ? { lease, cluster } : {} };
  if (!cluster) return { kind: "ignore" };
  if (isOurs && !manager.askedAt) return { kind: "act" };
  if (isOurs || !manager?.lease) return { kind: "take", write: { lease, cluster } };

  const after = (manager.askedAt ? answerWithin : askEvery) - unchangedFor;
  if (after > 0) return { kind: "wait", after };
  if (manager.askedAt) return { kind: "take", write: { lease, cluster } };
  return { kind: "wait", after: answerWithin, write: { ...manager, askedAt: new Date(now).toISOString() } };
}
