/** Reads the flags that name a point in a continuous backup. */
import { InvalidArgumentError } from "commander";
import { isTimeWithZone } from "../../api/storage.ts";
import { duration, milliseconds } from "../../api/units.ts";
import type { Revisions } from "../../snapshots/keys/undo/revisions.ts";
import type { RestoreTarget } from "../../snapshots/replay/restore-point.ts";

/** A point as a spec has it. */
export type Target = { revision: number } | { time: string };

export const pointOf = (target?: { revision?: number; time?: string }): RestoreTarget => ({
  revision: target?.revision,
  time: target?.time ? Date.parse(target.time) : undefined,
});

/** A time without a zone is refused, because a wrong guess at the zone would be hours off. */
function targetIn(text: string): Target | undefined {
  const word = text.trim().toUpperCase().replace(" ", "T");
  if (/^[1-9]\d*$/.test(word) && Number.isSafeInteger(Number(word))) return { revision: Number(word) };
  return isTimeWithZone(word) ? { time: word } : undefined;
}

function refuse(advice: string): never {
  throw new InvalidArgumentError(advice);
}

export const parseTarget = (text: string) =>
  targetIn(text) ?? refuse("Use a revision such as 4711, or a time with its zone such as 2026-03-01T14:30:00Z.");

/** The commands that only read also take an age. */
export function parsePoint(text: string, now = Date.now()): RestoreTarget {
  const word = text.trim();
  if (word.toLowerCase() === "now") return {};
  if (duration.safeParse(word).success) return { time: Math.max(1, now - milliseconds(word)) };
  const advice =
    "Use a revision such as 4711, a time with its zone such as 2026-03-01T14:30:00Z, an age such as 2h, or now.";
  return pointOf(targetIn(word) ?? refuse(advice));
}

export function requirePast(since: RestoreTarget | undefined): void {
  if (since && Object.keys(since).length === 0) throw new Error("--since needs a point in the past, such as 2h");
}

export const parseRevision = (text: string) =>
  pointOf(targetIn(text)).revision ?? refuse("Use a whole number, 1 or more.");

/** A repeated flag is refused, because all but the last would otherwise be dropped without a word. */
export function parseRevisions(text: string, earlier?: Revisions): Revisions {
  if (earlier) refuse("Pass it once, with a range such as 4711-4720.");
  const ends = text.split("-").map((end) => pointOf(targetIn(end)).revision ?? 0);
  const [firstRevision = 0, lastRevision] = ends;
  if (ends.length > 2 || ends.includes(0)) refuse("Use a revision such as 4711, or a range such as 4711-4720.");
  if (firstRevision === 1) refuse("etcd's first write has revision 2.");
  if (lastRevision && lastRevision < firstRevision) refuse("Put the earlier revision first.");
  return { firstRevision, lastRevision };
}

export const parseTime = (text: string) =>
  pointOf(targetIn(text)).time ?? refuse("Use an RFC 3339 time with its zone, such as 2026-03-01T14:30:00Z.");
