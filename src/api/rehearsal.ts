/** The parts of an EtcdBackup that ask for rehearsals and report on them. */
import * as z from "zod";
import { optional } from "./kind.ts";
import { duration } from "./units.ts";

export const defaultRehearsalTimeout = "30m";

export const verifyPolicy = z
  .object({
    schedule: z
      .string()
      .min(1)
      .max(256)
      .describe(
        "When to rehearse, in the same format and time zone as `backupPolicy.schedule`. The first rehearsal runs at once.",
      ),
    timeout: duration.optional().describe(`How long one rehearsal may take. Default: ${defaultRehearsalTimeout}.`),
    image: optional.string(
      "The etcd image to restore into, with its release as the tag. Default: that of `etcdCluster`, or else the release that was backed up.",
    ),
  })
  .describe("Restores the newest backup on a schedule, into a temporary member that no client can reach.");

const result = z
  .object({
    succeeded: z.boolean().describe("Whether etcd started on the restored data and served the expected revision."),
    reason: optional.string("Why it failed, and what to change."),
    startDate: z.string().describe("When it started."),
    duration: z.string().describe("How long it took."),
    path: optional.string("The snapshot that it restored."),
    revision: optional.int("The revision that the member served."),
    keys: optional.int("How many keys the member held."),
    generation: z.int().describe("The generation of the spec that it ran under."),
  })
  .describe("The latest rehearsal that ended.");
export type RehearsalResult = z.infer<typeof result>;

export const verification = z
  .object({
    last: result.optional(),
    lastSuccessDate: optional.string("When the last successful rehearsal started."),
    runningSince: optional.string("Set from the start of a rehearsal until its Pod is deleted."),
    nextRunDate: optional.string(
      "When the next rehearsal is due. While one runs, this is the time at which it was due.",
    ),
  })
  .describe("The results of the rehearsals that `verify` schedules.");
export type Verification = z.infer<typeof verification>;
