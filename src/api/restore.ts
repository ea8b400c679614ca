/** The EtcdRestore kind. */
import { z } from "zod";
import { condition, group, type Kind, rules, version } from "./kind.ts";
import { restorePoint, snapshotSource, sourceRules } from "./storage.ts";

export const restoreSpec = snapshotSource
  .safeExtend({
    etcdCluster: z
      .object({ name: z.string().min(1).describe("An EtcdCluster in this namespace.") })
      .describe("The cluster whose data is replaced."),
  })
  .meta({ description: "Which snapshot to restore, and into which cluster.", ...rules(...sourceRules) });
export type RestoreSpec = z.infer<typeof restoreSpec>;

export const restoreStatus = z
  .object({
    succeeded: z.boolean().optional().describe("True once the client Service serves the restored data."),
    reason: z.string().optional().describe("Why the restore failed. Set only on failure."),
    phase: z.string().optional().describe("How far the restore has come."),
    cluster: z.string().optional().describe("The cluster that was asked to rebuild."),
    confirmedAt: z.string().optional().describe("When a person last confirmed it."),
    restoredTo: restorePoint.optional(),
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
  description: "Replaces the data of an EtcdCluster with a snapshot, once.",
  spec: restoreSpec,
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
