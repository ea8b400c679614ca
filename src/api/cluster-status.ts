/** An EtcdCluster's status. It reports to people, and also stores what the operator needs to resume after a restart. */
import * as z from "zod";
import { importRecord } from "./import.ts";
import { condition, withoutNulls } from "./kind.ts";
import { maintenanceRecord } from "./maintenance.ts";
import { pastRebuild, rebuild } from "./rebuild.ts";
import { sizeHistory } from "./remedies.ts";
import { siteStatus } from "./site.ts";
import { tlsChangeRecord } from "./tls-policy.ts";

const text = (description: string) => z.string().optional().describe(description);
const names = (description: string) => z.array(z.string()).optional().describe(description);

const rosterEntry = z.object({
  name: z.string().describe("The name of the member, its Pod and its PVC."),
  role: z
    .enum(["voter", "learner", "joiner"])
    .describe("The member's role. A joiner is a planned member that has not been added to etcd yet."),
  id: text("etcd's member ID, in hexadecimal."),
  version: text("The etcd release that it last reported."),
  node: text("The node that it last ran on."),
  claimed: z.boolean().optional().describe("Whether its PVC has been seen."),
  awaitsQuota: z
    .boolean()
    .optional()
    .describe("Whether a ResourceQuota refuses this planned member until the member that it replaces is gone."),
  downSince: text("Since when the member has been down while the other members had quorum."),
  keptDown: z
    .boolean()
    .optional()
    .describe("Whether a change to the spec or the memory limit may be keeping it down, so that it is not replaced."),
});
export type RosterEntry = z.infer<typeof rosterEntry>;

export const procedureRecord = z.object({
  name: z.string().describe("The procedure, such as Import, Rebuild or TLSChange."),
  phase: z.string().describe("The phase that it is in."),
  since: z.string().describe("When that phase began."),
  subject: z.string().optional().describe("What it is about, such as the member that is being defragmented."),
  waitsFor: z.string().optional().describe("The procedure or the circumstance that holds it back."),
});

export type ProcedureRecord = z.infer<typeof procedureRecord>;

const record = {
  procedures: z.array(procedureRecord).optional().describe("The procedures that are under way or have been asked for."),
  clusterID: text("etcd's cluster ID, in hexadecimal. A cluster that has one is never bootstrapped again."),
  lineage: text("Identifies the data across rebuilds. Backups record it, and a restored cluster inherits it."),
  adopted: z.boolean().optional().describe("Whether the CoreOS operator created the cluster."),
  compacts: z.boolean().optional().describe("Whether compaction was on by default when the cluster was created."),
  defaultQuota: z
    .int()
    .optional()
    .describe(
      "The quota in bytes that applies unless the spec sets one. It rises with the volumes and the memory limit.",
    ),
  fittingQuota: z
    .int()
    .optional()
    .describe(
      "The quota that the volumes and the memory limit were last known to fit. Only a rise raises the default.",
    ),
  grownQuota: z.int().optional().describe("The quota in bytes that `maintenance.growth` has reached."),
  sizeHistory: sizeHistory.optional(),
  defaultRequests: z.boolean().optional().describe("Whether members get resource requests if nothing else sets any."),
  colocatedSince: text("Since when a majority of the members have been on one node or in one zone."),
  v2Keys: z.boolean().optional().describe("Whether etcd's v2 store holds keys, which no snapshot includes."),
  passwordLogin: z.boolean().optional().describe("Whether the operator may need root's password to log in."),
  failedJoin: text("The last new member that did not catch up in time, until another has joined."),
  tlsChange: tlsChangeRecord.optional(),
  site: siteStatus.optional(),
  storageAtUpgrade: text(
    "A hash of the PVC spec when this release first saw PVCs of an earlier one. Their members move only once the spec has changed.",
  ),
  raftLogCleared: z
    .boolean()
    .optional()
    .describe("Set during an upgrade to etcd 3.7, once no member's Raft log holds entries from before 3.6."),
  founding: z
    .object({
      token: z.string().describe("etcd's initial cluster token."),
      version: z.string().describe("The release that the initial members run, unless the spec names one."),
      started: z.boolean().optional().describe("Whether any initial member has been allowed to start."),
    })
    .optional()
    .describe("The state of the cluster's creation. It is present until the initial members have formed a cluster."),
  roster: z.array(rosterEntry).optional().describe("The members, as etcd last listed them, and those about to join."),
  rosterConfirmed: z.boolean().optional().describe("Whether the roster comes from etcd, and not from Pods and PVCs."),
};
export const recordFields = Object.keys(record) as (keyof typeof record)[];

export const clusterStatus = z
  .object({
    phase: text("Creating until the cluster has formed, then Running."),
    state: z.string().optional().meta({
      description: "The reason of the condition Progressing. It is `Unmanaged` until an operator has written a status.",
      default: "Unmanaged",
    }),
    reason: text("What is wrong and what to change, while the cluster is degraded."),
    observedGeneration: z.int().optional().describe("The generation that this status describes."),
    controlPaused: z.boolean().optional().describe("Whether the operator is paused."),
    size: z.int().optional().describe("The number of voters."),
    readyMembers: z.int().optional().describe("The number of members that serve clients."),
    selector: text("The label selector for the members' Pods."),
    serviceName: text("The Service for clients."),
    networkPolicy: text("The NetworkPolicy that guards the peer port."),
    signerSecret: text("The Secret that `TLS.auto.signer` asks for."),
    leftOut: names("The protections that the spec leaves out, and that the operator keeps all the same."),
    ownsClaims: z.boolean().optional().describe("Whether deleting the cluster now would delete its PVCs."),
    clientPort: z.int().optional().describe("The port of the client Service."),
    members: z
      .object({ ready: names("Members that serve clients."), unready: names("Members that do not serve clients.") })
      .optional()
      .describe("The members by readiness."),
    leader: text("The member that is the Raft leader."),
    currentVersion: text("The oldest etcd release among the voters."),
    targetVersion: text("The release that an upgrade or a downgrade is moving to."),
    conditions: z.array(condition).optional().describe("Available, Progressing and Degraded, and others that apply."),
    ...record,
    maintenance: maintenanceRecord.optional(),
    import: importRecord.optional(),
    rebuild: rebuild.optional(),
    rebuilds: z.array(pastRebuild).optional().describe("The last rebuilds, newest first."),
  })
  .meta({ description: "The observed state of the cluster.", default: {} });
export type ClusterStatus = z.infer<typeof clusterStatus>;
export type ClusterRecord = Pick<ClusterStatus, keyof typeof record>;

/** Keeps the stored fields that are valid and drops the others, which can be worked out again from Pods and PVCs. */
export function readClusterStatus(stored: unknown): ClusterStatus {
  const fields: Record<string, z.ZodType | undefined> = clusterStatus.shape;
  const readable = Object.entries(withoutNulls(stored ?? {}) as object).flatMap(([name, value]) => {
    const parsed = Object.hasOwn(fields, name) ? fields[name]?.safeParse(value) : undefined;
    return parsed?.success ? [[name, parsed.data]] : [];
  });
  return Object.fromEntries(readable) as ClusterStatus;
}
