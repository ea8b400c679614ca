/** Lists a backup's snapshots and windows for its status, so that users need no access to the store to see them. */
import type { Loss, WindowStatus } from "../../../api/continuous.ts";
import { timestamp } from "../../../api/kind.ts";
import { type Entry, inBatches, listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import { listSegments } from "../../../snapshots/catalog/list-segments.ts";
import { ownershipOf, type Writer } from "../../../snapshots/catalog/ownership.ts";
import { type Point, pointOf, type Window, windowsOf } from "../../../snapshots/catalog/windows.ts";
import { ignoring } from "../../../stores/error.ts";
import { formatPath } from "../../../stores/path.ts";
import type { Store } from "../../../stores/store.ts";
import type { BackupConfig } from "../model/config.ts";
import { type Inventory, pointIn, pointInStatus } from "../model/reports.ts";

const mostSnapshots = 20;
const mostWindows = 10;
/** Each loss ends a listed window, so any further ones concern windows that are not listed. */
const mostLosses = 2 * mostWindows;

export function inventoryOf({ destination }: BackupConfig, entries: Omit<Entry, "modified">[]): Inventory {
  const snapshots = entries.slice(0, mostSnapshots).map(({ key, revision, time, size }) => {
    return { path: formatPath({ ...destination, key }), revision, date: timestamp(time), size };
  });
  return { snapshots, snapshotCount: entries.length };
}

/**
 * Leaves out other backups' snapshots. `expired` ones may still exist, but their segments may be gone. `lost` says
 * where segments were found to be missing, which no listing here would show.
 */
export async function takeInventory(
  store: Store,
  config: BackupConfig,
  writer: Writer,
  { lineage, expired = [], lost = [] }: { lineage: string; expired?: string[]; lost?: Loss[] },
): Promise<Inventory> {
  const base = config.destination.key;
  const listed = await listPeriodic(store, base);
  const isExpired = new Set(config.continuous ? expired : []);
  const unexpired = listed.filter(({ key }) => !isExpired.has(key));
  const resuming = lost.flatMap(({ from }) => unexpired.filter(({ revision }) => revision > from.revision).slice(-2));
  const sample = (await sampleRecords(store, base, unexpired, resuming).catch(ignoring("AccessDenied"))) ?? [];
  const isOwn = ownershipOf(writer, sample);
  const foreign = new Set(sample.filter((entry) => !isOwn(entry)).map(({ key }) => key));
  const entries = listed.filter(({ key }) => !foreign.has(key));
  if (!config.continuous) return inventoryOf(config, entries);

  const own = sample.filter((entry) => isOwn(entry) && entry.record?.lineage === lineage);
  const whole = await windowsOf(store, base, own);
  const losses = await stillLost(store, base, whole, lost);
  const windows = windowStatuses(whole, losses);
  return { ...inventoryOf(config, entries), windows, lost: losses.length > 0 ? losses : undefined };
}

export const windowStatuses = (windows: Window[], losses: Loss[] = []) =>
  windows.flatMap((window) => splitAtLosses(window, losses)).slice(0, mostWindows);

/** Forgets a loss once retention has passed it, or the segment has been brought back. Newest first. */
async function stillLost(store: Store, base: string, windows: Window[], lost: Loss[]): Promise<Loss[]> {
  const current = windows.flatMap(({ id, from }) =>
    lost
      .filter((loss) => loss.window === id && loss.from.revision >= from.revision)
      .sort((a, b) => b.from.revision - a.from.revision),
  );
  const checked = await inBatches(current.slice(0, mostLosses), async (loss) => {
    const { window, from } = loss;
    const { done } = await listSegments(store, base, window, from.revision, from.revision + 1).next();
    return done ? [loss] : [];
  });
  return checked.flat();
}

/** A missing segment ends a window, which goes on from its next snapshot. Newest first, as `losses` must be. */
function splitAtLosses(window: Window, losses: Loss[]): WindowStatus[] {
  const { id, timeline, snapshots } = window;
  const parts: WindowStatus[] = [];
  const add = (from: Point, to: Point) =>
    parts.unshift({ id, timeline, from: pointInStatus(from), to: pointInStatus(to) });
  let from: Point | undefined = window.from;
  for (const end of losses.flatMap((loss) => (loss.window === id ? pointIn(loss.from) : [])).reverse()) {
    if (!from || end.revision < from.revision) continue;
    add(from, end.revision === from.revision ? from : end.revision < window.to.revision ? end : window.to);
    from = snapshots.map(pointOf).find(({ revision }) => revision > end.revision);
  }
  if (from) add(from, window.to);
  return parts;
}
