/** The work that runs in the background: what it is asked to do, and what it reports. */
import type { Replay, SnapshotLocation } from "../../../api/storage.ts";
import type { Endpoint } from "../../../etcd/connection.ts";

export interface ComparedMember {
  name: string;
  endpoint: Endpoint;
}

/** The members' names, grouped by what they hold. One group means that they agree. */
export type HashGroups = string[][];

export interface HashCheck {
  /** Counts intervals on the clock, so that no time need be stored and a restart does not put a check off. */
  slot: number;
  nextIn: number;
  conditionsKey: string;
  /** Suspects are compared again whenever the circumstances change. */
  urgent: boolean;
  members: ComparedMember[];
}

export interface DefragmentationRequest {
  member: string;
  /** With the member, this tells one turn from another. */
  since: string;
  endpoint: Endpoint;
  compactTo?: number;
  /** On the member's volume, in bytes, where that is known. */
  freeSpace?: number;
}

export interface MaintenanceProgress {
  defragmentation?: Pick<DefragmentationRequest, "member" | "since"> & { running: boolean; problem?: string };
  hashing?: boolean;
  /** Has no camps if the check came to nothing. */
  verdict?: { conditionsKey: string; groups?: HashGroups };
  /** When hashes were last compared. */
  comparedAt?: number;
  /** So much is running that only urgent work may begin. */
  crowded?: boolean;
}

/** A member that serves snapshots itself, or one whose Pod has a lender. */
export type Survivor = { endpoint: Endpoint; revision: number } | { name: string; host: string; port: number };

export interface TransferRequest {
  seed: string;
  host: string;
  key: Buffer;
  from: SnapshotLocation | Survivor[];
  replay?: Replay;
}

export interface Transfer {
  state: "running" | "done" | "failed";
  endedAt?: number;
  /** Faults in a row that might have passed. */
  faults: number;
  problem?: string;
  permanent?: boolean;
  badSnapshot?: boolean;
  soundUpTo?: number;
}
