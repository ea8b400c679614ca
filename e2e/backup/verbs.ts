// Helpers that the backup scenarios share.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import type { Json } from "../lab/api.ts";
import { etcdProgram } from "../lab/etcd-releases.ts";
import type { Cluster } from "../support/cluster.ts";
import { apiVersion, conditionOf, etcdVersion, eventually, prepareUnmanagedEtcd, run } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";

/** Applies an EtcdBackup. Each wait resolves to its status. */
export async function applyBackup(namespace: Objects, name: string, spec: object, metadata: object = {}) {
  await namespace.apply({ apiVersion, kind: "EtcdBackup", metadata: { name, ...metadata }, spec });
  const until = (check: (status: Json, object: Json) => unknown): Promise<Json> =>
    eventually(async () => {
      const object = await namespace.get("etcdbackups", name);
      const { status = {} } = object;
      const current = status.observedGeneration === object.metadata.generation;
      assert.ok(current && check(status, object), `${name} is not as wanted: ${JSON.stringify(status)}`);
      return status;
    });
  return {
    until,
    succeeded: () => until((status) => status.succeeded),
    /** Waits for a success that started after the one in `earlier`. */
    succeededAfter: (earlier: Json) => until((status) => status.lastSuccessDate > earlier.lastSuccessDate),
    /** Waits until a continuous backup's store holds exactly this revision, and its status reports that. */
    reached: (revision: number) =>
      until(
        ({ continuous }, object) =>
          conditionOf(object, "Ready").status === "True" &&
          continuous.lagSeconds === 0 &&
          continuous.windows[0].to.revision === revision,
      ),
    failed: (reason: string) => until((_, object) => conditionOf(object, "Ready").reason === reason),
    patch: (changes: object) => namespace.patch("etcdbackups", name, { spec: changes }),
    async suspend() {
      await this.patch({ backupPolicy: { suspend: true } });
      return until((_, object) => conditionOf(object, "Running").reason === "Idle");
    },
    delete: () => namespace.delete("etcdbackups", name),
  };
}

/** One member that no operator manages, with this many megabytes of the text `filler`. */
export async function unmanagedEtcd(namespace: Objects, name: string, { megabytes = 0, version = etcdVersion() } = {}) {
  const cluster = await (await prepareUnmanagedEtcd(namespace, name, { size: 1, version })).start();
  await cluster.write("greeting", "hello");
  for (let i = 0; i < megabytes; i++) await cluster.write(`bulk/${i}`, "filler".repeat(170_000));
  return cluster;
}

export const endpointsOf = ({ name, namespace }: Cluster) => ({
  etcdEndpoints: [`http://${name}-client.${namespace.name}.svc:2379`],
});

export const keyOf = (status: Json): string => status.lastBackup.path.replace(/^[^/]+\//, "");

/** Restores with etcd's own tool, and resolves to the revision and the database that it made. */
export async function restoreWithEtcdutl(snapshot: Buffer) {
  using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/restored-`);
  const etcdutl = etcdProgram(etcdVersion(), "etcdutl");
  const database = `${folder.path}/data/member/snap/db`;
  fs.writeFileSync(`${folder.path}/snapshot`, snapshot);
  await run([etcdutl, "snapshot", "restore", `${folder.path}/snapshot`, `--data-dir=${folder.path}/data`]);
  const { revision } = JSON.parse(await run([etcdutl, "snapshot", "status", database, "--write-out=json"]));
  return { revision, database: fs.readFileSync(database) };
}
