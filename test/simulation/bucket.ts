// The bucket, and the EtcdBackups that write to it. Snapshots and retention are the operator's own code. The schedule
// and the stream of changes run on real timers in the operator, so they are modelled here.
import assert from "node:assert/strict";
import { segmentName, windowFolder } from "../../src/snapshots/formats/names.ts";
import { encodeSegment } from "../snapshots/encode-segment.ts";
import { memoryStore } from "../snapshots/memory-store.ts";
import { snapshotFile } from "./etcd-api.ts";
import { revisionOf } from "./etcd-keys.ts";

const interval = 600_000;
const retryAfter = 10_000;

/** Where a person saves a snapshot with etcdctl. */
export const savedByHand = { backupStorageType: "S3", s3: { path: "bucket/key" } };

export function createBackup({ api }, name, { maxBackups = 2, continuous = false } = {}) {
  const spec = {
    etcdCluster: { name: "db" },
    storageType: "S3",
    s3: { path: `bucket/${name}` },
    backupPolicy: { backupIntervalInSecond: interval / 1000, maxBackups },
    continuous: continuous ? {} : undefined,
  };
  return api.create("etcdbackups", { metadata: { name }, spec });
}

const changeOf = ({ key, value, revision }) =>
  value === undefined
    ? { type: "delete", key: Buffer.from(key) }
    : {
        type: "put",
        key: Buffer.from(key),
        value: Buffer.from(value),
        createRevision: revision,
        version: 1,
        lease: 0n,
      };

export class Bucket {
  store;
  #simulation;
  /** What the operator keeps in memory for each EtcdBackup, by UID: `{ triedAt, stream }`. */
  #followers = new Map();

  constructor(simulation) {
    this.#simulation = simulation;
    this.store = memoryStore({ now: () => simulation.now });
  }

  #put(key, bytes, fields = {}) {
    this.store.objects.set(key, {
      key,
      bytes,
      metadata: {},
      size: bytes.length,
      modified: this.#simulation.now,
      ...fields,
    });
  }

  saveByHand(snapshot) {
    this.#put("key", snapshotFile(this.#simulation, snapshot));
  }

  #snapshotsOf(name) {
    return [...this.store.objects.values()].filter(
      ({ key }) => key.startsWith(`${name}_v`) && !key.endsWith(".cluster"),
    );
  }

  /** The snapshot at a location, with the stored changes that follow it up to a revision, or as far as they go. */
  read({ s3 }, until = 0) {
    const { bytes, plain = bytes, metadata } = this.store.objects.get(s3.path.replace("bucket/", "")) ?? {};
    if (!bytes) return undefined;
    const snapshot = this.#simulation.snapshots[plain.readUInt32BE()];
    const segments = [...this.store.objects.values()].filter(({ window }) => window && window === metadata.window);
    let { revision } = snapshot;
    const writes = [...snapshot.writes];
    for (const segment of segments) {
      if (segment.writes[0].revision > revision + 1) break;
      writes.push(...segment.writes.filter((write) => write.revision > revision && write.revision <= until));
      revision = Math.max(revision, writes.at(-1)?.revision ?? 0);
    }
    return { ...snapshot, writes, revision };
  }

  /** Everything that an EtcdBackup could restore, as `{ name, source, writes }`. */
  copies() {
    return this.#simulation.api.list("etcdbackups").flatMap(({ metadata: { name } }) =>
      this.#snapshotsOf(name).map(({ key, metadata }) => ({
        name: `EtcdBackup ${name}`,
        source: { etcdBackup: { name, lineage: metadata.etcdlineage } },
        writes: this.read({ s3: { path: key } }, Infinity).writes,
      })),
    );
  }

  #report({ metadata: { name } }, status) {
    this.#simulation.api.patch("etcdbackups", name, { status }, "status");
  }

  /** The stream ends when its cluster is replaced, or has compacted what was not stored yet. */
  follow(backup, follower) {
    const { etcd, live, now } = this.#simulation;
    const { cluster, window, revision: after } = follower.stream;
    if (cluster !== live || after < cluster.compacted) return void (follower.stream = undefined);
    const writes = cluster.writes.filter(({ revision }) => revision > after);
    if (writes.length === 0 || !etcd.hasQuorum(cluster)) return undefined;

    const last = revisionOf(cluster);
    const revisions = [...Map.groupBy(writes, ({ revision }) => revision)].map(([revision, changes]) => ({
      revision,
      time: now,
      changes: changes.map(changeOf),
    }));
    const name = segmentName({ first: after + 1, last, firstTime: now, lastTime: now });
    const bytes = encodeSegment({ window, revisions, leases: new Map() });
    this.#put(windowFolder(backup.metadata.name, window) + name, bytes, { window, writes });
    follower.stream.revision = last;
    const to = { revision: last, date: new Date(now).toISOString() };
    const windows = backup.status.continuous?.windows?.map((each) => (each.id === window ? { ...each, to } : each));
    return this.#report(backup, { continuous: { windows } });
  }

  /** Safety rule 13: whatever made the operator take a snapshot, the schedule's history stays. */
  #checkRetention({ metadata, spec }, before) {
    const after = this.#snapshotsOf(metadata.name);
    const promisedSince = this.#simulation.now - (spec.backupPolicy.maxBackups - 1) * interval + 1000;
    for (const { key, modified, metadata: record } of before.filter((each) => !after.includes(each))) {
      const reachesBack = (kept) =>
        kept.metadata.etcdlineage === record.etcdlineage && kept.modified <= Math.max(modified, promisedSince);
      assert.ok(after.some(reachesBack), `retention: deleting ${key} shortened the history that the schedule promises`);
    }
  }

  async #backUp(backup, follower, runBackup) {
    const { now, etcd, log } = this.#simulation;
    const before = this.#snapshotsOf(backup.metadata.name);
    follower.triedAt = now;
    const success = await runBackup(backup);
    if (!success) return;
    this.#checkRetention(backup, before);
    const { etcdVersion, etcdRevision, lastSuccessDate, lastBackup, inventory } = success;
    log.push(`  stored ${lastBackup.path}`);
    const continuous = inventory?.windows && { windows: inventory.windows };
    this.#report(backup, { etcdVersion, etcdRevision, lastSuccessDate, lastBackup, continuous });

    const { window } = lastBackup;
    if (!window) return;
    const { etcdclusterid } = this.store.objects.get(lastBackup.path.replace("bucket/", "")).metadata;
    const cluster = [...etcd.clusters.values()].find(({ id }) => id === etcdclusterid);
    const stored = [...this.store.objects.values()].findLast((each) => each.window === window);
    follower.stream = { cluster, window, revision: stored?.writes.at(-1).revision ?? Number(window.split("-")[1]) };
  }

  /** One pass of the backup controller. With `lags`, it may not get round to storing the latest changes. */
  async reconcile(runBackup, lags) {
    const { api, etcd, live, now, random } = this.#simulation;
    for (const backup of api.list("etcdbackups")) {
      const { uid } = backup.metadata;
      const follower = this.#followers.get(uid) ?? this.#followers.set(uid, { triedAt: 0 }).get(uid);
      if (follower.stream && !(lags && random.chance(0.5))) this.follow(backup, follower);
      const isDue = !(now - Date.parse(backup.status?.lastSuccessDate) < interval);
      const needsWindow = backup.spec.continuous && !follower.stream && live && etcd.hasQuorum(live);
      if ((isDue || needsWindow) && now - follower.triedAt >= retryAfter)
        await this.#backUp(api.get("etcdbackups", backup.metadata.name), follower, runBackup);
    }
  }
}
