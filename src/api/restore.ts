/** The EtcdRestore kind. */
import * as z from "zod";
import { condition, group, type Kind, optional, qualified, rules, version } from "./kind.ts";
import { replay, restorePoint, snapshotLocation, snapshotSource, sourceRules } from "./storage.ts";

const keyList = (key: z.ZodString) => z.array(key.max(4096)).max(256).optional();
const someKeys = "keys needs at least one of prefixes, names and patterns, or else undo";
const undoAlone = "undo takes its own prefixes, names and patterns, and no mode";
const inOrder = "lastRevision must not be less than firstRevision";
const noEmptyLists = "undo selects no key; to take every key, leave out prefixes, names and patterns";
const noTarget = "keys.undo names its own revisions, so leave target out";

const selection = {
  prefixes: keyList(z.string()).describe('Selects every key with one of these prefixes. `""` means all keys.'),
  names: keyList(z.string().min(1)).describe("Selects exactly these keys."),
  patterns: keyList(z.string().min(1)).describe(
    "Selects every key that one of these patterns matches as a whole. `*` stands for any text, slashes included, " +
      "and a backslash makes the next character literal.",
  ),
};
const selectors = Object.keys(selection) as (keyof typeof selection)[];
const selectsKeys = (keys: { [name in keyof typeof selection]?: string[] }) =>
  selectors.some((name) => keys[name]?.length);
const selectsKeysRule = selectors.map((name) => `has(self.${name}) && size(self.${name}) > 0`).join(" || ");
const leavesOutRule = (names: readonly string[]) => names.map((name) => `!has(self.${name})`).join(" && ");

/**
 * An undo has its own selection, so that `keys` selects nothing without it. An operator or a CRD that does not know
 * `undo` then refuses the restore, instead of restoring every selected key.
 */
const undo = z
  .object({
    firstRevision: z.int().min(2).describe("The first revision to undo. Keys go back to how they were before it."),
    lastRevision: optional.int("The last revision to undo. Default: `firstRevision`."),
    ...selection,
  })
  .refine(({ firstRevision, lastRevision = firstRevision }) => firstRevision <= lastRevision, inOrder)
  // A list that a template has left empty must not come to mean every key.
  .refine((keys) => selectsKeys(keys) || selectors.every((name) => !keys[name]), noEmptyLists)
  .meta({
    description:
      "Puts back what some revisions changed, from a continuous backup of this cluster. A key that was written " +
      "again later is left alone. Without `prefixes`, `names` and `patterns`, it takes every key that they changed.",
    ...rules(
      { rule: "!has(self.lastRevision) || self.firstRevision <= self.lastRevision", message: inOrder },
      { rule: `${selectsKeysRule} || ${leavesOutRule(selectors)}`, message: noEmptyLists },
    ),
  });
export type Undo = z.infer<typeof undo>;
const notWithUndo = [...selectors, "mode"] as const;

const keyPolicy = z
  .object({
    ...selection,
    undo: undo.optional(),
    mode: z
      .enum(["CreateMissing", "Exact"])
      .optional()
      .describe(
        "CreateMissing, the default, only creates keys that do not exist. Exact also overwrites and deletes keys, " +
          "except those that a client writes while the restore runs.",
      ),
    endedLeases: z
      .enum(["Skip", "Detach"])
      .optional()
      .describe(
        "What to do with a key whose lease has ended. Skip, the default, leaves it out. " +
          "Detach restores it with no lease, so that it never expires.",
      ),
  })
  .refine((keys) => keys.undo ?? selectsKeys(keys), someKeys)
  .refine((keys) => !keys.undo || notWithUndo.every((name) => keys[name] === undefined), undoAlone)
  .meta({
    description: "Writes only these keys back into the running cluster, instead of replacing all of its data.",
    ...rules(
      {
        rule: `has(self.undo) || ${selectsKeysRule}`,
        message: someKeys,
      },
      {
        rule: `!has(self.undo) || ${leavesOutRule(notWithUndo)}`,
        message: undoAlone,
      },
    ),
  });
export type KeyPolicy = z.infer<typeof keyPolicy>;

const keyCounts = z
  .object({
    created: z.int().describe("Keys that were missing, and have been put back."),
    updated: z.int().describe("Keys that have been given their old value or lease."),
    deleted: z.int().describe("Keys that the backup does not have, and that have been deleted."),
    unchanged: z.int().describe("Keys that already were as in the backup."),
    kept: z
      .int()
      .describe(
        "Keys that differ from the backup, and were kept: by CreateMissing, or by an undo if written again later.",
      ),
    changedMeanwhile: z
      .int()
      .describe("Keys that were left alone because a client wrote or deleted them during the restore."),
    leaseEnded: z.int().describe("Keys whose lease had ended. With Detach, they also count as created or updated."),
  })
  .describe("What a restore of keys has done so far.");
export type KeyCounts = z.infer<typeof keyCounts>;

const keyProgress = z
  .object({
    policy: keyPolicy,
    source: z.string().describe("The snapshot's path."),
    snapshot: snapshotLocation,
    replay: replay.optional(),
    clusterID: z.string().describe("The ID of the etcd cluster that is written to."),
    startRevision: z.int().describe("The cluster's revision when the restore began. Later writes are never replaced."),
    position: z.int().describe("How many of the backup's keys have been dealt with."),
    watchedTo: optional.int("The revision up to which no client has deleted one of the remaining keys."),
  })
  .describe("What a restore of keys needs in order to resume. It is fixed when the restore begins.");
export type KeyProgress = z.infer<typeof keyProgress>;

export const restoreSpec = snapshotSource
  .safeExtend({
    etcdCluster: z
      .object({ name: z.string().min(1).describe("An EtcdCluster in this namespace.") })
      .describe("The cluster to restore into."),
    keys: keyPolicy.optional(),
  })
  .refine(({ keys, target }) => !(keys?.undo && target), noTarget)
  .meta({
    description: "Which snapshot to restore, and into which cluster.",
    ...rules(
      ...sourceRules,
      { rule: "!has(self.keys) || !has(self.keys.undo) || !has(self.target)", message: noTarget },
      {
        rule: "has(self.keys) == has(oldSelf.keys)",
        message:
          "keys cannot be added or removed, because that changes what is overwritten; create another EtcdRestore",
      },
    ),
  });
export type RestoreSpec = z.infer<typeof restoreSpec>;

export const restoreStatus = z
  .object({
    succeeded: optional.boolean("True once the client Service serves the restored data."),
    reason: optional.string("Why the restore failed. Set only on failure."),
    phase: optional.string("How far the restore has come."),
    cluster: optional.string("The cluster that the restore has begun on."),
    confirmedAt: optional.string("When a person last confirmed it."),
    restoredTo: restorePoint.optional(),
    keys: keyCounts.optional(),
    progress: keyProgress.optional(),
    conditions: z.array(condition).optional().describe("What the restore has done, or waits for."),
  })
  .describe("The progress and result of the restore.");
export type RestoreStatus = z.infer<typeof restoreStatus>;

export const restoreKind: Kind = {
  group,
  version,
  kind: "EtcdRestore",
  plural: "etcdrestores",
  namespaced: true,
  description: "Replaces the data of an EtcdCluster, or some of its keys, with that of a backup, once.",
  spec: restoreSpec,
  keepsUnknownFields: true,
  status: restoreStatus,
  columns: [
    { name: "Cluster", type: "string", jsonPath: ".spec.etcdCluster.name" },
    { name: "Phase", type: "string", jsonPath: ".status.phase" },
    { name: "Succeeded", type: "boolean", jsonPath: ".status.succeeded" },
    { name: "Reason", type: "string", jsonPath: ".status.reason", priority: 1 },
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  ],
};

/**
 * A restore that has been delayed for this many milliseconds needs confirmation, because it would discard every write
 * that was made in the meantime.
 */
export const staleAfter = 900_000;

/** Its value must be the object's UID, so that a copy kept in Git confirms nothing. */
export const confirmAnnotation = qualified("confirm");

/** Set on a restore that has run, because a tool such as Velero may bring the restore back before its receipt. */
export const ranAnnotation = qualified("ran");

/**
 * An operator from before `spec.keys` ignores that field, and would replace all data. It refuses a restore whose `ran`
 * annotation has this value, whereas this operator accepts the value on a restore of keys.
 */
export const keysOnly = "keys-only";
