/** Lists a backup's snapshots and windows for its status, so that users need no access to the store to see them. */
import { timestamp } from "../../../api/kind.ts";
import { type Entry, listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import { ownershipOf, type Writer } from "../../../snapshots/catalog/ownership.ts";
import { windowsOf } from "../../../snapshots/catalog/windows.ts";
import { ignoring } from "../../../stores/error.ts";
import { formatPath } from "../../../stores/path.ts";
import type { Store } from "../../../stores/store.ts";
import type { BackupConfig } from "../model/config.ts";
import { type Inventory, pointInStatus } from "../model/progress.ts";

const mostSnapshots = 20;
const mostWindows = 10;

export function inventoryOf({ destination }: BackupConfig, entries: Omit<Entry, "modified">[]): Inventory {
  const snapshots = entries.slice(0, mostSnapshots).map(({ key, revision, time, size }) => {
    return { path: formatPath({ ...destination, key }), revision, date: timestamp(time), size };
  });
  return { snapshots, snapshotCount: entries.length };
}

/** Leaves out other backups' snapshots. `expired` ones may still exist, but their segments may be gone. */
export async function takeInventory(
  store: Store,
  config: BackupConfig,
  writer: Writer,
  lineage: string,
  expired: string[],
): Promise<Inventory> {
  const base = config.destination.key;
  const listed = await listPeriodic(store, base);
  const isExpired = new Set(config.continuous ? expired : []);
  const unexpired = listed.filter(({ key }) => !isExpired.has(key));
  const sample = (await sampleRecords(store, base, unexpired).catch(ignoring("AccessDenied"))) ?? [];
  const isOwn = ownershipOf(writer, sample);
  const foreign = new Set(sample.filter((entry) => !isOwn(entry)).map(({ key }) => key));
  const entries = listed.filter(({ key }) => !foreign.has(key));
  if (!config.continuous) return inventoryOf(config, entries);

  const own = sample.filter((entry) => isOwn(entry) && entry.record?.lineage === lineage);
  const windows = (await windowsOf(store, base, own))
    .slice(0, mostWindows)
    .map(({ id, timeline, from, to }) => ({ id, timeline, from: pointInStatus(from), to: pointInStatus(to) }));
  return { ...inventoryOf(config, entries), windows };
}
