/** What a backup can restore, as status lists it for those who cannot reach the store. */
import { timestamp } from "../../../api/kind.ts";
import { type Entry, listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import { ownershipOf, type Writer } from "../../../snapshots/catalog/ownership.ts";
import { windowsOf } from "../../../snapshots/catalog/windows.ts";
import { ignoring } from "../../../stores/error.ts";
import { formatPath } from "../../../stores/path.ts";
import type { Store } from "../../../stores/store.ts";
import type { BackupConfig } from "../model/config.ts";
import { type Inventory, momentOf } from "../model/progress.ts";

const mostSnapshots = 20;
const mostWindows = 10;

export function inventoryOf({ destination }: BackupConfig, entries: Omit<Entry, "modified">[]): Inventory {
  const snapshots = entries.slice(0, mostSnapshots).map(({ key, revision, time, size }) => {
    return { path: formatPath({ ...destination, key }), revision, date: timestamp(time), size };
  });
  return { snapshots, snapshotCount: entries.length };
}

/** Another backup's snapshots are left out. `expired` ones still exist, but their segments may not. */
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
    .map(({ id, timeline, from, to }) => ({ id, timeline, from: momentOf(from), to: momentOf(to) }));
  return { ...inventoryOf(config, entries), windows };
}
