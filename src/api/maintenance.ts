/** An EtcdCluster's `spec.maintenance` and `status.maintenance`: compaction, defragmentation and hash checks. */
import * as z from "zod";
import { optional, rules } from "./kind.ts";
import { remedyPolicies, remedyRecords } from "./remedies.ts";
import { durationBetween } from "./units.ts";

export const maintenanceDefaults = {
  retention: "1h",
  thresholdPercent: 50,
  minWaste: "100Mi",
  minInterval: "1h",
  maxPause: "1s",
  hashInterval: "1h",
};

export const weekdays = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"] as const;

const period = (description: string) => durationBetween("1s", "8760h", description);

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

const zoneAdvice = "must be a zone such as Europe/Paris";
const timeOfDay = z.string().regex(/^([01][0-9]|2[0-3]):[0-5][0-9]$/, "must be a time of day such as 02:30");

const window = z.object({
  start: timeOfDay.describe("When the window opens, as `HH:MM`."),
  end: timeOfDay.describe("When the window closes. If this is not later than `start`, it closes on the next day."),
  days: z.array(z.enum(weekdays)).min(1).max(7).optional().describe("The days on which it opens. Default: all."),
  timeZone: z
    .string()
    .max(64)
    .refine(isZone, zoneAdvice)
    .optional()
    .meta({
      description: "The zone of those times, such as `Europe/Paris`. Default: UTC.",
      ...rules({
        rule: "self.matches('^[A-Z]') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",
        message: `timeZone ${zoneAdvice}`,
      }),
    }),
});
export type Window = z.infer<typeof window>;

const oneLimitAdvice = "set either retention or revisions, not both";

const compaction = z
  .object({
    enabled: optional.boolean(
      "Whether compaction is on. Default: true, except in a cluster that was created without compaction and sets neither `retention` nor `revisions`.",
    ),
    retention: period(
      `How much history to keep. etcd 3.2 takes whole hours. Default: ${maintenanceDefaults.retention}.`,
    ),
    revisions: z
      .int()
      .min(1)
      .optional()
      .describe("How many revisions to keep, in place of `retention`. It needs etcd 3.3."),
  })
  .refine(({ retention, revisions }) => !(retention && revisions), oneLimitAdvice)
  .meta(rules({ rule: "!(has(self.retention) && has(self.revisions))", message: oneLimitAdvice }));

const defragmentation = z.object({
  enabled: optional.boolean(
    "Whether members are defragmented. Default: true, except while there are Pods that the CoreOS operator created, and in clusters of size 1 or 2 that set no `window`.",
  ),
  thresholdPercent: z
    .int()
    .min(1)
    .max(99)
    .optional()
    .describe(
      `The percentage of a member's database file that must be unused before it is defragmented. Default: ${maintenanceDefaults.thresholdPercent}.`,
    ),
  minWaste: z
    .string()
    .regex(/^[0-9]{1,12}([.][0-9]{1,3})?([kMGT]|[KMGT]i)?$/, "must be a size such as 100Mi")
    .optional()
    .describe(
      `How much of the file must be unused before it is defragmented. Default: ${maintenanceDefaults.minWaste}.`,
    ),
  minInterval: period(
    `The minimum time between two defragmentations of one member. Default: ${maintenanceDefaults.minInterval}.`,
  ),
  maxPause: durationBetween(
    "0s",
    "24h",
    `A member that is expected to take longer than this is restarted first, so that its clients move to the others. Default: ${maintenanceDefaults.maxPause}.`,
  ),
  window: window.optional().describe("When a defragmentation may begin. Default: at any time."),
});

export const maintenancePolicy = z
  .object({
    compaction: compaction
      .optional()
      .describe(
        "etcd's own compaction, unless `pod.etcdEnv` sets it. A change here restarts the members one at a time.",
      ),
    defragmentation: defragmentation
      .optional()
      .describe("Frees the unused space in the database files, one member at a time."),
    rollout: z
      .object({
        window: window.optional().describe("When a healthy member may be restarted or replaced. Default: at any time."),
      })
      .optional()
      .describe("Changes that reach the members one at a time. Repairs and resizing do not wait for its window."),
    noSpaceRecovery: z
      .object({
        enabled: optional.boolean(
          "Whether the operator recovers from the alarm. Default: true, except with large members that the CoreOS operator created without PVCs, for which it must be set explicitly.",
        ),
      })
      .optional()
      .describe(
        "On a NOSPACE alarm, the operator compacts if compaction is on, defragments the members and disarms the alarm. It does not wait for the defragmentation window.",
      ),
    hashCheck: z
      .object({
        enabled: optional.boolean("Whether the hashes are compared. Default: true."),
        interval: period(`The time between checks. Default: ${maintenanceDefaults.hashInterval}.`),
        replace: optional.boolean(
          "Whether a member that differs from the majority is replaced, at most once a day. Default: true.",
        ),
      })
      .optional()
      .describe("Compares hashes of the members' data to detect corruption. This needs etcd 3.3 or later."),
    ...remedyPolicies,
  })
  .describe("Compaction, defragmentation, checks of the data, and the remedies that prevent outages.");

const member = z.string().describe("The member's name.");
const compactTo = optional.int("The revision to compact to first.");

const defragmented = z.object({
  member,
  time: z.string().describe("When it ended."),
  outcome: z
    .enum(["Done", "Futile", "Failed"])
    .describe("How it ended. Futile means that the unused space was still above the threshold afterwards."),
  message: optional.string("Why it failed."),
});
export type Defragmented = z.infer<typeof defragmented>;

export const maintenanceRecord = z
  .object({
    defragmenting: z
      .object({ member, since: z.string().describe("When the member was chosen for defragmentation."), compactTo })
      .optional()
      .describe("The defragmentation in progress. No other change is made to the members until it ends."),
    defragmented: z.array(defragmented).optional().describe("Each member's last defragmentation."),
    copyRate: z
      .int()
      .min(1)
      .optional()
      .describe("The bytes a second from which a defragmentation's duration is estimated, after one has been timed."),
    reclaiming: z
      .object({
        round: z.int().describe("How many rounds of defragmentation have been started for this alarm."),
        pending: z.array(z.string()).describe("The members that this round has still to defragment."),
        compactTo,
        compacted: optional.int("The revision that had been compacted to when this round began."),
      })
      .optional()
      .describe("The progress of the recovery from the current NOSPACE alarm."),
    ...remedyRecords,
  })
  .describe("Current and past defragmentations, and the last use of each remedy.");
export type MaintenanceRecord = z.infer<typeof maintenanceRecord>;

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
