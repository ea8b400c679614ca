/** Evaluates the maintenance window for defragmentation. */
import { weekdays, type Window } from "../../../../api/maintenance.ts";

/** Goes by the zone's wall clock, so a window follows daylight saving time. */
export function isOpen({ start, end, days, timeZone = "UTC" }: Window, now: number): boolean {
  const options = { timeZone, weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const parts = new Intl.DateTimeFormat("en-US", options).formatToParts(now);
  const part = (wanted: string) => parts.find(({ type }) => type === wanted)?.value;
  const time = `${part("hour")}:${part("minute")}`;
  const today = weekdays.findIndex((day) => day === part("weekday"));
  const opensOn = (index: number) => days?.some((day) => day === weekdays.at(index)) ?? true;
  if (start < end) return opensOn(today) && time >= start && time < end;
  return (opensOn(today) && time >= start) || (opensOn(today - 1) && time < end);
}
