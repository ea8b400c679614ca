/** Lists the backups in a bucket or folder from the store alone, for when no EtcdBackup describes them. */
import { timestamp } from "../../api/kind.ts";
import { type Entry, inOrder, listPeriodic, oneShotAt, sampleRecords } from "../../snapshots/catalog/catalog.ts";
import { windowsOf } from "../../snapshots/catalog/windows.ts";
import { baseOf, clusterCopyName } from "../../snapshots/formats/names.ts";
import { formatPath, type ObjectPath } from "../../stores/path.ts";
import type { Store } from "../../stores/store.ts";
import type { Emit } from "./query.ts";

const mostPaths = 1000;

interface Output {
  emit: Emit;
  progress: (text: string) => void;
}

async function pathsUnder(store: Store, { bucket, key: prefix }: ObjectPath, { progress }: Output) {
  const bases = new Set<string>();
  let seen = 0;
  for await (const { key } of store.list(prefix)) {
    progress(`listed ${++seen} objects`);
    if (key.includes("_changes/") || key.endsWith("/") || key.endsWith(clusterCopyName(""))) continue;
    if (bases.add(baseOf(key)).size <= mostPaths) continue;
    throw new Error(`"${bucket}/${prefix}" holds more than ${mostPaths} paths; name a folder in it`);
  }
  return [...bases].sort();
}

export async function listStore(store: Store, under: ObjectPath, output: Output): Promise<void> {
  const pathOf = (key: string) => formatPath({ ...under, key });
  for (const base of await pathsUnder(store, under, output)) {
    const [periodic, oneShot] = await Promise.all([listPeriodic(store, base), oneShotAt(store, base)]);
    const sampled = await sampleRecords(store, base, periodic);
    const withRecord = new Map(sampled.map((entry) => [entry.key, entry]));
    const entries: Entry[] = [
      ...periodic.map((entry) => withRecord.get(entry.key) ?? entry),
      ...(oneShot ? [oneShot] : []),
    ];
    for (const { key, time, revision, size, record } of inOrder(entries)) {
      const { namespace, cluster } = record?.owner ?? {};
      await output.emit({
        kind: "snapshot",
        path: pathOf(key),
        date: timestamp(time),
        revision: revision || undefined,
        sizeBytes: size,
        cluster: cluster && `${namespace}/${cluster}`,
        lineage: record?.lineage || undefined,
        includesCluster: record && Boolean(record.hasClusterCopy),
      });
    }
    for (const { from, to, timeline } of await windowsOf(store, base, sampled)) {
      await output.emit({ kind: "window", path: pathOf(base), from, to, timeline });
    }
  }
}
