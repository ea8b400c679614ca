/** When a periodic backup is due, by interval or by cron. */
import { Cron } from "croner";
import type { BackupPolicy } from "../../../api/backup.ts";
import { ExplainedError } from "../../../api/reasons.ts";
import { duration, milliseconds } from "../../../api/units.ts";

/** The first time that a backup is due after one that started at `time`. */
export type Schedule = (time: number) => number;

/** Returns undefined for a one-shot backup. Errors name the cron expression as `field`. */
export function parseSchedule(
  { schedule, timeZone, backupIntervalInSecond }: BackupPolicy,
  field = "spec.backupPolicy.schedule",
): Schedule | undefined {
  if (backupIntervalInSecond) return every(backupIntervalInSecond * 1000);
  if (!schedule) return undefined;
  const refuse = (problem: string) =>
    new ExplainedError("InvalidSpec", `${field}: ${JSON.stringify(schedule)} ${problem}`);

  const fields = schedule.trim().split(/\s+/);
  const [first = "", length = ""] = fields;
  if (/^(CRON_)?TZ=/.test(first)) throw refuse("names a time zone; move that to timeZone");
  if (first === "@every") {
    if (fields.length === 2 && duration.safeParse(length).success && milliseconds(length) >= 1000)
      return every(milliseconds(length));
    throw refuse("needs a length of time of 1s or more, as in @every 1h");
  }
  if (!first.startsWith("@") && fields.length !== 5 && fields.length !== 6) {
    throw refuse('must have five fields: minute, hour, day, month and weekday, as in "0 3 * * *"');
  }

  const timezone = checkedZone(timeZone || "UTC");
  let cron: Cron;
  try {
    cron = new Cron(withRanges(fields), { timezone });
  } catch (error) {
    throw refuse(`is not cron: ${(error as Error).message.replace("CronPattern: ", "")}`);
  }
  if (!cron.nextRun(new Date(0))) throw refuse("names a day that never comes");
  return (time) => Math.max(cron.nextRun(new Date(time))?.getTime() ?? Infinity, time + 1000);
}

/** The interval is capped at 100 years, so that the result is always a valid date. */
const every =
  (length: number): Schedule =>
  (time) =>
    time + Math.min(length, milliseconds("36500d"));

/** Kubernetes reads `0/5` as `0-59/5`; croner wants the range spelled out. */
function withRanges(fields: string[]): string {
  const highest = [59, 59, 23, 31, 12, 6].slice(-fields.length);
  return fields.map((field, index) => field.replace(/(^|,)(\d+)\//g, `$1$2-${highest[index]}/`)).join(" ");
}

function checkedZone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    throw new ExplainedError(
      "InvalidSpec",
      `spec.backupPolicy.timeZone: ${JSON.stringify(timeZone)} is not a zone such as Europe/Paris`,
    );
  }
}
