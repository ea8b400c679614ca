/** A rebuild replaces a cluster's data: for a restore, a bootstrap, or recovery from lost quorum. */
import * as z from "zod";
import { optional, rules } from "./kind.ts";
import { replay, restorePoint, snapshotLocation } from "./storage.ts";
import { duration } from "./units.ts";

export const defaultReplaceAfter = "5m";

const backupAdvice = "the policy FromBackup needs recovery.backupName";

export const recoveryPolicy = z
  .object({
    replaceAfter: duration
      .optional()
      .describe(
        `How long a member may stay down or unscheduled before it is replaced. Default: ${defaultReplaceAfter}.`,
      ),
    policy: z
      .enum(["FromSurvivor", "FromBackup", "Manual"])
      .optional()
      .describe(
        "What to do when quorum cannot return. FromSurvivor, the default, rebuilds from the most up-to-date member left, or from the cluster's own backup if that is newer. " +
          "FromBackup also restores a backup if no member is left. Manual, the default for adopted clusters, waits for a person.",
      ),
    backupName: optional.string(
      "The EtcdBackup to restore from when no member survives, unless another backup of the cluster is newer.",
    ),
  })
  .refine(({ policy, backupName }) => policy !== "FromBackup" || backupName, backupAdvice)
  .meta({
    description: "What happens when members fail.",
    ...rules({
      rule: "self.?policy.orValue('') != 'FromBackup' || self.?backupName.orValue('') != ''",
      message: backupAdvice,
    }),
  });

const request = {
  id: z.string().describe("Names the rebuild: for a restore, the EtcdRestore's UID."),
  cause: z.enum(["Restore", "Bootstrap", "LostQuorum"]).describe("Why the data is replaced."),
  restore: optional.string("The EtcdRestore that asked for it."),
  source: z.string().describe("The snapshot's path, or the members that survived."),
  origin: optional.string("Which cluster the snapshot came from, and when it was taken."),
  survivors: z
    .array(z.string())
    .optional()
    .describe("The surviving members or PVCs. The data comes from the most up-to-date one."),
  backup: optional.string("The EtcdBackup that a recovery takes the data from."),
  sourceRevision: optional.int("The last revision of the data that a recovery takes."),
  rewound: optional.boolean("Whether a recovery goes back to data from before an earlier rebuild."),
  passedOver: optional.string("The copies of the data that a recovery does not use, and why."),
  restoredTo: restorePoint.optional(),
  copiedRevision: optional.int("For an import by Copy, the revision that the source must stay at."),
  takeover: z
    .enum(["Switchover", "Failover"])
    .optional()
    .describe(
      "Set if a standby site is becoming the primary. Only a switchover has every write, and keeps the revisions.",
    ),
  term: optional.int("The term that the site is to be the primary for."),
  revision: optional.int("The revision at which the new history starts."),
  revisionBumped: optional.boolean("Whether `revision` is higher than every revision that clients have seen."),
  singleSeed: optional.string("Why only one member is restored, which the others then join."),
  failure: optional.string("Why the rebuild was abandoned."),
  badSnapshot: optional.boolean("Whether the failure was caused by the snapshot."),
  soundUpTo: optional.int("The last revision that can be restored, if the failure was caused by later changes."),
};

const seed = {
  name: z.string().describe("Its name."),
  id: optional.string("Its member ID, once it is verified."),
  node: optional.string("Its node, once it is verified."),
};

export const rebuild = z
  .object({
    ...request,
    phase: z
      .enum(["Requested", "Seeding", "Stopping", "Opening", "Abandoning"])
      .describe("The old members are untouched until Stopping, and clients reach the new data from Opening."),
    requestedAt: optional.string("When the EtcdRestore asked for it."),
    sendingAt: optional.string("When a long transfer of the snapshot was last seen to be running."),
    snapshot: snapshotLocation.optional(),
    replay: replay.optional(),
    catchUp: z
      .object({
        replay: replay.optional(),
        leases: optional.string("The name of the object that lists the leases."),
      })
      .optional()
      .describe(
        "Set if the seed restores a snapshot before a switchover, and waits for the rest. It is empty until the handover.",
      ),
    snapshotRevision: optional.int("The snapshot's revision after any replay, where that was recorded."),
    sourceClusterID: optional.string("The ID of the etcd cluster that wrote a recovery's data."),
    sourceVersion: optional.string("The release that wrote a recovery's data, if it is not a member's."),
    committed: optional.boolean(
      "Set once the old members may have been stopped. The rebuild can then no longer be cancelled.",
    ),
    confirmed: optional.boolean("Whether a person has confirmed the restore, and so accepted the loss of any v2 keys."),
    lineage: optional.string("The lineage that the new history inherits."),
    seed: z
      .object({
        ...seed,
        since: z.string().describe("When its name was chosen."),
        clusterID: optional.string("The new cluster ID, once it is verified."),
        version: optional.string("The release that it runs, once it is verified."),
        others: z
          .array(z.object(seed))
          .optional()
          .describe("The other members that are restored from the same snapshot, and that start together with it."),
      })
      .optional()
      .describe("The first member of the new cluster."),

    discardedSeeds: z
      .array(z.string())
      .optional()
      .describe("The seeds of earlier attempts, whose Pods and PVCs are deleted."),
  })
  .describe("The rebuild under way. Changes to the spec wait until it ends.");
export type Rebuild = z.infer<typeof rebuild>;

export const pastRebuild = z.object({
  ...request,
  time: z.string().describe("When it ended."),
  lostQuorum: optional.boolean("Whether the new members lost quorum before they served."),
});
export type PastRebuild = z.infer<typeof pastRebuild>;

/** A rebuild can be abandoned without harm until the old members are told to stop. */
export const canAbandon = ({ phase, committed }: Rebuild) =>
  !committed && (phase === "Requested" || phase === "Seeding");

export const seedNamesOf = ({ seed }: Pick<Rebuild, "seed">) =>
  seed ? [seed, ...(seed.others ?? [])].map(({ name }) => name) : [];

function lossOf({ sourceRevision, restoredTo, rewound, passedOver }: Omit<PastRebuild, "time">): string {
  const end = sourceRevision && !restoredTo ? `, at revision ${sourceRevision}` : "";
  const loss = rewound
    ? "that data is from before the last rebuild, and all writes since are lost"
    : "the last writes may be lost";
  return `${end}; ${loss}${passedOver ? `. Not used: ${passedOver}` : ""}`;
}

/** What a finished rebuild means for the cluster's clients. */
export function outcomeOf(past: Omit<PastRebuild, "time">): string {
  const { cause, restoredTo, failure, revision, revisionBumped } = past;
  const source = restoredTo
    ? `${past.source} and its changes up to revision ${restoredTo.revision} (${restoredTo.time})`
    : past.source;
  if (failure) return `could not rebuild from ${source}: ${failure}`;
  if (past.copiedRevision)
    return `copied ${source} at revision ${past.copiedRevision}; later writes to it are not here`;
  if (past.takeover === "Switchover") return `took over at revision ${past.sourceRevision}, with every write`;
  const whose = past.origin ? `${source}, a backup of ${past.origin}` : source;
  const what = cause === "LostQuorum" || past.takeover ? `recovered from ${whose}${lossOf(past)}` : `restored ${whose}`;
  return revisionBumped
    ? `${what}. Revisions go on from ${revision}, and earlier ones are compacted`
    : `${what}. This etcd release cannot bump the revision, so it is back at ${revision}: restart clients that watch or cache`;
}
