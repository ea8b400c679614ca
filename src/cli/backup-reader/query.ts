/** The questions that can be put to a backup, and their answers. Both travel as JSON to and from a Pod. */
import type { KeyPolicy } from "../../api/restore.ts";
import type { SnapshotLocation } from "../../api/storage.ts";
import type { Wanted } from "../../resources/storage/choose-cluster.ts";
import type { Point } from "../../snapshots/catalog/windows.ts";
import type { ClusterCopy } from "../../snapshots/formats/cluster-copy.ts";
import type { Period } from "../../snapshots/keys/changes.ts";
import type { Selection } from "../../snapshots/keys/selection.ts";
import type { RestoreTarget } from "../../snapshots/replay/restore-point.ts";
import type { VolumeServer } from "../../snapshots/transfer/volume-store.ts";
import type { Growth } from "../../snapshots/usage/growth.ts";
import type { ClusterUsage } from "./cluster-usage.ts";
import type { SentEndpoint } from "./sent-endpoints.ts";

export type Query =
  | ({ kind: "history"; selection: Selection; deletesOnly?: boolean } & Period)
  | { kind: "get"; selection: Selection; at: RestoreTarget }
  | { kind: "diff"; selection: Selection; from: RestoreTarget; to: RestoreTarget }
  /** What a restore of keys would change in a running cluster. */
  | { kind: "preview"; policy: KeyPolicy; at: RestoreTarget; endpoints: SentEndpoint[]; clusterID: string }
  | { kind: "growth"; since: RestoreTarget }
  | { kind: "list"; prefix: string }
  | { kind: "clusterCopy"; at: RestoreTarget };

/** The value is in base64, and the lease in hexadecimal, as etcdctl prints it. */
export interface Value {
  value: string;
  createRevision: number;
  modRevision: number;
  version: number;
  lease?: string;
}

/** Keys are in base64. */
export type KeyAnswer =
  | ({ kind: "key"; key: string } & Value)
  | ({ kind: "change"; key: string; put?: Value } & Point)
  | { kind: "difference"; key: string; before?: Value; after?: Value }
  /** A key that an undo would not put back. */
  | { kind: "leftAlone"; key: string; reason: "writtenLater" | "leaseEnded" };

export type Answer =
  | KeyAnswer
  | { kind: "note" | "progress"; text: string }
  | {
      kind: "snapshot";
      path: string;
      date: string;
      revision?: number;
      sizeBytes: number;
      cluster?: string;
      lineage?: string;
      includesCluster?: boolean;
    }
  | { kind: "usage"; usage: ClusterUsage }
  | { kind: "growth"; growth: Growth }
  | { kind: "window"; path: string; from: Point; to: Point; timeline: string }
  | { kind: "clusterCopy"; copy: ClusterCopy; description: string; clusterID?: string; etcdVersion?: string };

/** Resolves when there is room for more. */
export type Emit = (answer: Answer) => Promise<void>;

/** What the plugin sends to its Pod. */
export interface PodRequest {
  location: SnapshotLocation;
  wanted: Wanted;
  volume?: VolumeServer;
  query: Query;
}

/** The last line is always `end`, so that a broken connection is not taken for a short answer. */
export type PodLine = Answer | { kind: "end"; error?: string; version?: number };

/**
 * The Pod runs the operator's image, which may be older than the plugin, and ignores what it does not know in a query.
 * So it says which version of the queries it has answered.
 */
export const queryVersion = 3;

export function versionNeededFor(query: Query): number {
  if (query.kind === "growth") return 3;
  const { patterns, undo }: KeyPolicy = "policy" in query ? query.policy : "selection" in query ? query.selection : {};
  return (patterns ?? undo ?? (query.kind === "history" && query.deletesOnly)) ? 2 : 1;
}

/** Where the Pod mounts an empty directory, and each Secret that it needs. */
export const podPaths = { scratch: "/var/scratch", secret: (name: string) => `/var/secrets/${name}` };
