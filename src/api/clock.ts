/** Recognizes stored times that were written while a clock was wrong. */

/** Clocks that are kept in sync differ by far less than this. */
const tolerance = 5 * 60_000;

export const isInFuture = (time: number, now: number) => time > now + tolerance;

/** Parses a stored date. A missing or future date counts as long ago, so that nothing waits for it. */
export function pastTime(date: string | undefined, now: number): number {
  const time = Date.parse(date ?? "") || 0;
  return isInFuture(time, now) ? 0 : time;
}
