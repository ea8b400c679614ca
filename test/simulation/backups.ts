// Backups that share one path, under the real code of a run, of retention and of the search for a snapshot.
// Only etcd and the store are models. A snapshot's bytes say whose data it holds.
import assert from "node:assert/strict";
import { vi } from "vitest";
import { findOrigins } from "../../src/controllers/backup/access/etcd-members.ts";
import { parseConfig } from "../../src/controllers/backup/model/config.ts";
import { runBackup } from "../../src/controllers/backup/run/run.ts";
import { backups as backupResource } from "../../src/resources/kinds.ts";
import { openDestination } from "../../src/resources/storage/access.ts";
import { locateSnapshot } from "../../src/resources/storage/locate.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { MemoryBudget } from "../../src/snapshots/memory/budget.ts";
import { saveSnapshot } from "../../src/snapshots/transfer/save-snapshot.ts";
import { memoryStore } from "../snapshots/memory-store.ts";
import { randomFrom } from "./random.ts";

const day = 86_400_000;

/** All were bootstrapped from production's backup, and so have its lineage. */
const writers = [
  { id: "production", kubernetesID: "home", namespace: "shop", name: "nightly", cluster: "db" },
  { id: "its second backup", kubernetesID: "home", namespace: "shop", name: "hourly", cluster: "db" },
  { id: "a clone beside it", kubernetesID: "home", namespace: "shop", name: "clone", cluster: "clone" },
  { id: "staging", kubernetesID: "home", namespace: "staging", name: "nightly", cluster: "db" },
  { id: "a copy elsewhere", kubernetesID: "away", namespace: "shop", name: "nightly", cluster: "db" },
];
const dataOf = ({ kubernetesID, namespace, cluster }) => `${kubernetesID}/${namespace}/${cluster}`;

export async function backupHistory(seed) {
  const random = randomFrom(seed);
  let [trueTime, serial, owner] = [Date.parse("2030-01-01T00:00:00Z"), 0, undefined];
  const shuffled = (keys) =>
    keys
      .map((key) => [random.pick([0, 1, 2]), key])
      .sort(([a], [b]) => a - b)
      .map(([, key]) => key);
  const store = memoryStore({ now: () => trueTime, order: shuffled });
  const backupPolicy = { schedule: "@daily", ...random.pick([{ maxBackups: 1 }, { maxBackups: 3 }, { maxAge: "7d" }]) };
  const spec = { etcdCluster: { name: "db" }, storageType: "S3", s3: { path: "bucket/etcd" }, backupPolicy };
  const backups = writers.map((writer) => ({ ...writer, uid: `uid-${serial++}`, last: undefined }));
  const clusterIDs = new Map(writers.map((writer) => [dataOf(writer), `c${serial++}`]));
  const written = new Map();

  const objectOf = ({ namespace, name, uid, cluster }) => ({
    metadata: { namespace, name, uid },
    spec: { ...spec, etcdCluster: { name: cluster } },
  });
  function accessOf(backup) {
    const visible = backups.filter(
      ({ kubernetesID, namespace }) => kubernetesID === backup.kubernetesID && namespace === backup.namespace,
    );
    const get = async (resource) => (resource === backupResource ? objectOf(backup) : undefined);
    return {
      client: { get, list: async () => visible.map(objectOf) },
      memory: new MemoryBudget(),
      kubernetesID: backup.kubernetesID,
    };
  }

  async function backUp(backup, takeOver) {
    const clockError = random.pick([0, 0, 0, 0, 30 * day, -30 * day]);
    vi.setSystemTime(trueTime + clockError);
    const origin = {
      lineage: "shared",
      clusterID: clusterIDs.get(dataOf(backup)),
      cluster: backup.cluster,
      revision: ++serial,
    };
    vi.mocked(findOrigins).mockResolvedValue([origin]);
    vi.mocked(saveSnapshot).mockImplementation(async ({ key, record }) => {
      await store.put(key, Buffer.from(dataOf(backup)), { metadata: toMetadata(record) });
      written.set(key, { backup, time: trueTime + Math.min(0, clockError) });
      backup.last = key;
      return { size: 1, sha256: "" };
    });
    const before = [...store.objects.keys()];
    const run = {
      ...backup,
      config: parseConfig(spec).config,
      access: accessOf(backup),
      history: {},
      takeOver,
      recordAttempt() {},
      setQueued() {},
    };
    const refusal = await runBackup(run, new AbortController().signal).then(
      () => undefined,
      (error) => error,
    );

    const mayWrite = !owner || owner === backup || takeOver;
    assert.equal(refusal?.reason, mayWrite ? undefined : "PathInUse", `one owner: ${backup.id} met ${refusal?.stack}`);
    if (refusal)
      assert.ok(
        refusal.message.includes(`${owner.namespace}/${owner.name}`),
        "one owner: the refusal does not name it",
      );
    else owner = backup;
    for (const key of before.filter((name) => !store.objects.has(name))) {
      assert.equal(written.get(key).backup, backup, `deletes only its own: ${backup.id} deleted ${key}`);
      assert.ok(
        !backupPolicy.maxAge || trueTime - written.get(key).time > 7 * day - 1000,
        `deletes only its own: ${key} was not too old`,
      );
    }
    for (const { last, id } of backups)
      assert.ok(!last || store.objects.has(last), `deletes only its own: ${id} lost its last backup`);
  }

  async function restore(backup) {
    vi.setSystemTime(trueTime);
    const search = { cluster: backup.cluster, clusterID: clusterIDs.get(dataOf(backup)), salvage: { skip: [] } };
    const source = { etcdBackup: { name: backup.name } };
    const { path } = await locateSnapshot(accessOf(backup), backup.namespace, source, search);
    const newest = [...written].findLast(([, stored]) => dataOf(stored.backup) === dataOf(backup))[0];
    assert.equal(path, `bucket/${newest}`, `whole restore: ${backup.id} got another snapshot than its newest`);
    return true;
  }

  vi.mocked(openDestination).mockResolvedValue(store);
  let restores = 0;
  for (let moves = 0; moves < 30; moves++) {
    trueTime += random.pick([60_000, day, 3 * day]);
    const backup = random.chance(0.6) ? (owner ?? backups[0]) : random.pick(backups);
    const move = random.pick(["back up", "back up", "back up", "take over", "create again", "rebuild", "restore"]);
    if (move === "create again") backup.uid = `uid-${serial++}`;
    else if (move === "rebuild") clusterIDs.set(dataOf(backup), `c${serial++}`);
    else if (move === "restore") restores += Number(Boolean(backup.last) && (await restore(backup)));
    else await backUp(backup, move === "take over");
  }
  return restores;
}
