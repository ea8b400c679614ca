// A model of a continuous backup that is never behind, and the check that a recovery does not pass it over.
import assert from "node:assert/strict";

const storage = { s3: { path: "bucket/stream" } };

export class ContinuousBackup {
  /** The etcd cluster that it last followed. */
  cluster;
  #simulation;

  constructor(simulation) {
    this.#simulation = simulation;
    const spec = { etcdCluster: { name: "db" }, storageType: "S3", ...storage, continuous: {} };
    const backup = simulation.api.create("etcdbackups", { metadata: { name: "stream" }, spec });
    simulation.api.put("etcdbackups", { ...backup, status: { etcdRevision: 1 } });
  }

  find() {
    const { id, writes } = this.cluster;
    const replay = { base: "stream", window: id, from: { revision: 1, time: 0 } };
    return {
      location: { backupStorageType: "S3", ...storage },
      path: storage.s3.path,
      record: { clusterID: id, etcdVersion: "" },
      replay: { ...replay, to: { revision: writes.length + 1, time: this.#simulation.now } },
    };
  }

  read({ window, to }) {
    const { writes } = this.#simulation.served.find(({ id }) => id === window);
    return writes.slice(0, to.revision - 1);
  }

  /** Clients are about to reach this etcd cluster. */
  follow(cluster) {
    const { rebuild, rebuilds = [] } = this.#simulation.cluster.status ?? {};
    const { cause, sourceRevision, rewound } = rebuild ?? rebuilds.find(({ failure }) => !failure) ?? {};
    const followsRestore = rebuilds.some((past) => past.cause === "Restore" && past.lostQuorum);
    if (this.cluster && cluster !== this.cluster && cause === "LostQuorum" && !rewound && !followsRestore) {
      const stored = this.cluster.writes.length;
      assert.ok(
        cluster.writes.length >= stored,
        `newest copy: a recovery took revision ${sourceRevision}, and the backup has ${stored + 1}`,
      );
    }
    this.cluster = cluster;
  }
}
