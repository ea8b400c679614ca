/** Lists the puts and deletes that a continuous backup holds, oldest first. */
import type { Change } from "../../etcd/watch.ts";
import { StorageError } from "../../stores/error.ts";
import { chainKeys } from "../catalog/read-segment.ts";
import { type Point, pointOf, type Window, windowsOf } from "../catalog/windows.ts";
import { describe, linksOf, readChain } from "../replay/chain.ts";
import type { Archive, RestoreTarget } from "../replay/restore-point.ts";
import { matcherOf, type Selection } from "./selection.ts";

export interface Period {
  since?: RestoreTarget;
  until?: RestoreTarget;
}

export interface Listener {
  /** Something that the list lacks, or that is not exact. */
  note(text: string): void;
  progress(text: string): void;
}

const isBefore = (point: Point, { revision = 0, time = 0 }: RestoreTarget = {}) =>
  point.revision < revision || point.time < time;
const isAfter = (point: Point, { revision = Infinity, time = Infinity }: RestoreTarget = {}) =>
  point.revision > revision || point.time > time;

/** Finds where to start reading from the names of the segments alone. */
async function startIn({ store, base }: Archive, window: Window, { since }: Period): Promise<Point | undefined> {
  const from = window.snapshots.map(pointOf).findLast((point) => isBefore(point, since)) ?? window.from;
  for await (const { stored, before } of linksOf(store, { base, window: window.id, from }, window.to.revision)) {
    if (!isBefore({ revision: stored.last, time: stored.lastTime }, since)) return before;
  }
  return undefined;
}

async function* changesInWindow(archive: Archive, window: Window, period: Period, listener: Listener) {
  const { store, base, keys } = archive;
  const from = await startIn(archive, window, period);
  if (!from) return;
  const replay = { base, window: window.id, from, to: window.to };
  let reached = from.revision;
  for await (const segment of readChain(store, replay, await chainKeys(store, window.snapshots[0]?.key ?? "", keys))) {
    listener.progress(`reading revision ${segment.first} of ${window.to.revision}`);
    if (segment.unseenSince) {
      const since = new Date(segment.unseenSince).toISOString();
      listener.note(
        `Revisions ${segment.first} to ${segment.last} were backed up late. Each was written between ${since} and the time shown.`,
      );
    }
    for (const written of segment.revisions) {
      if (isAfter(written, period.until)) return;
      if (written.revision > reached && !isBefore(written, period.since)) yield written;
      reached = Math.max(reached, written.revision);
    }
  }
}

export async function* changesIn(
  archive: Archive,
  selection: Selection,
  period: Period,
  listener: Listener,
): AsyncGenerator<Point & { change: Change }> {
  const windows = (await windowsOf(archive.store, archive.base, archive.entries)).reverse();
  if (windows.length === 0) {
    throw new StorageError(
      "OutsideWindow",
      "the backup is not continuous, so it holds no changes; set spec.continuous in the EtcdBackup",
    );
  }
  const isSelected = matcherOf(selection);
  let previous: Window | undefined;
  for (const window of windows) {
    const isSameTimeline = previous?.timeline === window.timeline;
    if (!isBefore(window.from, period.since) && !(previous && isAfter(previous.to, period.until))) {
      const start = describe(window.from);
      if (!previous) listener.note(`The backup holds no changes up to ${start}.`);
      else if (!isSameTimeline) listener.note(`The cluster was restored or rebuilt before ${start}.`);
      else if (previous.to.revision < window.from.revision)
        listener.note(`The changes between ${describe(previous.to)} and ${start} were not backed up.`);
    }
    const listed = (isSameTimeline && previous?.to.revision) || 0;
    previous = window;
    if (isBefore(window.to, period.since) || isAfter(window.from, period.until)) continue;
    for await (const { revision, time, changes } of changesInWindow(archive, window, period, listener)) {
      for (const change of revision > listed ? changes : []) {
        if (isSelected(change.key.toString("latin1"))) yield { revision, time, change };
      }
    }
  }
  if (previous && !isAfter(previous.to, period.until)) listener.note(`The backup ends at ${describe(previous.to)}.`);
}
