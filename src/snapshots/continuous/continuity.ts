/**
 * Decides whether a cluster's history goes on from what a store holds. An etcd that is restored under its old names
 * and token keeps its ID, so the ID alone does not settle it.
 */
import type { Etcd3 } from "etcd3";
import { isInFuture } from "../../api/kind.ts";
import { type LogPosition, recalls, type HistoryPosition, historyPositionOf } from "../../etcd/revisions.ts";
import type { Change } from "../../etcd/watch.ts";
import type { Reading } from "../../etcd/write-counters.ts";
import { ignoring } from "../../stores/error.ts";
import type { Store } from "../../stores/store.ts";
import type { Entry } from "../catalog/catalog.ts";
import { newestSegment, type StoredSegment } from "../catalog/list-segments.ts";
import { readSegment } from "../catalog/read-segment.ts";
import { type Point, pointOf } from "../catalog/windows.ts";
import { unpacked } from "../formats/compress-encrypt.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import { newWindowID, parseWindowID } from "../formats/names.ts";
import type { Segment } from "../formats/segment.ts";
import type { MemoryShare } from "../memory/budget.ts";

/** The end of a cluster's newest window, with what is needed to check that etcd's history continues from it. */
export interface ResumePoint {
  window: string;
  clusterID: string;
  end: Point;
  /** The highest revision that was stored. A snapshot may be past `end`. */
  revision: number;
  log: LogPosition;
  snapshotRevision: number;
  /** The members' write counters at or before `end`. */
  readings?: Reading[];
  /** The last changes before `end`. Undefined if the stored objects are damaged, or the encryption keys do not fit. */
  finalChanges?: Change[];
}

export type Verdict = "continues" | "gap" | "diverged";

export interface Search {
  base: string;
  clusterID: string;
  /** The backup's own snapshots with their records, newest first. */
  entries: Entry[];
  keys?: Keys;
  memory?: MemoryShare;
}

const mostFinalChanges = 8;
/** A larger value is not compared, since etcd would have to send it back whole. */
const largestComparedValue = 64 * 1024;

export async function findResumePoint(
  store: Store,
  { base, clusterID, entries, keys, memory }: Search,
): Promise<ResumePoint | undefined> {
  const snapshot = entries.find(({ record }) => record?.window && record.clusterID === clusterID);
  const { window, log, reading } = snapshot?.record ?? {};
  if (!snapshot || !window || !log) return undefined;

  const [taken, head] = [pointOf(snapshot), await newestSegment(store, base, window)];
  const revision = head?.last ?? parseWindowID(window)?.start ?? 0;
  // A snapshot of that very revision shows that nothing was written until it was taken.
  const time = Math.max(head?.lastTime ?? 0, taken.revision <= revision ? taken.time : 0);
  const read = await readEnds(store, snapshot.key, head, keys && { ...keys, required: true }, memory).catch(
    ignoring("CorruptSnapshot", "CorruptSegment", "WrongKey", "KeyNeeded", "ObjectArchived"),
  );
  return {
    window,
    clusterID,
    end: { revision, time },
    revision: Math.max(revision, taken.revision),
    log: (revision > taken.revision && read?.log) || log,
    snapshotRevision: taken.revision,
    readings: [reading ?? [], read?.readings ?? []].flat().sort((a, b) => a.revision - b.revision),
    finalChanges: read?.finalChanges,
  };
}

/** Throws unless the start of the snapshot and the whole of the last segment can be read. */
async function readEnds(store: Store, snapshot: string, head?: StoredSegment, keys?: Keys, memory?: MemoryShare) {
  for await (const _ of unpacked(store.get(snapshot), snapshot, keys)) break;
  using segment = head && (await readSegment(store, head, keys, memory));
  return { log: segment?.log, readings: segment?.readings, finalChanges: segment ? lastChanges(segment) : [] };
}

function lastChanges({ revisions }: Segment): Change[] {
  let last: Change[] = [];
  for (const { changes } of revisions) {
    for (const change of changes.slice(-mostFinalChanges)) {
      last = [...last.filter(({ key }) => !key.equals(change.key)), change].slice(-mostFinalChanges);
    }
  }
  // Copies, because views would keep the whole segment in memory.
  return last
    .filter((change) => change.type === "delete" || change.value.length <= largestComparedValue)
    .map((change) => ({
      ...change,
      key: Buffer.from(change.key),
      ...("value" in change && { value: Buffer.from(change.value) }),
    }));
}

/** Needs quorum. `resumePoint` must have been read before this call, or it could be ahead of etcd's answer. */
export async function checkContinuity(
  etcd: Etcd3,
  resumePoint?: ResumePoint,
): Promise<{ verdict: Verdict; position: HistoryPosition }> {
  const position = await historyPositionOf(etcd);
  if (!resumePoint || !couldFollow(resumePoint, position)) return { verdict: "diverged", position };
  const recalled = await recalls(etcd, resumePoint.end.revision, resumePoint.finalChanges ?? []);
  if (!recalled) return { verdict: "diverged", position };
  // Times never decrease within a window, so one that was written under a clock that was ahead cannot go on.
  const hasGap = recalled === "compacted" || !resumePoint.finalChanges || isInFuture(resumePoint.end.time, Date.now());
  return { verdict: hasGap ? "gap" : "continues", position };
}

/**
 * Each revision takes a Raft log entry, so more new revisions than entries means that a restore bumped the revision.
 */
export const couldFollow = (earlier: HistoryPosition, { clusterID, revision, log }: HistoryPosition): boolean =>
  clusterID === earlier.clusterID &&
  revision >= earlier.revision &&
  log.term >= earlier.log.term &&
  log.index >= earlier.log.index &&
  revision - earlier.revision <= log.index;

/** Returns the ID of the window that a snapshot taken now belongs to. */
export function windowFor(resumePoint: ResumePoint | undefined, verdict: Verdict, revision: number): string {
  if (!resumePoint || verdict === "diverged") return newWindowID(revision);
  return verdict === "gap" ? newWindowID(revision, parseWindowID(resumePoint.window)?.timeline) : resumePoint.window;
}
