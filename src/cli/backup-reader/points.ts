/** Reads the flags that name a point in a continuous backup. */
import { InvalidArgumentError } from "commander";
import { isTimeWithZone } from "../../api/storage.ts";
import { duration, milliseconds } from "../../api/units.ts";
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

export const parseRevision = (text: string) =>
  pointOf(targetIn(text)).revision ?? refuse("Use a whole number, 1 or more.");

export const parseTime = (text: string) =>
  pointOf(targetIn(text)).time ?? refuse("Use an RFC 3339 time with its zone, such as 2026-03-01T14:30:00Z.");
