/** Lengths of time as Go writes them, with days as well: `5m`, `1h30m`, `2160h`, `7d`. */
import { z } from "zod";
import { rules } from "./kind.ts";

const units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const pattern = /^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$/;
const advice = "must be a length of time such as 90s, 5m, 1h30m or 7d";

export const duration = z.string().max(64).regex(pattern, advice);

export function milliseconds(text: string): number {
  if (!pattern.test(text)) throw new Error(`${JSON.stringify(text)} ${advice}`);
  let total = 0;
  for (const [, amount, unit] of text.matchAll(/([\d.]+)([a-z]+)/g)) {
    total += Number(amount) * units[unit as keyof typeof units];
  }
  return Math.round(total);
}

/** An optional duration within limits. CEL cannot parse days, so only the operator checks a value that uses them. */
export function durationBetween(least: string, most: string, description: string) {
  const message = `must be from ${least} to ${most}`;
  const fits = (text: string) => milliseconds(text) >= milliseconds(least) && milliseconds(text) <= milliseconds(most);
  const rule = `self.contains('d') || duration(self) >= duration('${least}') && duration(self) <= duration('${most}')`;
  return duration
    .refine((text) => !duration.safeParse(text).success || fits(text), message)
    .optional()
    .meta({ description, ...rules({ rule, message }) });
}
