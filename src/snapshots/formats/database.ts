/** Reads the revision and version from etcd's database file, and checks the file for damage. */
import { StorageError } from "../../stores/error.ts";
import { type Bucket, openBolt } from "./bolt/reader.ts";

export interface DatabaseSummary {
  /** The release line that wrote it, such as `3.5.0`. Absent in a member's very first moments. */
  clusterVersion?: string;
  /** The revision of the last write, or of the last compaction if that is higher. */
  revision: number;
}

export const compactionKeys = ["finishedCompactRev", "scheduledCompactRev"];

/** A revision is stored as its main number, an underscore and its place in the transaction. */
export const revisionIn = (bytes: Buffer | undefined) => Number(bytes?.readBigUInt64BE() ?? 0);

/** History before this revision may be gone. */
export const compactedAt = (root: Bucket) =>
  Math.max(...compactionKeys.map((name) => revisionIn(root.bucket("meta")?.get(name))));

export function summarize(root: Bucket): DatabaseSummary {
  const keys = root.bucket("key");
  if (!keys) throw new Error("it is no etcd database");
  const [last] = keys.entries("descending");
  return {
    clusterVersion: root.bucket("cluster")?.get("clusterVersion")?.toString(),
    revision: Math.max(1, revisionIn(last?.key), compactedAt(root)),
  };
}

function readEveryPage(path: string): void {
  using database = openBolt(path);
  summarize(database.root);
  for (const { key: name } of database.root.entries()) {
    let previous: Buffer = Buffer.alloc(0);
    for (const { key } of database.root.bucket(name.toString("latin1"))?.entries() ?? []) {
      if (key.compare(previous) <= 0) throw new Error("its keys are out of order");
      previous = key;
    }
  }
}

/** Reads every page that is in use, and returns an error if one is damaged. */
export function damageIn(path: string): StorageError | undefined {
  try {
    readEveryPage(path);
    return undefined;
  } catch (error) {
    return new StorageError("CorruptSnapshot", `the database cannot be read: ${(error as Error).message}`);
  }
}

export function requireSoundDatabase(path: string): void {
  const damage = damageIn(path);
  if (damage) throw damage;
}

export function summarizeDatabase(path: string): DatabaseSummary {
  using database = openBolt(path);
  return summarize(database.root);
}
