/**
 * Checks that the store still holds what a backup's status offers. Each check makes a bounded number of requests, and
 * the next goes on where it stopped. Only when something seems to be gone is the whole path listed again.
 */
import type { BackupStatus } from "../../../api/backup.ts";
import type { Loss, WindowStatus } from "../../../api/continuous.ts";
import { findMissingSegment } from "../../../snapshots/catalog/find-missing-segment.ts";
import type { Writer } from "../../../snapshots/catalog/ownership.ts";
import { ignoring } from "../../../stores/error.ts";
import { parsePath } from "../../../stores/path.ts";
import type { Store } from "../../../stores/store.ts";
import type { BackupConfig } from "../model/config.ts";
import { type Finding, isCutShort, pointIn, pointInStatus } from "../model/reports.ts";
import { takeInventory } from "../run/inventory.ts";

/** Something that a walk could not find. Retention may have deleted it since the walk began. */
interface Absence {
  what: string;
  loss?: Loss;
}

/** Yields after each request, and ends at the first absence. */
type Walk = AsyncGenerator<void, Absence | undefined>;

const stepsOfEachWalk = 8;

export class StoreCheck {
  readonly #config: BackupConfig;
  readonly #walks = new Map<string, Walk>();
  #store!: Store;

  constructor(config: BackupConfig) {
    this.#config = config;
  }

  /** Resolves to undefined if the status is still true, as far as this check has got. */
  async run(store: Store, status: BackupStatus, writer: () => Promise<Writer>): Promise<Finding | undefined> {
    const { lastBackup, continuous } = status;
    if (!lastBackup) return undefined;
    this.#store = store;
    const isLastGone = !status.missing && !(await this.#exists(lastBackup.path));
    const absence = isLastGone ? { what: `"${lastBackup.path}"` } : await this.#walkOn(status);
    if (!absence) return undefined;

    this.#walks.clear();
    const lost = [...(continuous?.lost ?? []), ...(absence.loss ? [absence.loss] : [])];
    const taken = takeInventory(store, this.#config, await writer(), { lineage: lastBackup.lineage, lost });
    const inventory = (await taken.catch(ignoring("BucketNotFound"))) ?? { snapshotCount: 0, windows: [] };
    const { snapshots = [], windows = [] } = inventory;
    const window = windows.find(({ id }) => id === lastBackup.window);
    const isBroken = isLastGone || (window && isCutShort(window, inventory.lost));
    const isGone = absence.loss
      ? inventory.lost?.includes(absence.loss)
      : status.snapshots?.some(({ path }) => !snapshots.some((each) => each.path === path));
    const problem = isBroken || isGone ? `${absence.what} has disappeared from the store` : undefined;
    return { inventory, problem, missing: isBroken ? problem : status.missing };
  }

  /** The latest data has a walk of its own, so that a long history does not delay it. */
  async #walkOn(status: BackupStatus): Promise<Absence | undefined> {
    const walks = {
      latest: () => this.#latestChanges(status),
      snapshots: () => this.#snapshots(status),
      history: () => this.#history(status),
    };
    for (const [name, begin] of Object.entries(walks)) {
      const walk = this.#walks.get(name) ?? begin();
      this.#walks.delete(name);
      let step = await walk.next();
      for (let steps = 1; steps < stepsOfEachWalk && !step.done; steps++) step = await walk.next();
      if (!step.done) this.#walks.set(name, walk);
      else if (step.value) return step.value;
    }
    return undefined;
  }

  async #exists(path: string): Promise<boolean> {
    return Boolean(await this.#store.stat(parsePath(path).key).catch(ignoring("BucketNotFound")));
  }

  async *#latestChanges({ lastBackup, etcdRevision = 0, lastSuccessDate = "", continuous }: BackupStatus): Walk {
    const window = continuous?.windows?.find(({ id }) => id === lastBackup?.window);
    return window && (yield* this.#segments(window, { revision: etcdRevision, date: lastSuccessDate }));
  }

  async *#snapshots({ snapshots = [], lastBackup }: BackupStatus): Walk {
    for (const { path } of snapshots.filter((each) => each.path !== lastBackup?.path).reverse()) {
      if (!(await this.#exists(path))) return { what: `"${path}"` };
      yield;
    }
    return undefined;
  }

  /** It starts with the oldest objects, which are the first that a bucket's lifecycle rule deletes. */
  async *#history({ continuous }: BackupStatus): Walk {
    for (const window of continuous?.windows?.toReversed() ?? []) {
      const { revision } = window.from;
      const snapshots = this.#store.list(`${this.#config.destination.key}_v${revision}_`);
      let isThere = false;
      for await (const { key } of snapshots) if ((isThere = /\d$/.test(key))) break;
      if (!isThere) return { what: `the snapshot of revision ${revision}` };
      yield;
      const absence = yield* this.#segments(window, window.from);
      if (absence) return absence;
    }
    return undefined;
  }

  async *#segments({ id: window, to }: WindowStatus, from: WindowStatus["from"]): Walk {
    const range = { base: this.#config.destination.key, window, from: pointIn(from), until: to.revision };
    const last = yield* findMissingSegment(() => this.#store, range);
    return (
      last && { what: `the segment after revision ${last.revision}`, loss: { window, from: pointInStatus(last), to } }
    );
  }
}
