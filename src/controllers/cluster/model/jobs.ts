/** The requests and progress reports of background jobs: hash checks, defragmentations and snapshot transfers. */
import type { Replay, SnapshotLocation } from "../../../api/storage.ts";
import type { Endpoint } from "../../../etcd/connection.ts";

export interface ComparedMember {
  name: string;
  endpoint: Endpoint;
}

/** The members' names, grouped by the hash of their data. A single group means that they all agree. */
export type HashGroups = string[][];

export interface HashCheck {
  /**
   * The number of the current check interval on the wall clock. No time has to be stored, and a restart does not
   * postpone a check.
   */
  slot: number;
  nextIn: number;
  conditionsKey: string;
  /** A member is suspected of corruption, so the check is repeated whenever `conditionsKey` changes. */
  urgent: boolean;
  members: ComparedMember[];
}

export interface DefragmentationRequest {
  member: string;
  /** When it was scheduled. Together with `member`, this identifies one defragmentation. */
  since: string;
  endpoint: Endpoint;
  compactTo?: number;
  /** The free space on the member's volume in bytes, if it is known. */
  freeSpace?: number;
}

export interface MaintenanceProgress {
  /** `took` is for how many milliseconds a successful one blocked the member. */
  defragmentation?: Pick<DefragmentationRequest, "member" | "since"> & {
    running: boolean;
    problem?: string;
    took?: number;
  };
  hashing?: boolean;
  /** The result of the last hash check. It has no groups if the hashes could not be compared. */
  verdict?: { conditionsKey: string; groups?: HashGroups };
  /** When hashes were last compared. */
  comparedAt?: number;
  /** So many jobs are running that only urgent ones may start. */
  atCapacity?: boolean;
}

/** A member whose etcd can stream a snapshot, or one whose database file is served by a helper container. */
export type Survivor = { endpoint: Endpoint; revision: number } | { name: string; host: string; port: number };

export interface TransferRequest {
  /** The first seed's name. */
  seed: string;
  /** The seeds' IP addresses. If there are several, each has the name under which the others are to find it. */
  to: { host: string; alias?: string }[];
  key: Buffer;
  from: SnapshotLocation | Survivor[];
  replay?: Replay;
  /** Set if the seed has restored the snapshot, and is to get only what follows it. */
  catchUp?: { replay: Replay; leases: string };
}

export interface Transfer {
  state: "running" | "done" | "failed";
  isCatchUp?: boolean;
  endedAt?: number;
  /** The number of consecutive failures that may have been transient. */
  faults: number;
  /** The revision of the survivor whose data was sent. */
  revision?: number;
  problem?: string;
  permanent?: boolean;
  badSnapshot?: boolean;
  soundUpTo?: number;
}
