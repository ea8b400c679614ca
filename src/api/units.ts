/** Lengths of time and sizes, as a spec writes them. */
import * as z from "zod";
import { rules } from "./kind.ts";

const units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const pattern = /^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s|m|h|d))+$/;
const advice = "must be a length of time such as 90s, 5m, 1h30m or 7d";

/** A length of time as Go writes it, with days as well: `5m`, `1h30m`, `2160h`, `7d`. */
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

/** The size that a Kubernetes quantity stands for, or NaN if it is none. */
export function bytesOf(quantity: string | number | undefined): number {
  const [, amount, unit = "", binary] = /^([+]?[\d.]+(?:[eE][+-]?\d+)?)([kKMGTPEm]?)(i?)$/.exec(String(quantity)) ?? [];
  if (unit === "m") return Number(amount) / 1000;
  return Number(amount) * (binary ? 1024 : 1000) ** (unit ? "kMGTPE".indexOf(unit.replace("K", "k")) + 1 : 0);
}

/** Formats a size as a quantity, rounded up to whole mebibytes. */
export function quantityOf(bytes: number): string {
  const mebibytes = Math.ceil(bytes / 1024 ** 2);
  return mebibytes % 1024 === 0 ? `${mebibytes / 1024}Gi` : `${mebibytes}Mi`;
}

const quotaAdvice = "must be a size from 1Mi to 1Ti, such as 2Gi";

/** Like any Kubernetes quantity, it may be written as a string or as a whole number. */
export const quotaSize = (field: string, description: string) =>
  (z.unknown() as z.ZodType<string | number, string | number>)
    .refine((size) => bytesOf(size) >= bytesOf("1Mi") && bytesOf(size) <= bytesOf("1Ti"), quotaAdvice)
    .meta({
      description,
      "x-kubernetes-int-or-string": true,
      maxLength: 32,
      ...rules({
        rule:
          "type(self) == int ? self >= 1048576 && self <= 1099511627776 : " +
          "isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Ti'))",
        message: `${field} ${quotaAdvice}`,
      }),
    });
