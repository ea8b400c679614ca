/** The parts of an EtcdBackup that ask for continuous backup and report on it. */
import * as z from "zod";
import { optional, rules } from "./kind.ts";
import { duration, milliseconds } from "./units.ts";

const intervalRange = "flushInterval must be from 100ms to 5m";
const inRange = (text: string) =>
  !duration.safeParse(text).success || (milliseconds(text) >= 100 && milliseconds(text) <= 300_000);

export const continuousPolicy = z
  .object({
    flushInterval: duration
      .refine(inRange, intervalRange)
      .optional()
      .meta({
        description: "How soon a write is uploaded, from 100ms to 5m. Default: 1s.",
        ...rules({
          rule: "self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >= duration('100ms') && duration(self) <= duration('5m')",
          message: intervalRange,
        }),
      }),
  })
  .describe("Stores every change between snapshots, which are hourly unless `backupPolicy` says otherwise.");

const moment = (description: string) =>
  z
    .object({
      revision: z.int().describe("The revision."),
      date: z.string().describe("When the operator saw it."),
    })
    .describe(description);

const timeline = z
  .string()
  .describe("The timeline that it belongs to. Each restore or rebuild of the cluster starts a new timeline.");

const window = z.object({
  id: z.string().describe("The name of its folder in the store."),
  timeline,
  from: moment("The earliest point that can be restored."),
  to: moment("The latest point that can be restored."),
});
export type WindowStatus = z.infer<typeof window>;

const loss = z.object({
  window: z.string().describe("The ID of the window that had the segment."),
  from: moment("The last point before the missing segment."),
  to: moment("The point that the window was known to reach."),
});
export type Loss = z.infer<typeof loss>;

export const continuousStatus = z
  .object({
    windows: z
      .array(window)
      .optional()
      .describe("The newest 10 windows, newest first. Every revision in a window can be restored."),
    gaps: z
      .array(
        z.object({
          timeline,
          from: moment("The last point before the gap."),
          to: moment("The first point after the gap."),
        }),
      )
      .optional()
      .describe("The ranges between windows of the same timeline, which cannot be restored."),
    lost: z
      .array(loss)
      .optional()
      .describe("Where segments have disappeared from the store. `windows` and `gaps` allow for them."),
    lagSeconds: optional.int(
      "How many seconds of recent writes may be missing from the store. At 0, none are missing.",
    ),
  })
  .describe("What can be restored from the continuous backup. Under load, this report can be up to 10 seconds old.");

/** How far each window was written, furthest first. Unlike `windows`, this includes segments that have been lost since. */
export const writtenEnds = ({ windows = [], lost = [] }: z.infer<typeof continuousStatus> = {}) =>
  [...windows, ...lost.map(({ window: id, to }) => ({ id, to }))].sort((a, b) => b.to.revision - a.to.revision);
