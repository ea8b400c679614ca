/** The parts of `spec.maintenance` and `status.maintenance` that are about what the operator does to prevent outages. */
import * as z from "zod";
import { optional } from "./kind.ts";
import { durationBetween, quotaSize } from "./units.ts";

export const defaultSpreadAfter = "5m";

const remedy = (what: string, description: string) =>
  z
    .object({ enabled: optional.boolean(`Whether ${what}. Default: true.`) })
    .optional()
    .describe(description);

export const remedyPolicies = {
  earlyCompaction: remedy(
    "the operator compacts early",
    "Compacts before the retention has passed if the database is about to fill, and compaction is on.",
  ),
  growth: z
    .object({ maxQuota: quotaSize("maxQuota", "The largest quota to grow to.") })
    .optional()
    .describe("Doubles the quota when the database nears it, after enlarging the PVCs to fit. Default: no growth."),
  slowMembers: remedy(
    "the operator acts on a slow member",
    "Moves leadership and clients away from a member that is much slower than the others.",
  ),
  cutOffMembers: remedy(
    "the operator restarts such a member",
    "Restarts a member that is cut off from its peers and has watchers, so that those connect to another.",
  ),
  spread: z
    .object({
      enabled: optional.boolean("Whether members are moved. Default: true."),
      after: durationBetween(
        "1s",
        "24h",
        `How long the operator waits before it tries. Default: ${defaultSpreadAfter}.`,
      ),
    })
    .optional()
    .describe("Replaces a member with one elsewhere, while one node or one zone has a majority."),
};

const member = z.string().describe("The member's name.");
const time = (description: string) => z.string().describe(description);

export const remedyRecords = {
  compactedEarly: z
    .object({
      revision: z.int().describe("The revision that was compacted to."),
      time: time("When that was."),
      inUse: z.int().describe("The bytes that were in use before."),
      fruitless: z.int().describe("How many such compactions in a row have not been seen to free space."),
      freedAt: optional.string("When one was last seen to free space."),
    })
    .optional()
    .describe("The last compaction that could not wait for the retention."),
  outvoted: z
    .object({
      member,
      time: time("When its replacement began."),
      disarmed: optional.boolean("Whether the operator has disarmed the CORRUPT alarm since."),
    })
    .optional()
    .describe("The last member that was replaced because its data differed from the majority's."),
  move: z
    .object({
      member: member.optional().describe("The member that is being moved. It is absent once the attempt has ended."),
      time: time("When the attempt began."),
      failures: optional.int("How many attempts in a row have found no room."),
    })
    .optional()
    .describe("The last attempt to move a member away from the others."),
};

export const sizeHistory = z
  .array(z.object({ bytes: z.int().describe("The bytes in use."), time: time("When they were seen.") }))
  .describe("The database's last few changes in size, each of a twentieth of the quota or more, oldest first.");
export type SizeHistory = z.infer<typeof sizeHistory>;
