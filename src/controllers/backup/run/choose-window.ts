/** Chooses the window for a continuous backup's snapshot: the current one, a new one after a gap, or a new timeline. */
import type { BackupStatus } from "../../../api/backup.ts";
import { connect } from "../../../etcd/connection.ts";
import { readWriteCounters } from "../../../etcd/write-counters.ts";
import type { Entry } from "../../../snapshots/catalog/catalog.ts";
import {
  checkContinuity,
  findResumePoint,
  type ResumePoint,
  windowFor,
} from "../../../snapshots/continuous/continuity.ts";
import type { Keys } from "../../../snapshots/formats/encryption-keys.ts";
import type { Placement } from "../../../snapshots/formats/record.ts";
import type { MemoryShare } from "../../../snapshots/memory/budget.ts";
import { ignoring } from "../../../stores/error.ts";
import type { Store } from "../../../stores/store.ts";
import { type Origin, withQuorum } from "../access/etcd-members.ts";
import type { BackupConfig } from "../model/config.ts";

interface Choice {
  config: BackupConfig;
  history: BackupStatus;
  broken?: string;
  keys?: Keys;
  memory: MemoryShare;
}

/** Returns undefined without quorum. A snapshot needs no quorum, so it is then stored outside any window. */
export async function chooseWindow(
  { config, history, broken, keys, memory }: Choice,
  store: Store,
  origins: Origin[],
  snapshots: { own: Entry[]; others: Entry[] },
  signal: AbortSignal,
): Promise<{ origin: Origin; placement: Placement; newWindow?: ResumePoint } | undefined> {
  const origin = await withQuorum(origins).catch(() => undefined);
  if (!origin) return undefined;
  const { clusterID } = origin;
  const resumePoint = await findResumePoint(store, {
    base: config.destination.key,
    clusterID,
    entries: snapshots.own,
    keys,
    memory,
    // The stream reports credentials that may not read the changes. They must not stop the snapshots too.
  }).catch(ignoring("AccessDenied"));
  const counters = await readWriteCounters(origin.endpoint, signal).catch(() => undefined);
  using etcd = connect(origin.endpoint);
  const continuity = await checkContinuity(etcd, resumePoint).catch(() => undefined);
  if (continuity?.position.clusterID !== clusterID) return undefined;
  const { revision, log } = continuity.position;
  // Leave a window in which another backup has a snapshot, because retention could never delete its segments.
  const isShared = snapshots.others.some(({ record }) => record?.window === resumePoint?.window);
  const mustLeave = isShared || resumePoint?.window === broken || history.missing;
  const verdict = continuity.verdict === "continues" && mustLeave ? "gap" : continuity.verdict;
  const reading = counters && { ...counters, revision, time: Date.now() };
  const placement = { window: windowFor(resumePoint, verdict, revision), asOf: Date.now(), log, reading };
  const start = {
    window: placement.window,
    clusterID,
    end: { revision, time: placement.asOf },
    revision,
    log,
    snapshotRevision: revision,
    readings: reading && [reading],
    finalChanges: [],
  };
  return { origin: { ...origin, revision }, placement, newWindow: verdict === "continues" ? undefined : start };
}
