/** At a standby site, reads what the primary's backup has stored, so that the status and the rehearsals can use it. */
import { timestamp } from "../../../api/kind.ts";
import { type Entry, listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import { windowsOf } from "../../../snapshots/catalog/windows.ts";
import { formatPath } from "../../../stores/path.ts";
import type { Store } from "../../../stores/store.ts";
import type { BackupConfig } from "../model/config.ts";
import type { PathContents } from "../model/reports.ts";
import { inventoryOf, windowStatuses } from "../run/inventory.ts";

/** The snapshots' records are read again only when the snapshots have changed. */
export class PathFollower {
  #known?: { names: string; sample: Entry[] };

  async read(store: Store, config: BackupConfig): Promise<PathContents> {
    const { destination } = config;
    const listed = await listPeriodic(store, destination.key);
    const names = listed.map(({ key }) => key).join();
    if (this.#known?.names !== names)
      this.#known = { names, sample: await sampleRecords(store, destination.key, listed) };
    const { sample } = this.#known;
    const [newest] = sample;
    if (!newest?.record) return { inventory: inventoryOf(config, listed) };

    const { key, size, revision, time } = newest;
    const { etcdVersion, lineage, window, term } = newest.record;
    const ofLineage = sample.filter(({ record }) => record?.lineage === lineage);
    const windows = config.continuous && windowStatuses(await windowsOf(store, destination.key, ofLineage));
    const lastBackup = { path: formatPath({ ...destination, key }), size, lineage, window, term };
    return {
      inventory: { ...inventoryOf(config, listed), windows },
      newest: { etcdVersion, etcdRevision: revision, lastSuccessDate: timestamp(time), lastBackup },
    };
  }
}
