/**
 * Decides which release manages an object, from its `managed-by` annotation. Releases may be unable to read each
 * other's Leases, so they talk through the object, by compare-and-swap: one asks, and the manager answers or loses it.
 */
import type { ManagedBy } from "../../resources/managed-by.ts";

/** This is longer than a watch on a dead connection can go unnoticed, with the default `--request-timeout`. */
export const answerWithin = 60_000;

export interface Standing {
  manager: ManagedBy | undefined;
  /** This release's Lease, as `namespace/name`. */
  lease: string;
  /** The cluster that the object's spec goes with. Undefined if the object is not in this release's scope. */
  cluster: string | undefined;
  /** For how many milliseconds this process has seen `manager` as it is. Undefined if it has seen no other release's. */
  unchangedFor: number | undefined;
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

  const after = answerWithin - (unchangedFor ?? 0);
  if (manager.askedAt) return after > 0 ? { kind: "wait", after } : { kind: "take", write: { lease, cluster } };
  // A manager that has answered is asked again later, because it may be uninstalled at any time.
  if (unchangedFor !== undefined && after > 0) return { kind: "wait", after };
  return { kind: "wait", after: answerWithin, write: { ...manager, askedAt: new Date(now).toISOString() } };
}
